import asyncio
import gzip
import hashlib
import json
import subprocess
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from typer.testing import CliRunner

from gobot.cli.main import app
from gobot.errors import InputError
from gobot.network import collection
from gobot.network.collection import fetch_network
from gobot.paths import BUNDLED_NETWORK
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
        site + "mine", tmp_path / "models", "ours.safetensors", None, lambda *now: shown.append(now)
    )
    assert (path.name, shown[-1]) == ("ours.safetensors", (len(FILES["mine"]),) * 2)
    listed = CliRunner().invoke(app, ["models", "--set", f"state_dir={tmp_path}", "--json"]).stdout
    assert [(row["name"], row["in_use"]) for row in json.loads(listed)["networks"]] == [
        ("default", True),
        ("kata1-b1", False),
        ("ours", False),
    ]
    with pytest.raises(InputError, match="ours is already installed"):
        await fetch_network(site + "kata1-b1.bin.gz", tmp_path / "models", "ours", None, print)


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
        ("mine", None, None, "larger than"),
    ],
)
async def test_a_bad_download_is_named_and_leaves_nothing(
    site, tmp_path, monkeypatch, file, name, sha256, cause
):
    monkeypatch.setattr(collection, "MAX_BYTES", len(FILES["mine"]) - 1)
    with pytest.raises(InputError, match=cause) as refusal:
        await fetch_network(f"{site}{file}?token=hush", tmp_path, name, sha256, lambda *_: None)
    assert "hush" not in str(refusal.value) and not list(tmp_path.iterdir())
