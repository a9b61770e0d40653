"""Settings that name files and folders."""

import os
import re
from collections.abc import Container
from contextlib import suppress
from itertools import chain
from pathlib import Path

from pydantic import ValidationInfo

from gobot.paths import BUNDLED_NETWORK

AUTO = "auto"
MODEL_SUFFIXES = (".safetensors", ".bin.gz", ".txt.gz")


def read_path(value: object, info: ValidationInfo) -> Path:
    """Return a setting's path, or raise ValueError.

    A relative path starts from the folder of the file that names it, which the loader gives as context.
    """
    if not isinstance(value, str | Path) or not str(value).strip() or "\0" in str(value):
        raise ValueError("must be a path")
    try:
        path = Path(value).expanduser()
    except RuntimeError:
        raise ValueError("must not start with ~, since that home folder is unknown") from None
    return (info.context or {}).get(info.field_name, Path()) / path


def read_network(text: str, info: ValidationInfo) -> str:
    """Return `auto`, `default`, `none`, a fetched model's name, or an absolute path."""
    if (name := text.strip()).lower() in (AUTO, "default", "none"):
        return name.lower()
    path = read_path(text, info).absolute()
    is_name = re.fullmatch(r"\w[\w.-]*", name) and not name.endswith((*MODEL_SUFFIXES, ".bin", ".txt"))
    return name if is_name and not os.path.isfile(path) else str(path)  # noqa: PTH113 (which never raises)


def read_patterns(text: str, info: ValidationInfo) -> str:
    """Return `default`, or an absolute path."""
    return "default" if text.strip().lower() == "default" else str(read_path(text, info).absolute())


def fetched_model(state_dir: Path, name: str, known: Container[Path] = ()) -> Path:
    """Return a fetched model's path, even if it is missing, since the command may be about to fetch it.

    If one of its possible paths is `known`, that is returned without a look at the disk.
    """
    files = [state_dir.absolute() / "models" / f"{name}{suffix}" for suffix in MODEL_SUFFIXES]
    return next(chain((file for file in files if file in known), filter(os.path.isfile, files)), files[0])


def fetched_models(state_dir: Path) -> dict[str, Path]:
    """Return the path of each fetched model, by its name."""
    folder = state_dir.absolute() / "models"
    names = {
        path.name.removesuffix(suffix) for suffix in MODEL_SUFFIXES for path in folder.glob(f"*{suffix}")
    }
    return {name: fetched_model(state_dir, name) for name in sorted(names)}


def network_file(state_dir: Path, network: str, known: Container[Path] = ()) -> Path | None:
    """Return the file for a value from `read_network`. For `auto` it is the one that is always there."""
    if network in (AUTO, "default", "none"):
        return None if network == "none" else BUNDLED_NETWORK
    return Path(network) if Path(network).is_absolute() else fetched_model(state_dir, network, known)


def default_state_dir() -> Path:
    if chosen := os.environ.get("STATE_DIRECTORY"):  # systemd's StateDirectory=
        return Path(chosen)
    home = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state")
    with suppress(RuntimeError):  # The user may have no home folder, and the command may not need one.
        home = home.expanduser()
    return home / "gobot"


def socket_folder(state_dir: Path) -> Path:
    return Path(os.environ.get("RUNTIME_DIRECTORY") or state_dir)  # systemd's RuntimeDirectory=


def state_link() -> Path | None:
    """Return the path of the link that a daemon under systemd keeps to its state folder, or None."""
    return Path(folder, "state") if (folder := os.environ.get("RUNTIME_DIRECTORY")) else None
