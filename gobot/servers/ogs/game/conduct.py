"""Dealing with one opponent: chat, undos, pauses, and claims against one who leaves or stalls. No I/O.

It lasts as long as the game, so a resynchronisation neither repeats a greeting nor restarts a wait.
Times are the server's, in epoch milliseconds.
"""

from typing import Any, TypeAlias

from gobot.go.points import PASS, RESIGN, to_gtp
from gobot.go.result import Ending, Result
from gobot.play.player import Decision
from gobot.servers.events import Turn
from gobot.servers.ogs.game.state import GameState
from gobot.servers.ogs.game.translations import TRANSLATIONS
from gobot.servers.ogs.wire import translate
from gobot.servers.ogs.wire.payloads import Absence, StallingEstimate, UndoRequest
from gobot.settings.policy import ConductSettings

Command: TypeAlias = tuple[str, dict[str, Any]]  # the data lacks only the game's id

RESUME_AGAIN = 60  # seconds, at least, before asking again if a pause does not end
MAX_CANCELLATIONS = 3  # that we ask for, before playing on is better than losing on time


def _say(text: str | dict[str, str], state: GameState) -> list[Command]:
    """Return the command for a line, if it is not empty. The site picks each reader's language."""
    translations = text if isinstance(text, dict) else TRANSLATIONS.get(text)
    body = {"type": "translated", **translations} if translations else text
    line = {"type": "main", "move_number": len(state.game.moves), "body": body}
    return [("game/chat", line)] if text else []


def _spoken(result: Result) -> str:
    return str(result) if result.winner else "a draw"


class ConductPolicy:
    def __init__(self, settings: ConductSettings, max_handicap: int | None = None) -> None:
        """`max_handicap` is the limit on a handicap that the challenge left to the server."""
        self._settings = settings
        self._max_handicap = max_handicap
        self._cancellations = 0
        self._greeted = False
        self._estimate: Result | None = None  # by our last move that had one
        self._undos = 0
        self._undo_explained = False
        self._pause_ends: float | None = None
        self._absence: tuple[float, int] | None = None  # when to claim, and the opponent's moves so far
        self._stalling_claimed_at: int | None = None

    def refuse_handicap(self, state: GameState) -> list[Command]:
        """Return the commands that cancel a game with too large a handicap.

        That costs neither player rating.
        """
        stones, most = state.game.handicap, self._max_handicap
        if most is None or stones <= most or self._cancellations == MAX_CANCELLATIONS:
            return []
        self._cancellations += 1
        text = (
            f"Sorry, the automatic handicap is {stones} stones, and I play such a game with at most {most}. "
            f"Please challenge me again with a handicap of 0 to {most}."
        )
        return [*_say(text if self._cancellations == 1 else "", state), ("game/cancel", {})]

    def greet(self, state: GameState) -> list[Command]:
        """Return the greeting, once.

        There is none in a game that we have moved in, and are only rejoining.
        """
        greeted, self._greeted = self._greeted, True
        return [] if greeted or state.moves_by(state.color) else _say(self._settings.greeting, state)

    def farewell(self, state: GameState, result: Result) -> list[Command]:
        if result.ending is Ending.CANCELLED:
            return []
        text = ""
        if self._settings.farewell_score and result.ending is Ending.SCORE:
            text = f"The final score is {_spoken(result)}."
            if self._estimate:
                text += f" My own last estimate was {_spoken(self._estimate)}."
        return _say(self._settings.farewell, state) + _say(text, state)

    def analyse(self, turn: Turn, decision: Decision) -> list[Command]:
        """Note the decision's score for the farewell, and return its analysis if that is to be posted."""
        if decision.score is not None:
            self._estimate = Result.by_count(round(turn.game.to_play.sign * decision.score, 1))
        if self._settings.analysis == "off" or decision.win_rate is None or decision.move == RESIGN:
            return []
        game, percent = turn.game, round(100 * decision.win_rate, 1)
        figures: dict[str, float] = {"win_rate": percent, "visits": decision.visits}
        # Whose side the site takes the figures for is unknown, so the text names it.
        name = f"{to_gtp(decision.move, game.size)}: {game.to_play.name.title()} wins {percent}%"
        if decision.score is not None:
            figures["score"] = round(decision.score, 1)
            name += f", lead {decision.score:+.1f}"
        body = {
            "type": "analysis",
            "name": name,
            "from": len(game.moves),
            "moves": "".join(map(translate.write_move, decision.variation or [decision.move])),
            "marks": {} if decision.move == PASS else {"circle": translate.write_move(decision.move)},
            "engine_analysis": figures,
        }
        channel = "malkovich" if self._settings.analysis == "hidden" else "main"
        return [("game/chat", {"type": channel, "move_number": len(game.moves) + 1, "body": body})]

    def grants_undo(self, state: GameState) -> bool:
        policy = self._settings.undo
        allowed = policy == "always" or (policy == "unranked" and state.ranked is False)
        return allowed and self._undos < self._settings.max_undos

    def answer_undo(self, state: GameState, request: UndoRequest) -> list[Command]:
        if self.grants_undo(state):
            self._undos += 1
            return [("game/undo/accept", {"move_number": request.move_number})]
        explained, self._undo_explained = self._undo_explained, True
        text = "Sorry, I grant no more undos." if self._undos else "Sorry, I grant no undos in this game."
        return [] if explained else _say(text, state)

    def pause_left(self, state: GameState, now: float) -> float | None:
        """Return the seconds until we end the pause, or None if there is none that we may end."""
        if not state.clock.paused_by_player:
            self._pause_ends = None
            return None
        if self._pause_ends is None:
            self._pause_ends = min(now, state.clock.paused_since or now) + 1000 * self._settings.max_pause
        return max(0, self._pause_ends - now) / 1000

    def end_pause(self, now: float) -> list[Command]:
        self._pause_ends = now + 1000 * max(RESUME_AGAIN, self._settings.max_pause)
        return [("game/resume", {})]

    def note_absence(self, state: GameState, absence: Absence, earliest: float) -> None:
        """Schedule a claim against an absent opponent.

        The server forfeits an absent player by itself, so we claim only once it should have.
        """
        if absence.player_id == state.opponent_id and not state.correspondence:
            self._absence = max(earliest, absence.expiration), state.moves_by(state.color.opponent)

    def forget_absence(self) -> None:
        self._absence = None

    def absence_left(self, state: GameState, now: float) -> float | None:
        """Return the seconds until we claim the game, or None if the opponent is present."""
        if self._absence is None or self._absence[1] != state.moves_by(state.color.opponent):
            return None
        return max(0, self._absence[0] - now) / 1000

    def claim_absence(self, state: GameState) -> list[Command]:
        self._absence = None
        return [("game/prevent_escaping", {"winner": state.color.name.lower(), "annul": False})]

    def claim_stalling(self, state: GameState, estimate: StallingEstimate) -> list[Command]:
        """Return the command that takes the server's offer to end a stalled game, if we would win."""
        ours = state.color.name.lower()
        if estimate.predicted_winner != ours or self._stalling_claimed_at == len(state.game.moves):
            return []
        self._stalling_claimed_at = len(state.game.moves)
        return [("game/prevent_stalling", {"winner": ours})]
