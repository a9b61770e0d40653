"""OGS's time controls and clocks. Timestamps are the server's, in epoch milliseconds."""

import math

from gobot.go.clock import Absolute, ByoYomi, Canadian, Clock, Fischer, NoClock, Simple
from gobot.go.points import Color
from gobot.servers.ogs.wire.payloads import ClockData, GameData, Pause, PlayerTime, TimeControl

UNREADABLE = Simple(3)  # With the time left unknown, we move quickly.

_SECONDS_BELOW = 2_000_000_000  # `paused_since` comes in either unit


def starting_clock(control: TimeControl) -> Clock:
    match control.system:
        case "fischer":
            return Fischer(control.initial_time, control.time_increment, control.max_time or math.inf)
        case "byoyomi":
            return ByoYomi(control.main_time, control.period_time, control.periods)
        case "canadian":
            return Canadian(control.main_time, control.period_time, control.stones_per_period)
        case "simple":
            return Simple(control.per_move)
        case "absolute":
            return Absolute(control.total_time)
        case "none":
            return NoClock()


def mean_move_time(clock: Clock, points: int) -> float:
    """Return the site's estimate of the seconds a move on a board of `points`, infinite without a clock."""
    moves = 0.35 * max(1, points)
    match clock:
        case Fischer(main, each) | ByoYomi(main, each):
            return main / moves + each
        case Canadian(main, period, stones):
            return main / moves + period / max(1, stones)
        case Simple(per_move):
            return per_move
    return clock.time_left / moves


def read_speed(control: TimeControl, points: int) -> str:
    """Return the speed that the server names, or else the one that the site derives from the clock."""
    if control.speed:
        return control.speed
    seconds = mean_move_time(starting_clock(control), points) + 0.5  # the site rounds it
    return "blitz" if seconds < 10 else "live" if seconds < 3601 else "correspondence"


def write_clock(clock: Clock) -> dict[str, int]:
    """Return a player's clock as a move carries it, in milliseconds."""
    match clock:
        case ByoYomi(main, period, periods, used):
            overtime = {"periods_left": periods, "period_time_left": round(1000 * (period - used))}
        case Canadian(main, period, stones, used, played):
            overtime = {"moves_left": stones - played, "block_time_left": round(1000 * (period - used))}
        case _:
            main, overtime = clock.time_left, {}
    return {"main_time": round(1000 * main), **overtime}


class GameClock:
    """One side's clock in one game. Where a snapshot fails to come, it keeps time from the moves."""

    def __init__(self, data: GameData, color: Color, now: float, *, our_turn: bool) -> None:
        self._control = data.time_control
        self._color = color
        self._player = (data.players.black if color is Color.BLACK else data.players.white).id
        self._pause = Pause(paused_since=data.paused_since, pause_control=data.pause_control)
        self._clock = _clock_at_last_move(self._control, None)  # as it stood when this turn began
        self._turn_began = now
        self._first_move_due: float | None = None
        self._newest = -math.inf  # the time of the newest snapshot
        self._fresh = False  # whether one has come since the last move
        self._from_server = False  # whether a snapshot began this turn
        self.running_for_us = our_turn
        if data.clock:
            self.update(data.clock)

    @property
    def paused(self) -> bool:
        return bool(self._pause.pause_control.keys() - {"stone-removal"})

    @property
    def paused_by_player(self) -> bool:
        """Whether nothing holds the clocks but a pause that either player may end."""
        return self._pause.pause_control.keys() == {"paused"}

    @property
    def paused_since(self) -> float | None:
        """When the current pause began, or None.

        The server leaves the time in place after a pause, so only the reasons say that one is on.
        """
        since = self._pause.paused_since if self._pause.pause_control else None
        return since * 1000 if since and since < _SECONDS_BELOW else since

    def update(self, snapshot: ClockData) -> None:
        self._pause = snapshot.pause or self._pause
        if snapshot.last_move < self._newest and not snapshot.pause:  # it has been overtaken
            return
        time = snapshot.black_time if self._color is Color.BLACK else snapshot.white_time
        self._clock, self._fresh, self._from_server = _clock_at_last_move(self._control, time), True, True
        self._turn_began = self._newest = snapshot.last_move
        self._first_move_due = (snapshot.expiration or math.inf) if snapshot.start_mode else None
        self.running_for_us = snapshot.current_player == self._player

    def saw_move(self, now: float, *, ours: bool, our_turn: bool) -> None:
        """Note a move, and keep time from it unless a snapshot has covered it.

        `ours` is whether this side made the move, and `our_turn` whether it makes the next.
        """
        if not self._fresh or self.running_for_us != our_turn:
            if ours and self._first_move_due is None:
                self._clock = self._clock.moved(self._elapsed(now))
            self._turn_began, self._first_move_due, self.running_for_us = now, None, our_turn
            self._from_server = False
        self._fresh = False

    def read(self, now: float) -> Clock:
        if not self.running_for_us:
            return self._clock
        if self._first_move_due:  # the clocks stand still, but a first move that is late cancels the game
            left = (self._first_move_due - now) / 1000
            return Simple(left) if left < self._clock.time_left else self._clock
        return self._clock.running(self._elapsed(now))

    def claim(self, now: float) -> Clock | None:
        """Return the clock to report with our move, or None unless it is running and we are sure of it."""
        clock = self.read(now)
        sure = self._clock is not UNREADABLE and self._from_server and self._first_move_due is None
        return clock if sure and self.running_for_us and 0 < clock.time_left < math.inf else None

    def _elapsed(self, now: float) -> float:
        return max(0, (self.paused_since or now) - self._turn_began) / 1000


def _clock_at_last_move(control: TimeControl | None, time: PlayerTime | float | None) -> Clock:
    """Return a player's clock as it stood at the last move, or UNREADABLE if the data is missing."""
    if control is None:
        return UNREADABLE
    if control.system == "none":
        return NoClock()
    if control.system == "simple":
        return Simple(control.per_move)
    if not isinstance(time, PlayerTime):
        return UNREADABLE
    main, period = time.thinking_time, control.period_time
    match control.system:
        case "fischer":
            return Fischer(
                main, 0 if time.skip_bonus else control.time_increment, control.max_time or math.inf
            )
        case "byoyomi":
            return ByoYomi(main, period, time.periods)
        case "canadian":
            stones = control.stones_per_period
            used = 0 if time.block_time is None else period - time.block_time
            return Canadian(main, period, stones, used, played=stones - (time.moves_left or stones))
    return Absolute(main)
