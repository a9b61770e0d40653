"""The networks that an operator has fetched, which are kept by name in a folder."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import aiohttp
from yarl import URL

from gobot.errors import InputError
from gobot.network.formats.files import MAX_BYTES, load_network
from gobot.network.formats.signature import is_ours
from gobot.paths import require_writable
from gobot.settings.places import MODEL_SUFFIXES

READ_TIMEOUT = 60.0  # seconds without a byte, after which a download is given up

Progress = Callable[[int, int | None], None]  # the bytes so far, and in all if the server says


def fetched_networks(folder: Path) -> dict[str, Path]:
    found = ((path, suffix) for suffix in MODEL_SUFFIXES for path in folder.glob(f"*{suffix}"))
    return dict(sorted((path.name.removesuffix(suffix), path) for path, suffix in found))


def _address(text: str) -> URL:
    try:
        if (url := URL(text)).scheme in ("http", "https") and url.host:
            return url
    except ValueError:
        pass
    raise InputError("the address must start with https:// or http://, and name a host")


def _name(wanted: str | None, url: URL) -> str:
    name = re.sub(r"(\.(safetensors|bin|txt|gz))+$", "", wanted or url.name)
    if not re.fullmatch(r"\w[\w.-]{0,127}", name, re.ASCII) or name.lower() in ("default", "none"):
        raise InputError(
            f"{name!r} cannot name a model; give --name up to 128 letters, digits, dots and dashes"
        )
    return name


async def _download(url: URL, file: BinaryIO, progress: Progress) -> str:
    """Download into `file`, and return the SHA-256.

    Raise InputError on failure. It names the host alone, since an address can hold a secret.
    """
    digest, timeout = hashlib.sha256(), aiohttp.ClientTimeout(connect=READ_TIMEOUT, sock_read=READ_TIMEOUT)
    try:
        async with (
            aiohttp.ClientSession(timeout=timeout, trust_env=True, auto_decompress=False) as session,
            session.get(url, headers={"Accept-Encoding": "identity"}) as response,
        ):
            if response.status != 200:
                raise InputError(f"{url.host} answered with HTTP status {response.status}")
            if response.content_type == "text/html":
                raise InputError(f"{url.host} sent a web page; give the address of the network's own file")
            async for chunk in response.content.iter_any():
                if max(file.tell() + len(chunk), response.content_length or 0) > MAX_BYTES:
                    raise InputError(f"the file is larger than {MAX_BYTES >> 30} GiB")
                file.write(chunk)
                digest.update(chunk)
                progress(file.tell(), response.content_length)
    except aiohttp.ClientConnectorError as error:
        raise InputError(f"cannot reach {url.host}: {error.os_error}") from None
    except (aiohttp.ClientError, TimeoutError) as error:
        raise InputError(f"the download from {url.host} broke off ({type(error).__name__})") from None
    return digest.hexdigest()


async def fetch_network(
    address: str, folder: Path, name: str | None, sha256: str | None, progress: Progress
) -> tuple[str, Path]:
    """Download a network into `folder`, and return its name and path. Raise InputError on any failure.

    The file appears only once it is whole, has the right checksum, and has been seen to run.
    """
    url = _address(address)
    name = _name(name, url)
    if sha256 is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", sha256):
        raise InputError("--sha256 must be 64 hexadecimal digits")
    if taken := fetched_networks(folder).get(name):
        raise InputError(f"{name} is already installed; remove {taken}, or give another --name")
    require_writable(folder)
    try:
        with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as partial:
            draft = Path(partial) / name
            with draft.open("wb") as file:
                found = await _download(url, file, progress)
                file.flush()
                os.fsync(file.fileno())
            if sha256 and found != sha256.lower():
                raise InputError(f"the file's SHA-256 is {found}, not {sha256.lower()}")
            try:
                load_network(draft)
            except InputError as error:
                raise InputError(str(error).replace(str(draft), name)) from None
            suffix = ".safetensors" if is_ours(draft) else ".txt.gz" if ".txt" in url.name else ".bin.gz"
            return name, draft.replace(folder / (name + suffix))
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from None
