"""GTP as the daemon speaks it to a relay: where games begin and end, and the relay's own commands."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass

from gobot.errors import InputError
from gobot.go.clock import Clock, NoClock, Simple
from gobot.go.points import Color
from gobot.go.result import Ending, Result
from gobot.go.scoring import score
from gobot.gtp.arguments import read_color, read_count, read_number
from gobot.gtp.commands import Chooser, Commands
from gobot.gtp.lag import Lag
from gobot.servers.kgs.player import BridgePlayer

UNKNOWN_TIME_CLOCK = Simple(3)  # for a game that has been replayed to us with no word of the time left
SETUP_TIMEOUT = 60  # seconds for which a game that has been accepted may still be set up during a drain


@dataclass
class Admission:
    """Which games an account's bridges may begin. A reload or a drain changes it in place."""

    board_sizes: Collection[int]
    accepting: bool = True


class BridgeCommands(Commands):
    pads_handicap = False  # on KGS a pass is always a move of the game

    def __init__(self, player: BridgePlayer, admission: Admission, least_lag: float) -> None:
        super().__init__(player, lag=Lag(least_lag))
        self._bridge_player, self._admission = player, admission
        self._accepted: tuple[int, float] | None = (
            None  # the size of the game to come, and until when it holds
        )
        self._ours: Color | None = None
        self._resigned = False
        self._waited = 0.0
        self._untimed: set[Color] = set()  # colours that have moved since we last knew their time
        # The daemon opens no file for whoever connects, and counts every move that it chooses as played.
        del self._handlers["loadsgf"], self._handlers["reg_genmove"]
        self._handlers["kgs-game_over"] = self._game_over
        self.listed = [*self._handlers]
        self._handlers |= {  # see gobot.gtp.relay.journal
            "gobot-boardsize": super()._boardsize,
            "gobot-waited": self._gobot_waited,
            "gobot-played": self._gobot_played,
            "gobot-resume": self._gobot_resume,
        }

    def leave(self) -> None:
        """Leave the current game before the board is discarded. The game may not be over."""
        self._bridge_player.leave_game(self.game, self._result(), for_good=False)

    async def _game_over(self) -> None:
        if self.game.passes >= 2 and not self._cleaning_up:
            await self._dead_stones()
        self._bridge_player.leave_game(self.game, self._result(), for_good=True)
        self._accepted = None

    def _result(self) -> Result:
        """Return the result that our own resignation or count implies, since GTP never reports one."""
        if self._resigned and self._ours:
            return Result(Ending.RESIGNATION, self._ours.opponent)
        dead = self._known_dead()
        if self.game.passes < 2 or (dead is None and not self._cleaning_up):
            return Result(Ending.OTHER)
        return score(self.game, dead or ()).result

    def _boardsize(self, size: str) -> None:
        """Set the size, or raise InputError.

        The bridge tries a challenge's size on us before it accepts, so this is how we decline.
        """
        wanted, now = read_count(size), time.monotonic()
        promised = self._accepted and self._accepted[0] == wanted and now < self._accepted[1]
        if self._admission.accepting and wanted in self._admission.board_sizes:
            self._accepted = wanted, now + SETUP_TIMEOUT
        elif not promised and (self._resigned or not self._bridge_player.may_resume(wanted)):
            raise InputError("unacceptable size")
        super()._boardsize(size)

    def _new_game(self, size: int) -> None:
        self.release()
        self.leave()
        self._ours, self._resigned, self._untimed = None, False, set()
        super()._new_game(size)

    def _play(self, color: str, vertex: str) -> None:
        super()._play(color, vertex)
        self._untimed.add(read_color(color))

    def _time_left(self, color: str, seconds: str, stones: str) -> None:
        super()._time_left(color, seconds, stones)
        self._untimed.discard(read_color(color))

    def _clock_of(self, color: Color) -> Clock:
        clock = self.clocks[color]
        if color in self._untimed and not isinstance(clock, NoClock):
            return UNKNOWN_TIME_CLOCK if UNKNOWN_TIME_CLOCK.time_left < clock.time_left else clock
        return clock

    async def genmove(
        self, mover: Color, on_choice: Callable[[], None] = lambda: None, choose: Chooser | None = None
    ) -> str:
        self._bridge_player.enter_game(self.game, mover, self.clocks.settings)
        self.clocks.run(mover, self._waited)
        self._waited = 0.0
        vertex = await super().genmove(mover, on_choice, choose)
        self._note_own_move(mover, vertex)
        return vertex

    def _note_own_move(self, mover: Color, vertex: str) -> None:
        self._ours, self._resigned = mover, vertex == "resign"
        self._untimed.discard(mover)
        self._accepted = None

    def _gobot_waited(self, seconds: str) -> None:
        self._waited = max(0.0, read_number(seconds))

    def _gobot_played(self, color: str, vertex: str, seconds: str, cleanup: str = "") -> None:
        mover, spent = self.game.to_play if color == "turn" else read_color(color), read_number(seconds)
        if vertex != "resign":
            self._play(mover.letter, vertex)
        self.clocks.charge(mover, max(0.0, spent), self.game.size**2)
        self._cleaning_up |= bool(cleanup) and not self.game.rules.territory
        self._note_own_move(mover, vertex)

    def _gobot_resume(self) -> None:
        if self._ours:
            self._bridge_player.enter_game(self.game, self._ours, self.clocks.settings)
