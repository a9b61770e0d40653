"""The site's bot picker, which offers a player only the clocks that the bot advertises. No I/O."""

from dataclasses import replace

from gobot.go.clock import ByoYomi, Clock, Fischer, Simple
from gobot.practice.offers import Offer
from gobot.practice.wire import Data

_SYSTEMS: dict[type[Clock], str] = {Fischer: "fischer", ByoYomi: "byoyomi", Simple: "simple"}
_STAND_INS: dict[str, Clock] = {
    "fischer": Fischer(30, 1, 60),
    "byoyomi": ByoYomi(10, 2, 5),
    "simple": Simple(3),
}
_RANGES = {
    "fischer": {"main": "initial_time_range", "increment": "time_increment_range", "cap": "max_time_range"},
    "byoyomi": {"main": "main_time_range", "period": "period_time_range", "periods": "periods_range"},
    "simple": {"per_move": "per_move_time_range"},
}


def fit_clock(offer: Offer, config: Data) -> Offer:
    """Return the offer with the nearest clock that the `bot/config` allows at the offer's speed.

    A clock that no bot can advertise, such as a Canadian one, is kept unless the bot restricts the systems.
    """
    advertised = config.get(f"allowed_{offer.speed}_settings") or {}
    systems = [system for system in _RANGES if system in advertised]
    clock, system = offer.clock, _SYSTEMS.get(type(offer.clock))
    if not systems or (system is None and len(systems) == len(_RANGES)):
        return offer
    if system is None or system not in systems:
        system = systems[0]
        clock = _STAND_INS[system]
    ranges = {field: advertised[system][name] for field, name in _RANGES[system].items()}
    fitted = {field: min(max(getattr(clock, field), low), high) for field, (low, high) in ranges.items()}
    return replace(offer, clock=replace(clock, **fitted))
