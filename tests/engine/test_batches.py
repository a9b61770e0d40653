import numpy as np
import pytest

from gobot.engine.batches import claim_batch, return_batch
from gobot.engine.shared_memory import ABANDONED, HELD, LIVE, QUEUED, Shared


@pytest.mark.parametrize(
    ("weight", "wanted", "holder", "spares_share", "regulars_share"),
    [(0.5, 1, HELD, 0, 8), (0.0, 1, HELD, 4, 4), (0.5, 0, HELD, 4, 4), (0.5, 1, ABANDONED, 4, 4)],
)
def test_a_spare_evaluator_stands_by_while_a_search_has_rollouts(
    weight, wanted, holder, spares_share, regulars_share
):
    shared, batch = Shared.over(np.zeros(Shared.dtype.itemsize, np.uint8)), np.zeros(16, np.int64)
    shared.slots_in_use, shared.lanes, shared.spare_lanes = 48, 2, 1
    shared.networks[0].boards[0].max_batch = 16
    for slot in shared.slots[:8]:
        slot.state = QUEUED
    job = shared.jobs[3]
    job.state, job.holder, job.wanted, shared.trees[3].params.uses_rollouts = LIVE, holder, wanted, weight > 0
    assert claim_batch(shared, batch, True) == spares_share
    assert claim_batch(shared, batch, False) == regulars_share


def test_networks_share_an_evaluator_by_time_and_an_idle_one_saves_up_little():
    shared, batch = Shared.over(np.zeros(Shared.dtype.itemsize, np.uint8)), np.zeros(16, np.int64)
    shared.slots_in_use, shared.lanes, seconds = 2, 1, {0: 0.5, 1: 0.01}
    for network in seconds:
        shared.networks[network].boards[0].max_batch, shared.slots[network].network = 1, network

    def run(networks, batches):
        """Return the networks that ran, while each of these always has one request."""
        order = []
        for _ in range(batches):
            for slot in (shared.slots[network] for network in networks):
                if slot.state != QUEUED:
                    slot.state, slot.ticket, shared.tickets = QUEUED, shared.tickets, shared.tickets + 1
            assert claim_batch(shared, batch, False) == 1
            order.append(int(batch[0]))
            return_batch(shared, batch[:1], seconds[order[-1]])
        return order

    run([0], 1000)
    order = run([0, 1], 1000)
    assert order.index(0) == pytest.approx(75, abs=1)
    assert order.count(0) * seconds[0] == pytest.approx(order.count(1) * seconds[1], rel=0.1)
