"""Players for tests: one that is called directly, and one that runs as an outside engine."""

import json
import sys
from pathlib import Path

from gobot.go.points import RESIGN, from_gtp
from gobot.play.player import Decision

# The only dead stone is at A2.
FINISHED = """
    . . . X O . .
    . . . X O . .
    . . . X O O O
    X X X X O . .
    . . . X O O O
    O . . X O . .
    . . . X O . ."""


class ScriptedPlayer:
    """Plays the given moves and then passes. It notes what it is told."""

    def __init__(self, moves="", dead=""):
        self.moves, self.dead = moves.split(), dead.split()
        self.games, self.clocks, self.lags = [], [], []
        self.pondering = False
        self.judgements = 0

    async def choose(self, game, clock, lag=0.0):
        self.games.append(game.copy())
        self.clocks.append(clock)
        self.lags.append(lag)
        move = self.moves.pop(0) if self.moves else "pass"
        return Decision(RESIGN if move == "resign" else from_gtp(move, game.size))

    def ponder(self, game):
        self.pondering = True

    async def dead_stones(self, game):
        self.judgements += 1
        return frozenset(from_gtp(vertex, game.size) for vertex in self.dead)

    def release(self):
        self.pondering = False


def mock_engine(log, **replies):
    """Return the command line of mock_engine.py, whose docstring says what `replies` may be."""
    script = Path(__file__).with_name("mock_engine.py")
    return [sys.executable, "-S", str(script), str(log), json.dumps(replies)]


def commands_in(log):
    return [line for line in log.read_text().splitlines() if not line.isdigit()] if log.exists() else []


def processes_in(log):
    return [line for line in log.read_text().splitlines() if line.isdigit()] if log.exists() else []


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
