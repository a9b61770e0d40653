"""The control socket from outside: where it is, and how to ask the daemon something.

A connection carries one line of JSON each way: a `ControlRequest`, then an object with `result` or `error`.
"""

import json
import os
import select
import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, Field

from gobot.errors import InputError

SOCKET_NAME = "control.socket"
TIMEOUT = 120  # seconds; a reload may have to start the engine
SLOW = 2  # seconds

_UCRED = struct.Struct("iII")  # a process, a user and a group

Command: TypeAlias = Literal[
    "status", "reload", "drain", "undrain", "block", "unblock", "resign", "resync", "notify"
]


class NotRunningError(InputError):
    pass


class ControlRequest(BaseModel):
    version: Literal[1] = 1
    command: Command
    player: str = ""
    game: str = ""
    account: str | None = None  # to drain alone, or whose game is meant if several have its id
    variables: dict[str, str] = Field(default={}, repr=False)  # the service's keys, for a reload


@contextmanager
def socket_address(state_dir: Path) -> Iterator[str]:
    """A socket's address holds only 107 bytes, so it goes by way of a descriptor of the folder."""
    folder = os.open(state_dir, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{SOCKET_NAME}"
    finally:
        os.close(folder)


def _peer_pid(connection: socket.socket) -> int:
    pid: int = _UCRED.unpack(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _UCRED.size))[0]
    return pid


def ask(
    state_dir: Path,
    request: ControlRequest,
    on_slow: Callable[[], None] | None = None,
    *,
    pid: int | None = None,
) -> Any:
    """Return the result, or raise InputError. `on_slow` is called if the answer takes SLOW seconds.

    With `pid`, nothing is sent to any other process. Whatever runs as the daemon's user, as an outside
    engine does, could have put a socket of its own in the folder.
    """
    try:
        with socket.socket(socket.AF_UNIX) as daemon, socket_address(state_dir) as address:
            daemon.settimeout(TIMEOUT)
            daemon.connect(address)
            if pid and (peer := _peer_pid(daemon)) != pid:
                raise InputError(
                    f"process {peer} listens on {state_dir / SOCKET_NAME}, and the service is process {pid}; "
                    "nothing was sent"
                )
            daemon.sendall(request.model_dump_json().encode() + b"\n")
            if on_slow and not select.select([daemon], [], [], SLOW)[0]:
                on_slow()
            with daemon.makefile("rb") as answer:
                reply = json.loads(answer.readline())
    except (FileNotFoundError, ConnectionRefusedError):
        raise NotRunningError(
            f"no daemon answers on {state_dir} (state_dir): it is stopped, starting, or has another folder"
        ) from None
    except TimeoutError:
        raise InputError(f"the daemon on {state_dir} has not answered in {TIMEOUT} s") from None
    except OSError as error:
        raise InputError(f"cannot reach the daemon on {state_dir}: {error.strerror}") from None
    except (json.JSONDecodeError, UnicodeDecodeError):
        raise InputError(f"the daemon on {state_dir} hung up without an answer") from None
    if "error" in reply:
        raise InputError(reply["error"])
    return reply["result"]
