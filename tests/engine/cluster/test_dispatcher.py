import numpy as np
import pytest

from gobot.engine.batches import claim_batch
from gobot.engine.cluster.dispatcher import Dispatcher, RemoteEvaluator, ServedNetwork, total_rates
from gobot.engine.cluster.wire import MAX_BYTES, BatchReply, answer_row, input_row
from gobot.engine.rates import MEASURED_SIZES
from gobot.engine.scheduler import work_round
from gobot.engine.shared_memory import ABANDONED, DONE, FREE, HELD, LIVE, QUEUED, REMOTE, Shared
from gobot.rollout.tables import bundled_tables
from gobot.search.pool import CHUNK
from gobot.search.simulation import SearchScratch

LOCAL_RATE, LOCAL_SLOTS = 100.0, 32


def rates(rate):
    return dict.fromkeys(MEASURED_SIZES, rate)


@pytest.fixture
def shared():
    shared = Shared.over(np.zeros(Shared.dtype.itemsize, np.uint8))
    shared.has_cluster, shared.lanes, shared.batch, shared.slots_in_use = True, 1, 16, LOCAL_SLOTS
    for network in shared.networks[:2]:
        network.boards[19].max_batch = 16
    return shared


@pytest.fixture
def dispatcher(shared):
    return Dispatcher(shared, {0: ServedNetwork("net", rates(LOCAL_RATE))})


def join(dispatcher, rate, batch=16):
    dispatcher.add(evaluator := RemoteEvaluator({"net": rates(rate)}, batch))
    dispatcher.publish(0.0)
    return evaluator


def queue(shared, count):
    for number, slot in enumerate(shared.slots[:count]):
        slot.state, slot.ticket, slot.request.board_size, slot.request.path.length = QUEUED, number, 19, 2
        slot.request.inputs.planes[360] = number


def reply_to(call, offset=0):
    """Return a reply in which each position's lead is the number that `queue` gave it."""
    inputs = np.frombuffer(call.request.rows, input_row(19))
    rows = np.zeros(len(inputs), answer_row(19))
    rows["lead"] = inputs["planes"][:, 360] + offset
    return BatchReply(rows.tobytes(), 0.01)


def states(shared, count):
    return {slot.state for slot in shared.slots[:count]}


def claim_locally(shared):
    batch = np.zeros(16, np.int64)
    return batch[: claim_batch(shared, batch, False)].tolist()


def test_batches_overlap_and_fit_within_a_call(shared, dispatcher):
    evaluator = join(dispatcher, 20_000, batch=128)
    queue(shared, 150)
    calls = [call for _, call in dispatcher.new_calls(0.0)]
    assert len(calls) == 2 and all(64 <= len(call.slots) <= MAX_BYTES / 4 / 361 for call in calls)
    for call in reversed(calls):
        assert dispatcher.on_reply(evaluator, call, reply_to(call), 0.02)
    done = [
        (number, slot.request.answer.lead) for number, slot in enumerate(shared.slots) if slot.state == DONE
    ]
    assert done == [(number, number) for number in range(shared.counters.evaluations)] != []


def test_a_late_batch_goes_elsewhere_and_its_answer_is_dropped(shared, dispatcher):
    frozen = join(dispatcher, 500)
    queue(shared, 1)
    ((_, first),) = dispatcher.new_calls(0.0)
    other = join(dispatcher, 100)
    dispatcher.take_back_late(0.4)
    assert states(shared, 1) == {REMOTE}
    dispatcher.take_back_late(0.6)
    ((taker, second),) = dispatcher.new_calls(0.6)
    assert taker is other and dispatcher.serving == [other] and frozen.requeued == 1

    dispatcher.take_back_late(0.7)
    assert not dispatcher.on_reply(frozen, first, reply_to(first, offset=7), 0.7)
    assert states(shared, 1) == {REMOTE} and shared.slots[0].request.answer.lead == 0
    assert dispatcher.on_reply(other, second, reply_to(second, offset=3), 0.8)
    assert shared.slots[0].request.answer.lead == 3 and dispatcher.serving == [frozen, other]


def test_the_death_of_a_late_evaluator_leaves_its_former_requests_alone(shared, dispatcher):
    late = join(dispatcher, 500)
    queue(shared, 1)
    assert list(dispatcher.new_calls(0.0))
    dispatcher.take_back_late(1.0)
    join(dispatcher, 500)
    assert list(dispatcher.new_calls(1.0))
    dispatcher.remove(late)
    assert states(shared, 1) == {REMOTE}


@pytest.mark.parametrize(("ratio", "helps"), [(9, True), (11, False)])
def test_local_evaluators_leave_a_network_to_a_far_faster_cluster_until_it_is_gone(
    shared, dispatcher, ratio, helps
):
    evaluator = join(dispatcher, ratio * LOCAL_RATE)
    queue(shared, 60)
    assert list(dispatcher.new_calls(0.0)) and bool(claim_locally(shared)) == helps
    dispatcher.remove(evaluator)
    dispatcher.publish(0.0)
    assert claim_locally(shared) == list(range(16))
    assert shared.slots_in_use >= 60 and shared.slots_in_use - shared.idle_slots == LOCAL_SLOTS


def test_what_cannot_afford_a_round_trip_stays_here(shared, dispatcher):
    join(dispatcher, 100 * LOCAL_RATE)
    queue(shared, 4)
    sequential, root, _, unserved = shared.slots[:4]
    sequential.job, shared.trees[1].params.sequential = 1, True
    root.request.path.length, shared.networks[0].local_roots = 1, True
    unserved.network = 1
    assert [call.slots.tolist() for _, call in dispatcher.new_calls(0.0)] == [[2]]
    assert claim_locally(shared) + claim_locally(shared) == [0, 1, 3]


def test_a_long_round_trip_is_filled_with_more_batches(shared, dispatcher):
    evaluator = join(dispatcher, 1600)
    window = shared.networks[0].boards[19].remote_window
    queue(shared, 1)
    ((_, call),) = dispatcher.new_calls(0.0)
    dispatcher.on_reply(evaluator, call, reply_to(call), 0.05)
    dispatcher.publish(0.05)
    assert evaluator.round_trip == pytest.approx(0.04)
    assert shared.networks[0].boards[19].remote_window >= window + 1600 * 0.04
    queue(shared, 120)
    assert len(list(dispatcher.new_calls(0.05))) == 2 + 4


def test_an_idle_evaluator_that_freezes_is_no_capacity(shared, dispatcher):
    frozen, sound = join(dispatcher, 5000), join(dispatcher, 200)
    pings = dict(dispatcher.new_pings(0.0))
    dispatcher.on_reply(sound, pings[sound], BatchReply(b"", 0.0), 0.01)
    dispatcher.take_back_late(1.0)
    dispatcher.publish(1.0)
    assert frozen.is_late and total_rates(dispatcher.serving, "net", 1.0) == rates(200)
    assert not shared.networks[0].boards[19].offloaded


def test_the_requests_of_a_search_that_was_given_up_are_dropped(shared):
    queue(shared, 2)
    shared.slots[1].job = 1
    shared.jobs[0].state, shared.jobs[0].holder, shared.jobs[1].holder = LIVE, ABANDONED, HELD
    memory = np.zeros(2 * CHUNK, np.uint8)
    work_round(shared, memory, memory, bundled_tables(), SearchScratch())
    assert [slot.state for slot in shared.slots[:2]] == [FREE, QUEUED]
