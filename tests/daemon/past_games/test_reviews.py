import asyncio

from gobot.daemon.engine_service import EngineService
from gobot.daemon.past_games.reviews import CHAT_TIMEOUT, MAX_WAITING, ReviewQueue
from gobot.engine.engine import Engine
from gobot.go.clock import Absolute
from gobot.play.players.simple import RandomPlayer
from gobot.practice.offers import Offer
from gobot.records.store import Store
from gobot.review.comments import chat_lines
from tests.daemon.harness import StubEngine
from tests.records.samples import REVIEW, begin, note, record_of
from tests.servers.harness import CHALLENGER, running, until


class Chat(list):
    def say(self, game_id, text, move_number):
        self.append(text)
        return True


async def test_the_opponent_is_told_their_costliest_moves_after_the_game(harness, engine_settings):
    harness.new_player = lambda *_: RandomPlayer(2)
    harness.write(
        conduct={"review": True, "greeting": "", "farewell": "Bye"}, challenges={"board_sizes": [5]}
    )
    async with harness.daemon(Engine(engine_settings, 1, wait=False)):
        offer = Offer(size=5, clock=Absolute(600))
        referee = await harness.server.host(offer, CHALLENGER, RandomPlayer(1))
        await until(lambda: len(harness.heard("game/chat")) > 1)
        review = harness.services.store.archive.review(1)
        lines = chat_lines(review, offer.bot_color.opponent)
        await until(lambda: len(harness.heard("game/chat")) > len(lines))
    assert [said["body"] for said in harness.heard("game/chat")] == ["Bye", *lines]
    assert len(review.moves) == len(referee.game.moves)


async def test_a_game_that_may_be_running_is_not_reviewed_and_the_queue_is_bounded(tmp_path, engine_settings):
    async with Store(tmp_path) as store:
        note(begin(store, "running"), "B1")
        note(abandoned := begin(store, "abandoned"), "B1")
        abandoned.abandon()
        assert await store.flush(60)
        reviews = ReviewQueue(EngineService(StubEngine(engine_settings)), store, asyncio.to_thread)
        for number in range(1, MAX_WAITING + 2):
            reviews.request(number)
        assert (reviews.progress(1), reviews.progress(MAX_WAITING + 1)) == (0, None)
        assert "already waiting" in reviews.failure(MAX_WAITING + 1)
        async with running(reviews.run()):
            await until(lambda: reviews.progress(3) is None)
    assert ["known to be over" in reviews.failure(number) for number in (1, 2, 3)] == [True, True, False]


async def test_nothing_is_said_of_an_annulled_game_or_long_after_a_game(tmp_path, engine_settings):
    now, chats = [0.0], {name: Chat() for name in ("late", "annulled", "prompt")}
    async with Store(tmp_path) as store:
        reviews = ReviewQueue(
            EngineService(StubEngine(engine_settings)), store, asyncio.to_thread, lambda: now[0]
        )
        for number, (name, chat) in enumerate(chats.items(), 1):
            begin(store, name).finish(record := record_of(annulled=name == "annulled"))
            store.record_review(number, REVIEW)
            assert await store.flush(60)
            await reviews.tell_opponent("club", name, record, chat)
            now[0] = CHAT_TIMEOUT + 1
        async with running(reviews.run()):
            await until(lambda: chats["prompt"])
    assert (chats["late"], chats["annulled"]) == ([], [])


async def test_a_backlog_of_chats_takes_the_newest_first_and_leaves_room_for_a_request(
    tmp_path, engine_settings
):
    now, told = [0.0], []

    class Server:
        def say(self, game_id, text, move_number):
            told.append(int(game_id))
            return True

    async with Store(tmp_path) as store:
        engine_service, games = EngineService(StubEngine(engine_settings)), range(1, MAX_WAITING + 3)
        reviews, record = ReviewQueue(engine_service, store, asyncio.to_thread, lambda: now[0]), record_of()
        for number in games:
            begin(store, str(number)).finish(record)
            store.record_review(number, REVIEW)
        assert await store.flush(60)
        for number in games:
            now[0] += 1
            await reviews.tell_opponent("club", str(number), record, Server())
        reviews.request(10)
        reviews.request(1)
        assert (reviews.progress(1), reviews.failure(1)) == (0, None)
        async with running(reviews.run()):
            await until(lambda: all(reviews.progress(number) is None for number in games))
    assert list(dict.fromkeys(told)) == [10, *(number for number in reversed(games[3:]) if number != 10)]
