"""What a network needs from the search, as its file's metadata states it. Reading it needs no torch."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from safetensors import SafetensorError, safe_open

from gobot.errors import InputError
from gobot.network.formats.signature import is_ours

METADATA_KEY = "traits"
# These are the fewest blocks and channels with which a network was seen to need no help.
STRONG_SHAPES = (8, 64), (6, 96)


@dataclass(frozen=True)
class Traits:
    """The defaults are those of a strong network, whose values need no rollouts."""

    __pydantic_config__ = ConfigDict(strict=True)

    rollouts_up_to: Annotated[int, Field(ge=0)] = 0  # the largest board on which rollouts improve its values

    def as_metadata(self) -> dict[str, str]:
        return {METADATA_KEY: json.dumps(asdict(self))}


SMALL_NETWORK = Traits(rollouts_up_to=13)


def traits_for_shape(blocks: int, channels: int) -> Traits:
    """Return the traits that a network of our own architecture is saved with."""
    is_strong = any(blocks >= depth and channels >= width for depth, width in STRONG_SHAPES)
    return Traits() if is_strong else SMALL_NETWORK


def read_traits(path: Path) -> Traits:
    """Return a file's traits. Raise InputError if it states them wrongly.

    KataGo's format has no place for any, and one of our files that states none is a small network's.
    """
    if not is_ours(path):
        return Traits()
    try:
        with safe_open(path, "numpy") as file:
            stated = (file.metadata() or {}).get(METADATA_KEY)
    except (OSError, SafetensorError):  # Loading the file will report the cause.
        return SMALL_NETWORK
    try:
        return SMALL_NETWORK if stated is None else TypeAdapter(Traits).validate_json(stated)
    except ValidationError:
        raise InputError(
            f"cannot load the network {path}: the traits in its metadata are malformed"
        ) from None
