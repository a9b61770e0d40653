"""The worker process: it grows the trees of all games."""

from gobot.engine.processes.child import Child, run_child
from gobot.engine.scheduler import WAKE_DAEMON, WAKE_EVALUATORS, WAKE_WORKERS, work_round
from gobot.engine.system import notify
from gobot.rollout.stone_age import MODES
from gobot.rollout.tables import bundled_tables
from gobot.search.simulation import new_searcher


def main(child: Child) -> None:
    wakeups, tables = child.args.wakeups, bundled_tables()
    searcher = new_searcher(child.args.seed, MODES[child.args.stone_age], child.args.number)
    wakeup_for_flag = (
        (WAKE_EVALUATORS, wakeups.evaluators),
        (WAKE_WORKERS, wakeups.workers),
        (WAKE_DAEMON, wakeups.daemon),
    )

    def work() -> bool:
        flags = work_round(child.shared, child.memory, child.cache, tables, searcher)
        for flag, wakeup in wakeup_for_flag:
            if flags & flag:
                notify(wakeup)
        return flags != 0

    child.serve(wakeups.workers, work)


if __name__ == "__main__":
    run_child(main)
