"""`gobot train gate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from gobot.cli.options import ConfigOption, JsonOption, RayOption, SetOption, seconds
from gobot.cli.outputs import ForceOption, require_replaceable
from gobot.cli.reports import print_tables
from gobot.paths import BUNDLED_NETWORK

OPENING_MOVES = 2


def gate(
    candidate: Annotated[Path, typer.Argument(help="The new network.")],
    incumbent: Annotated[
        Path | None, typer.Option(help="The network to beat.", show_default="the bundled one")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(help="Where a winner is copied.", show_default="--incumbent, if that is given"),
    ] = None,
    size: Annotated[
        list[int] | None,
        typer.Option(min=5, max=19, help="A board size; may be repeated.", show_default="9, 19"),
    ] = None,
    games: Annotated[int, typer.Option(min=2, max=10_000, help="Games on each board.")] = 40,
    move_time: Annotated[float, typer.Option(parser=seconds, metavar="TIME", help="For both sides.")] = 0.5,
    parallel: Annotated[int, typer.Option(min=1, max=64, help="Games at a time.")] = 1,
    ray: RayOption = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the openings.")] = 0,
    folder: Annotated[
        Path | None, typer.Option(help="Where the games are kept.", show_default="CANDIDATE.gate")
    ] = None,
    config: ConfigOption = None,
    overrides: SetOption = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Play a new network against another at equal time, and exit with status 1 unless it wins."""
    from gobot.cli.match.progress import play_all
    from gobot.logs.formatting import configure_logging
    from gobot.matches.match import Match
    from gobot.matches.results import open_results
    from gobot.matches.terms import MatchTerms, built_in, conditions_for
    from gobot.paths import digest_of
    from gobot.settings.load import load_settings
    from gobot.training.stages.gate import check_networks, passes, promote, standing

    output, incumbent = output or incumbent, incumbent or BUNDLED_NETWORK
    check_networks(candidate, incumbent)
    incumbent_digest = digest_of(incumbent)
    if output:  # A copy of either network may be replaced.
        known = {incumbent_digest, digest_of(candidate)}
        require_replaceable(output, lambda _: digest_of(output) in known, force=force)
    shared = [
        *(overrides or ()),
        "strength.level=max",
        "time.ponder=false",
        f"time.usual_move_time={move_time}",
        f"time.max_move_time={move_time}",
    ]
    settings = load_settings(config, shared)
    configure_logging(settings.log)
    a, b = (
        built_in(
            settings.model_copy(
                update={"engine": settings.engine.model_copy(update={"network": str(path.absolute())})}
            )
        )
        for path in (candidate, incumbent)
    )
    played, folder = {}, folder or candidate.with_name(f"{candidate.name}.gate")
    for board_size in size or (9, 19):
        terms = MatchTerms(
            a=a, b=b, **dict(conditions_for(board_size, opening_moves=OPENING_MOVES, seed=seed))
        )
        with open_results(
            folder / f"{digest_of(candidate)}-{incumbent_digest}-{board_size}", terms, force=force
        ) as results:
            match = Match(results, {"a": "candidate", "b": "incumbent"}, games)
            play_all([match], parallel, ray)
            played[f"{board_size}x{board_size}"] = match.played()
    boards = [standing(board, results) for board, results in played.items()]
    overall = standing("all", [game for results in played.values() for game in results])
    if (promoted := passes(boards, overall)) and output:
        promote(candidate, output)
    print_tables({"standings": [*map(asdict, [*boards, overall])]}, as_json, promoted=promoted)
    raise typer.Exit(0 if promoted else 1)
