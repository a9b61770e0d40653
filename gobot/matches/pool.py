"""Where self-play, labelling and match games are run: in processes of this machine, or on a Ray cluster.

A job shares no file system with its caller. Files go to it as `SharedFile`s, and its result is a value.
"""

import logging
import multiprocessing
import os
import signal
import socket
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from gobot.engine.system import usable_cores
from gobot.errors import InputError
from gobot.paths import cache_dir, digest_of, write_atomically

Task = TypeVar("Task")
Result = TypeVar("Result")

RAY_CONNECT_TIMEOUT = 10  # seconds to find a cluster, which Ray itself would go on seeking for many minutes


@dataclass(frozen=True)
class SharedFile:
    """A file that any job can open. Two shared files are equal if their content is."""

    digest: str
    origin: Path = field(compare=False)
    on_ray: Any = field(default=None, compare=False)

    def open(self) -> Path:
        if self.on_ray is None:
            return self.origin
        import ray

        path = cache_dir() / "parcels" / (self.digest + self.origin.suffix)
        if not path.exists():
            write_atomically(path, ray.get(self.on_ray))
        return path


class JobPool:
    """The base pool, which runs each job in this process when its result is wanted."""

    workers = 1

    def send(self, path: Path) -> SharedFile:
        return SharedFile(digest_of(path), path)

    def map(self, job: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Return an iterator of the jobs' results, in the order of their tasks."""
        return map(job, tasks)

    def close(self) -> None:
        """Stop the pool. Jobs store nothing, so those under way are not waited for."""


class ParallelPool(JobPool, ABC):
    @abstractmethod
    def submit(self, job: Callable[[Task], Result], task: Task, cores: int = 1) -> Future[Result]: ...

    def map(self, job: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Yield the results in order. Raise InputError if a worker process dies.

        Only a few tasks are submitted ahead, so that neither they nor their results pile up.
        """
        running: deque[Future[Result]] = deque()
        try:
            for task in tasks:
                running.append(self.submit(job, task))
                if len(running) > self.workers + 2:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except BrokenExecutor:
            raise InputError("a worker process died; if memory ran out, use fewer --workers") from None


class ProcessPool(ParallelPool):
    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._executor = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _init_worker)

    def submit(self, job: Callable[[Task], Result], task: Task, cores: int = 1) -> Future[Result]:
        # A worker that is started here inherits the mask, which keeps Ctrl-C out of its imports.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            return self._executor.submit(job, task)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def close(self) -> None:
        for worker in multiprocessing.active_children():
            worker.kill()
        self._executor.shutdown(cancel_futures=True)


def _init_worker() -> None:
    os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a Ctrl-C is for the parent to handle

    def exit_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


class RayPool(ParallelPool):
    """A pool on a Ray cluster, every node of which must have this version of gobot installed."""

    def __init__(self, address: str) -> None:
        _require_listener(address)
        try:
            import ray
        except ImportError:
            raise InputError("--ray needs Ray: pip install 'gobot[ray]'") from None
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise InputError(f"cannot use the Ray cluster at {address}: {error}") from None
        self._ray: Any = ray
        self._call = self._ray.remote(lambda job, task: job(task))
        resources = self._ray.cluster_resources()
        self.workers = int(resources.get("CPU", 1))
        # Ray hides the GPUs from a task that asks for none, so each core gets an equal share of them.
        self._gpu_share = min(1.0, resources.get("GPU", 0) / self.workers)

    def send(self, path: Path) -> SharedFile:
        return SharedFile(digest_of(path), path, self._ray.put(path.read_bytes()))

    def submit(self, job: Callable[[Task], Result], task: Task, cores: int = 1) -> Future[Result]:
        needs = {"num_cpus": min(cores, self.workers), "num_gpus": min(1.0, cores * self._gpu_share)}
        remote, outcome = self._call.options(**needs).remote(job, task), Future[Result]()

        def unwrap(done: Future[Result]) -> None:
            if not outcome.set_running_or_notify_cancel():
                return
            if error := done.exception():  # Ray's wrapping would turn a one-line error into a traceback
                cause = getattr(error, "cause", None)
                outcome.set_exception(cause if isinstance(cause, InputError) else error)
            else:
                outcome.set_result(done.result())

        remote.future().add_done_callback(unwrap)
        return outcome

    def close(self) -> None:
        self._ray.shutdown()


def _require_listener(address: str) -> None:
    """Raise InputError unless the address is `auto`, or is HOST:PORT and accepts a connection."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if address == "auto":
        return
    if not (host and port.isdecimal() and 0 < int(port) < 65536):
        raise InputError(f"--ray must be HOST:PORT or auto, not {address!r}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), RAY_CONNECT_TIMEOUT).close()
    except OSError as error:
        raise InputError(f"no Ray cluster answers at {address}: {error.strerror or error}") from None


def open_pool(workers: int | None = None, ray: str | None = None) -> closing[JobPool]:
    """Return a pool on Ray if its address is given, or else of `workers` processes, by default one a core."""
    workers = workers or usable_cores()
    return closing(RayPool(ray) if ray else ProcessPool(workers) if workers > 1 else JobPool())
