from datetime import UTC, datetime

from sgfmill import sgf

from gobot.daemon.records import save_game
from gobot.go.game import Game
from gobot.go.points import Color
from gobot.servers.events import Ending, Person, Record, Result


def test_names_and_ids_stay_text(tmp_path):
    name = "a]RE[W+R];B[aa\\ 碁"
    result = Result(Ending.SCORE, Color.BLACK, 3.5)
    record = Record(Game(9), Color.BLACK, Person("1", "bot"), Person("2", name), result)
    path = save_game(tmp_path, "club", "../42", record, datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC))
    assert list((tmp_path / "games/club").iterdir()) == [path]
    assert path.name == "2026-01-02T030405Z-..%2F42.sgf"
    root = sgf.Sgf_game.from_bytes(path.read_bytes()).get_root()
    assert (root.get("PW"), root.get("RE"), len(root)) == (name, "B+3.5", 0)
