"""Starting an outside engine for the daemon, with no way to the accounts' keys."""

import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from gobot.engine.processes import launcher
from gobot.gtp.outside.controller import Controller, EngineError
from gobot.paths import require_writable
from gobot.settings.installed import key_files
from gobot.settings.model import Settings, StrengthSettings

NO_LANDLOCK = (
    "Landlock is not available, so an outside engine could read the keys from gobot's files or from /proc; "
    "it needs Linux 5.13, and under systemd the SystemCallFilter= lines of the shipped unit"
)

# A list of what to withhold would miss the keys of other bots, and of accounts that have been removed.
_PASSED_ON = re.compile(
    r"PATH|HOME|USER|LOGNAME|TMPDIR|TZ|LANG|LANGUAGE|LD_LIBRARY_PATH|PYTHONPATH|VIRTUAL_ENV|JAVA_HOME"
    r"|(LC|XDG|CUDA|NVIDIA|HIP|ROCR|HSA|OCL|OMP|MKL|OPENBLAS|NUMBA)_\w+|GOBOT_CACHE_DIR"
)
# KataGo's releases are AppImages, which cannot mount themselves under Landlock or the unit. These have one
# unpack itself instead, and keep the copy, which all its processes share.
_FOR_APPIMAGES = {"APPIMAGE_EXTRACT_AND_RUN": "1", "NO_CLEANUP": "1"}


@dataclass(frozen=True)
class EngineCommand:
    """What makes two settings the same engine, whose processes their games can share."""

    words: tuple[str, ...]
    directory: Path | None = None
    send_clock: bool = True

    @classmethod
    def of(cls, strength: StrengthSettings) -> Self:
        return cls(strength.command, strength.directory, strength.send_clock)

    @property
    def program(self) -> str:
        return Path(self.words[0]).name

    def require_program(self) -> None:
        """Raise EngineError unless the folder exists and the program can be found."""
        if self.directory and not os.path.isdir(self.directory):  # noqa: PTH112 (never raises)
            raise EngineError(f"strength.directory: {self.directory} is not a folder")
        first = self.words[0]
        if "/" in first and not shutil.which((self.directory or Path.cwd()) / first):
            raise EngineError(f"strength.command: {first} is not a program that can be run")
        if "/" not in first and not shutil.which(first):
            hint = "to set a variable, start with `env`" if "=" in first else "give its full path"
            raise EngineError(f"strength.command: {first.partition('=')[0]} is not on the PATH; {hint}")


@dataclass(frozen=True)
class Confinement:
    spare_folder: Path  # the engine's home or working folder, where gobot's own cannot be written
    hidden: tuple[Path, ...] = ()

    @classmethod
    def of(cls, settings: Settings, file: Path | None) -> Self:
        """Return the confinement that hides the known key files, and the settings `file` if it is one."""
        return cls(settings.state_dir.absolute() / "engines", key_files(file))

    async def start(self, command: EngineCommand, reply_time: float) -> Controller:
        """Start the engine and return its controller. Raise InputError if it cannot be started."""
        command.require_program()
        environment = _passed_on(os.environ) | _FOR_APPIMAGES
        environment["HOME"] = str(self._writable(environment.get("HOME", "")))
        return await Controller.start(
            [*launcher.command(self.hidden), *command.words],
            reply_time,
            name=command.program,
            environment=environment,
            directory=command.directory or self._writable("."),
        )

    def _writable(self, folder: str) -> Path:
        """Return `folder`, or else the spare one. KataGo exits if it cannot write its log or its tuning."""
        if os.access(folder, os.W_OK):
            return Path(folder)
        require_writable(self.spare_folder)
        return self.spare_folder


def _passed_on(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if _PASSED_ON.fullmatch(name)}
