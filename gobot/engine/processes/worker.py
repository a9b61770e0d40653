"""The worker process: it grows the trees of all games."""

from functools import partial
from pathlib import Path

from gobot.engine.processes.child import Child, run_child
from gobot.engine.scheduler import WAKE_DAEMON, WAKE_EVALUATORS, WAKE_WORKERS, work_round
from gobot.engine.system import notify
from gobot.rollout.stone_age import MODES
from gobot.rollout.tables import Policies, bundled_tables
from gobot.search.simulation import new_scratch

MAX_ROUNDS = 8  # between two batches; enough to fill both on the largest board


class Worker:
    def __init__(self, child: Child) -> None:
        args, self._wakeups = child.args, child.args.wakeups
        scratch = new_scratch(args.seed, MODES[args.stone_age], args.number)
        tables = Policies.load(Path(args.patterns)).tables() if args.patterns else bundled_tables()
        self._work_round = partial(work_round, child.shared, child.memory, child.cache, tables, scratch)

    def _wake(self, flags: int) -> None:
        if flags & WAKE_EVALUATORS:
            notify(self._wakeups.evaluators)
        if flags & WAKE_WORKERS:
            notify(self._wakeups.workers)
        if flags & WAKE_DAEMON:
            notify(self._wakeups.daemon)

    def work(self) -> bool:
        """Run one round, and return whether there was anything to do."""
        self._wake(flags := self._work_round())
        return flags != 0

    def replenish(self) -> None:
        """Apply the network's answers and make new requests. Wake the workers only if more may be left."""
        flags = 0
        for _ in range(MAX_ROUNDS):
            flags |= (last := self._work_round())
            if not last & WAKE_EVALUATORS:
                break
        self._wake(flags & ~WAKE_WORKERS | (WAKE_WORKERS if last else 0))


def main(child: Child) -> None:
    child.serve(child.args.wakeups.workers, Worker(child).work)


if __name__ == "__main__":
    run_child(main)
