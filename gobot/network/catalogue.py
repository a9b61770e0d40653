"""The public networks that can be fetched by name. This module does not import torch.

Ratings and weights are from KataGo's docs/NetworkArchitectures.md, as of August 2026. A checksum is given
only where it was computed from a copy of the file.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

BUNDLED, HUMAN = "default", "human"
BUNDLED_GFLOP = 0.44

_REPOSITORY = "https://raw.githubusercontent.com/lightvector/KataGo/v1.17.2/cpp/tests/models"
_RELEASES = "https://github.com/lightvector/KataGo/releases/download"
_TRAINING_RUN = "https://media.katagotraining.org/uploaded/networks/models/kata1"
_MIT, _KATAGO = "MIT", "KataGo"  # the second is at https://katagotraining.org/network_license/


@dataclass(frozen=True)
class CatalogueEntry:
    url: str
    licence: str
    megabytes: int  # estimated from the number of weights, where there is no checksum
    gflop: float  # for one 19x19 position
    elo: int | None  # the best of its architecture on katagotraining.org, at equal visits
    sha256: str | None = None
    blocks: Literal["residual", "nested", "transformer"] = "residual"

    @property
    def file_name(self) -> str:
        return self.url.rpartition("/")[2]

    @property
    def original_name(self) -> str:
        """Return the name that the file gets when it is fetched by its address."""
        return self.file_name.removesuffix(".bin.gz")


CATALOGUE = {
    "b6c96": CatalogueEntry(
        f"{_REPOSITORY}/g170-b6c96-s175395328-d26788732.bin.gz", _MIT, 4, 0.72, 9960,
        "f5d32604e3675c480c7c8f6aa579a1ea857135628a0afccc8fa56330fbacd38d",
    ),
    "b10c128": CatalogueEntry(
        f"{_REPOSITORY}/g170e-b10c128-s1141046784-d204142634.bin.gz", _MIT, 11, 2.14, 11520,
        "1a8e05a4ea3fca20dab79410cbb566c760767fcdd2fa0b701cfe259a84cc8b04",
    ),
    "b18c384": CatalogueEntry(
        f"{_TRAINING_RUN}/kata1-b18c384nbt-s9996604416-d4316597426.bin.gz", _KATAGO, 98, 19.0, 13620,
        blocks="nested",
    ),
    "b10c384": CatalogueEntry(
        f"{_RELEASES}/v1.17.1/b10c384h6nbttflrs.bin.gz", _KATAGO, 38, 9.56, 13710,
        "0ba27eced5180b3e3d0b898b280c541112989765e789d1eb6cd0d31b2b2c1229", blocks="transformer",
    ),
    "b28c512": CatalogueEntry(
        f"{_TRAINING_RUN}/kata1-b28c512nbt-s8209287936-d4596492266.bin.gz", _KATAGO, 271, 52.0, 14160,
        "98cc831c49753972f5afb8e2132d6bcfcecaddaf479f1021c46ab722322e77da", blocks="nested",
    ),
    "b10c512": CatalogueEntry(
        f"{_RELEASES}/v1.17.1/b10c512h8nbt3tflrs-fson-silu-rsnh.bin.gz", _KATAGO, 100, 25.0, 14170,
        blocks="transformer",
    ),
    "b11c768": CatalogueEntry(
        f"{_RELEASES}/v1.17.1/b11c768h12nbt3tflrs-fson-silu.bin.gz", _KATAGO, 210, 57.0, 14540,
        blocks="transformer",
    ),
    HUMAN: CatalogueEntry(
        f"{_RELEASES}/v1.15.0/b18c384nbt-humanv0.bin.gz", _KATAGO, 99, 19.0, None, blocks="nested"
    ),
}  # fmt: skip


def catalogue_name(name: str) -> str | None:
    """Return the short name for a short name or for a file's original name, or None."""
    return next((short for short, entry in CATALOGUE.items() if name in (short, entry.original_name)), None)


def catalogue_entry(name: str) -> CatalogueEntry | None:
    return CATALOGUE.get(catalogue_name(name) or "")


def strength_order(name: str) -> int | None:
    """Return a number that is higher for a network that is stronger at equal visits.

    Return None for a network of unknown strength, and for the human-imitation network.
    """
    if name == BUNDLED:
        return 0
    return entry.elo if (entry := catalogue_entry(name)) else None


def why_unreadable(path: Path, error: OSError) -> str:
    """Return the cause of an error in opening a network's file, with the command if it can be fetched."""
    name = path.name.removesuffix(".safetensors")  # which a missing model's path is given
    if isinstance(error, FileNotFoundError) and path.parent.name == "models" and catalogue_name(name):
        return f"it is not installed; run `gobot models fetch {name}`"
    return error.strerror or str(error)
