import json
import random

import pytest
from pydantic import SecretStr

from gobot.errors import InputError
from gobot.practice import wire
from gobot.practice.offers import Offer
from gobot.practice.referee import PracticeReferee
from gobot.servers.ogs.transcript.entries import read_entries
from gobot.servers.ogs.transcript.unexpected import MAX_FINDINGS, OTHERS, Unexpected
from gobot.servers.ogs.transcript.writer import Transcript
from gobot.settings.model import OgsAccount
from tests.servers.harness import CHALLENGER

KEY, TOKEN = 'se"cret42', "eyJhbGciOiJIUzI1NiJ9.e30.cret42"
ACCOUNT = OgsAccount(kind="ogs", api_key=SecretStr(KEY))
GAMEDATA = wire.gamedata(PracticeReferee(7, Offer(), CHALLENGER, 1000))
CHALLENGE = wire.challenge(7, Offer(), CHALLENGER)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ogs.jsonl"


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(["authenticate", {"bot_apikey": "another-cret42"}, 1]),
        json.dumps(["user/jwt", "opaque-cret42"]),
        json.dumps(["private-message", {"message": "my cret42"}]),
        json.dumps([1, {"id": 1, "more": [{"CSRF_Token": ["cret42"], "chat_auth": "cret42"}]}]),
        json.dumps(["ERROR", f"{KEY} is wrong, as is {TOKEN}"]),
        json.dumps(["new", {KEY: "/here?token=cret42&page=2"}]),
        json.dumps(["authenticate", {"jwt": "cret42"}])[:-3],
        b'\xff"cret42"',
        "[" * 100_000 + '"cret42"',
    ],
    ids=range(9),
)
def test_no_secret_reaches_the_file_or_the_log(path, text, caplog):
    with Transcript(path) as transcript:
        transcript.recorder(ACCOUNT)("received", text)
    assert [entry.account for entry in read_entries(path)] == ["ogs", ""]
    assert "cret42" not in path.read_text() + str([vars(line) for line in caplog.records])
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (["game/7/gamedata", GAMEDATA], None),
        (["notification", CHALLENGE], None),
        (["game/7/undo_requested", "12"], None),
        (["active-bots", {}], None),
        ([3], None),
        (["game/7/teleport"], "game/N/teleport: unknown event"),
        (["notification", {"id": "1", "type": "gift"}], "notification: unknown type gift"),
        (
            ["game/7/gamedata", GAMEDATA | {"clock": GAMEDATA["clock"] | {"bonus": 1}}],
            "unknown field clock.bonus",
        ),
        (["game/7/gamedata", GAMEDATA | {"ranked": "perhaps"}], "cannot read ranked, and played without it"),
        (["game/7/gamedata", GAMEDATA | {"outcome": "Earthquake"}], "unknown outcome Earthquake"),
        (["notification", CHALLENGE | {"rules": "tibetan"}], "unknown rules tibetan"),
        (["game/7/move", {"move_number": 1, "move": "pd"}], "game/N/move: cannot read move"),
        (["game/7/phase", "overtime"], "game/N/phase: cannot read phase"),
        (["game/7/error", "No."], "game/N/error: the server says No."),
        ([3, None, {"code": "x"}], "an error reply"),
        ({}, "neither an event nor a reply"),
    ],
)
def test_what_is_unexpected(frame, expected):
    unexpected = Unexpected()
    unexpected.check("received", frame)
    assert [expected in finding for finding in unexpected.counts] == ([True] if expected else [])


def test_any_change_to_a_payload_is_survived_and_the_list_is_bounded():
    rng, unexpected = random.Random(1), Unexpected()
    values = (None, 1, -1e400, "x", [], [[]], {}, {"id": []}, True)
    for number in range(2 * MAX_FINDINGS):
        event, data = rng.choice((("game/7/gamedata", GAMEDATA), ("notification", CHALLENGE)))
        changes = {rng.choice(list(data)): rng.choice(values), f"field{number}": 1}
        unexpected.check("received", [event, data | changes])
    assert len(unexpected.counts) == MAX_FINDINGS + 1 and unexpected.counts[OTHERS] > 0


def test_a_full_transcript_stops_growing_and_still_lists_what_was_unexpected(path, caplog):
    sizes = []
    for _ in range(2):
        with Transcript(path, max_bytes=1000) as transcript:
            for number in range(100):
                transcript.recorder(ACCOUNT)("received", json.dumps([f"game/{number}/new"]))
        sizes.append(path.stat().st_size)
    *_, full, last = read_entries(path)
    assert (full.kind, last.data) == ("full", {"game/N/new: unknown event": 100})
    assert sizes[0] == sizes[1] < 1200
    assert [line.times for line in caplog.records if line.msg == "unexpected from the server"] == [100, 100]


def test_a_restart_appends_after_the_last_whole_line(path):
    with Transcript(path) as transcript:
        transcript.recorder(ACCOUNT)("started")
    path.write_bytes(path.read_bytes()[:-5])
    assert [entry.kind for entry in read_entries(path)] == ["started"]
    with Transcript(path) as transcript:
        transcript.recorder(ACCOUNT)("started")
    assert [entry.kind for entry in read_entries(path)] == ["started", "started", "unexpected"]


@pytest.mark.parametrize(
    ("text", "words"),
    [("servers: []\n", "not a transcript"), ('{"format": "gobot-transcript", "version": 2}\n', "version 2")],
)
def test_another_file_is_left_alone(path, text, words):
    path.write_text(text)
    with pytest.raises(InputError, match=words), Transcript(path):
        pass
    assert path.read_text() == text
