"""Finding the limits that can never be reached, because other settings are tighter."""

import math
from collections.abc import Collection, Iterator, Sequence

from gobot.settings.model import AnyAccount, KgsAccount, OgsAccount, Settings
from gobot.settings.policy import SPEEDS, ChallengeSettings, GameLimits, Limit

_SectionLimit = tuple[str, Limit]  # a section's name, and one of its limits


def unreachable_limits(settings: Settings) -> list[str]:
    """Return a sentence for each limit that is set and cannot be reached, with the cause."""
    policies = {
        f" for account {account.name}": settings.for_account(account).challenges
        for account in settings.servers
        if isinstance(account, OgsAccount)  # Other servers send no challenges to count.
    }
    if not settings.servers:
        policies = {"": settings.challenges}
    found = [
        f"challenges.{key} is {most}, which cannot be reached{whose}: {cause}"
        for whose, policy in policies.items()
        for key, most, cause in _unreachable_for_account(policy, settings.all_accounts)
    ]
    return found + [
        f"all_accounts.{key} is {most}, which cannot be reached: {cause}"
        for key, most, cause in _unreachable_for_all(
            settings.all_accounts, policies.values(), settings.servers
        )
    ]


def _unreachable_for_account(policy: ChallengeSettings, shared: GameLimits) -> Iterator[tuple[str, int, str]]:
    """Yield the key, the value and the cause for each limit of one account that cannot be reached."""
    limits = _section_limits("challenges", policy) + _section_limits("all_accounts", shared)
    for limit in policy.limits():
        most, cause = _capacity(limit, limits, policy.speeds)
        if most < limit.most and getattr(policy, limit.key):
            yield limit.key, limit.most, cause
    daily, daily_for_all = policy.daily_games_per_player, shared.daily_games_per_player
    if daily and daily_for_all and daily > daily_for_all:
        yield "daily_games_per_player", daily, f"all_accounts.daily_games_per_player is {daily_for_all}"
    for key in ("max_ranked_handicap", "max_unranked_handicap"):
        stones, most_stones = getattr(policy, key), policy.max_handicap
        if stones and most_stones is not None and stones > most_stones:
            yield key, stones, f"challenges.max_handicap is {most_stones}"


def _unreachable_for_all(
    shared: GameLimits, policies: Collection[ChallengeSettings], accounts: Sequence[AnyAccount]
) -> Iterator[tuple[str, int, str]]:
    """Yield the key, the value and the cause for each shared limit that cannot be reached."""
    # CGOS gives an account one game at a time, and a KGS account may have many bridges.
    others = sum(math.inf if isinstance(one, KgsAccount) else one.kind == "cgos" for one in accounts)
    for limit in shared.limits():
        own = sum(
            _capacity(limit, _section_limits("challenges", policy), policy.speeds)[0] for policy in policies
        )
        total = own + (others if limit.counts("live") else 0)
        most, cause = _capacity(limit, _section_limits("all_accounts", shared), SPEEDS)
        if most < limit.most:
            yield limit.key, limit.most, cause
        elif total < limit.most:
            yield limit.key, limit.most, f"the accounts' own settings allow {total:g}"
    dailies = [policy.daily_games_per_player or math.inf for policy in policies]
    if (daily := shared.daily_games_per_player) and sum(dailies) < daily and not others:
        yield "daily_games_per_player", daily, f"the accounts' own settings allow {sum(dailies):g}"


def _section_limits(section: str, limits: GameLimits) -> list[_SectionLimit]:
    return [(section, limit) for limit in limits.limits()]


def _capacity(wanted: Limit, limits: list[_SectionLimit], speeds: Collection[str]) -> tuple[int, str]:
    """Return how many games that count towards `wanted` can run at once, up to its own figure, and why.

    Of any two limits, one counts all that the other does or none of it, so the speeds can be filled in turn.
    """
    left = {entry: entry[1].most for entry in limits if wanted.per_player or not entry[1].per_player}
    total = 0
    for speed in filter(wanted.counts, dict.fromkeys(speeds)):
        counting = [entry for entry in left if entry[1].counts(speed)]
        games = min([wanted.most - total, *(left[entry] for entry in counting)])
        total += games
        for entry in counting:
            left[entry] -= games
    full = [f"{section}.{limit.key} is {limit.most}" for (section, limit), room in left.items() if not room]
    return total, " and ".join(dict.fromkeys(full)) or "challenges.speeds has no such speed"
