"""Agreeing on the dead stones, in the rare game that the server does not count by itself. No I/O."""

from gobot.go.points import Move
from gobot.go.scoring import score
from gobot.servers.ogs.game.conduct import Command
from gobot.servers.ogs.game.state import GameState
from gobot.servers.ogs.wire.translate import write_points

MAX_CORRECTIONS = 3  # of the marks, before we would rather play the dispute out
MAX_RESUMPTIONS = 2  # at our wish; after those we only keep correcting


class Removal:
    """Our side of one game's stone removal. It lasts as long as the game, across sessions."""

    def __init__(self) -> None:
        self.reached = False  # if so, any later play is the settling of a dispute
        self._corrections = 0
        self._resumptions = 0

    def answer(self, state: GameState, dead: frozenset[Move]) -> list[Command]:
        """Return the commands that accept the marked stones, put `dead` in their place, or resume play."""
        commands: list[Command] = []
        if not _marks_acceptable(state, dead):
            self._corrections += 1
            # Under territory rules, capturing dead stones would cost us points.
            can_capture = not state.game.rules.territory and self._resumptions < MAX_RESUMPTIONS
            if self._corrections > MAX_CORRECTIONS and can_capture:
                self._corrections, self._resumptions = 0, self._resumptions + 1
                return [("game/removed_stones/reject", {})]
            commands = [
                ("game/removed_stones/set", {"removed": removed, "stones": write_points(stones)})
                for removed, stones in ((False, state.marked - dead), (True, dead - state.marked))
                if stones
            ]
            state.marked = dead
        accepted = {"stones": write_points(state.marked), "strict_seki_mode": False}
        return [*commands, ("game/removed_stones/accept", accepted)]


def _marks_acceptable(state: GameState, dead: frozenset[Move]) -> bool:
    """Return whether the marked stones still let us win, or leave us no worse off than `dead` would."""
    marked, ours = (score(state.game, stones).margin * state.color.sign for stones in (state.marked, dead))
    return marked > 0 or marked >= ours
