"""A soak's figures, and the thresholds that they must meet. It does no I/O."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from gobot.bench.rig.outcomes import TrialOutcome
from gobot.bench.soak.plan import Scale
from gobot.bench.soak.sampling import ResourceSample
from gobot.practice.referee import PracticeReferee
from gobot.records.rows import StoredGame, StoredOutcome

MIB = 1 << 20
MOST_DEGRADED = 0.01  # of the moves
LONGEST_LAG_MS, LONGEST_RECOVERY = 50, 10.0
MEMORY_ALLOWANCE = 1536 * MIB  # beyond engine.memory
# Growth up to these limits does not count as a leak.
MOST_FILES_GAINED, MOST_PSS_GAINED_MIB, MOST_HEAP_GAINED_MIB = 2, 32, 16

_MUST_BE_ZERO = (
    TrialOutcome.TIME.value,
    TrialOutcome.ILLEGAL_MOVE.value,
    TrialOutcome.HANGING.value,
    "missing_from_store",
    "stored_twice",
    "stored_wrongly",
    "blows_not_got_over",
    "processes_left",
)


def audit(finished: Sequence[tuple[str, PracticeReferee]], stored: Sequence[StoredGame]) -> dict[str, int]:
    """Compare the stored games with the referees' records, and return the count of each kind of mismatch."""
    rows = defaultdict(list)
    for row in stored:
        rows[row.account, row.game_id].append(row)
    pairs = [(referee, rows.pop((account, str(referee.id)), [])) for account, referee in finished]
    wrong = sum(not _agrees(referee, row) for referee, copies in pairs for row in copies[:1])
    return {
        "games_stored": len(stored),
        "missing_from_store": sum(not copies for _, copies in pairs),
        "stored_twice": sum(len(copies) > 1 for _, copies in pairs),
        "stored_wrongly": wrong + len(rows),  # The rows left over are of games that never finished.
    }


def _agrees(referee: PracticeReferee, row: StoredGame) -> bool:
    winner = referee.result and referee.result.winner
    won = winner is referee.offer.bot_color
    result = StoredOutcome.DRAW if winner is None else StoredOutcome.WIN if won else StoredOutcome.LOSS
    return (row.result, row.moves) == (result, len(referee.game.moves))


def loop_lag(totals: Counter[str]) -> dict[str, float | None]:
    """Return the event loop's median, 99th percentile and worst lag, in milliseconds.

    A histogram gives each only as the upper edge of its bucket, which is None for the last bucket.
    """
    prefix, samples = "gobot_event_loop_lag_seconds_bucket:", totals["gobot_event_loop_lag_seconds_count"]
    buckets = {
        float(key.removeprefix(prefix)): count for key, count in totals.items() if key.startswith(prefix)
    }

    def edge(share: float) -> float | None:
        least = min((edge for edge, count in buckets.items() if count >= share * samples), default=math.inf)
        return 1000 * least if math.isfinite(least) else None

    return {
        f"loop_lag_{name}_under_ms": edge(share)
        for name, share in (("median", 0.5), ("p99", 0.99), ("max", 1))
    }


def growth(rounds: Mapping[int, Sequence[ResourceSample]]) -> dict[str, float | None]:
    """Return the growth from the second round's lowest sample to the last's, or None for a single round.

    The first round is a warm-up, unless there are only two. Trees and the cache fill within their budget and
    are emptied at each engine restart, so only a leak raises a round's lowest sample.
    """
    numbers = sorted(rounds)

    def gain(field: str, unit: int) -> float | None:
        if len(numbers) < 2:
            return None
        early, late = (
            min(getattr(sample, field) for sample in rounds[number])
            for number in (numbers[len(numbers) > 2], numbers[-1])
        )
        return round((late - early) / unit, 1)

    return {
        "open_files_gained": gain("open_files", 1),
        "pss_gained_mib": gain("pss", MIB),
        "heap_gained_mib": gain("heap", MIB),
    }


def missed(figures: Mapping[str, Any], scale: Scale, memory: int) -> list[str]:
    """Return the names of the figures that miss their thresholds. Growth is judged only from two rounds."""

    def at_most(name: str, limit: float) -> bool:
        return figures[name] is not None and figures[name] <= limit

    checks = {
        **{name: figures[name] == 0 for name in _MUST_BE_ZERO},
        "live_games": figures["live_games"] >= scale.games,
        "most_at_once": figures["most_at_once"] >= scale.concurrency,
        "correspondence_games": figures["correspondence_games"] == scale.correspondence,
        "ended_while_down": figures["ended_while_down"] > 0,
        "degraded_moves": figures["degraded_moves"] < MOST_DEGRADED * figures["moves"],
        "slowest_recovery_seconds": at_most("slowest_recovery_seconds", LONGEST_RECOVERY),
        "loop_lag_p99_under_ms": at_most("loop_lag_p99_under_ms", LONGEST_LAG_MS),
        "peak_pss_mib": 0 < figures["peak_pss_mib"] <= (memory + MEMORY_ALLOWANCE) / MIB,
    }
    if figures["outside_engine"]:
        checks["outside_engine_moves"] = figures["outside_engine_moves"] > 0
    if scale.rounds > 1:
        checks |= {
            "open_files_gained": at_most("open_files_gained", MOST_FILES_GAINED),
            "pss_gained_mib": at_most("pss_gained_mib", MOST_PSS_GAINED_MIB),
            "heap_gained_mib": at_most("heap_gained_mib", MOST_HEAP_GAINED_MIB),
        }
    return [name for name, passed in checks.items() if not passed]
