"""Alerts and digests, sent by the real Apprise to a loopback server."""

import asyncio
import time
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LoopbackServer

from gobot.daemon.notifications.delivery import Channel
from gobot.daemon.notifications.digests import WeeklyDigests
from gobot.daemon.notifications.monitor import NotifyTimes
from gobot.errors import InputError
from gobot.go.points import Color
from gobot.go.result import Ending, Result
from gobot.settings.load import load_settings, show_settings
from tests.servers.harness import until

SECRET = "s3cret-token"
WEEK = 7 * 86400


class Inbox:
    def __init__(self):
        self.bodies, self.status, self.hangs = [], 200, False
        self.attempts = 0

    async def receive(self, request):
        self.attempts += 1
        message = await request.json()
        await until(lambda: not self.hangs)
        if self.status == 200:
            self.bodies.append(message["message"])
        return web.Response(status=self.status)

    async def shows(self, words):
        await until(lambda: words in "".join(self.bodies))


@pytest.fixture
async def inbox():
    inbox, app = Inbox(), web.Application()
    app.router.add_post(f"/{SECRET}", inbox.receive)
    async with LoopbackServer(app, host="127.0.0.1") as server:
        inbox.url = f"json://127.0.0.1:{server.port}/{SECRET}"
        yield inbox
        inbox.hangs = False


@asynccontextmanager
async def notifying(harness, inbox, **sections):
    harness.write(notify={"urls": [inbox.url]}, **sections)
    harness.notify_times = NotifyTimes(check=0.01, outage=0.2, repeat=0, gap=0)
    async with harness.daemon():
        yield


async def finish(harness, winner, ending=Ending.RESIGNATION, **who):
    """Play a game in which the bot is White, and wait until it is recorded."""
    room = await harness.challenge(bot_color=Color.WHITE, **who)
    room.finish(Result(ending, winner))
    await until(lambda: not harness.registry.live_games())


async def test_losses_are_reported_with_harmless_names_and_a_hung_service_holds_up_no_game(harness, inbox):
    inbox.hangs = True
    async with notifying(harness, inbox):
        await finish(harness, Color.BLACK, Ending.TIME, player=7, name="@everyone evil.com")
        await until(lambda: inbox.attempts)
        for winner in [Color.BLACK, Color.WHITE] + [Color.BLACK] * 5:
            await finish(harness, winner, player=8, name="shark")
        inbox.hangs = False
        await inbox.shows("Account ogs has lost its last 5 games against shark (player 8).")
        assert harness.metric("opponent_win_streak", account="ogs") == 5
        await finish(harness, Color.WHITE, player=8, name="shark")
        await until(lambda: harness.metric("opponent_win_streak", account="ogs") == 1)
    assert inbox.bodies[0] == "Account ogs lost game 1 on time, against ·everyone evil·com (player 7)."
    assert len(inbox.bodies) == 2


async def test_an_account_that_is_down_or_declines_everyone_is_reported_and_so_is_its_recovery(
    harness, inbox
):
    async with notifying(harness, inbox, challenges={"board_sizes": [9], "block": "pest"}):
        for player in (*range(10, 19), 18):
            await harness.challenge(player, size=13)
        await harness.challenge(30, "pest")
        assert harness.metric("declined_players", account="ogs") == 9
        await harness.challenge(19, size=13)
        await inbox.shows("Account ogs declines everyone")
        harness.server.faults.refuse_logins = 10_000
        harness.server.drop_links()
        await inbox.shows("Account ogs is down")
        harness.server.faults.refuse_logins = 0
        await harness.challenge(20)
        await inbox.shows("Account ogs is working again.")


async def test_a_fault_is_reported_and_a_drain_is_not(harness, inbox):
    (harness.state_dir / "blocked.json").write_text("{")
    async with notifying(harness, inbox):
        await inbox.shows("Account ogs declines everyone, for a fault")
        assert harness.metric("account_faulted", account="ogs") == 1
        await harness.ctl("drain")
        assert harness.metric("account_faulted", account="ogs") == 0


async def test_an_account_that_is_still_down_when_the_daemon_stops_is_not_said_to_work(harness, inbox):
    async with notifying(harness, inbox):
        harness.server.faults.refuse_logins = 10_000
        harness.server.drop_links()
        await inbox.shows("Account ogs is down")
    assert "working again" not in "".join(inbox.bodies)


async def test_a_failed_message_is_sent_again_later_and_its_url_is_not_logged(inbox, caplog):
    channel, inbox.status = Channel(inbox.url, gap=60, timeout=60), 500
    channel.add("first")
    await channel.send_due(0)
    assert channel.is_failing and "could not send a notification" in caplog.messages
    inbox.status = 200
    channel.add("second")
    for now in (119, 120):
        await channel.send_due(now)
    channel.add("third")
    await channel.send_due(179)
    assert (inbox.attempts, inbox.bodies, channel.is_failing) == (2, ["first\n\nsecond"], False)
    assert SECRET not in str([vars(record) for record in caplog.records])


async def test_a_service_that_hangs_is_given_up(inbox):
    channel, inbox.hangs = Channel(inbox.url, gap=60, timeout=0.1), True
    channel.add("text")
    await channel.send_due(0)
    assert channel.is_failing


async def test_ctl_sends_a_test_message(harness, inbox):
    async with harness.daemon():
        with pytest.raises(InputError, match="is empty"):
            await harness.ctl("notify")
        harness.write(notify={"urls": inbox.url})
        await harness.ctl("reload")
        assert await harness.ctl("notify") == {"services": ["json"]}
    assert inbox.bodies == ["This is a test of gobot's notifications."]


async def test_each_week_has_one_digest_even_over_a_restart(harness):
    now = time.time()
    async with harness.daemon():
        assert await WeeklyDigests(harness.services).take_due(["ogs"], now - WEEK) == []
        (empty,) = await WeeklyDigests(harness.services).take_due(["ogs"], now)
        assert empty.endswith(": no games.")
        await finish(harness, Color.WHITE)
        await finish(harness, Color.BLACK, Ending.TIME, player=11)
        (text,) = await WeeklyDigests(harness.services).take_due(["ogs"], now + WEEK)
        assert await WeeklyDigests(harness.services).take_due(["ogs"], now + WEEK) == []
    assert "1 won, 1 lost, with 2 opponents." in text
    assert "\n9x9 at random: 1 won, 1 lost" in text and text.endswith("Losses: time 1.")


@pytest.mark.parametrize("text", ["{urls: [nosuch://%s]}", "{urls: %s}", "{%s}", "%s"])
async def test_a_url_is_not_shown_even_if_it_is_wrong(tmp_path, text, caplog):
    (config := tmp_path / "gobot.yaml").write_text(f"notify: {text % SECRET}")
    with pytest.raises(InputError, match="notify") as failure:
        await asyncio.to_thread(load_settings, config)
    right = load_settings(None, [f"notify.urls=json://127.0.0.1:9/{SECRET}"])
    assert SECRET not in str(failure.value) + caplog.text + show_settings(right) + repr(right)
