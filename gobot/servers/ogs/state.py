"""One game as the server has described it: gamedata, and the events since. No I/O."""

from gobot.errors import InputError
from gobot.go.points import Color, Move
from gobot.go.scoring import score
from gobot.servers.events import Record, Result
from gobot.servers.ogs import translate
from gobot.servers.ogs.clocks import GameClock
from gobot.servers.ogs.payloads import GameData, MoveData


class DoubtError(Exception):
    """Our copy of a game may differ from the server's."""


class GameState:
    """Raises InputError, here and in its methods, for a position that cannot be put on our board."""

    def __init__(self, data: GameData, me: int, now: float) -> None:
        self.players = data.players
        if me not in (data.players.black.id, data.players.white.id):
            raise InputError("we are not one of the players")
        self.color = Color.BLACK if data.players.black.id == me else Color.WHITE
        self.game = translate.read_game(data)
        self.phase = data.phase
        self.speed = data.time_control.speed if data.time_control else "live"
        self.clock = GameClock(data, self.color, now)
        self.marked = frozenset(translate.read_points(data.removed, self.game.size))  # as dead

    @property
    def our_turn(self) -> bool:
        return self.phase == "play" and self.game.to_play is self.color

    def apply(self, event: MoveData, now: float) -> bool:
        """Put a move on the board, legal or not. Returns False for a repeat of one that is there."""
        move, known = translate.read_move(*event.move, self.game.size), self.game.moves
        if 1 <= event.move_number <= len(known) and known[event.move_number - 1][1] == move:
            return False
        if event.move_number != len(known) + 1:
            raise DoubtError(f"move {event.move_number} came after move {len(known)}")
        self.game.play(move, lenient=True)
        self.clock.saw_move(now)
        return True

    def marks_will_do(self, dead: frozenset[Move]) -> bool:
        """Whether the marked stones still let us win, or leave us no worse off than `dead` would."""
        marked, ours = (score(self.game, stones).margin * self.color.sign for stones in (self.marked, dead))
        return marked > 0 or marked >= ours

    def record(self, result: Result) -> Record:
        black, white = translate.read_person(self.players.black), translate.read_person(self.players.white)
        return Record(self.game, self.color, black, white, result)
