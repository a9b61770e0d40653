"""Playing matches for a command, with progress on stderr."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing, nullcontext
from typing import TypeAlias, TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from gobot.cli.interrupts import run_until_stopped
from gobot.engine.warmup import compile_kernels
from gobot.matches.match import Match, play_matches
from gobot.matches.pool import RayPool
from gobot.matches.results import MatchGameResult
from gobot.matches.runners import LocalGameRunner, RemoteGameRunner

Result = TypeVar("Result")
Play: TypeAlias = Callable[[Sequence[Match]], Awaitable[None]]


def run_with_runner(work: Callable[[Play], Awaitable[Result]], parallel: int, ray: str | None) -> Result:
    """Run `work`, and return its result, with a progress bar and a line for each game.

    `work` is given a function that plays matches, all on the same engines.
    """
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)

    async def run(pool: RayPool | None) -> Result:
        async def play(matches: Sequence[Match]) -> None:
            task = bar.add_task("Playing", total=sum(len(match.unplayed()) for match in matches))

            def show(match: Match, game: MatchGameResult) -> None:
                console.print(_line(match, game))
                bar.advance(task)

            await play_matches(matches, runner, parallel, show)
            bar.remove_task(task)

        async with nullcontext(RemoteGameRunner(pool)) if pool else LocalGameRunner() as runner:
            return await work(play)

    compile_kernels()
    with bar, closing(RayPool(ray)) if ray else nullcontext() as pool:
        return run_until_stopped(run(pool))


def play_all(matches: Sequence[Match], parallel: int, ray: str | None) -> None:
    if any(match.unplayed() for match in matches):
        run_with_runner(lambda play: play(matches), parallel, ray)


def _line(match: Match, game: MatchGameResult) -> str:
    winners, names = [played.winner for played in match.played()], match.names
    winner = f"{names[game.winner]} wins" if game.winner else "drawn"
    score = f"{names['a']} {winners.count('a')}-{winners.count('b')} {names['b']}"
    return f"Game {game.number}: {winner} ({game.result}, {game.ending}); {score}"
