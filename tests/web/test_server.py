"""The routes, over a real socket."""

import json
import threading

from gobot.go.clock import NoClock
from gobot.go.sgf import read_game
from gobot.records.reading import Archive
from gobot.review.result import MoveReview, Review
from gobot.web.limits import PageLimits
from tests.records.samples import begin, note
from tests.servers.harness import until
from tests.web.harness import LEAD, WIN_RATE, open_site

TERMS = {"level": "random", "size": 9, "color": "B", "handicap": 0, "rules": "chinese"}
GAME = "/api/game?account=practice&id=1"


async def test_the_probes_follow_the_daemon(site, monkeypatch):
    await until(lambda: not site.daemon.health.why_unready())
    assert await site.ask("/healthz") == await site.ask("/readyz") == (200, "ok\n")
    site.registry.set_draining(True)
    assert [await site.ask("/healthz"), await site.ask("/readyz")] == [(200, "ok\n"), (503, "draining\n")]
    assert (await site.get("/api/status"))["state"] == "draining"
    monkeypatch.setattr(site.daemon.health, "why_unhealthy", lambda: "a game is stuck")
    assert await site.ask("/healthz") == (503, "a game is stuck\n")
    assert (await site.get("/api/status"))["problems"] == ["a game is stuck"]


async def test_only_the_probes_answer_to_any_name_until_a_reload_allows_it(site):
    named = {"headers": {"Host": "go.example"}}
    for path in ("/", "/api/status", "/api/records", "/static/main.js"):
        assert await site.ask(path, **named) == (403, "this host name is not in web.allowed_hosts")
    assert (await site.ask("/api/seat/start", TERMS, **named))[0] == 403
    assert "gobot_games_active" in (await site.ask("/metrics", **named))[1]
    assert (await site.ask("/healthz", **named))[0] == 200
    site.configure(allowed_hosts=["go.example"])
    assert (await site.ask("/", **named))[0] == 200


async def test_no_action_is_taken_for_another_site(site):
    assert (await site.ask("/api/seat/start", TERMS, headers={"Origin": "http://other.example"}))[0] == 403
    for path in ("/api/seat/start", "/api/records/1/review"):
        assert (await site.ask(path, method="POST", data=json.dumps(TERMS)))[0] == 415
    assert (await site.ask("/api/records/1/review", {}, headers={"Origin": "http://other.example"}))[0] == 403
    assert (await site.ask("/api/seat/start"))[0] == 405
    assert not site.server.rooms
    assert (await site.ask("/api/seat/start", TERMS, headers={"Origin": site.url}))[0] == 200


async def test_files_come_with_the_policy_and_are_not_sent_twice(site):
    async with site.http.get(f"{site.url}/static/main.js") as response:
        assert response.content_type == "text/javascript"
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert await site.ask("/static/main.js", headers={"If-None-Match": response.headers["ETag"]}) == (304, "")
    assert (await site.ask("/static/..%2Fserver.py"))[0] == 404


async def test_the_analysis_of_a_real_game_stays_in_the_daemon_until_it_ends(real_site):
    site = real_site
    room = await site.game(replies=["A1"])
    assert await site.services.store.flush(60)
    assert site.services.store.archive.moves(1)
    told = [
        await site.ask(path) for path in (GAME, "/api/games", "/api/records", "/api/records/1", "/api/seat")
    ]
    assert [status for status, _ in told] == [200, 200, 200, 404, 404]
    assert (told[0][1]["our_moves"], told[1][1]["games"][0]["win_rate"]) == (None, None)
    assert str(WIN_RATE) not in str(told)
    assert (await site.ask("/api/records?result=playing"))[0] == 400
    for path in ("/api/seat/start", "/api/seat/hint", "/api/records/1/review"):
        assert (await site.ask(path, {}))[0] == 404
    assert (await site.ask("/api/records/1/review"))[0] == 404

    site.configure(live_analysis=True)
    assert (await site.get("/api/games"))["games"][0]["win_rate"] == WIN_RATE
    assert [move["number"] for move in (await site.get(GAME))["our_moves"]] == [1, 3]

    site.configure()
    await site.end(room)
    record = await site.get(GAME)
    assert (record["result"], record["moves"]) == ("B+R", [["B", 40], ["W", 72], ["B", 56]])
    assert [(move["win_rate"], move["score"]) for move in record["our_moves"]] == [(WIN_RATE, LEAD)] * 2


async def test_a_real_game_whose_end_was_never_seen_keeps_its_analysis_too(real_site):
    store = real_site.services.store
    note(recorder := begin(store), "B1 D1 B2", move_stats={1: {"win_rate": WIN_RATE}})
    recorder.abandon()
    assert await store.flush(60)
    record = await real_site.get("/api/records/1")
    assert (len(record["moves"]), record["our_moves"], record["drops"]) == (3, None, [])
    assert "%" not in str(record["findings"])
    real_site.configure(live_analysis=True)
    assert (await real_site.get("/api/records/1"))["our_moves"][0]["win_rate"] == WIN_RATE


async def test_running_games_come_by_speed_and_by_the_page(tmp_path):
    async with open_site(tmp_path, limits=PageLimits(boards_per_page=2)) as site:
        await site.game(clock=NoClock(), speed="live")
        for _ in range(3):
            await site.game(speed="correspondence")
        live = await site.get("/api/games")
        assert live["counts"] == {"live": 1, "correspondence": 3}
        assert (live["games"][0]["board"].index("B"), live["games"][0]["players"]["B"]["clock"]) == (40, None)
        last = await site.get("/api/games?kind=correspondence&page=9")
        assert ([game["id"] for game in last["games"]], last["page"], last["pages"]) == (["4"], 2, 2)
        for query, cause in (("page=0", "page"), ("page=x", "page"), ("kind=slow", "kind")):
            status, text = await site.ask(f"/api/games?{query}")
            assert (status, cause in text) == (400, True)


async def test_past_games_are_filtered_and_give_their_sgf(tmp_path):
    async with open_site(tmp_path, limits=PageLimits(games_per_page=1)) as site:
        for name in ("Ånne", "Bo"):
            await site.end(await site.game(name))
        second = await site.get("/api/records?page=2")
        assert (second["tally"], second["practice"], second["games"][0]["opponent"]) == (
            {},
            {"win": 2},
            "Ånne",
        )
        assert (await site.get("/api/records?opponent=åNN"))["practice"] == {"win": 1}
        assert (await site.get("/api/records?result=loss"))["games"] == []
        async with site.http.get(f"{site.url}/api/records/1/sgf") as response:
            assert response.content_disposition.filename.endswith("-1.sgf")
            assert len(read_game(await response.read()).moves) == 1
        for path in ("/api/records/3", "/api/records/3/sgf", "/api/game?account=practice&id=3", "/api/game"):
            assert await site.ask(path) == (404, "there is no record of such a game")


async def test_a_point_that_is_overlooked_twice_is_one_of_the_costliest_moves(site):
    await site.end(await site.game(replies=["A1"]))
    moves = [
        MoveReview(number, color, move, lost, "D4", ("D4",), 0.0, 0.5)
        for number, color, move, lost in (
            (1, "black", "E5", 4.0),
            (2, "white", "A1", 0.5),
            (3, "black", "C3", 5.0),
        )
    ]
    site.services.store.record_review(1, Review(9, "default", tuple(moves), ("k" * 81,) * 4))
    assert await site.services.store.flush(60)
    assert (await site.get("/api/records/1/review"))["costliest"] == {"B": [1], "W": []}


async def test_a_disk_that_hangs_holds_up_only_the_past_games(tmp_path, monkeypatch):
    async with open_site(tmp_path, limits=PageLimits(read_timeout=0.05)) as site:
        mended = threading.Event()
        monkeypatch.setattr(Archive, "tally", lambda *_: mended.wait())
        try:
            assert await site.ask("/api/records") == (503, "the disk has not answered in 0.05 s")
            await site.game()
            assert (await site.get(GAME))["moves"] == [["B", 40]]
        finally:
            mended.set()


async def test_a_wrong_request_in_a_persons_game_is_explained_and_changes_nothing(site):
    for wrong, cause in (({"level": "god"}, "level"), ({"size": "9"}, "size"), ({"handicap": 1}, "handicap")):
        status, text = await site.ask("/api/seat/start", TERMS | wrong)
        assert (status, cause in text) == (400, True)
    assert (await site.ask("/api/seat/start", TERMS | {"rules": "x" * 5000}))[0] == 413
    game = (await site.ask("/api/seat/start", TERMS))[1]["game"]
    now = {"game": game["id"], "number": 0}
    for action, body, answer in (
        ("start", TERMS, (400, "a game is under way: finish it or resign first")),
        ("move", now | {"move": "K10"}, (400, "'K10' is not a point of a 9x9 board")),
        ("move", now | {"move": "A1", "number": 2}, (409, "the game has moved on")),
        ("resign", now | {"game": "0"}, (409, "that game is not under way")),
        ("undo", now, (400, "you have no move to take back")),
        ("hint", now, (400, "the engine has given no hint")),
        ("mark", now | {"move": "A1"}, (400, "the game is not over yet")),
        ("accept", now, (400, "the game is not over yet")),
    ):
        assert await site.ask(f"/api/seat/{action}", body) == answer
    game = (await site.get("/api/seat"))["game"]
    assert (game["moves"], game["result"]) == ([], None)
