"""A game's time control as the store keeps it, and as people and SGF write it. Times are in seconds."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from gobot.go.clock import Absolute, ByoYomi, Canadian, Clock, Fischer, NoClock, Simple

_SYSTEMS = {
    NoClock: "none",
    Absolute: "absolute",
    Fischer: "fischer",
    Simple: "simple",
    ByoYomi: "byoyomi",
    Canadian: "canadian",
}
# The fields that each system must have. A Fischer clock may also have a `cap`.
REQUIRED_FIELDS = {
    "none": (),
    "absolute": ("main",),
    "fischer": ("main", "increment"),
    "simple": ("per_move",),
    "byoyomi": ("main", "period", "periods"),
    "canadian": ("main", "period", "stones"),
}
_OVERTIME = {
    "fischer": "{increment:.10g} fischer",
    "simple": "{per_move:.10g} simple",
    "byoyomi": "{periods}x{period:.10g} byo-yomi",
    "canadian": "{stones}/{period:.10g} Canadian",
}


def stored_clock(clock: Clock) -> dict[str, Any] | None:
    """Return the clock's `system` and fields, or None if a field that the system needs is not finite."""
    system = _SYSTEMS[type(clock)]
    kept = (*REQUIRED_FIELDS[system], "cap")
    figures = {name: value for name, value in asdict(clock).items() if name in kept and math.isfinite(value)}
    return {"system": system, **figures} if figures.keys() >= set(REQUIRED_FIELDS[system]) else None


def sgf_properties(clock: Mapping[str, Any]) -> dict[str, str]:
    """Return the SGF properties TM and OT, where the system has them."""
    main = {"TM": f"{clock['main']:.10g}"} if "main" in clock else {}
    overtime = _OVERTIME.get(clock["system"])
    return main | ({"OT": overtime.format_map(clock)} if overtime else {})


def in_words(clock: Mapping[str, Any]) -> str:
    """Return a description such as `600 s + 5x30 byo-yomi`."""
    parts = sgf_properties(clock)
    words = " + ".join(f"{text} s" if name == "TM" else text for name, text in parts.items())
    return (words or "none") + (f", up to {clock['cap']:.10g} s" if "cap" in clock else "")
