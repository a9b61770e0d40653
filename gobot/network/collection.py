"""The networks that an operator has fetched, which are kept by name in a folder."""

import re
from pathlib import Path

from yarl import URL

from gobot.errors import InputError
from gobot.network.catalogue import CATALOGUE, HUMAN, CatalogueEntry, catalogue_entry, catalogue_name
from gobot.network.download import Download, Progress
from gobot.network.formats.files import MAX_BYTES, load_network
from gobot.network.formats.signature import is_ours
from gobot.network.modules import GlobalsAndRankBias
from gobot.paths import digest_of, require_writable
from gobot.settings.places import fetched_models


def _address(text: str) -> URL:
    try:
        if (url := URL(text)).scheme in ("http", "https") and url.host:
            return url
    except ValueError:
        pass
    raise InputError("the address must start with https:// or http://, and name a host")


def _name(wanted: str | None, url: URL) -> str:
    name = re.sub(r"(\.(safetensors|bin|txt|gz))+$", "", wanted or url.name)
    if not re.fullmatch(r"\w[\w.-]{0,127}", name, re.ASCII) or name.lower() in ("auto", "default", "none"):
        raise InputError(
            f"{name!r} cannot name a model; give --name up to 128 letters, digits, dots and dashes"
        )
    return HUMAN if catalogue_name(name) == HUMAN else name


def _listed(name: str) -> CatalogueEntry:
    if not (entry := catalogue_entry(name.lower())):
        raise InputError(
            f"give an address that starts with https:// or http://, or one of {', '.join(CATALOGUE)}"
        )
    return entry


async def fetch_network(
    source: str,
    state_dir: Path,
    progress: Progress,
    *,
    name: str | None = None,
    sha256: str | None = None,
    mirror: str | None = None,
    max_bytes: int = MAX_BYTES,
) -> tuple[str, Path]:
    """Download a network into the state folder, and return its name and path. Raise InputError on failure.

    `source` is a name in the catalogue, or an address. The file appears only once it is whole, has the right
    checksum, and has been seen to run. A name whose installed file has the right checksum is just returned.
    """
    if sha256 is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", sha256):
        raise InputError("--sha256 must be 64 hexadecimal digits")
    entry = None if "://" in source else _listed(source)
    if entry:
        url = _address(mirror) / entry.file_name if mirror else URL(entry.url)
        name, sha256 = name or source.lower(), sha256 or entry.sha256
    elif mirror:
        raise InputError("--mirror goes with a name from the catalogue, not with an address")
    else:
        url = _address(source)
        sha256 = sha256 or next(
            (each.sha256 for each in CATALOGUE.values() if each.file_name == url.name), None
        )
    name, sha256 = _name(name, url), sha256 and sha256.lower()
    if taken := fetched_models(state_dir).get(name):
        if entry and sha256 and sha256.startswith(digest_of(taken)):
            return name, taken
        raise InputError(f"{name} is already installed; remove {taken}, or give another --name")
    require_writable(folder := state_dir / "models")
    draft = folder / f".partial-{name}"
    try:
        with Download(url, draft, sha256, max_bytes) as download:
            await download.complete(progress)
            try:
                network = load_network(draft)
            except InputError as error:
                raise InputError(str(error).replace(str(draft), name)) from None
            if name == HUMAN and not isinstance(network.rules, GlobalsAndRankBias):
                raise InputError(f"the name {HUMAN} is for a human-imitation network, and this is not one")
            suffix = ".safetensors" if is_ours(draft) else ".txt.gz" if ".txt" in url.name else ".bin.gz"
            return name, draft.replace(folder / (name + suffix))
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from None
