import io
import os
import tarfile
import time
import zipfile
from collections import Counter
from functools import partial

import numpy as np
import pytest

from gobot.errors import InputError
from gobot.training.data.corpus import load_corpus
from gobot.training.data.records import games_in
from gobot.training.data.shards import ShardSampler, read_arrays, write_arrays


def games_of(corpus, held_out):
    game_split = corpus.game_split(held_out=held_out)
    return list(game_split.sample(0, len(game_split)))


def test_games_are_found_in_folders_and_archives_and_broken_ones_named(
    records, tmp_path, tmp_path_factory, caplog
):
    load = partial(load_corpus, cache=tmp_path_factory.mktemp("cache"))
    files = {f"{n}.sgf": (records / f"{n}.sgf").read_bytes() for n in range(3)}
    files["bad.sgf"] = b"(;SZ[9];B[aa];W[aa])"
    with (
        zipfile.ZipFile(tmp_path / "a.zip", "w") as zipped,
        tarfile.open(tmp_path / "b.tar.xz", "w:xz") as tar,
    ):
        for name, content in files.items():
            zipped.writestr(name, content)
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    corpus = load([tmp_path, records / "5.sgf"])
    assert (len(games_of(corpus, False) + games_of(corpus, True)), corpus.skipped) == (7, 2)
    assert "a.zip:bad.sgf': move 2 is on an occupied point" in caplog.text
    with pytest.raises(InputError, match=r"cannot read .*absent"):
        load([tmp_path / "absent"])
    with pytest.raises(InputError, match="at least two games"):
        load([records / "5.sgf"])


def test_shards_give_back_every_game_whole_and_on_one_side_of_the_split(records, corpus):
    training, validation = (
        [(g.header, g.moves.tobytes()) for g in games_of(corpus, side)] for side in (False, True)
    )
    assert Counter(training + validation) == Counter((g.header, g.moves.tobytes()) for g in games_in(records))
    assert validation and not {moves for _, moves in training} & {moves for _, moves in validation}


def test_the_sampler_yields_each_row_once_an_epoch_from_a_bounded_window_and_any_offset():
    counts, loads = {name: 3 + name for name in range(8)}, []
    total = sum(counts.values())

    def load(names):
        loads.append(len(names))
        return [(name, row) for name in names for row in range(counts[name])]

    def sampled(offset, count):
        return [
            rows[n]
            for rows, numbers in ShardSampler(counts, load, 5, window=3).sample(offset, count)
            for n in numbers
        ]

    two_passes = sampled(0, 2 * total)
    assert len(set(two_passes[:total])) == len(set(two_passes[total:])) == total
    assert two_passes[:total] != two_passes[total:]
    assert all(sampled(offset, 7) == two_passes[offset : offset + 7] for offset in range(2 * total - 7))
    assert max(loads) == 3


def test_a_file_of_another_kind_is_refused_and_a_pickle_is_never_opened(tmp_path):
    write_arrays(tmp_path / "games", "games", {"moves": np.zeros(1)})
    (tmp_path / "pickle").write_bytes(b"cbuiltins\nopen\n(V%s\nVw\ntR." % bytes(tmp_path / "ran"))
    for name in ("games", "pickle"):
        with pytest.raises(InputError, match=f"cannot read .*{name}"):
            read_arrays(tmp_path / name, "checkpoint")
    assert not (tmp_path / "ran").exists()


def test_odd_records_are_named_and_only_those_that_cannot_teach_are_skipped(tmp_path, caplog):
    (path := tmp_path / "a.sgf").write_text(
        "(;RU[Pair go];B[aa])(;B[aa];AW[cc];B[dd])(;KM[1e30];B[aa])(;B[aa];PL[W];W[bb])"
    )
    assert [game and len(game.moves) for game in games_in(path)] == [1, None, None, 2]
    assert "taken to have Japanese rules: unknown rules 'Pair go'" in caplog.text
    assert "added or removed after move 1" in caplog.text


def test_a_damaged_cache_is_made_again_and_old_ones_go_except_the_last_versions(records, tmp_path):
    games = len(list(games_in(records)))
    corpus = load_corpus([records], tmp_path)
    days = {
        f"{corpus.digest}-{'1' * 16}": 100,
        f"{'0' * 12}-{'1' * 16}": 2,
        "mine": 100,
        f"{corpus.digest}-{'2' * 16}": 200,
        f"{'0' * 12}-{'2' * 16}": 40,
    }
    for name, age in days.items():
        (folder := corpus.folder.with_name(name)).mkdir()
        os.utime(folder, (time.time() - age * 86_400,) * 2)
    for damaged in ("index.json", corpus.shards[0]["name"]):
        (corpus.folder / damaged).write_bytes(b"")
        again = load_corpus([records], tmp_path)
        assert len(games_of(again, False) + games_of(again, True)) == games
    assert [corpus.folder.with_name(name).exists() for name in days] == [True, True, True, False, False]
