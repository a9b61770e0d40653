"""Which challenges to accept."""

from collections.abc import Collection

from gobot.errors import InputError
from gobot.go.rules import rules_named
from gobot.servers.events import MAX_KOMI, Challenge, Objection, Person, Refusal
from gobot.settings.model import ChallengeSettings


def judge(
    challenge: Challenge, settings: ChallengeSettings, opponents: Collection[Person], *, healthy: bool
) -> Refusal | None:
    """None accepts. `opponents` has one entry for each game that is being played or being accepted."""
    return _unplayable(challenge, settings) or _no_room(challenge, settings, opponents, healthy=healthy)


def _unplayable(challenge: Challenge, settings: ChallengeSettings) -> Refusal | None:
    size = challenge.width
    if size != challenge.height:
        return Refusal(Objection.NOT_SQUARE, "I play on square boards only.")
    if size not in settings.board_sizes:
        sizes = ", ".join(f"{side}x{side}" for side in settings.board_sizes)
        return Refusal(Objection.BOARD_SIZE, f"I play on these boards only: {sizes}.")
    if challenge.speed not in settings.speeds:
        return Refusal(Objection.SPEED, f"I play at these speeds only: {', '.join(settings.speeds)}.")
    if challenge.rengo:
        return Refusal(Objection.UNSUPPORTED, "I do not play rengo.")
    try:
        rules_named(challenge.rules)
    except InputError:
        return Refusal(Objection.UNSUPPORTED, "I do not know these rules.")
    if (challenge.handicap or 0) > (most := size * size // 3):
        return Refusal(Objection.HANDICAP, f"I play with at most {most} handicap stones on this board.")
    if abs(challenge.komi or 0) > MAX_KOMI:
        return Refusal(Objection.KOMI, f"I play with a komi from -{MAX_KOMI} to {MAX_KOMI}.")
    return None


def _no_room(
    challenge: Challenge, settings: ChallengeSettings, opponents: Collection[Person], *, healthy: bool
) -> Refusal | None:
    if not healthy:
        return Refusal(Objection.UNAVAILABLE, "I cannot play just now. Please try again in a few minutes.")
    if sum(person.id == challenge.challenger.id for person in opponents) >= settings.max_games_per_player:
        message = "I am already playing as many games with you as I may."
        return Refusal(Objection.TOO_MANY_WITH_PLAYER, message, settings.max_games_per_player)
    if len(opponents) >= settings.max_games:
        message = "I am playing as many games as I can. Please try again later."
        return Refusal(Objection.TOO_MANY_GAMES, message, settings.max_games)
    return None
