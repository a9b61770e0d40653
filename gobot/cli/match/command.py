"""`gobot match`."""

import json
import os
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gobot.cli.options import ConfigOption, JsonOption, RayOption, SetOption, seconds
from gobot.cli.outputs import ForceOption, require_replaceable
from gobot.cli.reports import print_tables
from gobot.errors import InputError

if TYPE_CHECKING:
    from gobot.matches.match import Match
    from gobot.matches.terms import Entrant

MOST_PLAYERS = 32  # each pair keeps its folder open
_PLAYERS = (
    "Two or more: a level (random, crawler, 12k, policy, max) with any settings of its own, "
    "a trick (mirror, chaser, third-line, passer), or a GTP engine's command line. Quote each."
)


def match(
    players: Annotated[list[str], typer.Argument(metavar="A B [C...]", help=_PLAYERS)],
    games: Annotated[
        int, typer.Option(min=1, max=10_000, help="Games for each pair. Colours alternate.")
    ] = 20,
    size: Annotated[int, typer.Option(min=5, max=19, help="The board size.")] = 19,
    rules: Annotated[str, typer.Option(help="The rule set.")] = "chinese",
    komi: Annotated[
        float | None, typer.Option(min=-1000, max=1000, help="By default the rules' own.")
    ] = None,
    handicap: Annotated[
        int, typer.Option(min=0, max=9, help="Stones that A, always White, gives B. Komi is then 0.5.")
    ] = 0,
    move_time: Annotated[
        float | None,
        typer.Option(parser=seconds, metavar="TIME", help="time.max_move_time for gobot's levels."),
    ] = None,
    main_time: Annotated[
        float | None,
        typer.Option(parser=seconds, metavar="TIME", help="Each side's time for a game. No outside engines."),
    ] = None,
    increment: Annotated[
        float | None, typer.Option(parser=seconds, metavar="TIME", help="Added to that after each move.")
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
    until: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LOW HIGH", help="Stop once it is clear which of these is nearer A's Elo lead."),
    ] = None,
    reach: Annotated[
        int | None, typer.Option(min=1, help="Pair only players who are listed at most so far apart.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the ratings here, as SVG.")] = None,
    ray: RayOption = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
    set_a: Annotated[
        list[str] | None, typer.Option(metavar="SECTION.KEY=VALUE", help="Like --set, for A alone.")
    ] = None,
    set_b: Annotated[
        list[str] | None, typer.Option(metavar="SECTION.KEY=VALUE", help="Like --set, for B alone.")
    ] = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Play A against B and report the score, or play a round robin of more and report their ratings."""
    from gobot.cli.match.progress import play_all
    from gobot.logs.formatting import configure_logging
    from gobot.matches.league import League
    from gobot.matches.match import Match
    from gobot.matches.plot import is_plot
    from gobot.matches.results import open_results
    from gobot.matches.sequential import SequentialTest
    from gobot.matches.terms import MatchTerms, Outside, conditions_for
    from gobot.settings.load import load_settings

    if not 2 <= len(players) <= MOST_PLAYERS:
        raise InputError(f"a match needs from 2 to {MOST_PLAYERS} players")
    if until and not (len(players) == 2 and -1000 <= until[0] < until[1] <= 1000):
        raise InputError("--until is for two players, with LOW below HIGH and both within 1000 of zero")
    if handicap and len(players) > 2:
        raise InputError("--handicap is for two players")
    # Pondering would take processor time from the side that is on move.
    shared = ["time.ponder=false", *(overrides or ())]
    shared += [f"time.{key}_move_time={move_time}" for key in ("usual", "max") if move_time]
    settings = load_settings(config, shared)
    configure_logging(settings.log)
    conditions = conditions_for(
        size, rules, komi, max_moves, opening_moves, seed, main_time, increment or 0.0, handicap
    )
    entrants = _entrants(players, config, shared, (set_a or (), set_b or ()))
    if main_time and any(isinstance(entrant, Outside) for entrant in entrants.values()):
        raise InputError("--main-time is for gobot's own players; an outside engine is told of no clock")
    folder = output or settings.state_dir / "matches" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    if plot:
        if plot.resolve() in (folder.resolve(), *folder.resolve().parents, folder.resolve() / "results.json"):
            raise InputError(f"--plot {plot} is needed for the match's own results; name another file")
        require_replaceable(plot, is_plot, force=force)
    with League(folder, conditions, reply_time, force=force) as league:
        if len(entrants) == 2:
            (name_a, a), (name_b, b) = entrants.items()
            terms = MatchTerms(a=a, b=b, **dict(conditions))
            results = league.enter_context(open_results(folder, terms, force=force))
            test = SequentialTest(*until) if until else None
            matches = [Match(results, {"a": name_a, "b": name_b}, games, reply_time, test)]
        else:
            matches = league.round_robin(entrants, games, reach)
        if any(each.unplayed() for each in matches):
            typer.echo(f"If this is interrupted, repeat it with --output {folder}", err=True)
        play_all(matches, parallel, ray)
        _report(matches, folder, plot, as_json)


def _report(matches: Sequence["Match"], folder: Path, plot: Path | None, as_json: bool) -> None:
    from rich.console import Console

    from gobot.matches.league import pair_scores_of
    from gobot.matches.plot import plot_ratings
    from gobot.matches.ratings import anchored, rate
    from gobot.matches.report import VERSION, render, summarise
    from gobot.paths import write_atomically

    pair_scores = pair_scores_of(matches)
    ratings = anchored(rate(pair_scores), pair_scores[0].a)
    if plot:
        write_atomically(plot, plot_ratings(ratings))
    if len(matches) > 1:
        pairs = [pair._asdict() for pair in pair_scores]
        tables = {"pairs": pairs, "ratings": [rating.model_dump() for rating in reversed(ratings)]}
        print_tables(tables, as_json, folder=str(folder), **{"version": VERSION} if as_json else {})
    elif as_json:
        typer.echo(json.dumps(summarise(matches[0]), indent=2))
    else:
        Console(soft_wrap=True).print(render(summarise(matches[0])))


def _entrants(
    players: Sequence[str], config: Path | None, shared: Sequence[str], own: Sequence[Sequence[str]]
) -> Mapping[str, "Entrant"]:
    """Return the entrants by name. Those that would share a name get their place in the list added."""
    named = [
        _entrant(player, config, shared, own[place] if place < len(own) else ())
        for place, player in enumerate(players)
    ]
    names = [name for name, _ in named]
    return {
        f"{name} ({'AB'[place] if len(names) == 2 else place + 1})"
        if names.count(name) > 1
        else name: entrant
        for place, (name, entrant) in enumerate(named)
    }


def _entrant(
    player: str, config: Path | None, shared: Sequence[str], own: Sequence[str]
) -> tuple[str, "Entrant"]:
    from gobot.matches.scripted_players import SCRIPTED_PLAYERS
    from gobot.matches.terms import Scripted, built_in, outside
    from gobot.settings.load import load_settings
    from gobot.settings.ranks import is_level

    word, *settings = re.split(r"\s+(?=[\w.]+=)", player.strip())
    if is_level(word):
        own = [*settings, *own]
        entrant = built_in(load_settings(config, [*shared, f"strength.level={word}", *own]))
        return " ".join([entrant.strength.level, *own]), entrant
    if (trick := player.strip().lower()) in SCRIPTED_PLAYERS and not own:
        return trick, Scripted(trick=trick)
    engine = outside(player)
    if own:
        raise InputError("--set-a and --set-b are for gobot's levels; an outside engine has its command line")
    return Path(engine.command[0]).name, engine
