"""Joining a cluster. A Ray driver needs a node on its own machine, so one without resources is started."""

import asyncio
import ipaddress
import os
import re
import socket
import sys
from pathlib import Path

from gobot.errors import InputError
from gobot.settings.values import read_address

CONNECT_TIMEOUT, JOIN_TIMEOUT = 5.0, 60.0  # seconds
MIN_OBJECT_STORE = 80 << 20  # bytes; Ray starts with no less

STARTED = b"Ray runtime started"
NO_USAGE_REPORTS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": ""}

_COLOR = re.compile(r"\x1b\[[0-9;]*m")
_EXCEPTION = re.compile(r"^[\w.]*(?:Error|Exception): (.*)", re.MULTILINE | re.DOTALL)


def own_address(cluster: str) -> str:
    """Return the address by which this machine reaches the head. Raise InputError if nothing listens."""
    try:
        with socket.create_connection(read_address(cluster), CONNECT_TIMEOUT) as connection:
            return connection.getsockname()[0]
    except OSError as error:
        raise InputError(f"no Ray cluster answers at {cluster}: {error.strerror or error}") from None


def is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback


def last_error(output: str) -> str:
    """Return the message of the last exception in Ray's output as one line, or else its last line."""
    output = _COLOR.sub("", output).strip()
    found = _EXCEPTION.search(output.rpartition("Traceback (most recent call last)")[2])
    return " ".join((found[1] if found else output.rpartition("\n")[2]).split())[:500]


async def start_own_node(
    cluster: str, address: str, folder: Path, largest_object: int
) -> asyncio.subprocess.Process:
    """Start a node that ends with this process, and return once it has joined. Raise InputError if not."""
    node = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "gobot.engine.processes.child_main", str(os.getpid())),
        *("ray.scripts.scripts", "start", "--block", f"--address={cluster}", f"--node-ip-address={address}"),
        *("--num-cpus=0", "--num-gpus=0", f"--object-store-memory={MIN_OBJECT_STORE + largest_object}"),
        *(f"--temp-dir={folder}", "--disable-usage-stats", "--dashboard-agent-listen-port=0"),
        # Ray's fixed range of ports would be shared with any other node on this machine.
        *("--min-worker-port=0", "--max-worker-port=0"),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        env=os.environ | {"PYTHONUNBUFFERED": "1"},
    )
    assert node.stdout
    try:
        await asyncio.wait_for(node.stdout.readuntil(STARTED), JOIN_TIMEOUT)
    except asyncio.IncompleteReadError as error:
        cause = last_error(error.partial.decode(errors="replace"))
        raise InputError(f"cannot join the Ray cluster at {cluster}: {cause}") from None
    except (TimeoutError, asyncio.LimitOverrunError):
        raise InputError(
            f"what listens at {cluster} does not answer as a Ray head: check the port, and Ray's token"
        ) from None
    return node
