"""Expert games, read once into shards in the cache, by board size and split by game."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gobot.caches import mark_used, prune
from gobot.errors import InputError
from gobot.go.points import Color
from gobot.go.rule_names import rules_named
from gobot.go.sgf import SgfRecord
from gobot.jit import fingerprint
from gobot.paths import cache_dir, digest_of, require_writable, write_atomically
from gobot.training.data.archives import files_under
from gobot.training.data.records import TrainingGame, games_in
from gobot.training.data.shards import ShardSampler, read_arrays, read_facts, write_arrays

VALIDATION_SHARE = 50  # one game in this many
SHARD_GAMES = 4096

_FOLDER = re.compile(r"[0-9a-f]{12}-[0-9a-f]{16}")


def _write_shard(path: Path, games: Sequence[TrainingGame]) -> None:
    headers = [vars(game.header) | {"rules": game.header.rules.name} for game in games]
    for header in headers:
        # Training needs neither, and the format has no place for them.
        del (header["setups"], header["territory"])
    arrays = {
        "moves": np.concatenate([game.moves for game in games]),
        "ends": np.cumsum([len(game.moves) for game in games]),
    }
    write_arrays(path, "games", arrays, headers=headers)


def _header(fields: dict[str, Any]) -> SgfRecord:
    fields |= {name: tuple(fields[name]) for name in ("black", "white", "moves")}
    fields |= {name: fields[name] and Color(fields[name]) for name in ("first", "winner")}
    fields["rules"] = rules_named(fields["rules"])
    return SgfRecord(**fields)


def _read_shards(paths: Sequence[Path]) -> list[TrainingGame]:
    games: list[TrainingGame] = []
    for path in paths:
        arrays, facts = read_arrays(path, "games")
        games += map(TrainingGame, map(_header, facts["headers"]), np.split(arrays["moves"], arrays["ends"]))
    return games


class GameSplit:
    """The games on one side of the training and validation split, sampled in a seeded order."""

    def __init__(self, counts: dict[Path, int], seed: int) -> None:
        self._sampler = ShardSampler(counts, _read_shards, seed)

    def __len__(self) -> int:
        return self._sampler.rows

    def sample(self, offset: int, count: int) -> Iterator[TrainingGame]:
        for games, numbers in self._sampler.sample(offset, count):
            yield from (games[number] for number in numbers)


@dataclass(frozen=True)
class Corpus:
    folder: Path
    digest: str  # of the records' content, whatever their paths
    shards: list[dict[str, Any]] = field(compare=False)
    skipped: int

    def game_split(self, *, held_out: bool, size: int | None = None, seed: int = 0) -> GameSplit:
        chosen = (s for s in self.shards if s["held_out"] == held_out and size in (None, s["size"]))
        return GameSplit({self.folder / shard["name"]: shard["games"] for shard in chosen}, seed)

    def game_splits(self, *, held_out: bool, seed: int = 0) -> dict[int, GameSplit]:
        """Return a split for each board size, the one with the most games first."""
        sizes = sorted({shard["size"] for shard in self.shards if shard["held_out"] == held_out})
        game_splits = {size: self.game_split(held_out=held_out, size=size, seed=seed) for size in sizes}
        return dict(sorted(game_splits.items(), key=lambda entry: -len(entry[1])))


def _split_into_shards(
    found: Iterable[TrainingGame | None], folder: Path, shard_games: int
) -> dict[str, Any]:
    """Write the games to shards in `folder`, and return the corpus's index.

    A checksum of its moves decides whether a game is held out, so every stage and run holds out the same
    games.
    """
    waiting: dict[tuple[bool, int], list[TrainingGame]] = defaultdict(list)
    shards: list[dict[str, Any]] = []

    def flush(held_out: bool, size: int) -> None:
        if games := waiting.pop((held_out, size)):
            name = f"{len(shards):06}.safetensors"
            _write_shard(folder / name, games)
            shards.append({"name": name, "held_out": held_out, "size": size, "games": len(games)})

    skipped = 0
    for game in found:
        if game is None:
            skipped += 1
            continue
        key = game.checksum < 2**32 // VALIDATION_SHARE, game.header.size
        waiting[key].append(game)
        if len(waiting[key]) == shard_games:
            flush(*key)
    # There are too few games to fill both sides of the split.
    if not shards and len({held_out for held_out, _ in waiting}) == 1:
        held_out, size = next(iter(waiting))
        waiting[not held_out, size].append(waiting[held_out, size].pop())
    for key in list(waiting):
        flush(*key)
    return {"shards": shards, "skipped": skipped}


def _cached(folder: Path, digest: str) -> Corpus | None:
    """Return the cached corpus, or None if it is missing or damaged, as after a power cut."""
    try:
        corpus = Corpus(folder, digest, **json.loads((folder / "index.json").read_bytes()))
        for shard in corpus.shards:
            read_facts(folder / shard["name"], "games")
    except (OSError, ValueError, TypeError, KeyError):
        return None
    return corpus


def load_corpus(paths: Sequence[Path], cache: Path | None = None, shard_games: int = SHARD_GAMES) -> Corpus:
    """Return the corpus of these records, from the cache if it is there.

    Raise InputError if a file cannot be read or written, or if there are fewer than two games.
    """
    digests = (digest_of(file) for path in paths for file in files_under(path))
    digest = hashlib.sha256("".join(digests).encode()).hexdigest()[:12]
    # The fingerprint makes a newer reader read the records afresh.
    folder = (cache or cache_dir()) / "games" / f"{digest}-{fingerprint(__name__)}"
    if not (corpus := _cached(folder, digest)):
        require_writable(folder)
        contents = _split_into_shards(
            (game for path in paths for game in games_in(path)), folder, shard_games
        )
        if (games := sum(shard["games"] for shard in contents["shards"])) < 2:
            raise InputError(
                f"training needs at least two games, and {', '.join(map(str, paths))} has {games}"
            )
        write_atomically(folder / "index.json", json.dumps(contents).encode())
        corpus = Corpus(folder, digest, **contents)
    mark_used(folder)
    _prune_others(folder)
    return corpus


def _prune_others(folder: Path) -> None:
    """Remove the other corpora that have not been used lately.

    The previous version's copy of these records is spared, so that a rollback need not read them again.
    """
    digest = folder.name.partition("-")[0]
    others = {other for other in folder.parent.iterdir() if _FOLDER.fullmatch(other.name)} - {folder}
    copies = {other for other in others if other.name.startswith(digest)}
    prune(copies, spare=1)
    prune(others - copies)
