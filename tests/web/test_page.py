"""The page in headless Chromium."""

import json
import random

from gobot.engine.engine import Engine
from gobot.go.clock import ByoYomi, Canadian
from gobot.go.game import Game
from gobot.go.points import Color, all_points
from gobot.go.rules import NEW_ZEALAND
from gobot.play.levels import levels_on_offer
from gobot.web import describe
from tests.servers.harness import point, until
from tests.web.harness import open_site

NAME = "<img src=x onerror=alert(1)>" + "W" * 60
CHAT = "<b>gg</b> &amp; <script>alert(2)</script>"
STONES = ".goban .stone"


async def test_an_operator_follows_a_real_game_from_the_wall_to_its_record(real_site, tab):
    site = real_site
    room = await site.game(NAME, replies=["A1"])
    site.say(room, CHAT)
    await tab.go(site.url)
    await tab.shows(".tile", "Connected")
    await tab.shows(".card .name", NAME)
    assert await tab.count(".card .stone") == 3
    assert await tab.texts("header nav a") == ["Running", "Past games"]
    assert "%" not in (await tab.texts(".card"))[0]
    (reading,) = await tab.texts(".clock.running b")
    await tab.until(f"$('.clock.running b').innerText != '{reading}'")

    await tab.run("$('.tabs a:last-child').focus()")
    await tab.press("Tab", "Enter")
    await tab.shows(".chat li", CHAT)
    await tab.shows(".thinking", "Hidden until the game ends")
    assert await tab.count(".graph, main img, main script, .chat b") == 0
    await tab.press("ArrowLeft")
    assert (await tab.count(STONES), await tab.texts(".caption")) == (2, ["Move 2: White A1"])
    await tab.press("End")
    assert await tab.count(STONES) == 3

    await site.end(room)
    await tab.shows(".standing", "Black won by resignation")
    assert await tab.texts(".figures dd") == ["63%", "+4.5", "100"]
    assert await tab.count(".graph path.rate") == 1
    await tab.click("header a", "Past games")
    await tab.shows("td", NAME)
    assert "RE[B+R]" in await tab.run("fetch($('td a[download]').href).then((answer) => answer.text())")
    await tab.choose(result="loss")
    await tab.shows("main", "No games found")
    assert all(url.startswith(site.url) for url in tab.requests)


async def test_every_page_fits_a_small_phone(site, tab):
    await site.end(await site.game(NAME))
    site.say(await site.game(NAME, size=19), "W" * 300)
    site.registry.set_draining(True)
    await tab.resize(320, 640, phone=True)
    for place, sign in (
        ("", ".card"),
        ("game?account=practice&id=2", ".chat li"),
        ("past", "td"),
        ("game?record=1", ".standing a"),
        ("play", "form"),
    ):
        await tab.go(f"{site.url}/#/{place}")
        await tab.shows(sign)
        await tab.shows("#health", "Draining")
        assert not await tab.overflows(), place
    await tab.click("button", "Start")
    await tab.shows(".complaint", "The bot declines")


async def test_a_person_plays_to_the_count_by_mouse_and_keyboard(site, tab):
    site.vertices[:] = [f"G{row}" for row in range(1, 10)]
    await tab.go(f"{site.url}/#/play")
    await tab.shows("form")
    assert await tab.run("[...$('[name=level]').options].map((o) => o.value)") == list(levels_on_offer())
    await tab.choose(level="random")
    await tab.click("button", "Start")
    await tab.shows(".sitting", "Your move")
    await tab.click_at(*await tab.spot(5, 8))
    await tab.shows(".sitting", "The bot played G1")
    await tab.click_at(*await tab.spot(6, 8))
    await tab.shows(".complaint", "Black cannot play G1: the point is occupied")
    await tab.press("ArrowLeft")
    for row in range(2, 10):
        await tab.press("ArrowUp", "Enter")
        await tab.shows(".sitting", f"The bot played G{row}")
    room = site.server.rooms[1]
    assert [move for color, move in room.referee.game.moves if color is Color.BLACK] == [
        point(f"F{row}") for row in range(1, 10)
    ]
    assert site.levels == ["random"]

    await tab.click("button", "Pass")
    await tab.shows(".tally")
    assert await tab.texts(".tally tr:last-child td") == ["", "54", "34.5"]
    await tab.click("button", "Play on")
    await tab.click("button", "Pass")
    await tab.click("button", "Accept")
    await tab.shows(".sitting", "You won by 19.5 points")
    assert await tab.count(".claim") == 81 - 18
    await tab.click("a", "Review")
    await tab.shows(".standing", "Black won by 19.5 points")


async def test_a_person_on_a_phone_gives_the_engine_stones_and_resigns(tmp_path, engine_settings, tab):
    async with Engine(engine_settings) as engine, open_site(tmp_path, engine=engine) as site:
        await tab.resize(390, 844, phone=True)
        await tab.go(f"{site.url}/#/play")
        await tab.choose(size=19, color="W", handicap=2, rules="chinese", level="max")
        await tab.click("button", "Start")
        await tab.shows(".sitting", "Your move")
        assert await tab.count(f"{STONES}.B") == 2
        game = site.server.rooms[1].referee.game
        for x in (8, 9, 9):  # on so fine a grid, it takes a second tap on the same point
            await tab.tap_at(*await tab.spot(x, 9))
        await until(lambda: len(game.moves) == 4)
        assert game.moves[2] == (Color.WHITE, point("K10", 19))
        await tab.shows(".sitting", "Your move")
        assert await tab.count(".claim, .graph") == 0
        await tab.click("summary")
        await tab.shows(".graph")
        await tab.shows(".claim")
        await tab.click("button", "Resign")
        await tab.click("dialog button", "Resign")
        await tab.shows(".sitting", "The bot won by resignation")
        await tab.click("button", "New game")
        assert await tab.run("$$('select').map((node) => node.value)") == ["19", "W", "2", "chinese", "max"]


async def test_the_page_says_when_the_daemon_has_gone(tmp_path, tab):
    async with open_site(tmp_path) as site:
        await tab.go(site.url)
        await tab.shows(".empty", "No live game")
    await tab.run("document.dispatchEvent(new Event('visibilitychange'))")  # which asks at once
    await tab.shows("#health", "No contact")


async def test_the_scripts_capture_and_keep_time_as_the_daemon_does(site, tab):
    await tab.go(site.url)
    await tab.shows(".tile")
    game, rng = Game(5, NEW_ZEALAND), random.Random(1)
    expected = []
    while len(game.moves) < 150:
        game.play(rng.choice(game.legal_points() or [0]))
        stones = game.stones()
        board = "".join(stones[p].letter if p in stones else "." for p in all_points(5))
        expected.append([board, game.prisoners(Color.BLACK), game.prisoners(Color.WHITE)])
    assert min(expected[-1][1:]) > 0
    assert expected == await tab.run(
        f"import('./static/common/replay.js').then(({{ positionAfter }}) => {{"
        f"const game = {json.dumps(describe.history(game))};"
        "return game.moves.map((_, n) => positionAfter(game, n + 1))"
        ".map(({ board, prisoners }) => [board, prisoners.B, prisoners.W]); })"
    )
    for clock, elapsed, face in (
        (ByoYomi(65, 30, 3), 4, ["1:01", "3×30s"]),  # noqa: RUF001
        (ByoYomi(2, 30, 3), 4, ["0:28", "3 left"]),
        (ByoYomi(0, 30, 3, used=29), 4, ["0:27", "2 left"]),
        (ByoYomi(0, 30, 1, used=29), 4, ["0:00", "0 left"]),
        (Canadian(0, 300, 20, used=100, played=5), 4, ["3:16", "for 15"]),
    ):
        reading = json.dumps(describe.clock(clock, running=True))
        assert (
            await tab.run(f"import('./static/components/clock.js').then((m) => m.face({reading}, {elapsed}))")
            == face
        )
