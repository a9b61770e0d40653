"""The real client on the CGOS practice server, with the test in the daemon's place."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest
from pydantic import SecretStr

from gobot.go.clock import Absolute
from gobot.go.points import PASS, RESIGN, Color
from gobot.go.result import Ending
from gobot.practice.cgos import CgosPracticeServer
from gobot.practice.faults import Fault
from gobot.practice.offers import Offer
from gobot.search.snapshot import Candidate, Snapshot
from gobot.servers.cgos import wire
from gobot.servers.cgos.client import CgosClient
from gobot.servers.cgos.timeouts import CgosTimeouts
from gobot.servers.events import ConnectionState, Finished, Idle, Joined, LoginError, Ready, Turn, Waiting
from tests.games import named
from tests.servers.harness import CHALLENGER, ScriptedOpponent, point, running, until

# No timeout expires unless a test shortens it, so a slow machine changes nothing.
LONG_TIMEOUTS = CgosTimeouts(
    request=600, retry=0.01, longest_retry=0.02, relogin=0.02, settle=600, overdue=600, quiet=600,
    silence=600, leave_queue=600, recovery=0, poll=0.005,
)  # fmt: skip


def snapshot(game):
    return Snapshot(9, 0.5, 0.0, (Candidate(PASS, 9, 0.5, 0.0, 1.0, (PASS,)),))


class CgosHarness:
    def __init__(self, server):
        self.server, self.faults, self.unavailable_reason = server, server.faults, None
        self.opponent, self.events, self.hosts, self.healthy = ScriptedOpponent(), [], [], True
        self._read = self._health_checks = 0

    def check_health(self):
        self._health_checks += 1
        return self.healthy

    async def more_health_checks(self):
        """Wait until the client has been round its loop several times, and so has acted if it was to."""
        wanted = self._health_checks + 10
        await until(lambda: self._health_checks >= wanted)

    def events_of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    async def next(self, kind):
        while True:
            await until(lambda: self._read < len(self.events))
            event, self._read = self.events[self._read], self._read + 1
            if isinstance(event, kind):
                return event

    def pair(self, color=Color.BLACK, seconds=600):
        offer = Offer(clock=Absolute(seconds), bot_color=color)
        self.hosts.append(asyncio.create_task(self.server.host(offer, CHALLENGER, self.opponent)))
        return self.hosts[-1]

    async def play(self, move):
        turn = await self.next(Turn)
        self.client.play(turn, point(move) if isinstance(move, str) else move)
        return turn

    async def result(self):
        return str((await self.next(Finished)).record.result)


@asynccontextmanager
async def open_harness(*, older=False, account=None, has_worked=False, **timeouts):
    async with CgosPracticeServer(info_interval=0.02, older=older) as server:
        harness = CgosHarness(server)
        harness.client = CgosClient(
            server.account.model_copy(update=account),
            harness.check_health,
            lambda: harness.unavailable_reason,
            snapshot,
            replace(LONG_TIMEOUTS, **timeouts),
            password_has_worked=has_worked,
        )
        async with running(harness.client.run(harness.events.append)) as harness.task:
            try:
                yield harness
            finally:
                for host in harness.hosts:
                    host.cancel()
                await asyncio.gather(*harness.hosts, return_exceptions=True)


@pytest.mark.parametrize("older", [False, True])
async def test_it_says_one_line_for_each_prompt_and_analysis_only_where_agreed(older):
    async with open_harness(older=older) as harness:
        harness.pair(Color.WHITE)
        harness.opponent.play("E5", PASS)
        turn = await harness.play("C3")
        assert (turn.game.to_play, turn.game.komi, turn.game.rules.removes_dead) == (Color.WHITE, 7, False)
        turn = await harness.next(Turn)
        for stray in ("password", "username", "protocol", "", "hello"):
            harness.server.say(stray)
        await harness.more_health_checks()  # The client makes one for each line that it reads.
        for _ in range(2):
            harness.client.play(turn, PASS)
        assert await harness.result() == "W+7"
        await until(lambda: harness.server.bot_is_waiting)
        greeting, _, _, *moves, last = harness.server.heard
    assert [move.split()[0] for move in moves] + [last] == ["C3", "pass", "ready"]
    assert ("genmove_analyze" in greeting, "winrate" in moves[0]) == (not older, not older)
    assert [joined.opponent.name for joined in harness.events_of(Joined)] == [CHALLENGER.username]


async def test_analysis_can_be_switched_off():
    async with open_harness(account={"analysis": False}) as harness:
        harness.pair()
        await harness.play("E5")
        await until(lambda: "E5" in harness.server.heard)


async def test_suicide_and_superko_are_never_sent_and_an_opponents_are_applied():
    ko = "B1 0 C1 0 A2 0 B2 0 J9 0 A1 0"
    async with open_harness() as harness:
        await until(lambda: harness.server.bot_is_waiting)
        for history, refused in (("J9 0 A2 0 J8 0 B2 0 A1 0 C1 0", "B1"), (f"{ko} pass 0 pass 0", "B1")):
            harness.server.say(f"setup 7 9 7.0 1000 them(1) gobot(1) {history}")
            harness.server.say("genmove b 1000")
            harness.server.heard.clear()
            await harness.play(refused)
            await until(lambda: harness.server.heard)
            assert harness.server.heard[0].split()[0] == "pass"
        harness.server.say(f"setup 7 9 7.0 1000 them(1) gobot(1) {ko} pass 0 pass 0 B1 0 J1 0")
        harness.server.say("genmove b 1000")
        game = (await harness.next(Turn)).game
        assert "A1" not in named(game, game.stones())


async def test_a_move_for_a_game_that_has_ended_never_reaches_the_next():
    async with open_harness() as harness:
        harness.pair(seconds=0.001)
        stale = await harness.next(Turn)
        assert await harness.result() == "W+T"
        second = harness.pair()
        turn = await harness.next(Turn)
        harness.client.play(stale, point("A1"))
        harness.client.play(turn, RESIGN)
        assert (await second).game.moves == []


@pytest.mark.parametrize("arrives", [True, False])
async def test_a_game_is_resumed_whether_or_not_our_last_move_arrived(arrives):
    async with open_harness() as harness:
        harness.faults.ignored_commands = [] if arrives else ["move"]
        harness.pair()
        await harness.play("E5")
        await until(lambda: any(line.startswith("E5") for line in harness.server.heard))
        harness.server.drop_links()
        await harness.next(Idle)
        harness.opponent.play("C3")
        turn = await harness.next(Turn)
        assert len(turn.game.moves) == 2 * arrives
        assert len(harness.events_of(Joined)) == 1


@pytest.mark.parametrize("fault", [Fault.LOSE, Fault.REPEAT, Fault.GARBLE, Fault.TRUNCATE])
@pytest.mark.parametrize("event", ["setup", "play", "genmove", "gameover"])
async def test_a_game_survives_a_lost_repeated_or_corrupted_line(event, fault):
    async with open_harness(overdue=0.05) as harness:
        harness.faults.events = [(event, fault)]
        game = harness.pair()
        harness.opponent.play("C3", PASS)
        while len((turn := await harness.next(Turn)).game.moves) < 4:
            harness.client.play(turn, point("F5" if turn.game.moves else "E5"))
        async with running(keep_passing(harness, turn)):
            assert (await game).result.margin == 6
            harness.pair()  # a game that has ended unheard is given up when the next begins
            await until(lambda: harness.events_of(Finished))
        assert str(harness.events_of(Finished)[0].record.result) == "W+6"
        assert not harness.faults.events


async def keep_passing(harness, turn):
    while turn.game.moves:
        harness.client.play(turn, PASS)
        turn = await harness.next(Turn)


async def test_a_move_that_is_lost_on_a_link_that_looks_sound_is_noticed():
    async with open_harness(quiet=0.05) as harness:
        harness.faults.ignored_commands = ["move"]
        harness.pair()
        await harness.play("E5")
        assert (await harness.next(Turn)).game.moves == []


async def test_a_game_that_ended_in_our_absence_is_finished():
    async with open_harness(settle=0.05) as harness:
        game = harness.pair()
        await harness.play("E5")
        await harness.next(Waiting)
        await until(lambda: harness.server.referee.game.moves)
        harness.faults.refuse_logins = 1000
        harness.server.drop_links()
        harness.opponent.play(RESIGN)
        await game
        harness.faults.refuse_logins = 0
        assert await harness.result() == "?"


@pytest.mark.parametrize("older", [False, True])
async def test_a_password_that_has_never_worked_stops_the_account(older):
    async with open_harness(older=older, account={"password": SecretStr("match")}) as harness:
        harness.faults.lag = 0.03  # so that an `info` comes between the password and its refusal
        with pytest.raises(LoginError, match="refuses the username or password") as refusal:
            await harness.task
    assert "match" not in str(refusal.value)
    assert not harness.events


async def test_a_password_that_has_worked_is_tried_again():
    async with open_harness(settle=0) as harness:
        await harness.next(Ready)
        harness.faults.refuse_logins = 2
        harness.server.drop_links()
        await until(lambda: harness.server.logins == 2)


@pytest.mark.parametrize("older", [False, True])
async def test_two_programs_with_one_name_do_not_throw_each_other_off_in_turn(older, caplog):
    async with open_harness(older=older, relogin=600) as harness:
        await until(lambda: harness.server.logins)
        rival = CgosClient(harness.server.account, lambda: True, lambda: None, timeouts=LONG_TIMEOUTS)
        async with running(rival.run(lambda event: None)):
            await until(lambda: caplog.records)
            # The older server refuses the newcomer, which tries again; the newer one throws the first off.
            assert (caplog.records[0].retry_in > 400) is not older
            if older:
                await until(lambda: len(caplog.records) > 3)
            assert harness.server.logins == (1 if older else 2)
            harness.task.cancel()
            await until(lambda: harness.server.logins == 2)


@pytest.mark.parametrize("reason", ["engine", "operator"])
@pytest.mark.parametrize("playing", [True, False])
async def test_it_sits_out_between_games_and_comes_back(caplog, reason, playing):
    async with open_harness(settle=0) as harness:
        await until(lambda: harness.server.bot_is_waiting)
        if playing:
            harness.pair()
            turn = await harness.next(Turn)
        harness.healthy, harness.unavailable_reason = (
            (False, None) if reason == "engine" else (True, "told to")
        )
        if playing:
            await harness.more_health_checks()
            harness.client.play(turn, RESIGN)
            assert await harness.result() == "W+R"
        await until(lambda: "sitting out" in caplog.messages)
        await harness.more_health_checks()
        await until(lambda: not harness.server.links)  # The server has then heard all that was sent.
        assert (harness.server.bot_is_waiting, harness.server.logins) == (False, 1)
        assert not {"ready", "quit"} & set(harness.server.heard)
        harness.healthy, harness.unavailable_reason = True, None
        await until(lambda: harness.server.bot_is_waiting)


async def test_a_game_paired_just_as_it_leaves_is_played():
    async with open_harness(settle=0) as harness:
        await until(lambda: harness.server.bot_is_waiting)
        harness.server.pairing = 0.1
        game = harness.pair()
        await asyncio.sleep(0)
        harness.healthy = False
        client, states = harness.client, set()
        await until(lambda: client.snapshot_of("1") or states.add(client.presence.state))
        assert states == {ConnectionState.CONNECTED}  # A removed account is stopped once it is not.
        await harness.play(RESIGN)
        assert (await game).result.ending is Ending.RESIGNATION


async def test_it_leaves_after_a_set_number_of_games():
    async with open_harness(account={"games": 2}) as harness:
        for _ in range(2):
            harness.pair()
            await harness.play(RESIGN)
        await harness.task
        assert list(harness.server.heard).count("ready") == 1


async def test_a_board_that_it_cannot_play_on_stops_the_account():
    async with open_harness() as harness:
        await until(lambda: harness.server.bot_is_waiting)
        harness.server.say("setup 1 25 7.5 1000 gobot(1) them(1)")
        with pytest.raises(LoginError, match="25x25"):
            await harness.task


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"HTTP/1.1 502 Bad Gateway\r\n\r\n<html>\npassword\n", "TimeoutError"),
        (b"x" * (wire.MAX_LINE + 9), "over 256 KiB"),
        (b"protocol\nusername\npassword\n", "said nothing"),
    ],
    ids=["a web page", "an endless line", "silence"],
)
async def test_a_peer_that_is_no_working_cgos_is_tried_again(caplog, reply, cause):
    heard = []

    async def serve(reader, writer):
        writer.write(reply)
        try:
            while line := await reader.readline():
                heard.append(line)
        except ConnectionError:
            writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as peer:
        account = {"port": peer.sockets[0].getsockname()[1], "password": SecretStr("hunter2")}
        async with open_harness(
            account=account, request=0.05 if cause == "TimeoutError" else 600, silence=0.05
        ):
            await until(lambda: sum(cause in getattr(r, "cause", "") for r in caplog.records) >= 2)
    assert (b"hunter2\n" in heard) == (cause == "said nothing")
