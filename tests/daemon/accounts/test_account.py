"""Whole games: the account, the real client and the practice server, with players that need no engine."""

import asyncio
import random
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from gobot.daemon.accounts.account import Account
from gobot.daemon.accounts.spec import AccountSpec
from gobot.daemon.admission.controller import AdmissionController
from gobot.daemon.admission.quotas import Quotas
from gobot.daemon.services import Services
from gobot.go.clock import Fischer, Simple
from gobot.go.points import PASS, RESIGN, Color, all_points
from gobot.go.result import Ending
from gobot.go.sgf import read_game
from gobot.play.player import Decision
from gobot.play.players.simple import CrawlerPlayer, RandomPlayer
from gobot.practice.faults import Fault
from gobot.practice.referee import Member
from gobot.practice.rest import DeclinedError
from gobot.practice.server import PracticeServer
from gobot.practice.sparring import Sparring
from gobot.records.store import Store
from gobot.records.writer_thread import StoreLimits
from gobot.servers.ogs.client import OgsClient
from gobot.settings.model import PracticeSettings, Settings
from tests.daemon.harness import StubEngine
from tests.servers.harness import (
    CHALLENGER,
    LONG_GAME,
    LONG_TIMEOUTS,
    TIMEOUT,
    ScriptedOpponent,
    point,
    running,
    until,
)

SMALL_GAME = replace(LONG_GAME, size=5)


class Daemon:
    def __init__(self, server, settings, new_player, timeouts, name, store=None, quotas=None):
        client = OgsClient(server.account, settings, timeouts)
        self.engine = StubEngine(settings.engine)
        services = Services(settings, self.engine, store, lambda *_: new_player())
        self.server, self.state_dir, self.metrics, self.hosts = (
            server,
            settings.state_dir,
            services.metrics,
            [],
        )
        spec = AccountSpec(server.account.model_copy(update={"name": name, "url": "site"}))
        self.account = Account(spec, client, services, AdmissionController(services, quotas))

    async def is_accepted(self, player, offer=LONG_GAME):
        """The game, if there is one, is left running."""
        rooms = len(self.server.rooms)
        self.hosts.append(
            host := asyncio.create_task(self.server.host(offer, Member(player, "x"), ScriptedOpponent()))
        )
        await until(lambda: host.done() or len(self.server.rooms) > rooms)
        return not host.done()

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
    async def start(
        new_player=lambda: RandomPlayer(1),
        timeouts=LONG_TIMEOUTS,
        quotas=None,
        store_timeout=5,
        name="practice",
        all_accounts=None,
        **challenges,
    ):
        challenges = {"board_sizes": [5, 7, 9], **challenges}
        settings = Settings(state_dir=tmp_path, challenges=challenges, all_accounts=all_accounts or {})
        async with (
            PracticeServer(pace=0) as server,
            Store(tmp_path, StoreLimits(longest_wait=store_timeout)) as store,
        ):
            daemon = Daemon(server, settings, new_player, timeouts, name, store, quotas)
            async with running(daemon.account.run()):
                try:
                    yield daemon
                finally:
                    for host in daemon.hosts:
                        host.cancel()
                    await asyncio.gather(*daemon.hosts, return_exceptions=True)

    return start


async def test_games_at_once_are_played_out_and_recorded_despite_faults(start):
    offers = [
        replace(LONG_GAME, size=7, rules="japanese", handicap=2, bot_color=Color.WHITE),
        replace(LONG_GAME, size=7, rules="nz", handicap=3),
        replace(SMALL_GAME, rules="aga", black=(point("C3", 5),), white=(point("B2", 5),)),
    ]
    rng = random.Random(1)
    async with start(timeouts=replace(LONG_TIMEOUTS, answer=0.5, overdue=0.1, quiet=0.5)) as daemon:
        server = daemon.server

        class Saboteur(CrawlerPlayer):
            async def choose(self, game, clock, lag=0.0):
                if len(game.moves) % 23 == 22:
                    server.drop_links()
                elif rng.random() < 0.3:
                    event = rng.choice(["move", "clock", "active_game", "gamedata"])
                    server.faults.events.append((event, rng.choice(list(Fault))))
                return await super().choose(game, clock, lag)

        games = [server.host(offer, Member(10 + n, "other"), Saboteur(n)) for n, offer in enumerate(offers)]
        referees = await daemon.finish(*games)
    for referee, record in zip(referees, daemon.records(), strict=True):
        assert referee.result.ending is Ending.SCORE
        assert (list(record.moves), record.winner) == (referee.game.moves, referee.result.winner)
    assert daemon.metric("games_active") == 0


async def test_moves_and_results_are_counted_and_the_player_ponders(start):
    calls = []

    class Thinker(RandomPlayer):
        async def choose(self, game, clock, lag=0.0):
            return Decision(point("E5"), degraded="no_time")

        def ponder(self, game):
            calls.append(("ponder", game.to_play))

        def release(self):
            calls.append("release")

    opponent = ScriptedOpponent()
    async with start(Thinker) as daemon, running(daemon.server.host(LONG_GAME, CHALLENGER, opponent)) as game:
        await until(lambda: calls)
        assert (calls, daemon.metric("games_active")) == ([("ponder", Color.WHITE)], 1)
        opponent.play(RESIGN)
        await daemon.finish(game)
    assert calls[-1] == "release"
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

    async with (
        start(Dreamer) as daemon,
        running(daemon.server.host(LONG_GAME, CHALLENGER, ScriptedOpponent())) as game,
    ):
        await until(thinking.is_set)
        daemon.server.rooms[1].handle_command("resign", {})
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
    assert all(referee.result.ending is Ending.SCORE for referee in referees)
    assert 0 < daemon.metric("moves_degraded_total", cause="error") < daemon.metric("moves_total")


class Stubborn(RandomPlayer):
    def __init__(self, move):
        self._move = move

    async def choose(self, game, clock, lag=0.0):
        return Decision(self._move)


@pytest.mark.parametrize("forbidden", [[point("E5")], all_points(9)], ids=["one point", "every point"])
async def test_a_move_that_the_server_will_not_have_gives_way_to_another_and_at_last_to_a_pass(
    start, forbidden
):
    async with start(lambda: Stubborn(point("E5"))) as daemon:
        daemon.server.faults.forbidden = set(forbidden)
        assert await daemon.is_accepted(10)
        moves = daemon.server.rooms[1].referee.game.moves
        await until(lambda: moves)
    assert (moves[0][1] == PASS) is (len(forbidden) > 1)
    assert daemon.metric("moves_degraded_total", cause="refused") >= 1


@pytest.mark.parametrize("handicap", [1, 3])
async def test_a_player_that_passes_still_places_its_handicap(start, handicap):
    async with start(lambda: Stubborn(PASS)) as daemon:
        assert await daemon.is_accepted(10, replace(LONG_GAME, handicap=handicap))
        game = daemon.server.rooms[1].referee.game
        await until(lambda: game.to_play is Color.WHITE)
    assert len(game.stones()) == handicap


async def test_correspondence_moves_wait_their_turn_and_hold_nothing_while_live_ones_go_ahead(start):
    thinking, holding, gate = [], set(), asyncio.Event()

    class Slow(RandomPlayer):
        async def choose(self, game, clock, lag=0.0):
            thinking.append(clock)
            holding.add(self)
            await gate.wait()
            return Decision(point("E5"))

        def release(self):
            holding.discard(self)

    slow = replace(LONG_GAME, speed="correspondence", clock=Simple(86400))
    async with start(Slow, speeds="blitz, correspondence") as daemon:
        for player, offer in enumerate([slow, slow, slow, LONG_GAME], 10):
            assert await daemon.is_accepted(player, offer)
        await until(lambda: any(isinstance(clock, Fischer) for clock in thinking))
        assert [type(clock) for clock in thinking] == [Simple, Fischer]
        gate.set()
        await until(lambda: all(room.referee.game.moves for room in daemon.server.rooms.values()))
        assert len(holding) == 1


async def test_a_correspondence_move_waits_for_an_engine_that_is_down_while_a_live_one_does_not(start):
    slow = replace(LONG_GAME, speed="correspondence", clock=Simple(86400))
    async with start(speeds="blitz, correspondence") as daemon:
        for player, offer in enumerate([slow, LONG_GAME], 10):
            assert await daemon.is_accepted(player, replace(offer, bot_color=Color.WHITE))
        await until(lambda: [bool(game.speed) for game in daemon.account.games.values()] == [True, True])
        daemon.engine.healthy = False
        waiting, live = daemon.server.rooms.values()
        waiting.move(point("E5"))
        for moves in range(2, 22, 2):
            live.move(live.referee.game.legal_points()[0])
            await until(lambda moves=moves: len(live.referee.game.moves) == moves)
        assert len(waiting.referee.game.moves) == 1
        daemon.engine.healthy = True
        await until(lambda: len(waiting.referee.game.moves) == 2)


async def test_the_players_figures_reach_the_chat(tmp_path):
    class Analyst(RandomPlayer):
        async def choose(self, game, clock, lag=0.0):
            return Decision(point("E5"), win_rate=0.25)

    settings = Settings(state_dir=tmp_path, conduct={"analysis": "hidden"})
    async with PracticeServer(pace=0) as server:
        daemon = Daemon(server, settings, Analyst, LONG_TIMEOUTS, "practice")
        async with (
            running(daemon.account.run()),
            running(server.host(LONG_GAME, CHALLENGER, ScriptedOpponent())),
        ):
            await until(lambda: "Black wins 25.0%" in str(server.heard))


async def test_nothing_is_accepted_while_the_engine_is_down(start):
    async with start() as daemon:
        daemon.engine.healthy = False
        assert not await daemon.is_accepted(10)
        assert daemon.hosts[0].exception().details["rejection_code"] == "not_accepting_new_challenges"
        daemon.engine.healthy = True
        assert await daemon.is_accepted(10)


async def test_limits_hold_for_each_account_and_across_them_before_we_have_had_a_turn(start):
    shared = {
        "quotas": Quotas(),
        "all_accounts": {"max_games": 3, "max_games_per_player": 1},
    }
    offer = replace(LONG_GAME, bot_color=Color.WHITE)
    async with start(name="a", max_games=2, **shared) as one, start(name="b", max_games=2, **shared) as other:
        assert [await one.is_accepted(player, offer) for player in (10, 11, 12)] == [True, True, False]
        assert [await other.is_accepted(player, offer) for player in (10, 12, 13)] == [False, True, False]


async def test_limits_survive_a_restart(start, tmp_path):
    @asynccontextmanager
    async def life(name):
        limits = {"max_games": 1, "daily_games_per_player": 1}
        async with (
            Quotas().kept_in(tmp_path / "challenges.json") as quotas,
            start(quotas=quotas, name=name, all_accounts=limits) as daemon,
        ):
            yield daemon

    async with life("a") as daemon:
        assert await daemon.is_accepted(10)
    async with life("b") as daemon:  # the other account has yet to say whether its game still runs
        assert not await daemon.is_accepted(11)
    async with life("a") as daemon:
        assert [await daemon.is_accepted(player) for player in (10, 11)] == [False, True]
        assert "24 hours" in str(daemon.hosts[0].exception())


@pytest.mark.parametrize(("challengers", "accepted"), [([10, 11, 12, 13, 14], 2), ([10, 10, 10], 1)])
async def test_a_burst_of_challenges_does_not_slip_past_the_limits(start, challengers, accepted):
    async with start(max_games=2) as daemon:
        hosts = [
            asyncio.create_task(daemon.server.host(LONG_GAME, Member(n, "other"), ScriptedOpponent()))
            for n in challengers
        ]
        async with running(asyncio.gather(*hosts, return_exceptions=True)):
            await until(lambda: len(daemon.server.rooms) + sum(host.done() for host in hosts) == len(hosts))
            assert len(daemon.server.rooms) == accepted
            assert all(isinstance(host.exception(), DeclinedError) for host in hosts[accepted:])


async def test_a_failed_acceptance_frees_its_place(start):
    async with start(max_games=1, daily_games_per_player=1) as daemon:
        daemon.server.faults.rest_statuses.append(400)
        with pytest.raises(DeclinedError, match="could not be started"):
            await daemon.finish(daemon.server.host(SMALL_GAME, CHALLENGER, RandomPlayer(1)))
        await daemon.finish()
        await daemon.finish(daemon.server.host(SMALL_GAME, CHALLENGER, RandomPlayer(1)))
    assert len(daemon.records()) == 1


async def test_a_record_that_cannot_be_saved_is_reported_and_play_goes_on(start, tmp_path, caplog):
    (tmp_path / "games").touch()
    async with start(store_timeout=0.1) as daemon:
        for seed in range(2):
            await daemon.finish(daemon.server.host(SMALL_GAME, CHALLENGER, RandomPlayer(seed)))
        await until(lambda: "records are not being saved" in caplog.messages)
    assert daemon.metric("moves_total") > 0


async def test_sparring_plays_all_its_games_within_narrow_limits(start):
    async with start(board_sizes=[5], speeds=["live"], max_games=1) as daemon:
        await daemon.finish(Sparring(daemon.server, PracticeSettings(games=4), retry=(0.05, 0.2)).run())
    assert [record.size for record in daemon.records()] == [5] * 4
