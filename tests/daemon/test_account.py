"""Whole games: the account, the real client and the practice server, with players that need no engine."""

import asyncio
import random
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from gobot.daemon.account import Account
from gobot.daemon.metrics import Metrics
from gobot.errors import InputError
from gobot.go.points import PASS, RESIGN, Color
from gobot.go.sgf import read_game
from gobot.play.player import Decision
from gobot.play.simple import CrawlerPlayer, RandomPlayer
from gobot.practice import sparring
from gobot.practice.faults import Fault
from gobot.practice.referee import Member
from gobot.practice.server import DeclinedError, PracticeServer
from gobot.servers.ogs.client import OgsClient
from gobot.settings.model import PracticeSettings, Settings
from tests.servers.harness import CHALLENGER, LONG_GAME, PATIENT, TIMEOUT, Puppet, point, running, until

SMALL_GAME = replace(LONG_GAME, size=5)


class Daemon:
    def __init__(self, server, state_dir, new_player, patience, challenges):
        settings = Settings(state_dir=state_dir, challenges={"board_sizes": [5, 7, 9], **challenges})
        client = OgsClient(server.account, settings.challenges, patience)
        self.server, self.state_dir, self.metrics = server, state_dir, Metrics(None)
        self.account = Account("practice", client, settings, self.metrics, new_player, lambda: True)

    def metric(self, name, **labels):
        return self.metrics.registry.get_sample_value(f"gobot_{name}", labels)

    async def finish(self, *games):
        async with asyncio.timeout(TIMEOUT):
            referees = await asyncio.gather(*games)
            await self.account.wait_until_idle()
        return referees

    def records(self):
        paths = sorted(self.state_dir.glob("games/practice/*.sgf"), key=lambda path: path.stem.split("-")[-1])
        return [read_game(path.read_bytes()) for path in paths]


@pytest.fixture
def start(tmp_path):
    @asynccontextmanager
    async def start(new_player=lambda: RandomPlayer(1), patience=PATIENT, **challenges):
        async with PracticeServer(pace=0) as server:
            daemon = Daemon(server, tmp_path, new_player, patience, challenges)
            async with running(daemon.account.run()):
                yield daemon

    return start


async def test_games_at_once_are_played_out_and_recorded_despite_faults(start):
    offers = [
        replace(LONG_GAME, size=7, rules="japanese", handicap=2, bot_color=Color.WHITE),
        replace(LONG_GAME, size=7, rules="nz", handicap=3),
        replace(SMALL_GAME, rules="aga", black=(point("C3", 5),), white=(point("B2", 5),)),
    ]
    dice = random.Random(1)
    async with start(patience=replace(PATIENT, answer=0.5, overdue=0.1, quiet=0.5)) as daemon:
        server = daemon.server

        class Saboteur(CrawlerPlayer):
            async def choose(self, game, clock, lag=0.0):
                if len(game.moves) % 23 == 22:
                    server.drop_links()
                elif dice.random() < 0.3:
                    event = dice.choice(["move", "clock", "active_game", "gamedata"])
                    server.faults.events.append((event, dice.choice(list(Fault))))
                return await super().choose(game, clock, lag)

        games = [server.host(offer, Member(10 + n, "other"), Saboteur(n)) for n, offer in enumerate(offers)]
        referees = await daemon.finish(*games)
    for referee, record in zip(referees, daemon.records(), strict=True):
        assert referee.outcome.endswith("points")
        assert (list(record.moves), record.winner) == (referee.game.moves, referee.winner)
    assert daemon.metric("games_active") == 0


async def test_moves_and_results_are_counted_and_the_player_ponders(start):
    calls = []

    class Thinker(RandomPlayer):
        async def choose(self, game, clock, lag=0.0):
            return Decision(point("E5"), degraded="no_time")

        def ponder(self, game):
            calls.append(("ponder", game.to_play))

        def rest(self):
            calls.append("rest")

    opponent = Puppet()
    async with start(Thinker) as daemon, running(daemon.server.host(LONG_GAME, CHALLENGER, opponent)) as game:
        await until(lambda: calls)
        assert (calls, daemon.metric("games_active")) == ([("ponder", Color.WHITE)], 1)
        opponent.play(RESIGN)
        await daemon.finish(game)
    assert calls[-1] == "rest"
    assert daemon.metric("moves_total") == daemon.metric("moves_degraded_total", cause="no_time") == 1
    assert daemon.metric("games_finished_total", account="practice", result="win", reason="resignation") == 1


async def test_thinking_stops_when_the_game_ends(start):
    thinking, stopped = asyncio.Event(), asyncio.Event()

    class Dreamer(RandomPlayer):
        async def choose(self, game, clock, lag=0.0):
            thinking.set()
            try:
                await asyncio.Event().wait()
            finally:
                stopped.set()

    async with start(Dreamer) as daemon, running(daemon.server.host(LONG_GAME, CHALLENGER, Puppet())) as game:
        await until(thinking.is_set)
        daemon.server.rooms[1].obey("resign", {})
        await daemon.finish(game)
        assert stopped.is_set()
    assert daemon.metric("games_finished_total", account="practice", result="loss", reason="resignation") == 1


async def test_a_broken_player_still_finishes_and_touches_no_other_game(start):
    class Broken(RandomPlayer):
        async def choose(self, game, clock, lag=0.0):
            if len(game.moves) % 4:
                return Decision(next(iter(game.stones()), PASS))
            raise RuntimeError("a bug")

        def ponder(self, game):
            raise RuntimeError("another bug")

    players = [Broken(), RandomPlayer(1)]
    async with start(players.pop) as daemon:
        games = [daemon.server.host(SMALL_GAME, Member(10 + n, "other"), RandomPlayer(n)) for n in range(2)]
        referees = await daemon.finish(*games)
    assert all(referee.outcome.endswith("points") for referee in referees)
    assert 0 < daemon.metric("moves_degraded_total", cause="error") < daemon.metric("moves_total")


async def test_a_move_that_the_server_will_not_have_becomes_a_pass(start):
    class Stubborn(RandomPlayer):
        async def choose(self, game, clock, lag=0.0):
            await until(lambda: patched)
            return Decision(point("E5"))

    def play(color, move, now):
        if move != PASS:
            raise InputError("illegal_board_repetition")
        patched[0](color, move, now)

    patched = []
    async with start(Stubborn) as daemon, running(daemon.server.host(LONG_GAME, CHALLENGER, Puppet())):
        await until(lambda: daemon.server.rooms)
        referee = daemon.server.rooms[1].referee
        patched.append(referee.play)
        referee.play = play
        await until(lambda: referee.game.moves)
    assert referee.game.moves == [(Color.BLACK, PASS)]
    assert daemon.metric("moves_degraded_total", cause="refused") == 1


@pytest.mark.parametrize(("challengers", "accepted"), [([10, 11, 12, 13, 14], 2), ([10, 10, 10], 1)])
async def test_a_burst_of_challenges_does_not_slip_past_the_limits(start, challengers, accepted):
    async with start(max_games=2) as daemon:
        hosts = [
            asyncio.create_task(daemon.server.host(LONG_GAME, Member(n, "other"), Puppet()))
            for n in challengers
        ]
        async with running(asyncio.gather(*hosts, return_exceptions=True)):
            await until(lambda: len(daemon.server.rooms) + sum(host.done() for host in hosts) == len(hosts))
            assert len(daemon.server.rooms) == accepted
            assert all(isinstance(host.exception(), DeclinedError) for host in hosts[accepted:])


async def test_a_failed_acceptance_frees_its_place(start):
    async with start(max_games=1) as daemon:
        daemon.server.faults.rest_statuses.append(400)
        with pytest.raises(DeclinedError, match="could not be started"):
            await daemon.finish(daemon.server.host(SMALL_GAME, CHALLENGER, RandomPlayer(1)))
        await daemon.finish()
        await daemon.finish(daemon.server.host(SMALL_GAME, CHALLENGER, RandomPlayer(1)))
    assert len(daemon.records()) == 1


async def test_a_record_that_cannot_be_saved_is_reported_and_play_goes_on(start, tmp_path, caplog):
    (tmp_path / "games").touch()
    async with start() as daemon:
        for seed in range(2):
            await daemon.finish(daemon.server.host(SMALL_GAME, CHALLENGER, RandomPlayer(seed)))
    assert caplog.messages.count("could not save the game") == 2


async def test_sparring_plays_all_its_games_within_narrow_limits(start, monkeypatch):
    monkeypatch.setattr(sparring, "FIRST_RETRY", 0.05)
    monkeypatch.setattr(sparring, "LONGEST_RETRY", 0.2)
    async with start(board_sizes=[5], speeds=["live"], max_games=1) as daemon:
        await daemon.finish(sparring.Sparring(daemon.server, PracticeSettings(games=4)).run())
    assert [record.size for record in daemon.records()] == [5] * 4
