"""Headless Chromium, driven over its DevTools socket."""

import asyncio
import base64
import itertools
import json
import os
import signal
import subprocess
from contextlib import asynccontextmanager, contextmanager, suppress

import aiohttp

TIMEOUT = 90
FLAGS = [
    "--headless",
    "--remote-debugging-port=0",  # on loopback
    "--no-sandbox",  # which root cannot have
    "--no-first-run",
    "--disable-gpu",
    "--disable-extensions",
    # It has nobody to talk to but the daemon: no name resolves, and no other address.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-breakpad",
    "--disable-sync",
    "--disable-features=Translate,OptimizationHints,MediaRouter,AutofillServerCommunication",
]
KEY_CODES = {"Tab": 9, "Enter": 13, "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39}


@contextmanager
def chromium(program, profile):
    """Gives the address of its DevTools socket."""
    command = [program, *FLAGS, f"--user-data-dir={profile}"]
    homely = os.environ | dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"), str(profile))
    log = profile / "log"
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, env=homely, start_new_session=True)
    try:
        for _ in range(10 * TIMEOUT):
            if address := next((word for word in log.read_text().split() if word.startswith("ws://")), None):
                break
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
        assert address, log.read_text()
        yield address
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@asynccontextmanager
async def open_tab(devtools):
    """The test fails if the page throws an error, or breaks its content security policy."""
    async with aiohttp.ClientSession() as http, http.ws_connect(devtools, max_msg_size=0) as socket:
        tab = Tab(socket)
        listener = asyncio.create_task(tab.listen())
        try:
            target = await tab.ask("Target.createTarget", url="about:blank")
            tab.session = (await tab.ask("Target.attachToTarget", **target, flatten=True))["sessionId"]
            try:
                for domain in ("Runtime", "Log", "Network"):
                    await tab.ask(f"{domain}.enable")
                await tab.ask("Emulation.setFocusEmulationEnabled", enabled=True)
                await tab.resize(1280, 800)
                yield tab
            finally:
                tab.session = None
                await tab.ask("Target.closeTarget", **target)
            assert tab.errors == []
        finally:
            listener.cancel()


class Tab:
    def __init__(self, socket):
        self.session, self.errors, self.requests = None, [], []
        self._socket, self._answers, self._ids = socket, {}, itertools.count(1)

    async def listen(self):
        async for frame in self._socket:
            match frame.json():
                case {"id": number} as answer:
                    self._answers.pop(number).set_result(answer)
                case {"method": "Runtime.exceptionThrown", "params": error}:
                    self.errors.append(error)
                case {"method": "Log.entryAdded", "params": {"entry": {"level": "error"} as entry}}:
                    self.errors += [entry] * (entry["source"] != "network")  # a refusal is no fault
                case {"method": "Network.requestWillBeSent", "params": {"request": {"url": url}}}:
                    self.requests.append(url)

    async def ask(self, method, **params):
        number, session = next(self._ids), {"sessionId": self.session} if self.session else {}
        self._answers[number] = future = asyncio.get_running_loop().create_future()
        await self._socket.send_json({"id": number, "method": method, "params": params, **session})
        answer = await asyncio.wait_for(future, TIMEOUT)
        assert "error" not in answer, answer
        return answer["result"]

    async def go(self, url):
        await self.ask("Page.navigate", url=url)

    async def resize(self, width, height, *, phone=False, scale=1):
        self._width = width
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": phone}
        await self.ask("Emulation.setDeviceMetricsOverride", **metrics)
        await self.ask("Emulation.setTouchEmulationEnabled", enabled=phone)

    async def run(self, script):
        """`$` and `$$` find what is on show: the first match, or all."""
        helpers = (
            "const $$ = (query) => [...document.querySelectorAll(query)].filter((n) => n.checkVisibility());"
            "const $ = (query) => $$(query)[0];"
        )
        code = f"{{ {helpers} {script} }}"
        answer = await self.ask("Runtime.evaluate", expression=code, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    async def until(self, script):
        deadline = asyncio.get_running_loop().time() + TIMEOUT
        while not (value := await self.run(script)):
            assert not self.errors
            assert asyncio.get_running_loop().time() < deadline, (script, await self.texts("body"))
            await asyncio.sleep(0.03)
        return value

    async def texts(self, query):
        return await self.run(f"$$({json.dumps(query)}).map((node) => node.innerText)")

    async def shows(self, query, text=""):
        """Wait for an element with this text in it."""
        await self.until(f"!!{_finding(query, text)}")

    async def count(self, query):
        return await self.run(f"$$({json.dumps(query)}).length")

    async def click(self, query, text=""):
        await self.shows(query, text)
        await self.click_at(
            *await self.run(
                f"const node = {_finding(query, text)}; node.scrollIntoView({{block: 'center'}});"
                "const box = node.getBoundingClientRect(); [box.x + box.width / 2, box.y + box.height / 2]"
            )
        )

    async def click_at(self, x, y):
        for kind in ("mousePressed", "mouseReleased"):
            await self.ask("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    async def tap_at(self, x, y):
        await self.ask("Input.dispatchTouchEvent", type="touchStart", touchPoints=[{"x": x, "y": y}])
        await self.ask("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    async def press(self, *keys):
        for key in keys:
            stroke = {"key": key, "code": key, "windowsVirtualKeyCode": KEY_CODES[key]}
            await self.ask("Input.dispatchKeyEvent", type="keyDown", text="\r" * (key == "Enter"), **stroke)
            await self.ask("Input.dispatchKeyEvent", type="keyUp", **stroke)

    async def choose(self, **values):
        for name, value in values.items():
            await self.shows(f"select[name={name}]")
            await self.run(
                f"const node = $('select[name={name}]'); node.value = {json.dumps(str(value))};"
                "node.dispatchEvent(new Event('change', {bubbles: true}))"
            )

    async def spot(self, x, y):
        """Where a point of the large board is on the screen."""
        return await self.run(
            "const board = $('.goban .board'); board.scrollIntoView({block: 'nearest'});"
            f"const spot = new DOMPoint({x}, {y}).matrixTransform(board.getScreenCTM()); [spot.x, spot.y]"
        )

    async def overflows(self):
        """Whether the page has grown wider than the screen."""
        return await self.run("document.documentElement.scrollWidth") > self._width

    async def screenshot(self, **options):
        return base64.b64decode((await self.ask("Page.captureScreenshot", **options))["data"])


def _finding(query, text):
    return f"$$({json.dumps(query)}).find((node) => node.textContent.includes({json.dumps(text)}))"
