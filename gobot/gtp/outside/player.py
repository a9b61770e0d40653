"""An outside GTP engine as a Player."""

from collections.abc import Sequence
from typing import Self

from gobot.errors import InputError
from gobot.go.clock import Clock
from gobot.go.game import Game
from gobot.go.points import RESIGN, Color, Move, from_gtp, to_gtp
from gobot.gtp.outside.controller import Controller, EngineError, RefusedError
from gobot.gtp.wire import one_line
from gobot.play.player import Decision

_CLEANUP = "kgs-genmove_cleanup"
_KGS_RULES = {"chinese": "chinese", "japanese": "japanese", "aga": "aga", "new-zealand": "new_zealand"}


class OutsidePlayer:
    """An async context manager, whose methods raise EngineError.

    The engine is told of no clock, which would make some play below the level that their command line sets.
    Its moves are passed on as they come, legal or not, for a referee to judge.
    """

    def __init__(self, command: Sequence[str], reply_time: float) -> None:
        self._command, self._reply_time = command, reply_time
        self._controller: Controller | None = None
        self._known_commands: frozenset[str] = frozenset()
        self._engine_game: Game | None = None  # what is on the engine's board, where we can be sure

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._controller:
            await self._controller.close()

    @property
    def cleans_up(self) -> bool:
        """Whether it can be asked to capture dead stones before it passes. Known after `prepare`."""
        return _CLEANUP in self._known_commands

    async def prepare(self, game: Game) -> Controller:
        """Start the engine if need be, bring its board up to the game, and return its controller."""
        engine = await self._ensure_running()
        engine_game, self._engine_game = self._engine_game, None
        moves = game.moves_since(engine_game) if engine_game else None
        if moves is None:
            if "kgs-rules" in self._known_commands and game.rules.name in _KGS_RULES:
                await engine.ask(f"kgs-rules {_KGS_RULES[game.rules.name]}")
            for command in (f"boardsize {game.size}", "clear_board", f"komi {game.komi:g}"):
                await engine.ask(command)
            moves = [(Color.BLACK, point) for point in game.black]
            # Played as moves, the stones would earn White no compensation in the engine's count.
            if game.handicap and moves and "set_free_handicap" in self._known_commands:
                await engine.ask(f"set_free_handicap {' '.join(to_gtp(p, game.size) for p in game.black)}")
                moves = []
            moves += [(Color.WHITE, point) for point in game.white] + game.moves
        for color, move in moves:
            await engine.ask(f"play {color.letter} {to_gtp(move, game.size)}")
        self._engine_game = game.copy()
        return engine

    async def choose(self, game: Game, clock: Clock, lag: float = 0.0) -> Decision:
        engine = await self.prepare(game)
        engine_game, self._engine_game = game.copy(), None
        genmove = _CLEANUP if self.cleans_up and not game.rules.removes_dead else "genmove"
        reply = await engine.ask(f"{genmove} {game.to_play.letter}")
        if reply.lower() == "resign":
            return Decision(RESIGN)
        move = _read_vertex(engine, reply, game.size)
        if not engine_game.why_illegal(move):
            engine_game.play(move)
            self._engine_game = engine_game
        return Decision(move)

    async def dead_stones(self, game: Game) -> frozenset[Move]:
        """Return every chain of which the engine lists a stone as dead.

        Raise RefusedError if it will not say.
        """
        engine = await self.prepare(game)
        if "final_status_list" not in self._known_commands:
            raise RefusedError(f"{engine.name} has no final_status_list")
        reply = await engine.ask("final_status_list dead")
        named = {_read_vertex(engine, word, game.size) for word in reply.split()}
        return frozenset(stone for chain in game.chains() if chain & named for stone in chain)

    def ponder(self, game: Game) -> None:
        """Do nothing, since the engine's command line decides whether it ponders."""

    def rest(self) -> None:
        self._engine_game = None

    async def _ensure_running(self) -> Controller:
        if not (self._controller and self._controller.usable):
            await self.__aexit__()
            self._controller, self._engine_game = (
                await Controller.start(self._command, self._reply_time),
                None,
            )
            self._known_commands = frozenset((await self._controller.ask("list_commands")).split())
        return self._controller


def _read_vertex(engine: Controller, text: str, size: int) -> Move:
    try:
        return from_gtp(text, size)
    except InputError:
        answer = one_line(text, 40)
        raise EngineError(
            f"{engine.name} answered {answer!r}, not a point of a {size}x{size} board"
        ) from None
