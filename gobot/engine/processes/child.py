"""What workers and evaluators have in common: their arguments, their heartbeat, and their sleep."""

import gc
import json
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from gobot.engine.shared_memory import attach
from gobot.engine.system import WakeupListener
from gobot.errors import InputError
from gobot.jit import fingerprint

HEARTBEAT_TIMEOUT = 3.0  # seconds without a heartbeat before a child counts as frozen
_IDLE_INTERVAL = 0.5  # seconds between the heartbeats of an idle child

# Library threads would only fight the other children for the cores.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def build_number() -> int:
    """Return a number that differs between any two versions of the code that reads the shared memory."""
    return int(fingerprint("gobot.engine.scheduler")[:15], 16)


class Wakeups(NamedTuple):
    daemon: int
    workers: int
    evaluators: int


@dataclass(frozen=True)
class ChildArgs:
    """A child's command line. Memory and wakeups are inherited descriptors."""

    number: int
    memory: int
    wakeups: Wakeups
    seed: int
    stone_age: str
    networks: list[str]
    digests: list[str]
    patterns: str | None  # None for the bundled ones
    device: str
    spare: bool
    single_worker: bool


class Child:
    def __init__(self) -> None:
        given = json.loads(sys.argv[1])
        self.shared, self.memory, self.cache = attach(given["memory"])
        if self.shared.build != build_number():  # Checked first, as another build's arguments may differ.
            raise InputError("gobot was upgraded while it ran; restart it")
        self.args = ChildArgs(**given | {"wakeups": Wakeups(*given["wakeups"])})
        self._deadlines = self.shared.heartbeat_deadlines

    def heartbeat(self, timeout: float = HEARTBEAT_TIMEOUT) -> None:
        """Tell the daemon that this child is alive, and is frozen if silent for `timeout` more seconds."""
        self._deadlines[self.args.number] = time.monotonic() + timeout

    @staticmethod
    def report(**fields: Any) -> None:
        print(json.dumps(fields), flush=True)

    def serve(self, wakeup: int, work: Callable[[], bool], **fields: Any) -> None:
        """Report readiness with `fields`, then call `work` until the daemon has gone.

        Whenever `work` returns False, sleep until `wakeup` is notified or a heartbeat is due.
        """
        # The first call of `work` loads the kernels, so it comes before the report.
        listener, busy = WakeupListener(wakeup, sys.stdin.fileno()), work()
        gc.freeze()
        gc.enable()
        self.heartbeat()
        self.report(ready=True, **fields)
        while listener.wait(0 if busy else _IDLE_INTERVAL):
            busy = work()
            self.heartbeat()


def run_child(main: Callable[[Child], None]) -> None:
    """Run a child's `main`. An InputError is reported to the daemon, for the operator to mend."""
    with suppress(BrokenPipeError):
        try:
            main(Child())
        except InputError as error:
            Child.report(error=str(error))
