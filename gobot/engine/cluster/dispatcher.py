"""Which remote evaluator gets which batch, and when a batch is taken back. The time is passed in."""

import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gobot.engine.batches import claim_remote_batch, mark_answered, requeue_remote
from gobot.engine.cluster.wire import BatchReply, BatchRequest, max_rows, pack_inputs, unpack_answers
from gobot.engine.rates import MEASURED_SIZES, RateEstimate, Rates, max_batch, rate_at
from gobot.engine.shared_memory import MAX_LOCAL_SLOTS, MAX_NETWORKS, MAX_SLOTS, NetworkUsage, Shared, Slot
from gobot.features.symmetry import SYMMETRIES
from gobot.go.points import MAX_SIZE, MIN_SIZE
from gobot.jit import Array
from gobot.search.simulation import ALL_SYMMETRIES

# A call is late after so many seconds, plus so many times its expected time and round trip.
LATE_SECONDS, LATE_FACTOR = 0.5, 4
PING_INTERVAL = 1.0  # seconds for which an evaluator may be idle
MIN_DEPTH, MAX_DEPTH = 2, 16  # calls in flight to one evaluator
RECENT_CALLS = 8  # over which the round trip and a batch's time are taken
OFFLOAD_RATIO = 10.0  # Where the cluster is so many times as fast, a local evaluator would only cause delay.

_SIZES = range(MIN_SIZE, MAX_SIZE + 1)


class ServedNetwork(NamedTuple):
    digest: str
    local_rates: Rates  # of all the local evaluators together


@dataclass(eq=False)
class Call:
    """A batch on its way, or a ping if it has no request."""

    request: BatchRequest | None
    slots: Array
    sent: float
    is_alone: bool  # whether no other call was in flight, so that it shows the round trip
    positions: int = 0
    expected: float = 0.0  # the evaluator's seconds


class RemoteEvaluator:
    """What is known of one evaluator on the cluster. `rates` are by the network's digest."""

    def __init__(self, rates: Mapping[str, Rates], batch: int) -> None:
        self.estimates = {digest: RateEstimate(measured) for digest, measured in rates.items()}
        self.speed = min(measured[MAX_SIZE] for measured in rates.values())
        self.batch = batch
        self.max_batches = np.zeros((MAX_NETWORKS, MAX_SIZE + 1), np.int64)
        self.calls: list[Call] = []
        self.is_late = (
            False  # If so, its calls have been taken back, and it gets none until it has caught up.
        )
        self.last_reply = -math.inf
        self.evaluations = self.requeued = 0
        self.round_trips: deque[float] = deque(maxlen=RECENT_CALLS)
        self.batch_times: deque[float] = deque(maxlen=RECENT_CALLS)

    @property
    def round_trip(self) -> float:
        """Return the least of the latest round trips, since the others include waits for a busy core."""
        return min(self.round_trips, default=0.0)

    @property
    def depth(self) -> int:
        """Return how many calls must be in flight for the next to be there when a batch ends."""
        batch_time = sum(self.batch_times) / len(self.batch_times) if self.batch_times else math.inf
        return min(MIN_DEPTH + round(self.round_trip / max(batch_time, 1e-6)), MAX_DEPTH)

    def allowance(self, call: Call) -> float:
        return LATE_SECONDS + LATE_FACTOR * (call.expected + self.round_trip)

    def silence(self, now: float) -> float:
        """Return the seconds for which it has owed an answer."""
        return now - max(self.calls[0].sent, self.last_reply) if self.calls else 0.0

    def rates(self, digest: str, now: float) -> Rates:
        return {size: self.estimates[digest].rate(size, now) for size in MEASURED_SIZES}


def total_rates(evaluators: Sequence[RemoteEvaluator], digest: str, now: float) -> Rates:
    each = [evaluator.rates(digest, now) for evaluator in evaluators]
    return {size: sum(rates[size] for rates in each) for size in MEASURED_SIZES}


class Dispatcher:
    """`networks` are those that the cluster serves, by their index in the shared memory."""

    def __init__(
        self, shared: Shared, networks: Mapping[int, ServedNetwork], offload_ratio: float = OFFLOAD_RATIO
    ) -> None:
        self._shared, self._networks, self._offload_ratio = shared, networks, offload_ratio
        self._slots = np.frombuffer(shared.slots, Slot.dtype)
        self._requests = self._slots["request"]
        self._boards = np.frombuffer(shared.networks, NetworkUsage.dtype)["boards"]
        self._evaluators: list[RemoteEvaluator] = []
        self._batch = np.zeros(MAX_SLOTS, np.int64)

    @property
    def serving(self) -> list[RemoteEvaluator]:
        return [evaluator for evaluator in self._evaluators if not evaluator.is_late]

    def add(self, evaluator: RemoteEvaluator) -> None:
        for number, network in self._networks.items():
            for size in _SIZES:
                most = min(evaluator.batch, max_rows(size))
                evaluator.max_batches[number, size] = max_batch(
                    evaluator.estimates[network.digest].measured, size, most
                )
        self._evaluators.append(evaluator)

    def remove(self, evaluator: RemoteEvaluator) -> None:
        """Take back its batches. Any answer that it still gives is dropped."""
        self._take_back(evaluator)
        self._evaluators.remove(evaluator)

    def _take_back(self, evaluator: RemoteEvaluator) -> None:
        for call in evaluator.calls if not evaluator.is_late else ():
            requeue_remote(self._shared, call.slots)
            evaluator.requeued += len(call.slots)
        evaluator.is_late = True

    def new_calls(self, now: float) -> Iterator[tuple[RemoteEvaluator, Call]]:
        """Claim batches for the evaluators that have room, the soonest done first, and yield each to send."""
        while with_room := [each for each in self.serving if len(each.calls) < each.depth]:
            evaluator = min(with_room, key=lambda each: (len(each.calls) + 1) / each.speed)
            if not (count := claim_remote_batch(self._shared, self._batch, evaluator.max_batches)):
                return
            slots = self._batch[:count].copy()
            digest = self._networks[self._slots["network"][slots[0]]].digest
            size = int(self._requests["board_size"][slots[0]])
            averaged = np.count_nonzero(self._requests["symmetry"][slots] == ALL_SYMMETRIES)
            positions = count + (SYMMETRIES - 1) * int(averaged)
            request = BatchRequest(digest, size, pack_inputs(self._requests, slots, size))
            expected = positions / evaluator.estimates[digest].rate(size, now)
            evaluator.calls.append(Call(request, slots, now, not evaluator.calls, positions, expected))
            yield evaluator, evaluator.calls[-1]

    def new_pings(self, now: float) -> Iterator[tuple[RemoteEvaluator, Call]]:
        """Yield a ping for each idle evaluator, so that a frozen one is found before a search needs it."""
        for evaluator in self.serving:
            if not evaluator.calls and now - evaluator.last_reply >= PING_INTERVAL:
                evaluator.calls.append(Call(None, np.zeros(0, np.int64), now, True))
                yield evaluator, evaluator.calls[-1]

    def on_reply(self, evaluator: RemoteEvaluator, call: Call, reply: BatchReply, now: float) -> bool:
        """Write the answers into their slots, unless they are late. Return whether any were written."""
        evaluator.calls.remove(call)
        if call.is_alone and not evaluator.is_late:
            evaluator.round_trips.append(max(now - call.sent - reply.seconds, 0.0))
        is_wanted = not evaluator.is_late
        if request := call.request:
            # This counts a narrow link as a slow evaluator, and a freeze as no more than one late batch.
            waited = now - max(call.sent + evaluator.round_trip, evaluator.last_reply)
            seconds = min(max(waited, reply.seconds), evaluator.allowance(call))
            evaluator.estimates[request.digest].observe(request.size, call.positions, seconds, now)
            evaluator.batch_times.append(reply.seconds)
            if is_wanted:
                unpack_answers(reply.rows, self._requests, call.slots, request.size)
                mark_answered(self._shared, call.slots)
                evaluator.evaluations += len(call.slots)
        evaluator.last_reply = now
        evaluator.is_late &= bool(evaluator.calls)
        return is_wanted and request is not None

    def take_back_late(self, now: float) -> None:
        for evaluator in self.serving:
            if evaluator.calls and evaluator.silence(now) > evaluator.allowance(evaluator.calls[0]):
                self._take_back(evaluator)

    def publish(self, now: float) -> None:
        """Tell the workers how many requests the cluster can use, and the local evaluators what to leave."""
        shared, serving, largest = self._shared, self.serving, 0
        for number, network in self._networks.items():
            rates = [each.rates(network.digest, now) for each in serving]
            for size in _SIZES:
                its_rates = [rate_at(each, size) for each in rates]
                # Twice what is on the wire, as a new search has only a part of its window.
                window = sum(
                    MIN_DEPTH * int(each.max_batches[number, size]) + round(2 * rate * each.round_trip)
                    for each, rate in zip(serving, its_rates, strict=True)
                )
                is_faster = sum(its_rates) > self._offload_ratio * rate_at(network.local_rates, size)
                self._boards["remote_window"][number, size] = window
                self._boards["offloaded"][number, size] = is_faster
                largest = max(largest, window)
        shared.remote_lanes = sum(each.depth for each in serving)
        wanted = min(min((shared.lanes + 1) * shared.batch, MAX_LOCAL_SLOTS) + largest, MAX_SLOTS)
        # Those in use never become fewer, since a request beyond them would be forgotten.
        shared.slots_in_use = max(shared.slots_in_use, wanted)
        shared.idle_slots = shared.slots_in_use - wanted
