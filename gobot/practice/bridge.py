"""A stand-in for KGS's bridge: it starts a GTP engine, and referees its games with a sparring player.

The real bridge's order of commands is unconfirmed, so `BridgeQuirks` has each reading of it, and its faults.
"""

import asyncio
import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from gobot.errors import InputError
from gobot.go.clock import Absolute, ByoYomi, Canadian, Clock, NoClock
from gobot.go.game import Game
from gobot.go.points import RESIGN, Color, Move, from_gtp, to_gtp
from gobot.go.result import Forfeit, Result
from gobot.gtp.outside.controller import Controller, EngineError
from gobot.gtp.replay import replayed
from gobot.play.ending.judging import judge_dead_stones
from gobot.play.player import Player
from gobot.practice.offers import Offer
from gobot.practice.referee import Member, PracticeReferee

REPLY_TIME = 600  # seconds; it is the game's clock that makes a slow engine lose


@dataclass(frozen=True)
class BridgeQuirks:
    time_left: Literal["before", "after", "never"] = "after"  # the `genmove`
    terms_first: bool = False  # komi and time settings come before `clear_board`
    takes_back: Literal["undo", "replay", "nothing"] = "undo"  # the two passes, before a clean-up
    disputes: bool = False  # the dead stones, even if they are right
    repeats: bool = False  # every command that can be said twice
    lag: float = 0.0  # seconds that KGS adds to each of the engine's moves
    restarts_at: int | None = None  # after so many moves the engine is started anew, and told the game again


class PracticeBridge:
    """An async context manager. `command` starts the engine, as the `engine` line of kgsGtp's file does."""

    _engine: Controller

    def __init__(self, command: Sequence[str], pace: float = 0.0) -> None:
        self._command, self._pace = command, pace
        self._numbers = itertools.count(1)
        self._quirks = BridgeQuirks()

    async def __aenter__(self) -> Self:
        await self._start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._engine.close()

    async def host(
        self, offer: Offer, opponent: Member, sparring: Player, quirks: BridgeQuirks
    ) -> PracticeReferee:
        """Play one game on one of KGS's clocks and return its referee.

        Raise EngineError if the engine fails.
        """
        self._quirks = quirks
        await self._engine.ask(f"boardsize {offer.size}")  # as if to see whether the challenge is acceptable
        referee = PracticeReferee(next(self._numbers), offer, opponent, time.monotonic())
        await self._place_handicap(referee, sparring)
        await self._play_on(referee, sparring, "genmove")
        if referee.phase == "stone removal":
            await self._count(referee, sparring)
        await self._send_idempotent("kgs-game_over")
        return referee

    async def _start(self) -> None:
        self._engine = await Controller.start(self._command, REPLY_TIME)
        try:
            for command in ("name", "version"):
                await self._engine.ask(command)
            if "kgs-chat" in (await self._engine.ask("list_commands")).split():
                raise EngineError("the engine lists kgs-chat, which crashes kgsGtp")
        except BaseException:
            await self._engine.close()
            raise

    async def _send_idempotent(self, *commands: str) -> None:
        """Send commands that are safe to repeat, twice each if the quirks say so."""
        for command in commands:
            for _ in range(1 + self._quirks.repeats):
                await self._engine.ask(command)

    async def _set_up(self, referee: PracticeReferee) -> None:
        game = referee.game
        terms = [f"komi {game.komi:g}", f"kgs-time_settings {_time_settings(referee.offer.clock)}"]
        await self._send_idempotent(
            f"kgs-rules {game.rules.name.replace('-', '_')}", f"boardsize {game.size}"
        )
        await self._send_idempotent(
            *([*terms, "clear_board"] if self._quirks.terms_first else ["clear_board", *terms])
        )
        if game.black:
            await self._engine.ask(f"set_free_handicap {' '.join(to_gtp(p, game.size) for p in game.black)}")
        for color, move in game.moves:
            await self._engine.ask(f"play {color.letter} {to_gtp(move, game.size)}")

    async def _place_handicap(self, referee: PracticeReferee, sparring: Player) -> None:
        """Set the game up. A free handicap becomes set-up stones, since GTP places it all at once."""
        game, by_bot = referee.game, referee.offer.bot_color is Color.BLACK
        if game.handicap_left and by_bot:
            await self._set_up(referee)
            stones = _points(await self._engine.ask(f"place_free_handicap {game.handicap}"), game)
            referee.game = Game(game.size, game.rules, game.komi, handicap=len(stones), black=stones)
        else:
            if game.handicap_left:
                while game.handicap_left:
                    game.play((await sparring.choose(game, NoClock())).move)
                referee.game = Game(
                    game.size, game.rules, game.komi, handicap=game.handicap, black=game.stones()
                )
            await self._set_up(referee)
        referee.last_move = time.monotonic()

    async def _play_on(self, referee: PracticeReferee, sparring: Player, genmove: str) -> None:
        while referee.phase == "play":
            game, color = referee.game, referee.game.to_play
            if len(game.moves) == self._quirks.restarts_at:
                await self._engine.close()
                await self._start()
                await self._set_up(referee)
            if color is referee.offer.bot_color:
                await self._ask_for_move(referee, genmove)
                continue
            await asyncio.sleep(self._pace)
            move = (await sparring.choose(game, referee.clocks[color])).move
            if _play(referee, move):
                await self._engine.ask(f"play {color.letter} {to_gtp(move, game.size)}")

    async def _ask_for_move(self, referee: PracticeReferee, genmove: str) -> None:
        game, color, quirks = referee.game, referee.game.to_play, self._quirks
        if quirks.time_left == "before" and len(game.moves) > 1:
            await self._send_time_left(
                color, referee.clocks[color].running(referee.elapsed(time.monotonic()))
            )
        reply = await self._engine.ask(f"{genmove} {color.letter}")
        await asyncio.sleep(quirks.lag)
        try:
            _play(referee, RESIGN if reply.lower() == "resign" else from_gtp(reply, game.size))
        except InputError:
            referee.finish(Result.by_forfeit(color, Forfeit.ILLEGAL_MOVE))
        if quirks.time_left == "after":
            await self._send_time_left(color, referee.clocks[color])

    async def _send_time_left(self, color: Color, clock: Clock) -> None:
        match clock:
            case ByoYomi(main=0):
                seconds, count = clock.period - clock.used, clock.periods
            case Canadian(main=0):
                seconds, count = clock.period - clock.used, clock.stones - clock.played
            case Absolute() | ByoYomi() | Canadian():
                seconds, count = clock.main, 0
            case _:
                return
        await self._send_idempotent(f"time_left {color.letter} {max(0, math.floor(seconds))} {count}")

    async def _count(self, referee: PracticeReferee, sparring: Player) -> None:
        """Score the game.

        A dispute is played out under area rules; under territory rules the engine's list stands.
        """
        game, quirks = referee.game, self._quirks
        referee.marked = frozenset(_points(await self._engine.ask("final_status_list dead"), game))
        if not game.rules.territory and (quirks.disputes or referee.marked != await judge_dead_stones(game)):
            game.undo(0 if quirks.takes_back == "nothing" else 2)
            if quirks.takes_back == "replay":
                await self._set_up(referee)
            for _ in range(2 * (quirks.takes_back == "undo")):
                await self._engine.ask("undo")
            referee.game = replayed(game, rules=replace(game.rules, removes_dead=False))
            referee.resume_play(time.monotonic())
            await self._play_on(referee, sparring, "kgs-genmove_cleanup")
        if referee.phase == "stone removal":
            referee.count()


def _play(referee: PracticeReferee, move: Move) -> bool:
    """Return whether the move went on the board. Raise InputError for an illegal one."""
    color, now = referee.game.to_play, time.monotonic()
    referee.check_time(now)
    if referee.phase != "play":
        return False
    referee.play(color, move, now)
    return move != RESIGN


def _points(reply: str, game: Game) -> list[Move]:
    return [from_gtp(word, game.size) for word in reply.split()]


def _time_settings(clock: Clock) -> str:
    match clock:
        case NoClock():
            return "none"
        case Absolute():
            return f"absolute {clock.main:g}"
        case ByoYomi():
            return f"byoyomi {clock.main:g} {clock.period:g} {clock.periods}"
        case Canadian():
            return f"canadian {clock.main:g} {clock.period:g} {clock.stones}"
    raise ValueError(f"KGS has no {type(clock).__name__} clock")
