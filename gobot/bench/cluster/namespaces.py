"""Network namespaces, and links between them. None has a name, so each vanishes with its last process."""

import asyncio
import ctypes
import fcntl
import os
import struct
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress

from gobot.errors import InputError

MTU = 65_000  # so that a delayed link, which has no segmentation offload, carries few packets

_CLONE_NEWNET = 0x4000_0000
_TUNSETIFF, _IFF_TUN, _IFF_NO_PI = 0x4004_54CA, 0x0001, 0x1000


@contextmanager
def own_network() -> Iterator[None]:
    """Cut this thread, and the processes that it starts, off from the machine's network, loopback included.

    Raise InputError if that is not permitted.
    """
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net", "rb") as before:  # noqa: PTH123
        if libc.unshare(_CLONE_NEWNET):
            cause = os.strerror(ctypes.get_errno())
            raise InputError(
                f"cannot make a network namespace ({cause}): run this as root, or under `unshare -rn`"
            )
        try:
            yield
        finally:
            libc.setns(before.fileno(), _CLONE_NEWNET)


async def ip(*commands: str, inside: int | None = None) -> None:
    """Run commands of `ip`, in the namespace of the process `inside` or in this one. Raise InputError."""
    prefix = ("nsenter", f"--target={inside}", "--net") if inside else ()
    pipe = asyncio.subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(*prefix, "ip", "-batch", "-", stdin=pipe, stderr=pipe)
    except FileNotFoundError as error:
        raise InputError(f"{error.filename} is missing: install iproute2 and util-linux") from None
    _, errors = await process.communicate("".join(f"{command}\n" for command in commands).encode())
    if process.returncode:
        raise InputError(f"cannot set up the network: {' '.join(errors.decode().split())}")


@asynccontextmanager
async def link(near: str, far: str, round_trip: float) -> AsyncIterator[None]:
    """Make two interfaces that are joined to each other, with a round trip in seconds.

    With a delay they are TUN devices, between which this process holds each packet.
    Not every kernel has netem.
    """
    if not round_trip:
        await ip(f"link add name {near} type veth peer name {far}")
        yield
        return
    loop = asyncio.get_running_loop()
    ends: list[int] = []

    def deliver(end: int, packet: bytes) -> None:
        if ends:
            with suppress(OSError):  # The interface is down, or has gone with its node.
                os.write(ends[end], packet)

    def hold(end: int) -> None:
        try:
            loop.call_later(round_trip / 2, deliver, 1 - end, os.read(ends[end], MTU))
        except OSError:
            loop.remove_reader(ends[end])

    async with AsyncExitStack() as stack:
        for name in (near, far):
            try:
                ends.append(os.open("/dev/net/tun", os.O_RDWR))
                stack.callback(os.close, ends[-1])
                fcntl.ioctl(
                    ends[-1], _TUNSETIFF, struct.pack("16sH22x", name.encode(), _IFF_TUN | _IFF_NO_PI)
                )
            except OSError as error:
                raise InputError(f"a delay needs /dev/net/tun: {error.strerror}") from None
        for end, descriptor in enumerate(ends):
            loop.add_reader(descriptor, hold, end)
            stack.callback(loop.remove_reader, descriptor)
        stack.callback(ends.clear)
        yield
