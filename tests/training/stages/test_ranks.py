import asyncio
import json
import math

import pytest
from typer.testing import CliRunner

from gobot.cli.main import app
from gobot.errors import InputError
from gobot.matches.league import League
from gobot.matches.results import MatchEnding, MatchGameResult
from gobot.matches.results import ThinkingStats as Thinking
from gobot.matches.terms import Outside, built_in, conditions_for
from gobot.settings.load import load_settings
from gobot.settings.ranks import Rating
from gobot.settings.values import read_rank
from gobot.training.stages.ranks import (
    Anchor,
    Calibration,
    CalibrationBudget,
    falls_short,
    name_of,
    place_ranks,
)

RUNGS = (0.001, 0.01, 0.1, 1.0, 10.0)


def strength_of(entrant):
    """Return an Elo rating in which ten times the work is worth 300, and the anchor equals work 1."""
    if isinstance(entrant, Outside):
        return 0
    return (
        300 * math.log10(entrant.work)
        if entrant.work
        else {"crawler": -840, "random": -1000}[entrant.strength.level]
    )


async def play_by_the_odds(matches):
    for match in matches:
        terms = match.results.terms
        share = 1 / (1 + 10 ** ((strength_of(terms.b) - strength_of(terms.a)) / 400))
        for number in match.unplayed():
            winner = "a" if round(share * number) > round(share * (number - 1)) else "b"
            match.results.games[number] = MatchGameResult(
                number=number, black="a", winner=winner, result="", ending=MatchEnding.COUNTED, note="",
                moves=0,
                digest="", a=Thinking(), b=Thinking(),
            )  # fmt: skip


async def test_calibration_finds_the_work_for_each_rank(tmp_path):
    def entrant(level):
        return built_in(load_settings(None, [f"strength.level={level}"]))

    with League(tmp_path, conditions_for(19)) as league:
        calibration = Calibration(
            league, entrant, play_by_the_odds, CalibrationBudget(300, 300, 200, 100), RUNGS
        )
        ladder = await calibration.run([Anchor("peer", read_rank("5k"), Outside(command=("peer",)))])
    ranks = {rank.name: rank for rank in ladder.ranks}
    assert (ladder.elo_per_rank, ladder.ranks[0].name, ladder.ranks[-1].name) == (40, "25k", "4k")
    assert ranks["20k"].work == pytest.approx(0.01, rel=0.15) and ranks["5k"].work == pytest.approx(
        1, rel=0.15
    )
    assert (ranks["22k"].games, ranks["21k"].games) == (0, 100)
    assert ranks["12k"].points == pytest.approx(71.5, abs=2)
    assert not falls_short(ranks["12k"]) and falls_short(ranks["12k"].model_copy(update={"points": 64}))


def ratings(**elos):
    named = {name_of(float(name[1:])) if name[0] == "w" else name: elo for name, elo in elos.items()}
    return [Rating(name=name, elo=elo, low=elo - 9, high=elo + 9) for name, elo in named.items()]


def test_a_rung_that_luck_put_out_of_order_still_gives_a_rising_ladder():
    measured = ratings(crawler=0, peer=2100, w1=0, w100=900, w1000=800, w10000=2000)
    works = [rank.work for rank in place_ranks(measured, (1, 100, 1000, 10000), {"peer": 25}).ranks]
    assert works == sorted(works) and len(works) == 20


def test_an_anchor_that_loses_to_the_crawler_is_refused():
    with pytest.raises(InputError, match="no better than the crawler"):
        place_ranks(ratings(crawler=0, peer=-5, w1=0), (1,), {"peer": 25})


def test_the_command_writes_the_ladder_and_its_plot_and_fails_if_ranks_are_too_close(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "gobot.cli.match.progress.run_with_runner", lambda work, *_: asyncio.run(work(play_by_the_odds))
    )
    files = f"--folder {tmp_path} --output {tmp_path}/ranks.json --plot {tmp_path}/ladder.svg --json".split()
    command = ["train", "ranks", *files, *(f"--rung={work}" for work in RUNGS)]
    run = CliRunner().invoke(app, [*command, "--anchor", "5 kyu=true"])
    assert run.exit_code == 0
    assert json.loads(run.stdout)["ranks"] == json.loads((tmp_path / "ranks.json").read_text())["ranks"]
    assert "true (5k)" in (tmp_path / "ladder.svg").read_text()
    run = CliRunner().invoke(app, [*command, "--anchor", "9d=true"])  # 25 Elo a rank
    assert run.exit_code == 1 and "12k" in json.loads(run.stdout)["falling_short"]
