"""The worker process: it grows the trees of all games."""

from gobot.engine.processes.child import Child, run_child
from gobot.engine.scheduler import WAKE_DAEMON, WAKE_EVALUATORS, WAKE_WORKERS, work_round
from gobot.engine.system import ring
from gobot.rollout.stone_age import MODES
from gobot.rollout.tables import bundled_tables
from gobot.search.simulation import new_searcher


def main(child: Child) -> None:
    bells, tables = child.orders.bells, bundled_tables()
    searcher = new_searcher(child.orders.seed, MODES[child.orders.stone_age], child.orders.number)
    summons = (WAKE_EVALUATORS, bells.evaluators), (WAKE_WORKERS, bells.workers), (WAKE_DAEMON, bells.daemon)

    def work() -> bool:
        news = work_round(child.shared, child.memory, child.cache, tables, searcher)
        for flag, bell in summons:
            if news & flag:
                ring(bell)
        return news != 0

    child.serve(bells.workers, work)


if __name__ == "__main__":
    run_child(main)
