"""Whether a player is on one of the operator's lists."""

import unicodedata
from collections.abc import Iterable

from gobot.servers.events import Person
from gobot.settings.policy import ChallengeSettings


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def is_listed(person: Person, entries: Iterable[str]) -> bool:
    """Return whether an entry names the player.

    A number is only ever an id, or anybody could take a listed player's number as a name.
    """
    return any(
        entry == person.id if entry.isdecimal() else folded(entry) == folded(person.name) for entry in entries
    )


def terms_for(person: Person, settings: ChallengeSettings) -> ChallengeSettings:
    """Return the terms that bind this player, which are the fewest possible for a trusted one."""
    return settings.for_trusted() if is_listed(person, settings.trusted) else settings
