"""`gobot games stats`, printed for people."""

from collections.abc import Mapping, Sequence

from gobot.cli.games.tables import echo, print_table
from gobot.records.stats.summary import AccountStats, LevelStats, WinLossTally, thinned

RATINGS_SHOWN = 6


def print_stats(accounts: Sequence[AccountStats]) -> None:
    for index, account in enumerate(accounts):
        if index:
            echo()
        echo(f"{account.account}{' (practice)' * account.practice}: {_in_words(account.results)}")
        by_day = {time[:10]: rating for time, rating in account.ratings}
        if ratings := thinned(list(by_day.items()), RATINGS_SHOWN):
            echo("Rating       " + ", ".join(f"{rating:.0f} on {day}" for day, rating in ratings))
        for level in account.levels:
            _print_level(account.account, level)


def _print_level(account: str, level: LevelStats) -> None:
    echo()
    echo(f"{account} at level {level.level} on {level.size}x{level.size}: {_in_words(level.results)}")
    if performance := level.performance:
        games, opponents = _counted(performance.games, "game"), _counted(performance.opponents, "opponent")
        echo(f"Performance  {performance}, from {games} against {opponents}")
    else:
        echo("Performance  unknown: no game was played out against an opponent with a rank")
    if offset := level.rank_offset:
        echo(f"Offset       {offset:+g} ranks of work, in the last game")
    if level.loss_causes:
        echo("Losses       " + ", ".join(f"{cause} {count}" for cause, count in level.loss_causes.items()))
    _print_results("opponent", level.by_opponent_rank)
    _print_results("handicap", {_handicap(stones): results for stones, results in level.by_handicap.items()})


def _print_results(heading: str, results: Mapping[str, WinLossTally]) -> None:
    echo()
    print_table(
        f"{heading}, wins, losses, draws, won",
        (
            (name, one.wins, one.losses, one.draws, f"{one.wins / one.games:.0%}")
            for name, one in results.items()
        ),
    )


def _handicap(stones_given: int) -> str:
    return f"{'gave' if stones_given > 0 else 'took'} {abs(stones_given)}" if stones_given else "none"


def _in_words(results: WinLossTally) -> str:
    draws = f", {results.draws} drawn" * bool(results.draws)
    return f"{_counted(results.games, 'game')}, {results.wins} won, {results.losses} lost{draws}"


def _counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"
