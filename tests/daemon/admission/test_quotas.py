import json

import pytest
from pydantic import SecretStr

from gobot.daemon.accounts.logins import SuccessfulLoginFile
from gobot.daemon.admission.quotas import DAY, UNCONFIRMED_TIMEOUT, Quotas, Reservation
from tests.servers.harness import until

START = 10.0 * DAY
GAME = Reservation("site", "bot", "1", "77", "live", START)


@pytest.fixture
async def path(tmp_path):
    """A file with one game running."""
    path = tmp_path / "challenges.json"
    async with Quotas(lambda: START).kept_in(path) as quotas:
        quotas.reserve(GAME)
        await until(path.exists)  # and not only at the end, which a kill never reaches
    return path


def running(quotas):
    return [reservation.running for reservation in quotas.reservations()]


async def test_a_resumed_game_counts_once_and_for_as_long_as_it_runs(path):
    now = [START + 5]
    async with Quotas(lambda: now[0]).kept_in(path) as quotas:
        quotas.reserve(Reservation("site", "bot", "1", "77", "", now[0]))
        quotas.end_unconfirmed("site", "bot")
        now[0] += 2 * DAY
        assert quotas.reservations() == [GAME]
        quotas.end(GAME.key)
        quotas.close(GAME.key)
    assert json.loads(path.read_text()) == {"version": 1, "games": []}


async def test_a_game_that_its_server_does_not_name_has_ended_but_counts_for_the_day(path):
    async with Quotas(lambda: START).kept_in(path) as quotas:
        quotas.end_unconfirmed("site", "another account")
        assert running(quotas) == [True]
        quotas.end_unconfirmed("site", "bot")
        assert running(quotas) == [False]


async def test_a_silent_server_and_a_clock_set_back_hold_nothing_for_ever(path):
    now = [0.0]
    async with Quotas(lambda: now[0]).kept_in(path) as quotas:
        now[0] = UNCONFIRMED_TIMEOUT + 1
        assert running(quotas) == [False]
        now[0] = DAY
        assert [reservation.game for reservation in quotas.unrecorded("site", "bot")] == ["1"]
        quotas.close(GAME.key)
        assert running(quotas) == []


@pytest.mark.parametrize("content", [b"", b"\xff{", b"[]", b'{"version": 2, "games": []}'])
async def test_an_unreadable_file_is_reported_and_set_aside(path, caplog, content):
    earlier = path.with_name("challenges.json.unreadable-1")
    earlier.write_bytes(b"older")
    path.write_bytes(content)
    async with Quotas().kept_in(path) as quotas:
        assert quotas.reservations() == []
    assert caplog.messages == ["the quotas start afresh"]
    assert json.loads(path.read_text())["version"] == 1
    assert (earlier.read_bytes(), caplog.records[0].kept_as.read_bytes()) == (b"older", content)


async def test_limits_hold_though_the_file_cannot_be_written(path, caplog):
    async with Quotas().kept_in(path / "below-a-file") as quotas:
        quotas.reserve(GAME)
        await until(lambda: "could not save the quotas" in caplog.messages)
        assert running(quotas) == [True]


def test_a_key_is_remembered_without_being_kept(tmp_path):
    SuccessfulLoginFile(tmp_path, "site", SecretStr("hunter2")).worked()
    assert SuccessfulLoginFile(tmp_path, "site", SecretStr("hunter2")).has_worked
    assert not SuccessfulLoginFile(tmp_path, "site", SecretStr("hunter3")).has_worked
    (mark,) = (tmp_path / "logins").iterdir()
    assert "hunter2" not in mark.name + mark.read_text()


async def test_a_game_that_we_cancel_over_its_handicap_uses_no_quota(harness):
    harness.write(challenges={"max_handicap": 4, "daily_games_per_player": 1})
    async with harness.daemon():
        await harness.challenge(handicap=5, automatic_handicap=True)
        await until(harness.stored)
        assert not isinstance(await harness.challenge(handicap=4), Exception)
        assert "in 24 hours" in str(await harness.challenge())


async def test_a_byte_order_mark_resets_no_quota(path):
    path.write_text(path.read_text(), "utf-8-sig")
    async with Quotas(lambda: START).kept_in(path) as quotas:
        assert quotas.reservations() == [GAME]
