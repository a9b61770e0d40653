"""Reading our time from the server's snapshots. Timestamps are the server's, in epoch milliseconds."""

import math

from gobot.go.clock import Absolute, ByoYomi, Canadian, Clock, Fischer, NoClock, Simple
from gobot.go.points import Color
from gobot.servers.ogs.payloads import ClockData, GameData, Pause, PlayerTime, TimeControl

UNREADABLE = Simple(3)  # with no idea of the time left, move briskly

_SECONDS_BELOW = 2_000_000_000  # `paused_since` comes in either unit


class GameClock:
    """Our side's clock in one game."""

    def __init__(self, data: GameData, color: Color, now: float) -> None:
        self._control = data.time_control
        self._color = color
        self._player = (data.players.black if color is Color.BLACK else data.players.white).id
        self._snapshot = data.clock
        self._last_move_seen = now
        self._pause = Pause(paused_since=data.paused_since, pause_control=data.pause_control)

    @property
    def running_for_us(self) -> bool:
        return self._snapshot is not None and self._snapshot.current_player == self._player

    @property
    def paused_by_player(self) -> bool:
        """Whether nothing holds the clocks but a pause that either player may end."""
        return self._pause.pause_control.keys() == {"paused"}

    def update(self, snapshot: ClockData) -> None:
        self._snapshot = snapshot
        self._pause = snapshot.pause or self._pause

    def saw_move(self, now: float) -> None:
        self._last_move_seen = now

    def read(self, now: float) -> Clock:
        """Our clock, given that it is our turn."""
        control, snapshot = self._control, self._snapshot
        if control and control.system == "none":
            return NoClock()
        if control is None or snapshot is None:
            return UNREADABLE
        clock = _stopped(control, snapshot.black_time if self._color is Color.BLACK else snapshot.white_time)
        if not self.running_for_us:  # a snapshot went missing, but the last one has our time as we left it
            return clock.running(max(0, now - self._last_move_seen) / 1000)
        if snapshot.start_mode:  # the clocks stand still, but a first move that is late cancels the game
            left = (snapshot.expiration - now) / 1000 if snapshot.expiration else math.inf
            return Simple(left) if left < clock.time_left else clock
        if self._pause.pause_control and (since := self._pause.paused_since):
            now = since * 1000 if since < _SECONDS_BELOW else since
        return clock.running(max(0, now - snapshot.last_move) / 1000)


def _stopped(control: TimeControl, time: PlayerTime | float | None) -> Clock:
    """A player's clock as it stood at the last move."""
    if control.system == "simple":
        return Simple(control.per_move)
    if not isinstance(time, PlayerTime):
        return UNREADABLE
    main, period = time.thinking_time, control.period_time
    match control.system:
        case "fischer":
            return Fischer(main, control.time_increment, control.max_time or math.inf)
        case "byoyomi":
            return ByoYomi(main, period, time.periods)
        case "canadian":
            stones = control.stones_per_period
            used = 0 if time.block_time is None else period - time.block_time
            return Canadian(main, period, stones, used, played=stones - (time.moves_left or stones))
    return Absolute(main)
