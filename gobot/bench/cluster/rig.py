"""A Ray cluster whose nodes each have a network namespace, and can be killed and frozen."""

import asyncio
import importlib.util
import itertools
import os
import secrets
import signal
import sys
import tempfile
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from unittest.mock import patch

import psutil

from gobot.bench.cluster.namespaces import MTU, ip, link, own_network
from gobot.bench.rig.processes import send
from gobot.engine.cluster.joining import MIN_OBJECT_STORE, STARTED, last_error
from gobot.engine.cluster.link import driver_environment
from gobot.engine.processes.launcher import NICENESS
from gobot.errors import InputError

SUBNET, PORT = "10.213.0", 6379
MASTER = f"{SUBNET}.254"
START_TIMEOUT = 120.0  # seconds
OBJECT_STORE = MIN_OBJECT_STORE + (400 << 20)  # bytes, with room for a network


@dataclass
class RigNode:
    address: str
    process: asyncio.subprocess.Process
    resources: AsyncExitStack

    def processes(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return psutil.Process(self.process.pid).children(recursive=True)
        return []

    def send(self, signum: signal.Signals) -> None:
        for process in self.processes():
            send(process, signum)


class ClusterRig(AsyncExitStack):
    """An async context manager, inside which this thread reaches nothing but its own loopback and the nodes.

    There is a node for each of `cores`, and the first is the head. Entering raises InputError if one fails.
    """

    address = f"{SUBNET}.1:{PORT}"

    def __init__(self, cores: Sequence[int], round_trip: float = 0.0) -> None:
        super().__init__()
        self.nodes: dict[int, RigNode] = {}  # those that are running, by number
        self._cores, self._round_trip, self._links = cores, round_trip, itertools.count()

    async def __aenter__(self) -> Self:
        if not importlib.util.find_spec("ray"):
            raise InputError("a cluster needs Ray: pip install 'gobot[ray]'")
        try:
            self.enter_context(own_network())
            token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
            self.enter_context(patch.dict(os.environ, token))  # The nodes and the master inherit it.
            self.push_async_callback(self.kill_all)
            await ip("link set lo up")
            Path("/proc/sys/net/ipv4/ip_forward").write_text("1")  # noqa: ASYNC240
            await self.start_all()
        except BaseException:
            await self.aclose()
            raise
        return self

    async def start_all(self) -> None:
        for number in range(len(self._cores)):
            await self.start(number)

    async def kill_all(self) -> None:
        for number in list(self.nodes):
            await self.kill(number)

    async def kill(self, number: int) -> None:
        await self.nodes.pop(number).resources.aclose()

    async def start(self, number: int) -> None:
        """Start a node, and return once it has joined."""
        address, resources, pipe = f"{SUBNET}.{number + 1}", AsyncExitStack(), asyncio.subprocess.PIPE
        folder = resources.enter_context(tempfile.TemporaryDirectory(prefix="gobot-node-"))
        # Even with statistics off, a head asks which cloud it is in, unless this file says.
        Path(folder, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")  # noqa: ASYNC240
        role = (
            [f"--address={self.address}"]
            if number
            else ["--head", f"--port={PORT}", "--include-dashboard=false"]
        )
        # Ray adds 15 to the nice value of its actors, which would starve beside a master on the same cores.
        variables = {"HOME": folder, "PYTHONUNBUFFERED": "1", "RAY_worker_niceness": "0"}
        process = await asyncio.create_subprocess_exec(
            # With a namespace for their ids too, a node's processes all end when this process does.
            *("setpriv", "--pdeathsig=KILL", "unshare", "--net", "--pid", "--mount-proc", "--kill-child"),
            *("sh", "-c", 'echo; read -r _; "$@"', "sh", "nice", f"-n{NICENESS}"),
            *(sys.executable, "-P", "-m", "ray.scripts.scripts"),
            *("start", "--block", *role, f"--node-ip-address={address}", f"--temp-dir={folder}"),
            *(f"--num-cpus={self._cores[number]}", "--num-gpus=0", f"--object-store-memory={OBJECT_STORE}"),
            "--disable-usage-stats",
            stdin=pipe,
            stdout=pipe,
            stderr=asyncio.subprocess.STDOUT,
            env=driver_environment() | variables,
            cwd=folder,
            process_group=0,
        )
        self.nodes[number] = RigNode(address, process, resources)
        resources.push_async_callback(_end, process)
        assert process.stdin and process.stdout
        try:
            async with asyncio.timeout(START_TIMEOUT):
                if said := (await process.stdout.readline()).strip():
                    raise InputError(f"cannot start a node: {said.decode(errors='replace')}")
                await self._connect(self.nodes[number])
                process.stdin.write(b"\n")
                await process.stdout.readuntil(STARTED)
        except asyncio.IncompleteReadError as error:
            raise InputError(
                f"cannot start a node: {last_error(error.partial.decode(errors='replace'))}"
            ) from None
        except TimeoutError:
            raise InputError(f"a node has not started in {START_TIMEOUT:.0f} s") from None

    async def _connect(self, node: RigNode) -> None:
        number = next(self._links)
        near, far = f"near{number}", f"far{number}"
        await node.resources.enter_async_context(link(near, far, self._round_trip))
        await ip(
            f"link set {far} netns {node.process.pid}",
            f"link set {near} mtu {MTU} up",
            f"address add {MASTER}/32 dev {near}",
            f"route replace {node.address} dev {near} src {MASTER}",
        )
        await ip(
            "link set lo up",
            f"link set {far} mtu {MTU} up",
            f"address add {node.address} peer {MASTER} dev {far}",
            f"route add {SUBNET}.0/24 via {MASTER}",
            inside=node.process.pid,
        )


async def _end(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    await process.communicate(b"")
