"""One running outside engine, kept in step with the game that it is asked about."""

from contextlib import suppress
from typing import Self

from gobot.errors import InputError
from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import RESIGN, Color, Move, from_gtp
from gobot.gtp.outside import dialects
from gobot.gtp.outside.analysis import ANALYSIS_DIALECTS, analysis_command, move_word, read_analysis
from gobot.gtp.outside.controller import Controller, EngineError, RefusedError
from gobot.gtp.wire import one_line
from gobot.play.player import Decision

_CLEANUP = "kgs-genmove_cleanup"
_NAME_LENGTH = 80


class OutsideEngine:
    """Create it with `greet`. Every coroutine raises EngineError if the engine fails or refuses.

    An optional command that the engine lists and then refuses gives way to the next best.
    """

    def __init__(self, controller: Controller, known: set[str], load_time: float) -> None:
        self.controller, self.name = controller, controller.name
        self.size: int | None = None  # of its board
        self._known, self._load_time = known, load_time
        self._game: Game | None = None  # what is on its board, where we can be sure
        self._time_control: str | None = None
        self._has_exact_rules = False

    @classmethod
    async def greet(cls, controller: Controller, load_time: float) -> Self:
        """Learn the engine's commands and name. Loading a network may take it `load_time` seconds."""
        engine = cls(controller, set((await controller.ask("list_commands", load_time)).split()), load_time)
        words = [await engine._try(command) for command in ("name", "version") if command in engine._known]
        engine.name = one_line(" ".join(filter(None, words)), _NAME_LENGTH) or controller.name
        return engine

    @property
    def cleans_up(self) -> bool:
        """Return whether it can be asked to capture dead stones before it passes."""
        return _CLEANUP in self._known

    def follows(self, game: Game) -> bool:
        """Return whether its board holds this game, or an earlier state of it."""
        return self._game is not None and game.moves_since(self._game) is not None

    def forget(self) -> None:
        """Have the next game set up from an empty board."""
        self._game = None

    async def set_up(self, game: Game) -> None:
        """Bring the engine's board up to the game, by the new moves alone where that is enough."""
        earlier, self._game = self._game, None
        moves = game.moves_since(earlier) if earlier and not earlier.handicap_left else None
        if moves is None:
            await self._begin(game)
            commands = dialects.position_commands(game, self._known)
            if commands and commands[0].startswith("set_free_handicap"):
                is_placed = await self._try(commands[0]) is not None
                commands = commands[1:] if is_placed else dialects.position_commands(game, ())
        else:
            commands = dialects.play_commands(moves, game.size)
        for command in commands:
            await self.controller.ask(command)
        self._game = game.copy()

    async def tell_clock(self, clock: Clock, color: Color) -> None:
        for dialect in (each for each in dialects.TIME_DIALECTS if each in self._known):
            control = dialects.time_control(clock, dialect)
            if (
                control == self._time_control
                or await self._try(dialects.time_settings(clock, dialect)) is not None
            ):
                self._time_control = control
                if "time_left" in self._known and (report := dialects.time_left(clock, dialect, color)):
                    await self._try(report)
                return

    async def genmove(self, seconds: float | None = None, *, analyse: bool = False) -> Decision:
        """Return the engine's move in the game that was set up, legal or not. It may take `seconds`."""
        game, self._game = self._game, None
        assert game is not None
        decision = await self._ask_for_move(game, seconds, analyse)
        if decision.move != RESIGN and not game.why_illegal(decision.move):
            game.play(decision.move)
            self._game = game
        return decision

    async def place_handicap(self, seconds: float) -> list[Move]:
        """Return the free handicap stones that it wants on the empty board, or none if it will not say."""
        game, self._game = self._game, None
        assert game is not None
        if "place_free_handicap" not in self._known:
            return []
        reply = await self._try(f"place_free_handicap {game.handicap}", seconds) or ""
        return [self._read_vertex(word, game.size) for word in reply.split()]

    async def dead_stones(self, seconds: float | None = None) -> frozenset[Move]:
        """Return every chain of the game that was set up of which the engine lists a stone as dead."""
        game = self._game
        assert game is not None
        if "final_status_list" not in self._known:
            raise RefusedError(f"{self.controller.name} has no final_status_list")
        reply = await self.controller.ask("final_status_list dead", seconds)
        named = {self._read_vertex(word, game.size) for word in reply.split()}
        return frozenset(stone for chain in game.chains() if chain & named for stone in chain)

    async def _begin(self, game: Game) -> None:
        self._time_control = None
        may_load = game.size != self.size  # KataGo loads its network again for another size.
        if may_load:  # An engine that has hung while idle must not be given so long.
            await self._try("protocol_version")
        await self.controller.ask(f"boardsize {game.size}", self._load_time if may_load else None)
        self.size, self._has_exact_rules = game.size, False
        await self.controller.ask("clear_board")
        for command in dialects.rules_commands(game, self._known):
            if await self._try(command) is not None:
                self._has_exact_rules = command.startswith("kata-")
                break
        await self.controller.ask(f"komi {game.komi:g}")

    async def _ask_for_move(self, game: Game, seconds: float | None, analyse: bool) -> Decision:
        must_clean_up = self.cleans_up and not game.rules.removes_dead
        if analyse and (self._has_exact_rules or not must_clean_up):
            for dialect in (each for each in ANALYSIS_DIALECTS if each in self._known):
                reply = await self._try(analysis_command(dialect, game, seconds or 0), seconds)
                if reply is not None:
                    return read_analysis(reply, self._read_move(move_word(reply), game.size), game, dialect)
        reply = await self._try(f"{_CLEANUP} {game.to_play.letter}", seconds) if must_clean_up else None
        if reply is None:
            reply = await self.controller.ask(f"genmove {game.to_play.letter}", seconds)
        return Decision(self._read_move(reply, game.size))

    async def _try(self, command: str, seconds: float | None = None) -> str | None:
        """Return the reply to an optional command, or None if it is refused."""
        with suppress(RefusedError):
            return await self.controller.ask(command, seconds)
        return None

    def _read_move(self, text: str, size: int) -> Move:
        return RESIGN if text.lower() == "resign" else self._read_vertex(text, size)

    def _read_vertex(self, text: str, size: int) -> Move:
        try:
            return from_gtp(text, size)
        except InputError:
            answer = one_line(text, 40)
            raise EngineError(
                f"{self.controller.name} answered {answer!r}, not a point of a {size}x{size} board"
            ) from None
