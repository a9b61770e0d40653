"""Where systemd/gobot.service keeps things, so that a command in root's shell sees what the service sees."""

import os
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


def join_service(config: Path | None, service: Service = INSTALLED) -> Path | None:
    """Return the settings file to read. If the command is about the service, set its variables too.

    It is about the service if root runs it with no file or one in the service's folder, and with no other
    STATE_DIRECTORY. Raise InputError if the service's secrets cannot be read.
    """
    if os.geteuid() != service.administrator or not service.config.is_file():
        return config
    if not (service.unit.is_file() or service.state.is_dir()):
        return config
    chosen = os.environ.get("STATE_DIRECTORY")
    if chosen and Path(chosen).resolve() != service.state.resolve():
        return config
    if config and config.absolute().parent.resolve() != service.config.parent.resolve():
        return config
    folders = {"STATE": service.state, "RUNTIME": service.runtime, "CREDENTIALS": service.credentials}
    variables = {f"{name}_DIRECTORY": str(folder) for name, folder in folders.items()}
    for name, value in (variables | _environment_file(service.secrets)).items():
        os.environ.setdefault(name, value)
    return config or service.config


def _environment_file(path: Path) -> dict[str, str]:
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
