"""Random networks that only KataGo 1.17 can read, and the positions in which its answers were recorded.

After a change to them, record again with `python -m tests.network.recorded PATH_OF_KATAGO`.
"""

import json
import sys
import tempfile
from pathlib import Path

from gobot.go.game import Game
from gobot.go.rules import CHINESE, JAPANESE
from gobot.network.backend import cpu_backend
from gobot.network.formats.files import load_network
from tests.games import played
from tests.network.katago_files import random_network
from tests.network.katago_peer import compare, follow, katago, set_up, tell_last_move

ANSWERS = Path(__file__).with_name("recorded.json")
TRANSFORMER = {"version": 17, "transformer": True}
CASES = {
    "convolutional": {"version": 17, "channels": 2},
    "batch-normalised tip": TRANSFORMER,
    "tip by point": TRANSFORMER | {"tip": "point", "channels": 2},
    "whole-board tip": TRANSFORMER | {"tip": "board", "trunk": 32, "inner": 16},
    "transformer in version 15": TRANSFORMER | {"version": 15, "tip": "board"},  # as b10c384 is
    "human": TRANSFORMER | {"human": True},
    "pass-alive": TRANSFORMER | {"pass_alive": True},
}
# Black's eye in the corner holds a white stone that does not touch Black, so suicide would make it no eye.
ALIVE_UNLESS_SUICIDE = "C7 A7 C6 A1 C5 B1 B5 C1 A5 D1 D6 E1 E6 F1 E7 G2 G5 G3"


def examine(ask, model, options):
    backend = cpu_backend(load_network(model), integers=False)
    if options.get("pass_alive"):
        set_up(ask, game := Game(7, CHINESE))
        for vertex in ALIVE_UNLESS_SUICIDE.split():
            tell_last_move(ask, played(game, vertex))
        compare(ask, backend, game, 5)
    for game, rank in ((Game(5, JAPANESE), 3), (Game(7, CHINESE), 24)):
        follow(ask, backend, game, 12, 11, 17, rank=rank * options.get("human", False))


def record(program, options):
    """Return KataGo's answers for a case, having checked that ours agree."""
    answers = []
    with tempfile.TemporaryDirectory() as folder:
        (model := Path(folder, "net.bin")).write_bytes(random_network(**options))
        with katago(program, model, Path(folder), options.get("human", False)) as ask:

            def ask_and_keep(line):
                words = ask(line)
                if line.startswith("kata-raw"):
                    answers.append(" ".join(words))
                return words

            examine(ask_and_keep, model, options)
    return answers


if __name__ == "__main__":
    recorded = {case: record(Path(sys.argv[1]).absolute(), options) for case, options in CASES.items()}
    ANSWERS.write_text(json.dumps(recorded, indent=1) + "\n")
