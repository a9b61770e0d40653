"""Where systemd/gobot.service keeps things, so that a command in root's shell sees what the service sees."""

import os
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gobot.errors import InputError


@dataclass(frozen=True)
class Service:
    unit: Path = Path("/etc/systemd/system/gobot.service")
    config: Path = Path("/etc/gobot/gobot.yaml")
    secrets: Path = Path("/etc/gobot/secrets.env")
    credentials: Path = Path("/etc/credstore")
    state: Path = Path("/var/lib/gobot")
    runtime: Path = Path("/run/gobot")
    administrator: int = 0  # root's user id, since only root can enter these folders


INSTALLED = Service()

# Any address after `urls:` is taken for one of `notify.urls`, which are secrets too.
_WRITTEN_KEY = re.compile(
    rb"""(api.key|password)["']? *:[\s"']*+(?!\$\{)|urls["']? *:.*://""", re.IGNORECASE | re.DOTALL
)


def is_about_service(config: Path | None, service: Service = INSTALLED) -> bool:
    """Return whether root is running with no file or one of the service's, and no other state folder."""
    if os.geteuid() != service.administrator or not service.config.is_file():
        return False
    if not (service.unit.is_file() or service.state.is_dir()):
        return False
    chosen = os.environ.get("STATE_DIRECTORY")
    if chosen and Path(chosen).resolve() != service.state.resolve():
        return False
    return not config or config.absolute().parent.resolve() == service.config.parent.resolve()


def join_service(config: Path | None, service: Service = INSTALLED) -> Path | None:
    """Return the settings file to read. If the command is about the service, set its variables too.

    Raise InputError if the service's secrets cannot be read.
    """
    if not is_about_service(config, service):
        return config
    folders = {"STATE": service.state, "RUNTIME": service.runtime, "CREDENTIALS": service.credentials}
    variables = {f"{name}_DIRECTORY": str(folder) for name, folder in folders.items()}
    for name, value in (variables | read_environment_file(service.secrets)).items():
        os.environ.setdefault(name, value)
    return config or service.config


def credential_files(service: Service) -> dict[str, Path]:
    """Return the file of each `LoadCredential=` in the unit and its drop-ins, by name.

    The store may hold other services' secrets too, so only these are the service's to have.
    """
    files: dict[str, Path] = {}
    for unit in (service.unit, *sorted(Path(f"{service.unit}.d").glob("*.conf"))):
        with suppress(OSError):
            for value in re.findall(r"^\s*LoadCredential\s*=(.*)", unit.read_text("utf-8", "replace"), re.M):
                name, _, source = value.strip().partition(":")
                files = files | {name: service.credentials / (source or name)} if name else {}
    return files


def read_environment_file(path: Path) -> dict[str, str]:
    """Return the NAME=value lines of a file, or none if it is missing. Raise InputError if it is unreadable.

    As in systemd, quotes count only at the start of a value, and a malformed line is skipped.
    """
    try:
        lines = path.read_text("utf-8", "replace").splitlines()
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    variables = {}
    for line in lines:
        name, equals, value = (part.strip() for part in line.partition("="))
        if equals and name.isidentifier() and "\0" not in value:
            with suppress(ValueError):
                variables[name] = " ".join(shlex.split(value)) if value.startswith(("'", '"')) else value
    return variables


def key_files(settings_file: Path | None) -> tuple[Path, ...]:
    """Return the files and folders that may hold a key, with the settings file if one is written in it."""
    found = [INSTALLED.secrets, INSTALLED.credentials]
    if credentials := os.environ.get("CREDENTIALS_DIRECTORY"):
        found.append(Path(credentials))
    if settings_file:
        found += [
            settings_file.with_name(INSTALLED.secrets.name),
            *[settings_file] * _holds_key(settings_file),
        ]
    return tuple(path.absolute() for path in found)


def _holds_key(file: Path) -> bool:
    """Return whether a key is written in the settings file, even in a comment, and not just its variable."""
    with suppress(OSError):
        if file.is_file():
            return bool(_WRITTEN_KEY.search(file.read_bytes().replace(b"\0", b"")))  # It may be in UTF-16.
    return False
