"""The system's Chromium, driven by Playwright."""

from contextlib import asynccontextmanager

from playwright.async_api import async_playwright, expect
from yarl import URL

TIMEOUT = 60_000  # milliseconds
FLAGS = [
    # It has nobody to talk to but the daemon: no name resolves, and no other address.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-domain-reliability",
    "--disable-gpu",
]
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True}

expect.set_options(timeout=TIMEOUT)


@asynccontextmanager
async def chromium(program):
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=program, args=FLAGS, timeout=3 * TIMEOUT)


@asynccontextmanager
async def open_page(browser, url="about:blank", **options):
    """Yield a page at `url`. The test fails if it throws, breaks its security policy or asks another site."""
    faults, sites = [], set()

    def on_console(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    async with await browser.new_context(base_url=url, **DESKTOP | options) as context:
        context.set_default_timeout(TIMEOUT)
        page = await context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", on_console)
        page.on("request", lambda request: sites.add(URL(request.url).origin()))
        await page.goto(url)
        try:
            yield page
        finally:
            assert faults == []
        assert len(sites) == 1, sites


async def shows(page, selector, text=None):
    """Wait for a visible element with this text in it."""
    await expect(page.locator(selector, has_text=text).filter(visible=True).first).to_be_visible()


async def press(page, *keys):
    for key in keys:
        await page.keyboard.press(key)


async def click(page, label):
    await page.get_by_role("button", name=label, exact=True).click()


async def choose(page, **values):
    for name, value in values.items():
        await page.select_option(f"select[name={name}]", str(value))


async def spot(page, x, y):
    """Return where a point of the large board is on the screen."""
    return await page.locator(".goban .board").evaluate(
        """(board, [x, y]) => {
            board.scrollIntoView({ block: "nearest" });
            const spot = new DOMPoint(x, y).matrixTransform(board.getScreenCTM());
            return [spot.x, spot.y];
        }""",
        [x, y],
    )


async def refresh(page):
    """Make the page ask the daemon at once, as it does when its tab is shown again."""
    await page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
