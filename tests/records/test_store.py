import math
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from sgfmill import sgf

from gobot import __version__
from gobot.engine.networks import NetworkId
from gobot.errors import InputError
from gobot.go.clock import Absolute, Canadian, Fischer, NoClock, Simple
from gobot.go.game import Game
from gobot.go.points import RESIGN, Color, from_gtp
from gobot.go.result import Ending, Result
from gobot.go.rules import TROMP_TAYLOR
from gobot.go.sgf import read_game
from gobot.paths import BUNDLED_NETWORK
from gobot.play.player import Decision
from gobot.records.clocks import in_words
from gobot.records.reading import Archive, Filter
from gobot.records.rows import StoredChat, StoredMove
from gobot.records.store import Store
from gobot.servers.events import ChatLine, Person
from tests.records.samples import REVIEW, RIVAL, WALLS, begin, game_of, note, record_of, snapshot_of

NOON = datetime(2026, 1, 2, 12, 4, 5, tzinfo=UTC)


def files(state_dir):
    return sorted(state_dir.glob("games/*/*"))


async def test_a_game_is_kept_with_its_moves_and_its_file(tmp_path):
    async with Store(tmp_path) as store:
        recorder = store.begin(
            "site", "club", "7", RIVAL, level="5k", network=NetworkId(BUNDLED_NETWORK, "0123")
        )
        recorder.record_speed("blitz")
        note(recorder, WALLS, move_stats={3: {"win_rate": None, "score": math.nan, "degraded": "no_time"}})
        recorder.record_move(game_of(WALLS), Decision(RESIGN), seconds=0, time_left=math.inf, lag=0)
        path = recorder.finish(record_of(), NOON)
    archive = Archive(tmp_path)
    (game,) = archive.games()
    assert (game.result, game.reason, game.score, game.color) == ("loss", "resignation", "W+R", "black")
    assert (game.moves, game.degraded, game.speed, game.ended) == (10, 1, "blitz", "2026-01-02T12:04:05Z")
    assert (game.version, game.level, game.network) == (
        __version__,
        "5k",
        "default@0123",
    )
    moves = archive.moves(game.id)
    assert moves[:2] == [
        StoredMove(1, "B1", 0.5, 1.0, 100, 2.0, 1.5, 30.0, 0.1, None),
        StoredMove(3, "B2", None, None, 100, 2.0, 1.5, 28.0, 0.1, "no_time"),
    ]
    assert (moves[-1].number, moves[-1].move, moves[-1].time_left) == (11, "resign", None)
    assert files(tmp_path) == [path] == [tmp_path / game.file]
    assert path.read_bytes() == archive.sgf(game.id)
    assert read_game(path.read_bytes()).replay().moves == game_of(WALLS).moves


async def test_the_ratings_are_those_of_the_start_and_the_chat_is_kept_once(tmp_path):
    async with Store(tmp_path) as store:
        begin(store).record_snapshot(snapshot_of("hi"))
    async with Store(tmp_path) as store:
        recorder = begin(store)
        recorder.record_snapshot(snapshot_of("hi", "hm\ud800", ratings=(1.0, 2.0)))
        path = recorder.finish(record_of(chat=[ChatLine("rival", "hi", 0), ChatLine("bot", "bye", 10)]))
    (game,) = store.archive.games()
    assert (game.ranked, game.annulled, game.practice) == (True, False, False)
    assert (game.our_rank, game.our_rating) == ("5k", 1612.5)
    assert (game.opponent_rank, game.opponent_rating) == ("1d", 2105)
    assert game.clock == {"system": "byoyomi", "main": 600, "period": 30, "periods": 5}
    assert store.archive.chat(game.id) == [
        StoredChat(0, "rival", "hi"),
        StoredChat(1, "rival", "hm?"),
        StoredChat(10, "bot", "bye"),
    ]
    root = sgf.Sgf_game.from_bytes(path.read_bytes()).get_root()
    assert [root.get(name) for name in ("BR", "WR", "TM", "OT")] == ["5k", "1d", 600, "5x30 byo-yomi"]


async def test_every_clock_is_kept(tmp_path):
    clocks = {
        NoClock(): "none",
        Absolute(300): "300 s",
        Simple(10): "10 simple",
        Fischer(60, 2.5): "60 s + 2.5 fischer",
        Fischer(259200, 86400, 2419200): "259200 s + 86400 fischer, up to 2419200 s",
        Canadian(0, 300, 25): "0 s + 25/300 Canadian",
    }
    async with Store(tmp_path) as store:
        for number, clock in enumerate(clocks):
            begin(store, str(number)).finish(record_of(time_control=clock), NOON)
    assert [in_words(game.clock) for game in store.archive.games()[::-1]] == list(clocks.values())


@pytest.mark.parametrize("winner", Color)
async def test_an_annulled_game_has_no_winner(tmp_path, winner):
    async with Store(tmp_path) as store:
        path = begin(store).finish(record_of(result=Result(Ending.TIME, winner), annulled=True))
    (game,) = store.archive.games()
    assert (game.result, game.score, game.annulled, store.archive.tally()) == (
        "void",
        "Void",
        True,
        {"void": 1},
    )
    assert b"RE[Void]" in path.read_bytes()


async def test_a_game_that_is_annulled_later_keeps_our_name(tmp_path):
    async with Store(tmp_path) as store:
        path = begin(store).finish(record_of())
        store.record_annulment(1)
    assert b"RE[Void]" in path.read_bytes()
    assert b"PB[bot]" in path.read_bytes()


async def test_each_move_is_attributed_to_the_network_that_made_it(tmp_path):
    async with Store(tmp_path) as store:
        recorder = begin(store)  # before any network is loaded
        for start, digest in ((0, "old"), (4, "new")):
            recorder.set_network(NetworkId(tmp_path / "best.bin", digest))
            note(recorder, " ".join(WALLS.split()[: start + 4]), start)
        path = recorder.finish(record_of())
    (game,) = store.archive.games()
    networks = [(one.first_move, one.network) for one in store.archive.player_versions(game.id)]
    assert (game.network, networks) == ("best.bin@old", [(1, "best.bin@old"), (5, "best.bin@new")])
    assert b"network best.bin@old; from move 5, " in path.read_bytes()


async def test_names_and_ids_stay_text(tmp_path):
    rival = Person("'; DROP TABLE games; --\ud800", "a]RE[W+R];B[aa\\ 碁\ud800")
    async with Store(tmp_path) as store:
        result = Result(Ending.SCORE, Color.BLACK, 3.5)
        path = begin(store, "../42", rival).finish(record_of("", result, rival), NOON)
    assert files(tmp_path) == [tmp_path / "games/club/2026-01-02T120405Z-..%2F42.sgf"]
    root = sgf.Sgf_game.from_bytes(path.read_bytes()).get_root()
    assert (root.get("PW"), root.get("RE"), len(root)) == (rival.name[:-1] + " ", "B+3.5", 0)


async def test_a_game_is_resumed_after_a_restart(tmp_path):
    async with Store(tmp_path) as store:
        note(begin(store), "B1 D1 B2")
    async with Store(tmp_path) as store:
        assert [(recorder.game_id, recorder.opponent) for recorder in store.unfinished("site", "club")] == [
            ("7", RIVAL)
        ]
        assert store.unfinished("site", "other") == store.unfinished("other", "club") == []
        recorder = begin(store, level="5k")
        assert store.unfinished("site", "club") == []
        note(recorder, WALLS, start=4)
        recorder.finish(record_of())
    (game,) = store.archive.games()
    assert [move.number for move in store.archive.moves(game.id)] == [1, 3, 5, 7, 9]
    assert [(one.first_move, one.level) for one in store.archive.player_versions(game.id)] == [
        (1, "max"),
        (5, "5k"),
    ]


async def test_games_that_ended_meanwhile_are_finished_or_abandoned(tmp_path):
    async with Store(tmp_path) as store:
        note(begin(store, "fetched"), "B1")
        handicap = Game(9, handicap=2, black=[from_gtp("C3", 9), from_gtp("G7", 9)])
        begin(store, "lost").record_move(handicap, Decision(from_gtp("E5", 9)), seconds=1, time_left=1, lag=0)
        begin(store, "never started")
    async with Store(tmp_path) as store:
        fetched, *others = store.unfinished("site", "club")
        fetched.finish(record_of())
        for recorder in others:
            recorder.abandon()
        assert store.unfinished("site", "club") == []
    games = {game.game_id: game for game in store.archive.games()}
    assert {name: (game.result, game.level) for name, game in games.items()} == {
        "fetched": ("loss", "max"),
        "lost": ("unknown", "max"),
    }
    partial = read_game(store.archive.sgf(games["lost"].id))
    assert (set(partial.black), partial.moves) == (set(handicap.black), ((Color.WHITE, from_gtp("E5", 9)),))
    assert store.archive.games(Filter(result="playing")) == []


async def test_a_game_that_is_reported_again_is_stored_once(tmp_path):
    for _ in range(2):
        async with Store(tmp_path) as store:
            recorder = begin(store)
            recorder.finish(record_of())
            note(recorder, "B1")  # from a task that had yet to be cancelled
    assert len(store.archive.games()) == len(files(tmp_path)) == 1
    assert store.archive.games(Filter(result="playing")) == []


async def test_a_game_abandoned_too_soon_gets_its_result(tmp_path):
    async with Store(tmp_path) as store:
        recorder = begin(store)
        note(recorder, "B1 D1 B2")
        recorder.abandon()
        begin(store).finish(record_of("B1 D1 B2 D2", Result(Ending.OTHER)), NOON)
        begin(store).finish(record_of())
    (game,) = store.archive.games()
    assert (game.result, len(store.archive.moves(game.id))) == ("loss", 2)
    assert [read_game(file.read_bytes()).winner for file in files(tmp_path)] == [Color.WHITE]


async def test_a_number_that_is_used_again_is_another_game(tmp_path):
    other = Person("3", "other")
    async with Store(tmp_path) as store:
        begin(store).finish(record_of(), NOON)
        begin(store).finish(record_of("C3"), NOON)
        begin(store, opponent=other).finish(record_of(opponent=other), NOON)
    assert len(store.archive.games()) == len(files(tmp_path)) == 3
    assert store.archive.opponents() == [("site", "2", "rival"), ("site", "3", "other")]


async def test_each_practice_server_has_games_of_its_own(tmp_path):
    for _ in range(2):
        async with Store(tmp_path) as store:
            site = Store.new_practice_site()
            begin(store, "1", site=site).finish(record_of())
            note(begin(store, "2", site=site), "B1")
    assert store.archive.tallies(Filter()) == ({}, {"loss": 2, "unknown": 1})


async def test_a_replayed_game_is_joined_to_its_first_part(tmp_path):
    async with Store(tmp_path) as store:
        note(begin(store, "1-1", renumbered=True), "B1 D1 B2 D2 B3 D3 B4")
        note(begin(store, "1-2", renumbered=True), "C3 D1 B2")
    async with Store(tmp_path) as store:
        for recorder in store.unfinished("site", "club"):
            recorder.abandon()
        recorder = begin(store, "2-1", Person("new", "unknown"), renumbered=True)
        note(recorder, WALLS, start=8)
        recorder.finish(record_of())
    assert {game.game_id: len(store.archive.moves(game.id)) for game in store.archive.games()} == {
        "2-1": 5,
        "1-2": 2,
    }


async def test_moves_that_were_taken_back_are_forgotten(tmp_path):
    async with Store(tmp_path) as store:
        recorder = begin(store)
        note(recorder, "B1 D1 C3 D2 C4", move_stats={5: {"degraded": "error"}})
        note(recorder, "B1 D1 A1", start=2)
        recorder.finish(record_of())
    (game,) = store.archive.games()
    assert ([move.move for move in store.archive.moves(game.id)], game.degraded) == (["B1"], 0)


@pytest.mark.parametrize(
    ("counted", "rules", "ours"),
    [("pass A3", {}, -0.5), ("pass", {}, None), (None, {}, None), (None, {"rules": TROMP_TAYLOR}, -6.5)],
)
async def test_our_count_is_of_the_final_position(tmp_path, counted, rules, ours):
    async with Store(tmp_path) as store:
        recorder = begin(store)
        if counted:
            recorder.record_count(game_of(f"{WALLS} {counted}"), frozenset({from_gtp("A3", 5)}))
        recorder.finish(
            record_of(f"{WALLS} pass A3 pass pass", Result(Ending.SCORE, Color.WHITE, 6.5), **rules)
        )
    (game,) = store.archive.games()
    assert (game.our_count, game.server_count) == (ours, -6.5)


async def test_our_count_may_follow_the_servers(tmp_path):
    record = record_of(f"{WALLS} pass A3 pass pass", Result(Ending.SCORE, Color.WHITE, 6.5))
    async with Store(tmp_path) as store:
        recorder = begin(store)
        recorder.finish(record)
        assert recorder.lacks_count
        recorder.record_count(record.game, frozenset({from_gtp("A3", 5)}))
    (game,) = store.archive.games()
    assert (game.our_count, game.dead, game.server_count) == (-0.5, "A3", -6.5)
    assert store.archive.games(Filter(result="playing")) == []


async def test_a_newer_schema_is_refused_and_left_alone(tmp_path):
    path = tmp_path / "games.db"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    with pytest.raises(InputError, match=r"games\.db has schema version 99"):
        await Store(tmp_path).__aenter__()
    with pytest.raises(InputError, match=r"games\.db has schema version 99"):
        Archive(tmp_path).games()
    assert path.read_bytes() == before


async def test_the_stones_that_the_server_removed_are_kept(tmp_path):
    async with Store(tmp_path) as store:
        for game_id, dead in enumerate([None, frozenset(), frozenset({from_gtp("D1", 5)})]):
            begin(store, str(game_id)).finish(record_of(dead=dead))
    assert [game.server_dead for game in store.archive.games()] == ["D1", "", None]


async def test_a_review_is_kept_only_while_its_game_is_over(tmp_path):
    async with Store(tmp_path) as store:
        note(running := begin(store, "running"), "B1")
        note(abandoned := begin(store, "abandoned"), "B1")
        abandoned.abandon()
        for number in (1, 2, 3):
            store.record_review(number, REVIEW)
        assert await store.flush(60)
        assert [store.archive.review(number) for number in (1, 2, 3)] == [None, REVIEW, None]
        running.finish(record_of())
        begin(store, "abandoned")
    assert [store.archive.review(number) for number in (1, 2)] == [None, None]


async def test_games_are_found_by_part_of_a_name_and_by_their_place_against_an_opponent(tmp_path):
    people = Person("2", "Straße%"), Person("3", "other")
    async with Store(tmp_path) as store:
        for number, opponent in enumerate([people[1], *[people[0]] * 3]):
            recorder = begin(
                store, str(number), opponent, account=f"club{number % 2}", rank_offset=number / 2
            )
            recorder.finish(record_of(opponent=opponent))
    archive = store.archive
    assert [len(archive.games(Filter(opponent_part=part))) for part in ("ASS", "%", "_", "r")] == [3, 3, 0, 4]
    assert [game.rank_offset for game in archive.newest_by_opponent(Filter(), 2, 10)] == [1.5, 1.0, 0.0]
    assert archive.accounts() == ["club0", "club1"]
