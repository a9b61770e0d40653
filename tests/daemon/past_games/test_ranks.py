from gobot.errors import InputError
from gobot.go.points import PASS, RESIGN, Color
from gobot.go.result import Ending, Result
from gobot.play.players.simple import RandomPlayer
from gobot.records.reading import Archive
from gobot.records.stats.rank_offset import MAX_STEP
from gobot.records.store import Store
from gobot.servers.events import Person
from gobot.settings.model import EngineSettings
from tests.daemon.harness import StubEngine
from tests.records.samples import begin, record_of
from tests.servers.harness import until

LABELS = {"account": "ogs", "level": "15k", "size": "5"}


async def store_wins(state_dir):
    """Store a win on 5x5 against each of six 10 kyu players, one rank of work below the level."""
    async with Store(state_dir) as store:
        for number in range(6):
            opponent = Person(f"old {number}", "old", 20)
            recorder = begin(store, f"old {number}", opponent, account="ogs", level="15k", rank_offset=-1.0)
            recorder.finish(record_of(result=Result(Ending.RESIGNATION, Color.BLACK), opponent=opponent))


async def test_a_held_rank_moves_between_games_for_each_board_and_survives_a_restart(harness):
    offsets, engine = [], StubEngine(EngineSettings())

    def new_player(strength, *_):
        offsets.append(strength.rank_offset)
        return RandomPlayer(1)

    async def start(**terms):
        count = len(offsets)
        await harness.challenge(**terms)
        await until(
            lambda: len(offsets) > count and harness.account.games[str(len(harness.hosts))].move_stats
        )
        return offsets[-1]

    await store_wins(harness.state_dir)
    harness.new_player = new_player
    harness.write(strength={"level": "15k", "hold_rank": True}, challenges={"board_sizes": [5, 9]})
    async with harness.daemon(engine):
        first = await start(player=1, size=5, ranking=5.0)
        assert -1 - 6 * MAX_STEP <= first < -1
        assert (await start(player=2, size=5, ranking=35.0), await start(player=3, size=9)) == (first, 0)
        assert harness.metric("performance_rank", **LABELS, estimate="low") > 15
        assert harness.metric("recent_games_by_rank", **LABELS, opponent_rank="10k", result="win") == 6
        harness.opponents[1].play(RESIGN)
        await until(lambda: harness.metric("rank_offset", **LABELS) < first)
        second = harness.metric("rank_offset", **LABELS)
        assert harness.stored()["1"].rank_offset == first
    harness.opponents[2].play(PASS)
    resumed = len(offsets)
    async with harness.daemon(engine):
        await until(lambda: first in offsets[resumed:])
        assert await start(player=4, size=5) == second


async def test_a_game_that_begins_while_the_records_cannot_be_read_does_not_reset_the_offset(
    harness, monkeypatch
):
    def fail(*_):
        raise InputError("cannot read games.db: database is locked")

    await store_wins(harness.state_dir)
    harness.new_player = lambda *_: RandomPlayer(1)
    harness.write(strength={"level": "15k", "hold_rank": True}, challenges={"board_sizes": [5]})
    with monkeypatch.context() as patch:
        patch.setattr(Archive, "levels_with_offsets", fail)
        async with harness.daemon(StubEngine(EngineSettings())):
            await harness.challenge(player=1, size=5)
            await until(lambda: (game := harness.account.games.get("1")) and game.move_stats)
            harness.opponents[1].play(RESIGN)
            await until(lambda: "1" in harness.stored())
    async with harness.daemon(StubEngine(EngineSettings())):
        assert harness.metric("rank_offset", **LABELS) < -1
