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
_NAP = 0.5  # seconds between the heartbeats of an idle child


def build_number() -> int:
    """Differs between any two versions of the code that reads the shared memory."""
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
    device: str
    spare: bool


class Child:
    def __init__(self) -> None:
        given = json.loads(sys.argv[1])
        self.shared, self.memory, self.cache = attach(given["memory"])
        if self.shared.build != build_number():  # first, since another build may give other arguments
            raise InputError("gobot was upgraded while it ran; restart it")
        self.args = ChildArgs(**given | {"wakeups": Wakeups(*given["wakeups"])})
        self._due = self.shared.due

    def beat(self, timeout: float = HEARTBEAT_TIMEOUT) -> None:
        self._due[self.args.number] = time.monotonic() + timeout

    @staticmethod
    def report(**facts: Any) -> None:
        print(json.dumps(facts), flush=True)

    def serve(self, wakeup: int, work: Callable[[], bool], **facts: Any) -> None:
        """Report `facts` to the daemon, then work until it has gone, asleep while `work` finds none."""
        listener, busy = (
            WakeupListener(wakeup, sys.stdin.fileno()),
            work(),
        )  # the first call loads the kernels
        gc.freeze()
        gc.enable()
        self.beat()
        self.report(ready=True, **facts)
        while listener.wait(0 if busy else _NAP):
            busy = work()
            self.beat()


def run_child(main: Callable[[Child], None]) -> None:
    """A child ends its reports to the daemon by saying that it is ready, or what the operator has to mend."""
    with suppress(BrokenPipeError):
        try:
            main(Child())
        except InputError as error:
            Child.report(error=str(error))
