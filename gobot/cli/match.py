"""`gobot match`."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gobot.cli.options import ConfigOption, JsonOption, RayOption, SetOption, seconds
from gobot.errors import InputError

if TYPE_CHECKING:
    from gobot.arena.match import Match
    from gobot.arena.terms import Entrant, Side

_PLAYER = "A level (random, crawler, policy, max), or a GTP engine's command line in quotes."


def match(
    a: Annotated[str, typer.Argument(help=_PLAYER)],
    b: Annotated[str, typer.Argument(help="The same, for its opponent.")],
    games: Annotated[int, typer.Option(min=1, max=10_000, help="Games in all. Colours alternate.")] = 20,
    size: Annotated[int, typer.Option(min=5, max=19, help="The board size.")] = 19,
    rules: Annotated[str, typer.Option(help="The rule set.")] = "chinese",
    komi: Annotated[
        float | None, typer.Option(min=-1000, max=1000, help="By default the rules' own.")
    ] = None,
    move_time: Annotated[
        float | None,
        typer.Option(parser=seconds, metavar="TIME", help="time.max_move_time for gobot's levels."),
    ] = None,
    parallel: Annotated[int, typer.Option(min=1, max=64, help="Games at a time.")] = 1,
    opening_moves: Annotated[
        int, typer.Option(min=0, max=20, help="Random moves that open each pair of games.")
    ] = 0,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the openings and gobot's players.")] = 0,
    max_moves: Annotated[
        int | None,
        typer.Option(min=1, max=10_000, help="Count a game at this length; by default 3 moves a point."),
    ] = None,
    reply_time: Annotated[
        float,
        typer.Option(parser=seconds, metavar="TIME", help="An outside engine forfeits if it takes longer."),
    ] = 300,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Where results and SGFs go. Name it again to resume."),
    ] = None,
    ray: RayOption = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
    set_a: Annotated[
        list[str] | None, typer.Option(metavar="SECTION.KEY=VALUE", help="Like --set, for A alone.")
    ] = None,
    set_b: Annotated[
        list[str] | None, typer.Option(metavar="SECTION.KEY=VALUE", help="Like --set, for B alone.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Play A against B, and report the score, an Elo interval and the time that each used."""
    from rich.console import Console

    from gobot.arena.match import Match
    from gobot.arena.report import render, summarise
    from gobot.arena.results import open_results
    from gobot.arena.terms import Terms
    from gobot.daemon.logs import configure_logging
    from gobot.go.game import Game
    from gobot.go.rules import rules_named
    from gobot.settings.load import load_settings

    # Pondering would take processor time from the side that is on move.
    shared = ["time.ponder=false", *(overrides or ())]
    shared += [f"time.max_move_time={move_time}"] if move_time else []
    settings = load_settings(config, shared)
    configure_logging(settings.log)
    game = Game(size, rules_named(rules), komi)
    terms = Terms(
        a=_entrant(a, config, shared, set_a or (), "a"),
        b=_entrant(b, config, shared, set_b or (), "b"),
        size=size,
        rules=game.rules.name,
        komi=game.komi,
        max_moves=max_moves or 3 * size * size,
        opening_moves=opening_moves,
        seed=seed,
    )
    names: dict[Side, str] = {"a": _name(terms.a, set_a or ()), "b": _name(terms.b, set_b or ())}
    if names["a"] == names["b"]:
        names = {side: f"{name} ({side.upper()})" for side, name in names.items()}
    folder = output or settings.state_dir / "matches" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    with open_results(folder, terms) as results:
        contest = Match(results, names, games, parallel, reply_time)
        if contest.unplayed():
            typer.echo(f"If this is interrupted, repeat it with --output {folder}", err=True)
        play_match(contest, ray)
        summary = summarise(results, contest.played(), names)
    if as_json:
        typer.echo(json.dumps(summary, indent=2))
    else:
        Console(soft_wrap=True).print(render(summary))


def _entrant(
    player: str, config: Path | None, shared: Sequence[str], own: Sequence[str], side: "Side"
) -> "Entrant":
    from gobot.arena.terms import built_in, outside
    from gobot.settings.load import load_settings
    from gobot.settings.model import LEVELS

    if player.strip().lower() in LEVELS:
        return built_in(load_settings(config, [*shared, f"strength.level={player}", *own]))
    entrant = outside(player)
    if own:
        raise InputError(f"--set-{side} is for gobot's levels; an outside engine has its command line")
    return entrant


def _name(entrant: "Entrant", own: Sequence[str]) -> str:
    from gobot.arena.terms import Outside

    if isinstance(entrant, Outside):
        return Path(entrant.command[0]).name
    return " ".join([entrant.strength.level, *own])


def play_match(contest: "Match", ray: str | None) -> None:
    """Play with a progress bar on stderr, or a line for each game where that is not a terminal."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from gobot.arena.pool import RayPool
    from gobot.arena.results import GameResult
    from gobot.cli.interrupts import run_until_stopped
    from gobot.engine.warmup import compile_kernels

    if not contest.unplayed():
        return
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    compile_kernels()
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Playing", total=contest.games, completed=len(contest.played()))

        def show(game: GameResult) -> None:
            winners = [played.winner for played in contest.played()]
            score = f"{winners.count('a')}-{winners.count('b')}"
            winner = f"{contest.names[game.winner]} wins" if game.winner else "drawn"
            console.print(f"Game {game.number}: {winner} ({game.result}, {game.ending}); {score}")
            bar.update(task, advance=1, description=score)

        with closing(RayPool(ray)) if ray else nullcontext() as pool:
            run_until_stopped(contest.play(show, pool))
