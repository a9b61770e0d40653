"""A game with faults is recorded once, from the real client on the practice server, and then replayed."""

import asyncio
import json
from dataclasses import replace

import pytest

from gobot.errors import InputError
from gobot.go.points import RESIGN
from gobot.practice.faults import Fault
from gobot.practice.replay.run import replay
from gobot.servers.events import Counting, DeclineReason, Finished, Refusal, Turn
from gobot.servers.ogs.timeouts import OgsTimeouts
from gobot.servers.ogs.transcript.writer import Transcript
from tests.servers.harness import LONG_TIMEOUTS, open_harness, point, until

TIMEOUTS = replace(LONG_TIMEOUTS, scoring=0)


async def record_game(path):
    with Transcript(path) as transcript:
        async with open_harness(transcript=transcript, scoring=0, drift=3600) as harness:
            harness.faults.waits_for_acceptance = True
            await harness.start()
            first = await harness.next(Turn, moves=0)  # Waiting for the next challenge could skip it.
            await harness.client.decline(await harness.challenge(), Refusal(DeclineReason.SPEED, "No."))
            harness.server.publish("game/1/teleport", {})
            harness.client.play(first, point("E5"))
            await until(lambda: harness.room.referee.game.moves)
            await harness.settle()
            harness.server.drop_links()
            harness.opponent.play("A1")
            turn = await harness.next(Turn, moves=2)
            harness.faults.events.append(("move", Fault.GARBLE))
            harness.client.play(turn, point("pass"))
            await until(lambda: len(harness.heard("game/connect")) == 3)
            harness.opponent.play("pass")
            harness.client.mark_dead(await harness.next(Counting), frozenset({point("A1")}))
            await harness.next(Finished)
            await harness.start()
            harness.client.play(await harness.next(Turn), RESIGN)
            await harness.next(Finished)
            await harness.settle()
            assert harness.server.account.api_key.get_secret_value() not in path.read_text()


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    path = tmp_path_factory.mktemp("replay") / "ogs.jsonl"
    asyncio.run(record_game(path))
    return path.read_text().splitlines(keepends=True)


def replayed(tmp_path, lines, timeouts=TIMEOUTS):
    (tmp_path / "ogs.jsonl").write_text("".join(lines))
    return replay(tmp_path / "ogs.jsonl", timeouts)


def test_the_client_does_again_what_it_did(tmp_path, lines):
    outcome = replayed(tmp_path, lines + lines[1:])  # The daemon was started twice.
    assert outcome.differences == []
    records = [event.record for _, event in outcome.events if isinstance(event, Finished)]
    assert [str(record.result) for record in records] == ["B+73.5", "W+R"] * 2
    assert {finding.split(":")[0] for finding in outcome.unexpected} == {"game/N/teleport", "game/N/move"}
    assert outcome.unexpected.keys() == json.loads(lines[-1])["data"].keys()


def test_the_clocks_read_as_they_did_by_the_servers_time(tmp_path, lines):
    turns = [event for _, event in replayed(tmp_path, lines).events if isinstance(event, Turn)]
    assert [turn.clock.time_left for turn in turns] == pytest.approx([600, 610, 600], abs=9)


def test_a_client_that_acts_otherwise_is_told_apart(tmp_path, lines):
    changed = [line.replace('"move": "ee"', '"move": "aa"') for line in lines]
    (_, missing), (_, extra) = replayed(tmp_path, changed).differences
    assert "did not send game/move" in missing and '"aa"' in missing
    assert "had also sent game/move" in extra and '"ee"' in extra


def test_a_long_silence_passes_at_once_and_sets_off_the_clients_timers(tmp_path, lines):
    entries = [json.loads(line) for line in lines[1:]]
    closed = next(at for at, entry in enumerate(entries) if entry["kind"] == "closed")
    idle = [
        entries[closed]
        | {"kind": "sent", "data": ["net/ping", {}], "time": entries[closed]["time"] + seconds}
        for seconds in range(10, 200, 10)
    ]
    outcome = replayed(
        tmp_path, [lines[0], *(f"{json.dumps(entry)}\n" for entry in entries[:closed] + idle)], OgsTimeouts()
    )
    assert ["had also sent game/connect" in what for _, what in outcome.differences] == [True] * 3


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("[]\n", "line 4: this is not an entry"),
        ('{"time": 0, "account": "practice", "kind": "play"}\n', "cannot be replayed"),
    ],
)
def test_a_damaged_transcript_is_refused(tmp_path, lines, line, words):
    with pytest.raises(InputError, match=words):
        replayed(tmp_path, [*lines[:3], line])
