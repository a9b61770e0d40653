"""A CGOS account as the daemon puts it together, with real players."""

import json
from contextlib import asynccontextmanager

import pytest

from gobot.daemon.accounts.registry import AccountRegistry
from gobot.daemon.accounts.spec import AccountSpec
from gobot.daemon.admission.controller import AdmissionController
from gobot.daemon.admission.quotas import Quotas, Reservation
from gobot.daemon.services import Services
from gobot.engine.engine import Engine
from gobot.go.clock import Absolute
from gobot.go.points import PASS, RESIGN, Color
from gobot.go.result import Ending, Result
from gobot.practice.cgos import CgosPracticeServer
from gobot.practice.offers import Offer
from gobot.settings.model import Settings
from tests.servers.harness import CHALLENGER, ScriptedOpponent, running, until


@asynccontextmanager
async def on_cgos(settings, engine=None, quotas=None):
    services = Services(Settings(**settings), engine)
    registry = AccountRegistry(services, AdmissionController(services, quotas))
    async with CgosPracticeServer() as server:
        registry.configure([AccountSpec(server.account)])
        async with running(registry.run()):
            await until(lambda: server.bot_is_waiting)
            yield server, registry


async def test_it_does_not_pass_while_a_dead_stone_would_lose_the_count(tmp_path, engine_settings):
    black = [f"{column}{row}" for column in "DE" for row in range(1, 8)]
    white = [f"F{row}" for row in range(1, 8)] + ["G2", "G4", "G6", "B4"] + ["pass"] * 3
    history = " ".join(f"{ours} 0 {theirs} 0" for ours, theirs in zip(black, white, strict=True))
    # The visits end the search, so that it has an analysis to send however busy the machine is.
    settings = {"state_dir": tmp_path, "strength": {"visits": 500}, "time": {"max_move_time": 30}}
    async with (
        Engine(engine_settings) as engine,
        on_cgos(settings, engine) as (server, _),
    ):
        server.heard.clear()
        server.say(f"setup 1 7 7.5 600000 them(1) gobot(1) {history}")
        server.say("genmove b 600000")
        await until(lambda: server.heard)
    move, _, analysis = server.heard[0].partition(" ")
    assert move not in ("pass", "resign")
    assert len(json.loads(analysis)["ownership"]) == 49


@pytest.mark.parametrize(
    "cause", ["practice-cgos.leave exists", "the daemon is draining", "all_accounts.max_games is reached"]
)
async def test_it_leaves_after_its_game_when_told_to_or_when_the_daemon_is_full(tmp_path, caplog, cause):
    settings = {"state_dir": tmp_path, "strength": {"level": "random"}, "all_accounts": {"max_games": 1}}
    quotas, opponent = Quotas(), ScriptedOpponent()
    async with on_cgos(settings, quotas=quotas) as (server, registry):
        opponent.play(RESIGN, RESIGN)
        offer = Offer(5, Absolute(600), bot_color=Color.WHITE)
        await server.host(offer, CHALLENGER, opponent)
        await until(lambda: server.bot_is_waiting)  # its own game does not keep it out
        if "leave" in cause:
            (tmp_path / "practice-cgos.leave").touch()
        elif "draining" in cause:
            registry.set_draining(True)
        else:
            quotas.reserve(Reservation("elsewhere", "ogs", "1", "someone", "live", began=0))
        await server.host(offer, CHALLENGER, opponent)
        await until(lambda: "sitting out" in caplog.messages)
        assert caplog.records[caplog.messages.index("sitting out")].cause.endswith(cause)
        assert list(server.heard).count("ready") == 1


async def test_its_game_is_seen_resynchronised_and_resigned_at_its_next_turn(tmp_path, caplog):
    settings, opponent = {"state_dir": tmp_path, "strength": {"level": "random"}}, ScriptedOpponent()
    offer = Offer(9, Absolute(600), bot_color=Color.WHITE)
    async with (
        on_cgos(settings) as (server, registry),
        running(server.host(offer, CHALLENGER, opponent)) as game,
    ):
        opponent.play("E5")
        await until(lambda: any(view.move_stats for view in registry.games()))
        (view,), (account,) = registry.games(), registry.accounts.values()
        assert (view.game_snapshot.ticking, view.game_snapshot.ranked, set(view.game_snapshot.clocks)) == (
            Color.BLACK,
            True,
            set(Color),
        )
        assert account.view().rating is not None
        account.games[view.id].resign()
        account.server.resync(view.id)
        await until(lambda: "resynchronising" in caplog.messages)
        opponent.play(PASS)
        await until(game.done)
    assert game.result().result == Result(Ending.RESIGNATION, Color.BLACK)
