import io
import json
import re

import pytest
from rich.console import Console

from gobot.errors import InputError
from gobot.go.points import Color
from gobot.go.sgf import read_game
from gobot.matches.match import Match, play_matches
from gobot.matches.report import render, summarise
from gobot.matches.results import open_results
from gobot.matches.runners import LocalGameRunner
from gobot.matches.sequential import SequentialTest
from gobot.matches.terms import MatchTerms, Outside, Scripted, built_in, conditions_for
from gobot.settings.load import load_settings
from tests.gtp.scripted import mock_engine

NAMES = {"a": "one", "b": "[/other]"}


def level(name, *overrides):
    return built_in(load_settings(None, [f"strength.level={name}", *overrides]))


def terms(**changes):
    usual = {"size": 5, "rules": "chinese", "komi": 0.5, "max_moves": 200, "opening_moves": 2, "seed": 1}
    return MatchTerms(**{"a": level("crawler"), "b": level("random"), **usual, **changes})


async def play(folder, terms, games, parallel=1, test=None):
    """Play a match, and return its summary and the numbers of the games that this call played."""
    played = []
    with open_results(folder, terms) as results:
        match = Match(results, NAMES, games, test=test)
        async with LocalGameRunner() as runner:
            await play_matches([match], runner, parallel, lambda _, game: played.append(game.number))
        return summarise(match), sorted(played)


def shown(summary):
    console = Console(file=io.StringIO(), width=200)
    console.print(render(summary))
    return console.file.getvalue()


def records(folder):
    return [read_game(path.read_bytes()) for path in sorted(folder.glob("*.sgf"))]


async def test_colours_alternate_over_shared_openings_and_the_report_agrees_with_the_records(tmp_path):
    summary, _ = await play(tmp_path, terms(), 4, parallel=3)
    games = records(tmp_path)
    openings = [game.moves[:2] for game in games]
    assert openings[0] == openings[1] != openings[2] == openings[3]
    assert b"PB[one]" in (tmp_path / "game-0001.sgf").read_bytes()
    assert b"PW[one]" in (tmp_path / "game-0002.sgf").read_bytes()
    winners = "".join(game.winner.letter for game in games)
    a, b = summary["a"], summary["b"]
    assert (a["wins_as_black"], a["wins_as_white"]) == (winners[::2].count("B"), winners[1::2].count("W"))
    assert a["wins"] + b["wins"] == sum(summary["endings"].values()) == 4
    assert a["moves"] + b["moves"] == sum(len(game.moves) - 2 for game in games)
    assert 0 < a["seconds_per_move"] <= a["longest_move_seconds"]
    assert f"one scores {a['wins']}-{b['wins']}" in shown(summary)


async def test_the_side_that_gives_a_handicap_is_always_white(tmp_path):
    conditions = conditions_for(7, max_moves=20, opening_moves=2, handicap=3)
    summary, _ = await play(tmp_path, terms(**dict(conditions)), 2)
    games = records(tmp_path)
    for path, game in zip(sorted(tmp_path.glob("*.sgf")), games, strict=True):
        assert all(part in path.read_bytes() for part in (b"PW[one]", b"HA[3]", b"KM[0.5]", b"AB["))
        assert game.moves[0][0] is Color.WHITE
    assert games[0].moves[:2] != games[1].moves[:2]
    assert "komi 0.5, one giving 3 stones" in shown(summary)


async def test_a_resumed_match_plays_only_what_is_missing_and_plays_it_the_same(tmp_path):
    await play(tmp_path / "whole", terms(), 3)
    await play(tmp_path / "parts", terms(), 1)
    assert (await play(tmp_path / "parts", terms(), 3))[1] == [2, 3]
    whole, parts = ([game.moves[:20] for game in records(tmp_path / name)] for name in ("whole", "parts"))
    assert whole == parts


async def test_a_match_stored_without_clock_or_handicap_fields_resumes(tmp_path):
    await play(tmp_path, terms(), 1)
    stored = json.loads((tmp_path / "results.json").read_text())
    del stored["terms"]["main_time"], stored["terms"]["increment"], stored["terms"]["a"]["time"]["stretch"]
    del stored["terms"]["handicap"]
    (tmp_path / "results.json").write_text(json.dumps(stored))
    assert (await play(tmp_path, terms(), 2))[1] == [2]


async def test_the_terms_clock_runs_in_every_game(tmp_path):
    summary, _ = await play(tmp_path, terms(main_time=1e-9), 2)
    assert summary["endings"]["out_of_time"] == 2 and "on time" in shown(summary)


async def test_other_terms_are_refused_and_nothing_is_lost(tmp_path):
    await play(tmp_path, terms(), 1)
    before = (tmp_path / "results.json").read_bytes()
    with pytest.raises(InputError, match=r"was 0\.5, not 7\.0; b\.strength\.level was random, not crawler"):
        await play(tmp_path, terms(b=level("crawler"), komi=7), 2)
    assert (tmp_path / "results.json").read_bytes() == before


async def test_a_match_by_an_earlier_bundled_network_is_reported_and_not_extended(tmp_path):
    first, _ = await play(tmp_path, terms(), 2)
    now, stored = terms(a=level("max")), json.loads((tmp_path / "results.json").read_text())
    patterns = now.a.models.partition("-")[2]

    def store(models):
        stored["terms"]["a"] = now.a.model_dump(mode="json") | {"models": models}
        (tmp_path / "results.json").write_text(json.dumps(stored))

    store(f"earlier-{patterns}")
    summary, played = await play(tmp_path, now, 2)
    assert (summary["endings"], played) == (first["endings"], [])
    with pytest.raises(InputError, match="has 2 games by another bundled network"):
        await play(tmp_path, now, 3)
    assert json.loads((tmp_path / "results.json").read_text()) == stored
    store("earlier-other")
    with pytest.raises(InputError, match="other terms"):
        await play(tmp_path, now, 2)


def test_a_network_that_is_retrained_in_place_is_another_player(tmp_path):
    network = tmp_path / "network"
    network.write_text("before")
    before = level("max", f"engine.network={network}")
    network.write_text("after")
    assert level("max", f"engine.network={network}") != before


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "is damaged"),
        ("[]", "is damaged"),
        ('{"version": 1}', "is damaged"),
        ('{"version": 2}', "version 2"),
        ("[" * 100_000, "is damaged"),
        ("9" * 5000, "is damaged"),
    ],
    ids=lambda text: text[:20],
)
async def test_results_that_cannot_be_read_are_left_alone(tmp_path, content, message):
    (tmp_path / "results.json").write_text(content)
    with pytest.raises(InputError, match=message):
        await play(tmp_path, terms(), 1)
    assert (tmp_path / "results.json").read_text() == content


async def test_no_damaged_value_in_the_results_gives_any_other_error(tmp_path):
    await play(tmp_path, terms(), 1)
    lines, refused = (tmp_path / "results.json").read_text().split("\n"), 0
    for place, line in enumerate(lines):
        for value in ("NaN", "-1", "9" * 400, "null", "[[]]", '"\\ud800"'):
            if (damaged := re.sub(r'(?<=": )[^{[][^,]*', value.replace("\\", "\\\\"), line)) != line:
                (tmp_path / "results.json").write_text(
                    "\n".join([*lines[:place], damaged, *lines[place + 1 :]])
                )
                try:
                    with open_results(tmp_path, terms()) as results:
                        summary = summarise(Match(results, NAMES, 10**400))
                    assert json.dumps(summary, allow_nan=False) and shown(summary).encode()
                except InputError:
                    refused += 1
    assert refused > 100


async def test_only_the_matchs_own_records_are_overwritten_without_force(tmp_path):
    await play(tmp_path, terms(), 2)
    (tmp_path / "results.json").unlink()
    with pytest.raises(InputError, match=r"game-0001\.sgf is not a game of this match"):
        await play(tmp_path, terms(), 2)
    (tmp_path / "game-0002.sgf").unlink()  # as a kill leaves it between the first record and its result
    assert (await play(tmp_path, terms(), 1))[1] == [1]
    (tmp_path / "game-0002.sgf").write_text("(;RO[2])")
    with pytest.raises(InputError, match=r"game-0002\.sgf is not a game of this match"):
        await play(tmp_path, terms(), 2)
    assert (tmp_path / "game-0002.sgf").read_text() == "(;RO[2])"
    with open_results(tmp_path, terms(), force=True) as results:
        assert list(results.games) == [1]


async def test_a_folder_takes_one_match_at_a_time(tmp_path):
    with open_results(tmp_path, terms()), pytest.raises(InputError, match="another match is being played"):
        await play(tmp_path, terms(), 1)


async def test_an_engine_that_cannot_be_set_up_stops_the_match_and_loses_no_game(tmp_path):
    engine = Outside(command=mock_engine(tmp_path / "log", boardsize="? unacceptable size"))
    with pytest.raises(InputError, match="refused `boardsize 5`"):
        await play(tmp_path, terms(b=engine), 2, parallel=2)
    assert records(tmp_path) == []


async def test_forfeits_and_repeated_games_are_reported(tmp_path):
    engine = Outside(command=mock_engine(tmp_path / "log", genmove="crash"))
    summary, _ = await play(tmp_path, terms(a=engine, b=engine, opening_moves=0), 3)
    assert (summary["a"]["wins"], summary["b"]["wins_by_ending"]["engine_failed"]) == (1, 2)
    assert summary["repeated_games"] == 1
    report = shown(summary)
    assert "Game 3 was forfeited" in report
    assert "[/other]" in report


async def test_a_draw_is_half_a_point(tmp_path):
    passer = Outside(command=mock_engine(tmp_path / "log"))
    summary, _ = await play(tmp_path, terms(a=passer, b=passer, komi=0, opening_moves=0), 1)
    assert (summary["draws"], summary["elo"]["estimate"]) == (1, 0)


async def test_a_sequential_test_ends_a_lopsided_match_early(tmp_path):
    summary, played = await play(
        tmp_path, terms(b=Scripted(trick="passer")), 100, test=SequentialTest(0, 200)
    )
    assert played == list(range(1, 9))  # each win is worth 0.42, and 2.94 are needed
    assert summary["test"]["verdict"] is True and "chose +200 Elo" in shown(summary)
