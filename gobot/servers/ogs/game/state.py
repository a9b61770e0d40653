"""One game as the server has described it: gamedata, and the events since. No I/O."""

from collections.abc import Sequence
from dataclasses import replace

from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import PASS, Color, Move
from gobot.go.result import Ending, Result
from gobot.servers.events import ChatLine, FinishedGame, GameSnapshot
from gobot.servers.ogs.wire import translate
from gobot.servers.ogs.wire.clocks import GameClock, read_speed, starting_clock
from gobot.servers.ogs.wire.payloads import ClockData, GameData, MoveData

WAITING_SHARE = 1 / 4  # of our time left, which one wait for the server may take


class ResyncNeededError(Exception):
    """Our copy of a game may differ from the server's."""


class GameState:
    """Our copy of a game. It raises InputError for a position that cannot be put on our board."""

    def __init__(self, data: GameData, me: int, now: float) -> None:
        self.players = data.players
        if me not in (data.players.black.id, data.players.white.id):
            raise InputError("we are not one of the players")
        self.color = Color.BLACK if data.players.black.id == me else Color.WHITE
        self.opponent_id = (data.players.white if self.color is Color.BLACK else data.players.black).id
        self.ranked = data.ranked
        self.game = translate.read_game(data)
        self.phase = data.phase
        control = data.time_control
        self.speed = read_speed(control, data.width * data.height) if control else "live"
        self._time_control = starting_clock(control) if control else None
        self.clock = GameClock(data, self.color, now, our_turn=self.our_turn)
        self._their_clock = GameClock(data, self.color.opponent, now, our_turn=not self.our_turn)
        self.marked = frozenset(translate.read_points(data.removed, self.game.size))  # as dead

    @property
    def our_turn(self) -> bool:
        return self.phase == "play" and self.game.to_play is self.color

    @property
    def correspondence(self) -> bool:
        return self.speed == "correspondence"

    @property
    def ignored_moves(self) -> frozenset[Move]:
        """The moves that the server would ignore: a pass in place of a free handicap stone, even of one."""
        placing = self.game.rules.free_handicap and len(self.game.moves) < self.game.handicap
        return frozenset({PASS} if placing else ())

    def moves_by(self, color: Color) -> int:
        return sum(mover is color for mover, _ in self.game.moves)

    def apply(self, event: MoveData, now: float) -> bool:
        """Put a move on the board, legal or not, and return True, or return False for a repeated event.

        Raise ResyncNeededError if its number is out of sequence.
        """
        move, known = translate.read_move(*event.move, self.game.size), self.game.moves
        if 1 <= event.move_number <= len(known) and known[event.move_number - 1][1] == move:
            return False
        if event.move_number != len(known) + 1:
            raise ResyncNeededError(f"move {event.move_number} came after move {len(known)}")
        ours = self.game.to_play is self.color
        translate.add_move(self.game, move)
        self.clock.saw_move(now, ours=ours, our_turn=self.game.to_play is self.color)
        self._their_clock.saw_move(now, ours=not ours, our_turn=self.game.to_play is not self.color)
        return True

    def update_clocks(self, snapshot: ClockData) -> None:
        self.clock.update(snapshot)
        self._their_clock.update(snapshot)

    def for_player(self, *, disputed: bool) -> Game:
        """Return a copy to choose a move in, with fewer moves allowed where the server's rules are unknown.

        Nobody knows what OGS does with a repeated board under any rules, so none is played. The ko rule
        stays, since a network is told it. Once the dead stones have been `disputed` they are to be captured,
        where the rules make that free.
        """
        game = self.game.copy()
        removes_dead = game.rules.territory or not disputed
        game.rules = replace(game.rules, removes_dead=removes_dead)
        game.position.removes_dead, game.avoids_repetition = removes_dead, True
        return game

    def limit_wait(self, seconds: float, least: float, now: float) -> float:
        """Return `seconds`, capped at a share of our time left. The cap is never below `least`."""
        return min(seconds, max(least, WAITING_SHARE * self.clock.read(now).time_left))

    def game_snapshot(self, now: float, chat: Sequence[ChatLine]) -> GameSnapshot:
        return GameSnapshot(
            self.game,
            self.color,
            translate.read_person(self.players.black),
            translate.read_person(self.players.white),
            clocks={self.color: self.clock.read(now), self.color.opponent: self._their_clock.read(now)},
            ticking=self.game.to_play if self.phase == "play" and not self.clock.paused else None,
            counting=self.phase == "stone removal",
            speed=self.speed,
            ranked=self.ranked,
            chat=chat,
            time_control=self._time_control,
            paused=self.phase == "play" and self.clock.paused,
        )

    def record(
        self, result: Result, chat: Sequence[ChatLine] = (), *, annulled: bool = False
    ) -> FinishedGame:
        black, white = translate.read_person(self.players.black), translate.read_person(self.players.white)
        dead = self.marked.intersection(self.game.stones()) if result.ending is Ending.SCORE else None
        return FinishedGame(
            self.game, self.color, black, white, result, self.ranked, annulled, self._time_control, chat, dead
        )
