import asyncio

from gobot.daemon.main import background_task
from gobot.daemon.past_games.losses import LossTracker
from gobot.go.game import Game
from gobot.go.points import Color
from gobot.go.result import Ending, Forfeit, Result
from gobot.play.lost_lines import REMEMBERED_GAMES, position_key
from gobot.records.store import Store
from gobot.search.snapshot import Candidate, Snapshot
from gobot.settings.model import EngineSettings
from tests.daemon.harness import StubEngine
from tests.games import at, played
from tests.records.samples import RESIGNED, begin, game_of, record_of
from tests.servers.harness import until


async def remembered(store, *openings):
    """Return how many losses of the account `club` went through each opening."""
    await store.flush()
    tracker = LossTracker(store.archive, asyncio.to_thread)
    async with background_task(tracker.run()):
        tracker.refresh("club", practice=False)
        await tracker.up_to_date(60)
    return [tracker.lines_of("club").losses(position_key(game_of(moves))) for moves in openings]


async def test_only_the_accounts_own_losses_on_the_board_at_full_strength_count(tmp_path):
    games = [
        ({}, {}),
        ({"level": "policy"}, {"result": Result.by_count(-3.5)}),
        ({}, {"result": Result(Ending.RESIGNATION, Color.BLACK)}),
        ({}, {"result": Result(Ending.TIME, Color.WHITE)}),
        ({}, {"result": Result.by_forfeit(Color.BLACK, Forfeit.DISCONNECTION)}),
        ({}, {"result": Result(Ending.CANCELLED, Color.WHITE)}),
        ({}, {"annulled": True}),
        ({"level": "15k"}, {}),
        ({"account": "other"}, {}),
        ({"site": "practice:1"}, {}),
    ]
    openings = [f"C3 A2 {column}{row}" for column in "DE" for row in range(1, 6)]
    async with Store(tmp_path) as store:
        for number, ((terms, ending), moves) in enumerate(zip(games, openings, strict=True)):
            begin(store, str(number), **terms).finish(record_of(moves, **ending))
        assert await remembered(store, "C3", *openings) == [2, 1, 1] + [0] * 8


async def test_the_oldest_losses_are_forgotten(tmp_path):
    async with Store(tmp_path) as store:
        for number in range(REMEMBERED_GAMES + 1):
            begin(store, str(number)).finish(record_of("C3" if number else "B2", RESIGNED))
        assert await remembered(store, "B2", "C3") == [0, REMEMBERED_GAMES]


OPENING = "A1 A9 B1 B9 C1 C9 D1 D9 E1 E9 F1 F9 G1 G9 H1 H9 J1 J9"


class BookEngine(StubEngine):
    """Its searches see one move in the opening. Then they prefer E5 to E4, by more than variety may cost."""

    def search(self, game, *arguments, **options):
        book = OPENING.split()[len(game.moves) :]
        rates = {book[0]: 0.5} if book else {"E5": 0.5, "E4": 0.47}
        moves = tuple(Candidate(at(game, move), 99, rate, 0.0, 0.5, ()) for move, rate in rates.items())
        search = super().search(game, *arguments, **options)
        search.snapshot = lambda: Snapshot(200, 0.5, 0.0, moves)
        search.stop()
        return search


async def test_a_lost_line_is_left_in_the_rematch_and_after_a_restart(harness):
    async def play_the_opening(number):
        room = await harness.challenge(player=10 + number)
        harness.opponents[number].play(*(at(Game(9), move) for move in OPENING.split()[1::2]))
        await until(lambda: len(room.referee.game.moves) > len(OPENING.split()))
        return room.referee.game.moves[-1][1]

    engine = BookEngine(EngineSettings(network="none"))
    harness.write(strength={"level": "max"}, time={"ponder": False})
    async with harness.daemon(engine):
        assert await play_the_opening(1) == at(Game(9), "E5")
        harness.account.games["1"].resign()
        harness.opponents[1].play(at(Game(9), "C7"))
        key = position_key(played(Game(9), f"{OPENING} E5"))
        await until(lambda: harness.services.losses.lines_of("ogs").losses(key))
        assert await play_the_opening(2) == at(Game(9), "E4")
    async with harness.daemon(engine):
        assert await play_the_opening(3) == at(Game(9), "E4")
