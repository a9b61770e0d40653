"""What stone age saves the reader, and whether playouts still keep a chain's status."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from gobot.go.board import Board, liberties_after, only_liberty, play
from gobot.go.game import Game
from gobot.go.points import NOWHERE, SIDES, Color, Move
from gobot.jit import copy_record, kernel
from gobot.rollout.playout import Playout, new_playout, play_out
from gobot.rollout.replies import Replies, move_of
from gobot.rollout.stone_age import MODES, tactical_reply
from gobot.rollout.tables import bundled_tables
from gobot.tactics.reader import Reader, capturing_move, saving_move
from gobot.tactics.shape import LADDER_NODE_BUDGET

MOVES = (20, 60, 120, 200)  # on 19x19, and in proportion to the area on other boards
SITUATIONS = ("in a ladder", "trapped", "in a broken ladder")


@dataclass(frozen=True)
class Cost:
    """The cost of one stone-age mode at one move. Reads and times are for one playout."""

    move: int
    mode: str
    playouts_a_second: int
    reads: int
    reader_microseconds: int


@dataclass(frozen=True)
class TacticalCase:
    """A chain with at most two liberties beside the last move, and the side that should get its points."""

    situation: str
    board: Board
    stone: Move
    rightful_owner: Color


@dataclass(frozen=True)
class StatusAccuracy:
    situation: str
    chains: int
    mode: str
    status_kept: float
    give_or_take: float | None  # at 95%, over chains


def _after(record: Game, moves: int) -> Game:
    game = record.copy()
    game.undo(len(game.moves) - moves)
    return game


@kernel
def _replay(playout: Playout, start: Board, reading: bool) -> None:
    board = playout.board
    copy_record(board, start)
    for reply in playout.line[2 : playout.length]:
        if reading:
            tactical_reply(playout.age, playout.reader, board)
        play(board, move_of(reply), board.to_play)


def _time_playouts(board: Board, playout: Playout, count: int) -> Counter[str]:
    """Return the playouts' nanoseconds in all and in the reader, and their count of reads.

    One read is too short to time, so each playout is replayed with the reader and without.
    """
    spent, tables, no_replies = Counter[str](), bundled_tables(), Replies()
    for _ in range(count):
        reads, start = playout.age.reads, time.thread_time_ns()
        play_out(playout, tables, no_replies, board)
        played = time.thread_time_ns()
        spent.update(playing=played - start, reads=playout.age.reads - reads)
        marks = [time.thread_time_ns()]
        # The first replay trains the branch predictor for both of the others.
        for reading in (False, True, False):
            _replay(playout, board, reading)
            marks.append(time.thread_time_ns())
        spent["reading"] += (marks[2] - marks[1]) - (marks[3] - marks[2])
    return spent


def costs(games: Sequence[Game], move: int, playouts: int) -> Iterator[Cost]:
    """Yield each mode's cost from the positions after `move` moves.

    The modes take turns on each game, so that a drift in the machine's speed affects all alike.
    """
    players = {mode: new_playout(move, number) for mode, number in MODES.items()}
    spent: dict[str, Counter[str]] = defaultdict(Counter)
    for game in games:
        board = _after(game, move).position.board
        for mode, playout in players.items():
            _time_playouts(board, playout, 1)  # loads the kernels, and warms the caches
            spent[mode].update(_time_playouts(board, playout, playouts))
    count = len(games) * playouts
    for mode, sums in spent.items():
        rate, reading = 1e9 * count / sums["playing"], max(0, sums["reading"]) / 1e3 / count
        yield Cost(move, mode, round(rate), round(sums["reads"] / count), round(reading))


def _situation_of(game: Game, stone: Move) -> str | None:
    """Return which of SITUATIONS fits a chain whose owner is to move, or None if none does."""
    board, reader = game.position.board, Reader()
    reader.node_budget = LADDER_NODE_BUDGET
    if game.liberties(stone) > 2 or capturing_move(reader, board, stone) == NOWHERE:
        return None
    rescue = saving_move(reader, board, stone)
    if game.liberties(stone) == 2:
        return "trapped" if rescue == NOWHERE else None
    escape = only_liberty(board, stone)
    if liberties_after(board, escape, board.to_play, 3) != 2:
        return None
    return {NOWHERE: "in a ladder", escape: "in a broken ladder"}.get(rescue)


def cases_in(record: Game) -> Iterator[TacticalCase]:
    """Yield a game's tactical cases.

    The reader is what is being tested, so its verdict counts only where the rest of the game confirmed it.
    """
    game, watched, seen = _after(record, 0), dict[Move, TacticalCase](), set[Move]()
    for color, move in record.moves:
        game.play(move, color, lenient=True)
        colors = game.position.board.color
        for stone, case in list(watched.items()):
            is_doomed = case.rightful_owner != case.board.to_play
            if not colors[stone] or (is_doomed and game.liberties(stone) > 2):
                del watched[stone]
                if is_doomed and not colors[stone]:
                    yield case
        for stone in (move + side for side in SIDES) if move > NOWHERE else ():
            if (
                colors[stone] == game.to_play
                and stone not in seen
                and (situation := _situation_of(game, stone))
            ):
                seen |= next(chain for chain in game.chains() if stone in chain)
                owner = game.to_play if situation == "in a broken ladder" else game.to_play.opponent
                watched[stone] = TacticalCase(situation, game.position.board.clone(), stone, owner)
    for stone, case in watched.items():
        if case.rightful_owner != case.board.to_play or game.liberties(stone) > 2:
            yield case


def _share_kept(case: TacticalCase, playout: Playout, count: int) -> float:
    kept, no_replies = 0, Replies()
    for _ in range(count):
        play_out(playout, bundled_tables(), no_replies, case.board)
        kept += int(playout.owner[case.stone] == case.rightful_owner)
    return kept / count


def status_accuracy(games: Sequence[Game], playouts: int) -> Iterator[StatusAccuracy]:
    cases = [case for game in games for case in cases_in(game)]
    for situation in SITUATIONS:
        for mode, number in MODES.items():
            playout = new_playout(0, number)
            if shares := [
                _share_kept(case, playout, playouts) for case in cases if case.situation == situation
            ]:
                margin = 1.96 * stdev(shares) / len(shares) ** 0.5 if len(shares) > 1 else None
                yield StatusAccuracy(situation, len(shares), mode, fmean(shares), margin)
