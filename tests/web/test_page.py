"""The page in headless Chromium. The tests are in one file, so that a parallel run starts one browser."""

import asyncio
import random
import re
import shutil
import signal
from contextlib import suppress

import pytest
import pytest_asyncio
from playwright.async_api import expect

from gobot.cli.daemon.cluster import try_cluster
from gobot.engine.cluster.status import ClusterStatus, NodeStatus
from gobot.engine.engine import Engine
from gobot.errors import InputError
from gobot.go.clock import ByoYomi, Canadian
from gobot.go.game import Game
from gobot.go.points import RESIGN, Color, all_points
from gobot.go.result import Ending, Result
from gobot.go.rules import NEW_ZEALAND
from gobot.play.levels import levels_on_offer
from gobot.practice.referee import Member
from gobot.practice.rest import DeclinedError
from gobot.settings.model import EngineSettings
from gobot.web import describe
from gobot.web.limits import PageLimits
from tests.daemon.harness import StubEngine
from tests.records.samples import begin, note
from tests.servers.harness import LONG_GAME, ScriptedOpponent, point
from tests.web.browser import PHONE, choose, chromium, click, open_page, press, refresh, shows, spot
from tests.web.harness import open_site

pytestmark = pytest.mark.asyncio(loop_scope="module")

NAME = "<img src=x onerror=alert(1)>" + "W" * 60
CHAT = "<b>gg</b> &amp; <script>alert(2)</script>"
STONES, FIGURES = ".goban .stone", ".estimates .figures dd"
GAME = "/#/game?account=practice&id=1"
NO_ESTIMATE = {"win_rate": None, "score": None, "visits": 0, "ownership": None, "degraded": "engine_down"}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed (apt-get install chromium)")
    async with chromium(program) as browser:
        yield browser


async def test_an_operator_follows_a_real_game_from_its_card_to_its_record(tmp_path, browser):
    async with open_site(tmp_path, practice=False) as site, open_page(browser, site.url) as page:
        room = await site.game(NAME, replies=["A1"], ranked=True)
        site.say(room, CHAT)
        await refresh(page)
        await shows(page, ".tile", "Connected")
        await shows(page, ".card .name", NAME)
        await expect(page.locator(".card .stone")).to_have_count(3)
        await expect(page.locator("header nav a:visible")).to_have_text(["Running", "Past games", "Accounts"])
        await expect(page.locator(".card")).not_to_contain_text("%")
        clock = page.locator(".clock.running b")
        await expect(clock).not_to_have_text(await clock.inner_text())

        await page.focus(".tabs a:last-child")
        await press(page, "Tab", "Enter")
        await shows(page, ".chat li", CHAT)
        await shows(page, ".estimates", "Hidden until the game ends")
        await expect(
            page.locator(":is(.graph, .owner, .review, main img, main script, .chat b):visible")
        ).to_have_count(0)

        await site.end(room)
        await refresh(page)
        await shows(page, ".game-state", "Black won by resignation")
        await expect(page.locator(FIGURES)).to_have_text(["63%", "+4.5", "100"])
        for selector, text in ((".chat li", CHAT), (".player", "15k"), (".terms", "ranked")):
            await shows(page, selector, text)
        async with page.expect_download() as download:
            await page.get_by_text("Download SGF").click()
        assert "RE[B+R]" in (await (await download.value).path()).read_text()

        room = await site.game("another")
        room.finish(Result(Ending.CANCELLED, Color.BLACK))
        await site.recorded(room)
        await page.get_by_role("link", name="Past games").click()
        await shows(page, "[role=status]", "2 games · 1 won · 1 void")
        site.services.store.record_annulment(1)
        assert await site.services.store.flush(60)
        await refresh(page)
        await expect(page.locator("td.result b")).to_have_text(["Void", "Void"])
        await page.get_by_text("another").click()
        await shows(page, ".game-state", "Annulled")

        note(unfinished := begin(site.services.store), "B1")
        unfinished.abandon()
        assert await site.services.store.flush(60)
        await page.goto("/#/game?record=3")
        await shows(page, ".report", "it may still be going on")


async def test_every_figure_belongs_to_the_move_on_show(tmp_path, browser):
    async with open_site(tmp_path) as site:
        site.decisions = {1: {"win_rate": 0.9, "score": 200.0}, 5: NO_ESTIMATE}
        room = await site.game(replies=["A1", "A2", "A3"])
        async with open_page(browser, site.url + GAME) as page:
            owners, clocks = page.locator(".owner"), page.locator(".players .clock:visible")
            await expect(owners).to_have_count(7)
            await expect(page.locator("path.rate")).to_have_count(2)  # with a gap between
            await press(page, "ArrowLeft", "ArrowLeft")
            await shows(page, ".estimates", "No estimate at move 5: the engine was down.")
            await expect(page.locator(FIGURES)).to_have_text(["\N{EN DASH}"] * 3)
            await expect(owners).to_have_count(0)

            await press(page, "Home")
            await shows(page, ".game-state", "Black to play here. The game is at move 7.")
            await expect(page.locator(".to-play .name")).to_have_text("gobot")
            await expect(clocks).to_have_count(0)
            await press(page, "ArrowRight")
            await expect(page.locator(FIGURES)).to_have_text(["90%", "+200.0", "100"])
            await expect(owners).to_have_count(1)
            await expect(clocks).to_have_text([re.compile(r"^(10:00|9:\d\d)in all$")])
            graph, label = (
                page.locator(".estimates svg"),
                page.locator(".estimates text", has_text="\N{MINUS SIGN}200"),
            )
            frame, box = await graph.bounding_box(), await label.bounding_box()
            assert box["x"] + box["width"] <= frame["x"] + frame["width"]

            await expect(page).to_have_url(f"{GAME}&move=1")
            await page.reload()
            await shows(page, ".caption", "Move 1: Black E5")
            await press(page, "End")
            room.take_back(4)
            await site.reaches(room, 3)
            room.set_paused(True)
            await shows(page, ".notice", "The game is paused.")
            await expect(page.locator(STONES)).to_have_count(3)
            await expect(owners).to_have_count(3)
            await expect(page.locator(".clock.running")).to_have_count(0)


async def test_a_cut_link_is_shown_on_its_game_alone_and_a_restart_keeps_the_graph(tmp_path, browser):
    async with open_site(tmp_path, practice=False, accounts=("practice", "second")) as site:
        site.decisions = {1: {"win_rate": 0.9}}
        room = await site.game("cut off")
        await site.game("unharmed", account="second")
        async with open_page(browser, site.url) as page:
            cut, other = (page.locator(".card", has_text=name) for name in ("cut off", "unharmed"))
            await expect(cut.locator(".clock.running")).to_have_count(1)
            site.server.faults.handshake_statuses += [503] * 100_000
            site.server.drop_links()
            await expect(cut).to_contain_text("The link to the server is down")
            await expect(cut.locator(".clock.running")).to_have_count(0)
            await expect(other.locator(".clock.running")).to_have_count(1)
            await expect(other.locator(".notice")).to_be_hidden()
            await shows(page, "#problems", "Account practice is not connected.")
            await cut.click()
            await shows(page, "main > .notice", "The link to the server is down")
            site.server.faults.handshake_statuses.clear()
            await shows(page, ".players .clock.running")
            await expect(page.locator("main > .notice")).to_be_hidden()

            await site.restart()
            site.configure(live_analysis=True)
            room.move(point("A1"))
            await site.reaches(room, 3)
            await refresh(page)
            await expect(page.locator("path.rate")).to_have_attribute("d", re.compile(r"^M[^L]+L[^L]+$"))
            await press(page, "Home", "ArrowRight")
            await expect(page.locator(FIGURES)).to_have_text(["90%", "+4.5", "100"])


async def test_the_header_follows_the_daemon_and_an_address_outlasts_a_restart(tmp_path, browser):
    def refuse():
        raise InputError("there is no such key")

    async with open_page(browser) as page:
        async with open_site(tmp_path) as site:
            await site.game(replies=["A1"])
            await page.goto(site.url + GAME)
            lifecycle, site.read_settings = site.daemon.lifecycle, refuse
            await lifecycle.announce_ready()
            await shows(page, "#health.good", "Running")
            with suppress(InputError):
                await lifecycle.reload()
            lifecycle.stop(signal.SIGTERM)
            await refresh(page)
            await shows(page, "#health.warn", "Stopping")
            await shows(page, "#problems", "The last reload was refused: there is no such key.")

            # A frozen daemon takes a request and never answers it.
            held = asyncio.Queue()
            await page.route("**/api/status", held.put_nowait, times=1)
            await shows(page, "#health.bad", "No contact")
            await shows(page, "main.stale")
            await (await held.get()).continue_()
            await shows(page, "#health", "Stopping")
            port = int(site.url.rpartition(":")[2])
        await refresh(page)
        await shows(page, "#health", "No contact")
        async with open_site(tmp_path, port=port, first_game=1000) as site:
            await site.game("somebody else")
            await shows(page, ".game-state", "No result")
            await expect(page.locator(".ours .name")).to_have_text("gobot")
            await shows(page, ".player", "rival")
            await expect(page.locator(STONES)).to_have_count(3)


async def test_a_lost_game_is_explained_with_links_to_its_moves(tmp_path, browser):
    async with open_site(tmp_path) as site:
        site.decisions = {
            5: NO_ESTIMATE,
            7: {"win_rate": 0.2, "score": -9.5},
            9: {"move": RESIGN, "win_rate": 0.013, "score": -30.0},
        }
        room = await site.game(replies=["A1", "A2", "A3"])
        room.move(point("A4"))
        await site.recorded(room)
        async with open_page(browser, site.url + "/#/game?record=1") as page:
            for text in (
                "The bot resigned at move 9, with a win rate of 1.3% and a lead of \N{MINUS SIGN}30.0",
                "We last thought that we were ahead at move 3",
                "1 of our 5 moves was degraded: 1 because the engine was down.",
                "Slowest move",
                "Worst lag",
            ):
                await shows(page, ".report", text)
            await expect(page.get_by_label("Degraded moves").locator("td")).to_have_text(
                ["5. G7", "The engine was down"]
            )
            drop = page.get_by_label("Biggest drops").locator("tbody tr").first
            await expect(drop.locator("td")).to_have_text(["3. C3", "A2", "63% to 20%", "14.0"])
            await drop.get_by_role("link").first.click()
            await shows(page, ".caption", "Move 3: Black C3")
            await page.go_back()
            await shows(page, ".caption", "Move 8: White A4")


async def test_the_list_of_past_games_behaves_like_a_website(tmp_path, browser):
    async with open_site(tmp_path, accounts=("removed",)) as site:
        await site.end(await site.game("Anna", account="removed"))
    async with open_site(tmp_path, limits=PageLimits(games_per_page=2)) as site:
        for name in ("Joanne", "Bo", "Hannah"):
            await site.end(await site.game(name), Color.WHITE if name == "Joanne" else Color.BLACK)
        async with open_page(browser, site.url + "/#/past") as page:
            names, box = page.locator("td.opponent bdi"), page.get_by_label("Opponent")
            await expect(page.locator("[name=account] option")).to_have_text(["Any", "practice", "removed"])
            await box.press_sequentially("ANN")
            await expect(names).to_have_text(["Hannah", "Joanne"])
            await page.locator(".pager.below").get_by_text("Next").click()
            await expect(names).to_have_text(["Anna"])
            await page.reload()
            await expect(box).to_have_value("ANN")
            await page.locator("td.ended").click(force=True)  # The row's link lies over the cell.
            await shows(page, ".player", "Anna")
            await page.go_back()
            await expect(names).to_have_text(["Anna"])
            await choose(page, result="loss")
            await expect(names).to_have_text(["Joanne"])
            await expect(page).to_have_url("/#/past?opponent=ANN&result=loss")
            for _ in range(3):
                await page.go_back()
            await expect(names).to_have_text(["Hannah", "Bo"])
            await expect(box).to_have_value("")

            for address, sentence in (
                ("/#/nowhere", "There is no such page."),
                ("/#/game?record=x", "There is no record of such a game."),
                ("/#/game?account=practice&id=99", "There is no record of such a game."),
                ("/#/past?result=odd", "The result must be win, loss"),
                ("/#/account?name=odd", "There is no such account."),
                ("/#/?page=x", "The page must be a number from 1."),
                ("/nowhere", "There is no such page."),
            ):
                await page.goto(address)
                await shows(page, "body", sentence)


async def test_an_account_shows_its_rank_and_results_and_why_it_declined(tmp_path, browser):
    async with open_site(tmp_path, practice=False, accounts=("practice", "second")) as site:
        for ranking, winner in ((10, Color.BLACK), (20, Color.WHITE), (20, Color.BLACK)):
            room = await site.game(replies=["A1", "A2", "A3", "A4"], account="second", ranking=ranking)
            await site.end(room, winner)
        site.daemon.lifecycle.set_draining(True, "second")
        with pytest.raises(DeclinedError) as refusal:
            await site.servers["second"].host(LONG_GAME, Member(7, NAME), ScriptedOpponent())
        async with open_page(browser, site.url) as page:
            await page.get_by_role("link", name="second").click()
            await expect(page.locator(".results tbody td:not(:last-child)")).to_have_text(
                ["20k", "1", "0", "10k", "1", "1"]
            )
            await shows(page, ".performance b", re.compile(r"^[\d.]+k \(.* to .*\)$"))
            await shows(page, ".performance .latest")
            await shows(page, ".ratings .latest")
            challenges = page.locator(".challenges li")
            await expect(challenges).to_contain_text([NAME, *["Accepted."] * 3])
            await expect(challenges.first).to_contain_text(f"(the account is draining). {refusal.value}")
            await page.get_by_role("link", name="practice").click()
            await shows(page, ".results", "No game has ended yet.")


async def test_every_page_fits_a_small_phone(tmp_path, browser):
    async with open_site(tmp_path) as site:
        await site.end(await site.game(NAME))
        site.say(await site.game(NAME, size=19, clock=ByoYomi(0, 600, 3)), "W" * 300)
        site.daemon.lifecycle.set_draining(True)
        async with open_page(browser, site.url, **PHONE, color_scheme="dark") as page:
            await shows(page, ".card .clock small", "3 left")
            await shows(page, "#health", "Draining")
            await shows(page, "header a", "Play")
            for place, sign in (
                ("", ".card"),
                ("game?account=practice&id=2", ".chat li"),
                ("past", "td"),
                ("game?record=1", ".report table"),
                ("account", ".challenges li"),
                ("play", "form"),
            ):
                await page.goto(f"/#/{place}")
                await shows(page, sign)
                assert await page.evaluate("document.documentElement.scrollWidth") == 320, place
            await click(page, "Start")
            await shows(page, ".error", "The bot declines")

            await page.goto("/#/game?record=1")
            await page.locator(".chat .link").last.click()
            await expect(page.locator(".goban .board")).to_be_in_viewport()
            await page.get_by_text("Each of its moves").click()
            scrolled = await page.evaluate("scrollY")
            await page.goto("/#/past")
            await shows(page, "td.opponent")
            await page.go_back()
            assert scrolled > 0
            await page.wait_for_function("(wanted) => Math.abs(scrollY - wanted) < 2", arg=scrolled)


async def test_a_person_takes_a_move_back_and_corrects_the_count_by_mouse_touch_and_keys(tmp_path, browser):
    async with open_site(tmp_path) as site, open_page(browser, f"{site.url}/#/play", has_touch=True) as page:
        site.vertices[:] = [f"G{row}" for row in range(1, 10)]
        await shows(page, "form")
        assert await page.eval_on_selector_all(
            "[name=level] option", "(all) => all.map((o) => o.value)"
        ) == list(levels_on_offer())
        await choose(page, level="random")
        await click(page, "Start")
        await shows(page, ".own-game", "Your move")
        await page.mouse.click(*await spot(page, 0, 0))
        await shows(page, ".own-game", "The bot played G1")
        await click(page, "Undo")
        await expect(page.locator(STONES)).to_have_count(0)
        await page.mouse.click(*await spot(page, 5, 8))
        await shows(page, ".own-game", "The bot played G1")
        await page.mouse.click(*await spot(page, 6, 8))
        await shows(page, ".error", "Black cannot play G1: the point is occupied")
        await press(page, "ArrowLeft")
        for row in range(2, 10):
            await press(page, "ArrowUp", "Enter")
            await shows(page, ".own-game", f"The bot played G{row}")
        assert site.levels == ["random"]

        totals = page.locator(".tally tbody tr:last-child td")
        await click(page, "Pass")
        await expect(totals).to_have_text(["54", "34.5"])
        await page.mouse.click(*await spot(page, 5, 4))
        await expect(totals).to_have_text(["0", "88.5"])
        await page.touchscreen.tap(*await spot(page, 5, 3))
        await expect(totals).to_have_text(["54", "34.5"])
        await press(page, "ArrowUp", " ")
        await expect(totals).to_have_text(["0", "88.5"])
        await click(page, "Play on")
        await click(page, "Pass")
        await expect(totals).to_have_text(["54", "34.5"])
        await page.mouse.click(*await spot(page, 6, 4))
        await expect(page.locator(".stone.W.dead")).to_have_count(9)
        await click(page, "Accept")
        await shows(page, ".own-game", "You won by 73.5 points")

        await page.goto(GAME)
        await expect(page.locator(".report h3")).to_contain_text(
            ["The server's count: B+73.5", "The bot's count: B+19.5"]
        )
        await expect(page.locator(".stone.dead")).to_have_count(9)
        await page.get_by_label("with 0 dead stones").check()
        await expect(page.locator(".stone.dead")).to_have_count(0)
        await expect(page.locator(".owner")).to_have_count(81 - 18)


async def test_a_person_on_a_phone_asks_for_a_hint_and_reads_the_review(tmp_path, browser):
    engine = Engine(EngineSettings(device="cpu", workers=1, memory="64MiB"), wait=False)
    async with (
        open_site(tmp_path, engine=engine) as site,
        open_page(browser, f"{site.url}/#/play", **PHONE) as page,
    ):
        await choose(page, size=13, color="W", level="random")
        site.vertices[:] = ["D4", "K10"]
        await click(page, "Start")
        await shows(page, ".own-game", "The bot played D4")
        await click(page, "Hint")
        await shows(page, ".own-game", re.compile(r"Hint: [C-L]([3-9]|1[01])\."))
        await expect(page.locator(".best")).to_have_count(1)
        for wanted in (page.locator(".goban .board"), page.get_by_role("button", name="Hint")):
            await expect(wanted).to_be_in_viewport(ratio=0.99)
        for x in (1, 0, 0):  # On so fine a grid, it takes a second tap on the same point.
            await page.touchscreen.tap(*await spot(page, x, 0))
        await shows(page, ".own-game", "The bot played K10")
        assert site.server.rooms[1].referee.game.moves[1] == (Color.WHITE, point("A13", 13))
        await expect(page.locator(":is(.best, .owner, .graph):visible")).to_have_count(0)
        await page.click("summary")
        await shows(page, ".owner")
        await click(page, "Resign")
        await page.locator("dialog").get_by_role("button", name="Resign").click()
        await shows(page, ".own-game", "The bot won by resignation")

        async def report_a_quarter_done(route):  # So short a review may end before the page asks about it.
            await route.fetch()
            await route.fulfill(json={"state": "running", "progress": 0.25})

        await page.route("**/review", report_a_quarter_done)
        await page.get_by_role("link", name="Review").click()
        await shows(page, ".review", "Reviewing: 25%")
        await expect(page.get_by_label("Progress of the review")).to_have_js_property("value", 0.25)
        await shows(page, ".review progress")
        await page.unroute_all(behavior="wait")
        await page.get_by_label("White's costliest moves").get_by_role("link", name="2. A13").click()
        await shows(page, ".review", re.compile(r"White's A13 lost [\d.]+ points. Better: [C-L]"))
        await expect(page.locator(".goban .board")).to_be_in_viewport()
        await expect(page.locator(".best")).to_have_count(1)
        await shows(page, ".owner")
        await page.get_by_label("The better line").check()
        await shows(page, ".caption", "Instead of move 2")
        await shows(page, ".step.on-W", "1")
        await page.goto("/#/")
        await shows(page, ".tile", "of capacity taken")
        await page.goto("/#/play")
        await click(page, "New game")
        assert await page.eval_on_selector_all("select", "(all) => all.map((one) => one.value)") == [
            "13",
            "W",
            "0",
            "chinese",
            "random",
        ]


async def test_each_node_of_a_cluster_has_a_tile_and_check_asks_the_daemon(tmp_path, browser):
    nodes = (
        NodeStatus("gpu-1", "serving", 2, "RTX 4090", {"b28c512": {19: 2500.4}}, 0.0203),
        NodeStatus(NAME, "failed", problem="it has no gobot"),
    )

    class ClusteredEngine(StubEngine):
        cluster = ClusterStatus("head:6379", connected=True, nodes=nodes)

    engine = ClusteredEngine(settings := EngineSettings(cluster="head:6379"))
    async with open_site(tmp_path, engine=engine) as site, open_page(browser, site.url) as page:
        await shows(page, ".tile", re.compile(r"gpu-1.*RTX 4090.*20\.3 ms.*b28c512: 2,500 evaluations"))
        await shows(page, ".tile", f"Node {NAME}")
        await shows(page, "body", "it has no gobot")
        own = site.services.settings.model_copy(update={"engine": settings})
        assert await asyncio.to_thread(try_cluster, own, None) == engine.cluster


async def test_the_scripts_capture_and_keep_time_as_the_daemon_does(tmp_path, browser):
    game, rng = Game(5, NEW_ZEALAND), random.Random(1)
    expected = []
    while len(game.moves) < 150:
        game.play(rng.choice(game.legal_points() or [0]))
        stones = game.stones()
        board = "".join(stones[p].letter if p in stones else "." for p in all_points(5))
        expected.append([board, game.prisoners(Color.BLACK), game.prisoners(Color.WHITE)])
    assert min(expected[-1][1:]) > 0
    replay = """async (game) => {
        const { positionAfter } = await import("./static/common/replay.js");
        const positions = game.moves.map((_, played) => positionAfter(game, played + 1));
        return positions.map(({ board, prisoners }) => [board, prisoners.B, prisoners.W]);
    }"""
    face = "async (clock) => (await import('./static/components/clock.js')).face(clock, 4)"
    async with open_site(tmp_path) as site, open_page(browser, site.url) as page:
        assert await page.evaluate(replay, describe.history(game)) == expected
        for clock, shown in (
            (ByoYomi(65, 30, 3), ["1:01", "+3\N{MULTIPLICATION SIGN}30s"]),
            (ByoYomi(2, 30, 3), ["0:28", "3 left"]),
            (ByoYomi(0, 30, 3, used=29), ["0:27", "2 left"]),
            (ByoYomi(0, 30, 1, used=29), ["0:00", "0 left"]),
            (Canadian(0, 300, 20, used=100, played=5), ["3:16", "for 15"]),
        ):
            assert await page.evaluate(face, describe.clock(clock, running=True)) == shown
