import asyncio
import gzip
import hashlib
import json
import subprocess
import sys
from contextlib import suppress

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from typer.testing import CliRunner

from gobot.bench.bare import gflop_of
from gobot.bench.catalogue import _GFLOP, cpu_estimates
from gobot.cli.main import app
from gobot.engine.rates import CPU, save_rates
from gobot.errors import InputError
from gobot.network.catalogue import BUNDLED_GFLOP, CATALOGUE, strength_order
from gobot.network.collection import fetch_network
from gobot.network.formats.files import load_network
from gobot.paths import BUNDLED_NETWORK, digest_of
from tests.network.katago_files import random_network

KATAGO = gzip.compress(random_network(15))
FILES = {
    "kata1-b1.bin.gz": KATAGO,
    "mine": BUNDLED_NETWORK.read_bytes(),
    "new.bin.gz": gzip.compress(random_network(15).replace(b"ordinary_block", b"future_block")),
}


@pytest.fixture
async def site(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    async def serve(request):
        name = request.match_info["name"]
        if name == "cut.bin.gz":
            response = web.StreamResponse(headers={"Content-Length": str(len(KATAGO))})
            await response.prepare(request)
            await response.write(KATAGO[:100])
            request.transport.close()
            return response
        if name == "page":
            return web.Response(text="<html>", content_type="text/html")
        return web.Response(body=FILES[name]) if name in FILES else web.Response(status=404)

    application = web.Application()
    application.router.add_get("/{name}", serve)
    async with TestServer(application) as server:
        yield str(server.make_url("/"))


async def test_fetched_networks_are_listed_by_name(site, tmp_path):
    async def models(*words):
        arguments = ["models", *words, "--set", f"state_dir={tmp_path}", "--json"]
        result = await asyncio.to_thread(subprocess.check_output, [sys.executable, "-m", "gobot", *arguments])
        return json.loads(result)

    checksum = hashlib.sha256(KATAGO).hexdigest().upper()
    assert (await models("fetch", site + "kata1-b1.bin.gz?key=1", "--sha256", checksum))["name"] == "kata1-b1"
    shown = []
    _, path = await fetch_network(
        site + "mine", tmp_path, lambda *now: shown.append(now), name="ours.safetensors"
    )
    assert (path.name, shown[-1]) == ("ours.safetensors", (len(FILES["mine"]),) * 2)
    listed = CliRunner().invoke(app, ["models", "--set", f"state_dir={tmp_path}", "--json"]).stdout
    assert [(row["name"], row["in_use"]) for row in json.loads(listed)["networks"]] == [
        ("default", True),
        ("kata1-b1", False),
        ("ours", False),
    ]
    with pytest.raises(InputError, match="ours is already installed"):
        await fetch_network(site + "kata1-b1.bin.gz", tmp_path, print, name="ours")


@pytest.mark.parametrize(
    ("file", "name", "sha256", "cause"),
    [
        ("absent.bin.gz", None, None, "HTTP status 404"),
        ("page", None, None, "a web page"),
        ("cut.bin.gz", None, None, "broke off"),
        ("new.bin.gz", None, None, "network new: it has a block of the unknown kind"),
        ("kata1-b1.bin.gz", None, "0" * 64, "SHA-256 is"),
        ("kata1-b1.bin.gz", None, "abc", "64 hexadecimal"),
        ("kata1-b1.bin.gz", "../up", None, "cannot name a model"),
        ("kata1-b1.bin.gz", "Default", None, "cannot name a model"),
        ("kata1-b1.bin.gz", "human", None, "this is not one"),
        ("mine", None, None, "larger than"),
    ],
)
async def test_a_bad_download_is_named_and_leaves_nothing(site, tmp_path, file, name, sha256, cause):
    options = {"name": name, "sha256": sha256, "max_bytes": len(FILES["mine"]) - 1}
    with pytest.raises(InputError, match=cause) as refusal:
        await fetch_network(f"{site}{file}?token=hush", tmp_path, print, **options)
    assert "hush" not in str(refusal.value) and not list(tmp_path.glob("models/*"))


class FlakySite:
    """Serves one file under any name, and hangs up after so many bytes as `quotas` gives for each request."""

    def __init__(self):
        self.content, self.quotas, self.starts, self.names = KATAGO, [], [], []
        self.has_ranges = self.has_etag = True
        self.received = asyncio.Event()

    def progress(self, done, total):
        self.shown = done, total
        self.received.set()

    async def serve(self, request):
        start, length = (request.http_range.start or 0) * self.has_ranges, len(self.content)
        self.starts.append(start), self.names.append(request.path)
        if start >= length:
            return web.Response(status=416)
        headers = {
            "Content-Length": str(length - start),
            "Content-Range": f"bytes {start}-{length - 1}/{length}",
        }
        headers |= {"ETag": f'"{hash(self.content)}"'} if self.has_etag else {}
        response = web.StreamResponse(status=206 if start else 200, headers=headers)
        quota = self.quotas.pop(0) if self.quotas else length
        if not quota:
            return web.Response(status=503)
        await response.prepare(request)
        self.received.clear()
        await response.write(self.content[start:][:quota])
        if start + quota < length:
            with suppress(TimeoutError):  # The client drops what it has not read when the connection breaks.
                await asyncio.wait_for(self.received.wait(), 2)
            request.transport.close()
        return response


@pytest.fixture
async def flaky(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    site, application = FlakySite(), web.Application()
    application.router.add_get("/{name:.*}", site.serve)
    async with TestServer(application) as server:
        site.url = str(server.make_url("/net.bin.gz?token=hush"))
        site.mirror = str(server.make_url("/copies"))
        yield site


async def test_a_download_resumes_within_a_command_and_in_the_next(flaky, tmp_path):
    flaky.quotas = [1000, 1001, 1]
    with pytest.raises(InputError, match="the same command will resume it"):
        await fetch_network(flaky.url, tmp_path, flaky.progress)
    assert all(path.name[0] == "." and b"hush" not in path.read_bytes() for path in tmp_path.glob("models/*"))
    flaky.quotas = [0]
    with pytest.raises(InputError, match="HTTP status 503"):
        await fetch_network(flaky.url, tmp_path, flaky.progress)
    _, path = await fetch_network(flaky.url, tmp_path, flaky.progress)
    assert flaky.starts == [0, 999, 1999, 1999, 1999] and flaky.shown == (len(KATAGO),) * 2
    assert list(tmp_path.glob("models/*")) == [path] and path.read_bytes() == KATAGO


@pytest.mark.parametrize("change", ["another file", "a shorter file", "another address", "no ranges"])
async def test_a_download_starts_over_if_it_cannot_be_continued(flaky, tmp_path, change):
    flaky.content += bytes(9000 * (change == "a shorter file"))
    flaky.quotas = [len(flaky.content) - 10, 0]
    with pytest.raises(InputError, match="HTTP status 503"):
        await fetch_network(flaky.url, tmp_path, flaky.progress)
    flaky.content = gzip.compress(random_network(17)) if change == "another file" else KATAGO
    flaky.has_ranges = change != "no ranges"
    _, path = await fetch_network(flaky.url + "2" * (change == "another address"), tmp_path, flaky.progress)
    assert flaky.starts[-1] == 0 and path.read_bytes() == flaky.content


async def test_a_checksum_lets_a_download_resume_from_a_server_that_names_no_version(flaky, tmp_path):
    flaky.quotas, flaky.has_etag = [1000], False
    await fetch_network(flaky.url, tmp_path, flaky.progress, sha256=hashlib.sha256(KATAGO).hexdigest())
    assert flaky.starts == [0, 999]


async def test_an_interrupted_download_keeps_its_bytes_and_shuts_out_a_second_one(flaky, tmp_path):
    flaky.quotas, started = [1000], asyncio.Event()
    first = asyncio.create_task(fetch_network(flaky.url, tmp_path, lambda *_: started.set()))
    await started.wait()
    with pytest.raises(InputError, match="another command is fetching"):
        await fetch_network(flaky.url, tmp_path, flaky.progress)
    first.cancel()
    await asyncio.wait([first])
    await fetch_network(flaky.url, tmp_path, flaky.progress)
    assert flaky.starts == [0, 999]


async def test_a_link_in_the_folder_is_not_written_through(flaky, tmp_path):
    (tmp_path / "precious").write_text("kept")
    (tmp_path / "models").mkdir()
    (tmp_path / "models/.partial-net").symlink_to("../precious")
    with pytest.raises(InputError, match="cannot write in"):
        await fetch_network(flaky.url, tmp_path, flaky.progress)
    assert (tmp_path / "precious").read_text() == "kept"


async def test_a_name_is_fetched_once_and_held_to_the_catalogues_checksum(flaky, tmp_path, katago_prefix):
    with pytest.raises(InputError, match=r"SHA-256 is .* not f5d32604"):
        await fetch_network("b6c96", tmp_path, flaky.progress, mirror=flaky.mirror)
    flaky.content = next(katago_prefix.glob("etc/**/g170-b6c96*.bin.gz")).read_bytes()
    for _ in range(2):
        fetched = await fetch_network("B6c96", tmp_path, flaky.progress, mirror=flaky.mirror)
        assert fetched == ("b6c96", tmp_path / "models/b6c96.bin.gz")
    assert flaky.names == ["/copies/g170-b6c96-s175395328-d26788732.bin.gz"] * 2
    with pytest.raises(InputError, match="or one of b6c96, b10c128"):
        await fetch_network("b6", tmp_path, flaky.progress, mirror=flaky.mirror)


async def test_a_listed_file_is_held_to_its_checksum_when_fetched_by_its_address(flaky, tmp_path):
    address = f"{flaky.mirror}/{CATALOGUE['b10c384'].file_name}"
    with pytest.raises(InputError, match=r"SHA-256 is .* not 0ba27ece"):
        await fetch_network(address, tmp_path, flaky.progress)
    assert not list(tmp_path.glob("models/*"))


def test_networks_are_ordered_by_strength_under_either_name():
    orders = [strength_order(name) for name in ("default", *CATALOGUE) if name != "human"]
    assert orders == sorted(set(orders))
    assert strength_order("b10c384h6nbttflrs") == strength_order("b10c384")
    assert strength_order("human") is strength_order("mine") is None


@pytest.mark.parametrize(
    ("integers", "recorded"),
    [
        (True, {"default": 1340, "b6c96": 500, "b10c128": 190, "b10c384": 12.5, "b28c512": 6.5}),
        (False, {"default": 1090, "b6c96": 370, "b10c128": 131, "b10c384": 8.4}),
    ],
)
def test_the_estimates_fit_the_rates_recorded_on_a_core_of_92_gflops(integers, recorded, monkeypatch):
    monkeypatch.setitem(_GFLOP, "default", 0.19)  # Its rates were recorded with 6 blocks of 48 channels.
    estimates = cpu_estimates(92, integers=integers)
    assert {name: estimates[name] for name in recorded} == pytest.approx(recorded, rel=0.15)


def test_the_bundled_networks_stated_arithmetic_is_its_files():
    assert gflop_of(load_network(BUNDLED_NETWORK), 19) == pytest.approx(BUNDLED_GFLOP, abs=0.005)


def test_the_catalogue_shows_a_measured_rate_where_there_is_one_and_estimates_the_rest(tmp_path, monkeypatch):
    monkeypatch.setenv("GOBOT_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "models").mkdir()
    (file := tmp_path / "models/b10c384h6nbttflrs.bin.gz").write_bytes(KATAGO)
    save_rates(digest_of(file), CPU, {9: 9e-3, 13: 5e-3, 19: 1e-3})
    command = ["models", "--set", f"state_dir={tmp_path}", "--set", "engine.device=cpu"]
    listed = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    rows = {row["name"]: row for row in listed["catalogue"]}
    assert [name for name, row in rows.items() if row["installed"] or row["measured"]] == ["b10c384"]
    assert 0.001 <= rows["b10c384"]["per_second"] == listed["networks"][1]["per_second"] <= 0.008
    assert rows["b6c96"]["per_second"] > rows["b11c768"]["per_second"] > 0
    assert listed["networks"][1]["in_use"]  # by `auto`
    assert "gobot models fetch NAME" in CliRunner().invoke(app, command).stdout
