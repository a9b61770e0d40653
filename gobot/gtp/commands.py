"""What each GTP command does. A command that fails raises InputError before it has changed anything."""

import inspect
import os
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from gobot import __version__
from gobot.errors import InputError
from gobot.go import sgf
from gobot.go.clock import Clock, NoClock
from gobot.go.game import Game, Illegal
from gobot.go.handicap import fixed_handicap, most_fixed_stones
from gobot.go.points import MAX_SIZE, MIN_SIZE, PASS, RESIGN, SIDES, Color, Move, from_gtp, to_gtp
from gobot.go.rule_names import rules_named
from gobot.go.rules import CHINESE, Rules
from gobot.go.scoring import score
from gobot.gtp.arguments import read_color, read_count, read_number
from gobot.gtp.board import GtpBoard
from gobot.gtp.clocks import (
    KATA_SYSTEMS,
    Clocks,
    read_kata_time_settings,
    read_kgs_time_settings,
    read_time_settings,
)
from gobot.gtp.kata_rules import with_rule, write_rules
from gobot.gtp.lag import Lag
from gobot.gtp.replay import replayed
from gobot.gtp.wire import Command
from gobot.play.player import Decision, Player

MAX_KOMI = 1000

_Handler = Callable[..., Awaitable[str | None] | str | None]
Chooser = Callable[[Game, Clock, float], Awaitable[Decision]]

# Time settings need no kernel either, but a controller starts the clock once they are answered.
_WITHOUT_KERNELS = {
    *("protocol_version", "name", "version", "known_command", "list_commands", "quit"),
    *("boardsize", "clear_board", "komi", "kgs-rules", "kata-set-rules", "kata-set-rule", "kata-get-rules"),
    "kata-list_time_settings",
}


class Commands:
    """The handlers of the GTP commands, with the board, clocks and player that they act on."""

    pads_handicap = True  # whether the controller may put white passes between the stones of a handicap

    def __init__(
        self, player: Player, rules: Rules = CHINESE, name: str = "gobot", lag: Lag | None = None
    ) -> None:
        self._board = GtpBoard(19, rules, pads=self.pads_handicap)
        self._lag = lag or Lag()
        self.clocks = Clocks(None, self._lag)
        self._player = player
        self._rules = rules  # for each new game; a loaded record has its own
        self._side: Color | None = None  # the colour that the player last thought for
        self._cached_dead: tuple[Game, frozenset[Move]] | None = None
        self._cleaning_up = False  # whether dead stones must be captured before we pass
        self._handlers: dict[str, _Handler] = {
            "protocol_version": lambda: "2",
            "name": lambda: name,
            "version": lambda: __version__,
            "known_command": lambda name: str(name in self.listed).lower(),
            "list_commands": lambda: "\n".join(self.listed),
            "quit": player.release,
            "boardsize": self._boardsize,
            "clear_board": lambda: self._new_game(self._board.size),
            "komi": self._komi,
            "play": self._play,
            "genmove": lambda color: self.genmove(read_color(color)),
            "reg_genmove": self._reg_genmove,
            "undo": self._undo,
            "fixed_handicap": self._fixed_handicap,
            "place_free_handicap": self._place_free_handicap,
            "set_free_handicap": self._set_free_handicap,
            "time_settings": self._time_settings,
            "time_left": self._time_left,
            "final_score": self._final_score,
            "final_status_list": self._final_status_list,
            "loadsgf": self._loadsgf,
            "showboard": self._showboard,
            "kgs-rules": lambda rules: self._set_rules(rules_named(rules)),
            "kgs-time_settings": self._kgs_time_settings,
            "kgs-genmove_cleanup": self._kgs_genmove_cleanup,
            "kgs-game_over": player.release,
            "kata-set-rules": lambda rules, *more: self._set_rules(rules_named(" ".join([rules, *more]))),
            "kata-set-rule": lambda rule, value: self._set_rules(with_rule(self._board.rules, rule, value)),
            "kata-get-rules": lambda: write_rules(self._board.rules),
            "kata-time_settings": self._kata_time_settings,
            "kata-list_time_settings": lambda: " ".join(KATA_SYSTEMS),
            # No kgs-chat: listing it crashes kgsGtp.
        }
        self.listed = [*self._handlers]  # the caller adds those that it answers itself

    @property
    def game(self) -> Game:
        return self._board.game

    def must_wait(self, name: str) -> bool:
        """Return whether a command must wait for the kernels, even if none before it has had to."""
        return name in self.listed and name not in _WITHOUT_KERNELS

    async def answer(self, command: Command) -> str:
        """Run a command and return the text of its reply. Raise InputError if it fails."""
        if not (handler := self._handlers.get(command.name)):
            raise InputError("unknown command")
        signature = inspect.signature(handler)
        arguments = _file_and_number(command.text) if command.name == "loadsgf" else command.arguments
        try:
            signature.bind(*arguments)
        except TypeError:
            raise InputError(f"syntax error: expected {_usage(command.name, signature)}") from None
        reply = handler(*arguments)
        return (await reply if inspect.isawaitable(reply) else reply) or ""

    def release(self) -> None:
        self._player.release()

    def game_for(self, color: Color) -> Game:
        """Return a copy of the game with `color` to play, in which all stones count during a clean-up."""
        if self._cleaning_up:
            game = replayed(self.game, rules=replace(self.game.rules, removes_dead=False))
        else:
            game = self.game.copy()
        game.set_to_play(color)
        return game

    # Setting up

    def _boardsize(self, size: str) -> None:
        if not MIN_SIZE <= read_count(size) <= MAX_SIZE:
            raise InputError("unacceptable size")
        self._new_game(int(size))

    def _komi(self, komi: str) -> None:
        self._board.set_rules_and_komi(self._board.rules, _checked_komi(read_number(komi)))
        self._player.release()

    def _set_rules(self, rules: Rules) -> None:
        self._rules = rules
        self._board.set_rules_and_komi(rules, self._board.komi)
        self._player.release()

    def _loadsgf(self, file: str, move_number: str | None = None) -> None:
        moves = None if move_number is None else max(0, read_count(move_number) - 1)
        try:
            if not Path(file).is_file():  # Reading a pipe or a terminal could block for ever.
                raise InputError("there is no such file")
            with Path(file).open("rb") as source:
                game = sgf.read_game(source.read(sgf.MAX_BYTES + 1)).replay(moves)
            _checked_komi(game.komi)
        except (OSError, InputError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise InputError(f"cannot load file: {cause}") from None
        self._new_game(game.size)
        self._board.load(game)

    def _new_game(self, size: int) -> None:
        self._player.release()
        self._board = GtpBoard(size, self._rules, self._board.komi, pads=self.pads_handicap)
        self.clocks, self._cleaning_up = Clocks(self.clocks.settings, self._lag), False

    # Handicap

    def _fixed_handicap(self, stones: str) -> str:
        if not 2 <= read_count(stones) <= most_fixed_stones(self.game.size):
            raise InputError("invalid number of stones")
        self._require_empty_board()
        return self._set_handicap(fixed_handicap(self.game.size, int(stones)))

    async def _place_free_handicap(self, stones: str) -> str:
        size = self.game.size
        if not 2 <= read_count(stones) < size * size:
            raise InputError("invalid number of stones")
        self._require_empty_board()
        # GTP lets an engine place fewer than it is offered, and a quarter of the board is plenty.
        game = Game(size, self.game.rules, self.game.komi, handicap=min(int(stones), size * size // 4))
        while game.handicap_left:
            game.play((await self._player.choose(game, NoClock())).move)
        return self._set_handicap([point for _, point in game.moves])

    def _set_free_handicap(self, *vertices: str) -> None:
        size = self.game.size
        points = [from_gtp(vertex, size) for vertex in vertices]
        self._require_empty_board()
        if not 2 <= len(points) < size * size or len(set(points)) < len(points) or PASS in points:
            raise InputError("bad vertex list")
        self._set_handicap(points)

    def _require_empty_board(self) -> None:
        if self.game.stones():
            raise InputError("board not empty")

    def _set_handicap(self, points: list[Move]) -> str:
        game = self.game
        self._player.release()
        self._board.load(Game(game.size, game.rules, game.komi, handicap=len(points), black=points))
        return " ".join(to_gtp(point, game.size) for point in points)

    # Playing

    def _play(self, color: str, vertex: str) -> None:
        mover = read_color(color)
        try:
            move = from_gtp(vertex, self.game.size)
        except InputError as error:
            raise InputError(f"illegal move: {error}") from None
        if _is_always_illegal(self.game, move, mover):
            raise InputError("illegal move")
        self._board.play(move, mover)
        if self.game.passes >= 2:
            self._player.release()

    async def genmove(
        self, mover: Color, on_choice: Callable[[], None] = lambda: None, choose: Chooser | None = None
    ) -> str:
        """Choose and play a move, charge it to the clock, and return its vertex.

        `on_choice` is called while the move's search is still held. `choose` replaces the player's method.
        """
        started = time.monotonic()
        move = await self._choose(mover, choose)
        on_choice()
        self.clocks.charge(mover, time.monotonic() - started, self.game.size**2)
        if move != RESIGN:
            self._board.play(move, mover, chosen=True)
        if move == RESIGN or self.game.passes >= 2:
            self._player.release()
        else:
            self._player.ponder(self.game_for(self.game.to_play))
        return to_gtp(move, self.game.size)

    async def _kgs_genmove_cleanup(self, color: str) -> str:
        """Play a move as if no dead stones will be removed, and return its vertex.

        KGS may then count every stone as alive, so where captures are free the mode lasts to the game's end.
        """
        mover, self._cleaning_up = read_color(color), True
        try:
            return await self.genmove(mover)
        finally:
            self._cleaning_up = not self.game.rules.territory

    async def _reg_genmove(self, color: str) -> str:
        move = await self._choose(read_color(color))
        self._player.release()
        return to_gtp(move, self.game.size)

    async def _choose(self, color: Color, choose: Chooser | None = None) -> Move:
        if choose or color is not self._side:
            # The player's state, such as how long it has been losing, is the other side's.
            self._player.release()
            self._side = color
        lag = self.clocks.lag(color, self.game.size**2)
        return (await (choose or self._player.choose)(self.game_for(color), self._clock_of(color), lag)).move

    def _clock_of(self, color: Color) -> Clock:
        return self.clocks[color]

    def _undo(self) -> None:
        if not self._board.as_sent.moves:
            raise InputError("cannot undo")
        self._player.release()
        self._board.undo()

    def _showboard(self) -> str:
        game = self.game
        return (
            f"{game.to_play.name.title()} to play, {game.rules.name} rules, komi {game.komi:g}, "
            f"captures B {game.prisoners(Color.BLACK)} W {game.prisoners(Color.WHITE)}\n{game}"
        )

    # Time

    def _time_settings(self, main: str, period: str, stones: str) -> None:
        self.clocks = Clocks(read_time_settings(main, period, stones), self._lag)

    def _kgs_time_settings(self, system: str, *times: str) -> None:
        self.clocks = Clocks(read_kgs_time_settings(system, *times), self._lag)

    def _kata_time_settings(self, system: str, *times: str) -> None:
        self.clocks = Clocks(read_kata_time_settings(system, *times), self._lag)

    def _time_left(self, color: str, seconds: str, stones: str) -> None:
        self.clocks.correct(read_color(color), read_number(seconds), read_count(stones))

    # Counting

    async def _final_score(self) -> str:
        return str(score(self.game, await self._dead_stones()).result)

    async def _final_status_list(self, status: str) -> str:
        if status.lower() not in ("alive", "dead", "seki"):
            raise InputError("syntax error: expected alive, dead or seki")
        if status.lower() == "seki":
            return ""  # GTP lets stones in seki be listed as alive
        dead = await self._dead_stones()
        listed = [chain & dead if status.lower() == "dead" else chain - dead for chain in self.game.chains()]
        return "\n".join(
            " ".join(to_gtp(stone, self.game.size) for stone in sorted(chain)) for chain in listed if chain
        )

    async def _dead_stones(self) -> frozenset[Move]:
        """Return the dead stones. They are cached by position, so that the lists and the score agree."""
        if not self.game.rules.removes_dead:
            return frozenset()
        if (dead := self._known_dead()) is None:
            dead = await self._player.dead_stones(self.game)
            self._cached_dead = self.game.copy(), dead
        return dead

    def _known_dead(self) -> frozenset[Move] | None:
        return (
            self._cached_dead[1]
            if self._cached_dead and self.game.moves_since(self._cached_dead[0]) == []
            else None
        )


def _file_and_number(text: str) -> tuple[str, ...]:
    """Split the text of `loadsgf` into a file name and, if there is one, a move number.

    The name may have spaces and quotes. A final number is part of the name only if such a file exists.
    """
    start, _, last = text.rpartition(" ")
    numbered = start and last.isdigit() and not os.path.isfile(text)  # noqa: PTH113 (Path's may raise)
    name, *number = (start.rstrip(), last) if numbered else (text,)
    if quoted := re.fullmatch(r"""(["'])(.+)\1""", name):
        name = quoted[2]
    return (name, *number) if name else ()


def _is_always_illegal(game: Game, move: Move, color: Color) -> bool:
    """Return whether every rule set forbids the move.

    GTP does not convey the rules, so superko and the suicide of a chain are left to the controller.
    """
    reason = game.why_illegal(move, color)
    if reason is Illegal.SUICIDE:
        stones = game.stones()
        return not any(stones.get(move + side) is color for side in SIDES)
    return reason in (Illegal.OCCUPIED, Illegal.KO)


def _checked_komi(komi: float) -> float:
    if abs(komi) > MAX_KOMI:
        raise InputError(f"komi must be from -{MAX_KOMI} to {MAX_KOMI}")
    return komi


def _usage(name: str, signature: inspect.Signature) -> str:
    words = [name]
    for parameter in signature.parameters.values():
        word = parameter.name.upper() + "..." * (parameter.kind is parameter.VAR_POSITIONAL)
        words.append(word if parameter.default is parameter.empty else f"[{word}]")
    return " ".join(words)
