"""`gobot train ranks`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gobot.cli.options import JsonOption, RayOption
from gobot.cli.outputs import ForceOption, require_replaceable
from gobot.cli.reports import print_tables
from gobot.errors import InputError
from gobot.paths import BUNDLED_RANKS, RANKS_NETWORK

if TYPE_CHECKING:
    from gobot.training.stages.ranks import Anchor


def ranks(
    anchor: Annotated[
        list[str], typer.Option(metavar="RANK=COMMAND", help="A GTP engine of known rank; may be repeated.")
    ],
    folder: Annotated[Path, typer.Option(help="Where the games are kept. Name it again to resume.")],
    games: Annotated[int, typer.Option(min=2, max=10_000, help="Games between neighbouring rungs.")] = 100,
    anchor_games: Annotated[int, typer.Option(min=2, max=10_000, help="Games for each anchor.")] = 40,
    check_games: Annotated[
        int, typer.Option(min=0, max=10_000, help="Games for each rank against the one four below.")
    ] = 100,
    search_games: Annotated[int, typer.Option(min=2, max=10_000, help="The most, if a side searches.")] = 20,
    rung: Annotated[
        list[float] | None,
        typer.Option(min=1e-9, max=1e6, help="A rung's work; may be repeated.", show_default="0.0003 to 96"),
    ] = None,
    size: Annotated[int, typer.Option(min=5, max=19, help="The board size.")] = 19,
    parallel: Annotated[int, typer.Option(min=1, max=64, help="Games at a time.")] = 8,
    output: Annotated[
        Path, typer.Option(help="The ladder to write.", show_default="the bundled one")
    ] = BUNDLED_RANKS,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the ladder here, as SVG.")] = None,
    ray: RayOption = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Calibrate the ranks on their network. Exits with status 1 if one is too near that four below."""
    from gobot.cli.match.progress import run_with_runner
    from gobot.logs.formatting import configure_logging
    from gobot.matches.league import League
    from gobot.matches.plot import is_plot, plot_ratings
    from gobot.matches.terms import BuiltIn, built_in, conditions_for
    from gobot.paths import digest_of, write_atomically
    from gobot.settings.load import load_settings
    from gobot.settings.ranks import SIMPLE_LEVELS
    from gobot.training.stages.ranks import RUNGS, Calibration, CalibrationBudget, falls_short

    def entrant(level: str) -> BuiltIn:
        return built_in(load_settings(None, [f"strength.level={level}", "time.max_move_time=1m"]))

    anchors, budget = _anchors(anchor), CalibrationBudget(games, search_games, anchor_games, check_games)
    require_replaceable(output, lambda start: b'"format": "gobot-ranks"' in start, force=force)
    if plot:
        require_replaceable(plot, is_plot, force=force)
    configure_logging(load_settings(None).log)
    rungs = sorted(set(rung or RUNGS))
    with League(folder / digest_of(RANKS_NETWORK), conditions_for(size), force=force) as league:
        ladder = run_with_runner(
            lambda play: Calibration(league, entrant, play, budget, rungs).run(anchors), parallel, ray
        )
    write_atomically(output, f"{ladder.model_dump_json(indent=1)}\n".encode())
    if plot:
        reference_players = {*SIMPLE_LEVELS, *(each.name for each in anchors)}
        shown = [*ladder.ranks, *(rating for rating in ladder.measured if rating.name in reference_players)]
        write_atomically(plot, plot_ratings(shown, reference_players))
    short = [rank.name for rank in ladder.ranks if falls_short(rank)]
    tables = {"ranks": [rank.model_dump() for rank in ladder.ranks]}
    print_tables(tables, as_json, elo_per_rank=ladder.elo_per_rank, falling_short=short)
    raise typer.Exit(1 if short else 0)


def _anchors(specifications: list[str]) -> list["Anchor"]:
    from gobot.matches.terms import outside
    from gobot.settings.ranks import WEAKEST_RANK
    from gobot.settings.values import read_rank, write_rank
    from gobot.training.stages.ranks import Anchor

    anchors = {}
    for specification in specifications:
        text, _, command = specification.partition("=")
        try:
            rank = read_rank(text)
        except ValueError:
            raise InputError(f"--anchor is RANK=COMMAND, as in 6k=gnugo, not {specification!r}") from None
        engine = outside(command)
        name = f"{Path(engine.command[0]).name} ({write_rank(rank)})"
        if name in anchors or rank < WEAKEST_RANK:
            raise InputError(f"--anchor {name} is given twice, or is weaker than {write_rank(WEAKEST_RANK)}")
        anchors[name] = Anchor(name, rank, engine)
    return list(anchors.values())
