"""One process for each GPU, which runs the networks for all of a machine's workers.

A CUDA context of its own would cost each worker about half a GiB of the GPU, and the contexts would take
turns on it with small batches. A server joins the batches that wait for the same network and board size.
"""

import functools
import os
import socket
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from multiprocessing.connection import Client, Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gobot.errors import InputError
from gobot.jit import Array
from gobot.matches.pool import JobPool, ProcessPool, SharedFile, open_pool
from gobot.network.backend import Backend, choose_device, open_backend
from gobot.network.cpu.heap import keep_freed_memory
from gobot.network.formats.files import load_network
from gobot.network.runners import Pending
from gobot.training.data.probes import teacher_probe

# Where a job runs its networks: a device's name, or the servers' sockets.
JobDevice = str | tuple[Path, ...]

LOADED_NETWORKS = 16  # in each process; `reinforce` plays many snapshots
_SERVER_DIED = "the process that runs the networks died; if memory ran out, use a smaller network"


class Jobs(NamedTuple):
    pool: JobPool
    device: JobDevice


class ProbedNetwork(SharedFile):
    """A teacher whose answers include its features. It is not equal to the plain file."""


class InferenceRequest(NamedTuple):
    network: SharedFile
    packed: Array
    numbers: Array


@functools.cache
def _connection(address: Path) -> Connection:
    return Client(str(address))


class _RemoteRunner:
    batch, lanes = 1024, 1  # The server splits a batch as its device needs.

    def __init__(self, network: SharedFile, address: Path) -> None:
        self._network, self._address = network, address

    def start(self, packed: Array, numbers: Array) -> Pending:
        """Wait for the server's answer. Raise the server's error, or InputError if it has died."""
        try:
            connection = _connection(self._address)
            connection.send(InferenceRequest(self._network, packed, numbers))
            rows = connection.recv()
        except (OSError, EOFError):
            raise InputError(_SERVER_DIED) from None
        if isinstance(rows, Exception):
            raise rows
        return lambda: rows


@functools.lru_cache(maxsize=LOADED_NETWORKS)
def backend_for(network: SharedFile, device: JobDevice) -> Backend:
    """Return a cached back end for a job. The workers are spread over the servers, if there are any."""
    keep_freed_memory()
    if not isinstance(device, str):
        return Backend(_RemoteRunner(network, device[os.getpid() % len(device)]))
    loaded = load_network(network.open())
    if isinstance(network, ProbedNetwork):
        loaded.probe = teacher_probe(loaded)
    return open_backend(loaded, choose_device(device))


def _answer(requests: Sequence[InferenceRequest], device: str) -> Sequence[Array | Exception]:
    """Return the rows for each request, all of one network and size, or else the error for each."""
    networks, packed, numbers = zip(*requests, strict=True)
    try:
        runner = backend_for(networks[0], device).runner
        rows = runner.start(np.concatenate(packed), np.concatenate(numbers))()
    except (InputError, RuntimeError) as error:
        return [error] * len(requests)
    return np.split(rows, np.cumsum([len(part) for part in packed[:-1]], dtype=int))


def _serve(task: tuple[Path, str]) -> None:
    """Answer requests on a socket until the process is ended."""
    address, device = task
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(str(address), family=socket.AF_UNIX, backlog=256))
        sources: list[Any] = [listener]
        while True:
            groups: dict[object, dict[Connection, InferenceRequest]] = defaultdict(dict)
            ready: list[Any] = wait(sources)
            for source in ready:
                if source is listener:
                    sources.append(stack.enter_context(Connection(listener.accept()[0].detach())))
                    continue
                try:
                    request = source.recv()
                    groups[request.network, request.packed.shape[1]][source] = request
                except (OSError, EOFError):
                    sources.remove(source)
            for group in groups.values():
                for worker, answer in zip(group, _answer([*group.values()], device), strict=True):
                    with suppress(OSError):  # A worker that has died is the pool's to report.
                        worker.send(answer)


@contextmanager
def serve_networks(devices: Sequence[str]) -> Iterator[tuple[Path, ...]]:
    """Run a server for each device, and yield their sockets. Raise InputError if one cannot start."""
    with tempfile.TemporaryDirectory() as folder, closing(ProcessPool(len(devices))) as pool:
        addresses = tuple(Path(folder, str(number)) for number in range(len(devices)))
        servers = [pool.submit(_serve, task) for task in zip(addresses, devices, strict=True)]
        for server, address in zip(servers, addresses, strict=True):
            while not address.exists():
                try:
                    server.result(timeout=0.05)
                except TimeoutError:
                    continue
                except (BrokenExecutor, OSError) as error:
                    raise InputError(f"the process that runs the networks did not start: {error}") from None
        yield addresses


@contextmanager
def open_jobs(workers: int | None, ray: str | None, device: str, gpus: Sequence[str]) -> Iterator[Jobs]:
    """Yield a pool as `open_pool` does. Local worker processes share a server for each of `gpus`.

    Other jobs use `device` themselves.
    """
    with open_pool(workers, ray) as pool, ExitStack() as stack:
        is_served = gpus and isinstance(pool, ProcessPool)
        yield Jobs(pool, stack.enter_context(serve_networks(gpus)) if is_served else device)
