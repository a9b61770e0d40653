"""The commands that would bring a fresh engine to where a conversation stands. No I/O.

Beyond GTP, the relay and the daemon have four commands of their own, which are not listed:

    gobot-boardsize SIZE                          a size that has been accepted, and cannot be refused now
    gobot-waited SECONDS                          the next move's clock has been running for so long
    gobot-played COLOR VERTEX SECONDS [cleanup]   a move that the engine once made; COLOR may be `turn`
    gobot-resume                                  the replay is over, and its game is still on
"""

from gobot.gtp.wire import Command

_TERMS = {
    "boardsize": "size",
    "komi": "komi",
    "kgs-rules": "rules",
    "kata-set-rules": "rules",
    "kata-set-rule": "rules",
    "time_settings": "time",
    "kgs-time_settings": "time",
    "kata-time_settings": "time",
}
_MOVES = ("play", "undo", "fixed_handicap", "set_free_handicap")
_COLORS = ("b", "w", "black", "white")


def asks_for_move(command: Command) -> bool:
    return "genmove" in command.name


class Journal:
    def __init__(self) -> None:
        self._terms: dict[str, list[str]] = {}  # as they stood when the board was last cleared
        self._game: list[Command] = []
        self._playing = False

    def note(self, command: Command, reply: str, seconds: float) -> None:
        """Record a command that has succeeded. `seconds` is what it cost on the clock."""
        name, words = command.name, reply.split()
        if name in ("boardsize", "clear_board"):
            for earlier in (*self._game, command):
                if earlier.name in _TERMS:
                    self._store_term(earlier)
            self._game, self._playing = [], False
        elif name in _TERMS or name in _MOVES or name == "time_left":
            self._game.append(command)
        elif name == "place_free_handicap":
            self._game.append(Command("", "set_free_handicap", tuple(words)))
        elif asks_for_move(command):
            color = next((word for word in command.arguments[:1] if word.lower() in _COLORS), "turn")
            cleanup = ("cleanup",) * (name == "kgs-genmove_cleanup")
            self._game.append(Command("", "gobot-played", (color, words[-1], f"{seconds:.3f}", *cleanup)))
            self._playing = True
        elif name == "kgs-game_over":
            self._playing = False

    def _store_term(self, command: Command) -> None:
        term, line = _TERMS[command.name], _line(command)
        if command.name == "kata-set-rule":  # it builds on the rules before it
            self._terms.setdefault(term, []).append(line)
        else:
            self._terms[term] = [f"gobot-{line}" if term == "size" else line]

    def replay(self) -> list[str]:
        """Return the command lines that bring a fresh engine to the current state."""
        terms = [line for lines in self._terms.values() for line in lines]
        return [*terms, *map(_line, self._game), *["gobot-resume"] * self._playing]


def _line(command: Command) -> str:
    return " ".join([command.name, *command.arguments])
