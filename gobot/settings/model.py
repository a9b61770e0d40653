"""Every setting, with its type, range and default. Those about opponents are in policy.py."""

# ruff: noqa: RUF012 (pydantic copies a default, but ruff cannot see that a Section is a model)

import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, Self, TypeAlias, get_args
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationInfo,
    field_validator,
)

from gobot.paths import BUNDLED_NETWORK
from gobot.settings import values
from gobot.settings.fields import LISTED, Section, shown, within, word
from gobot.settings.policy import ChallengeSettings, ConductSettings, GameLimits

Level: TypeAlias = Literal["random", "crawler", "policy", "max"]
Opponent: TypeAlias = Literal["random", "crawler"]
Device: TypeAlias = Literal["auto", "cpu", "cuda"]
StoneAge: TypeAlias = Literal["off", "tactics", "all"]
LogLevel: TypeAlias = Literal["debug", "info", "warning", "error"]
LogFormat: TypeAlias = Literal["text", "json"]

LEVELS: tuple[Level, ...] = get_args(Level)
PUBLIC_OGS = "https://online-go.com"


def _path(value: object, info: ValidationInfo) -> Path:
    """A relative path starts from the folder of the file that names it, which the loader gives as context."""
    if not isinstance(value, str | Path) or not str(value).strip() or "\0" in str(value):
        raise ValueError("must be a path")
    try:
        path = Path(value).expanduser()
    except RuntimeError:
        raise ValueError("must not start with ~, since that home folder is unknown") from None
    return (info.context or {}).get(info.field_name, Path()) / path


def _network(text: str, info: ValidationInfo) -> str:
    name = text.strip().lower()
    return name if name in ("default", "none") else str(_path(text, info).absolute())


def _default_state_dir() -> Path:
    if chosen := os.environ.get("STATE_DIRECTORY"):  # systemd's StateDirectory=
        return Path(chosen)
    home = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state")
    with suppress(RuntimeError):  # a user may have no home folder, and a command no use for one
        home = home.expanduser()
    return home / "gobot"


def _address(value: object) -> str:
    host, port = values.read_address(value)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _url(text: str) -> str:
    with suppress(ValueError):
        url = urlsplit(text.strip())
        plain = not (url.query or url.fragment or re.search(r"[@\s]", url.netloc + url.path))
        if url.scheme in ("http", "https") and url.hostname and url.port != 0 and plain:
            return f"{url.scheme}://{url.netloc.lower()}{url.path.rstrip('/')}"
    raise ValueError(f"must be an address such as {PUBLIC_OGS}, with no user, password or query")


def _account_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name.strip())
    if not re.fullmatch(r"\w[\w .-]{0,63}", name):
        raise ValueError("must be up to 64 letters, digits, spaces, dots and dashes")
    return name


def _api_key(secret: SecretStr) -> SecretStr:
    key = secret.get_secret_value().strip()
    if not re.fullmatch(r"[!-~]+", key):
        raise ValueError("must be one word of ASCII characters" if key else "must not be empty")
    return SecretStr(key)


class StrengthSettings(Section):
    level: Annotated[Level, word(Level)] = "max"
    resign: bool = True


class TimeSettings(Section):
    max_move_time: Annotated[
        float,
        within(values.read_duration, 0.001, 3600, values.write_duration),
        shown(values.write_duration),
    ] = 10.0
    ponder: bool = True


class EngineSettings(Section):
    network: Annotated[str, AfterValidator(_network)] = "default"  # "default", "none" or a path
    device: Annotated[Device, word(Device)] = "auto"
    workers: Annotated[int | Literal["auto"], within(values.read_whole_number, 1, 64, auto=True)] = "auto"
    memory: Annotated[
        int,
        within(values.read_size, 64 << 20, 32 << 30, values.write_size),
        shown(values.write_size),
    ] = 1 << 30
    rollout_weight: Annotated[float | Literal["auto"], within(values.read_number, 0, 1, auto=True)] = "auto"
    # A program that rewrites a YAML file turns an unquoted `off` into `false`.
    stone_age: Annotated[StoneAge, word(StoneAge, false="off", no="off")] = "tactics"

    @property
    def network_file(self) -> Path | None:
        return {"default": BUNDLED_NETWORK, "none": None}.get(self.network, Path(self.network))


class PracticeSettings(Section):
    games: Annotated[int, within(values.read_whole_number, 1, 1_000_000)] | None = None  # None: for ever
    opponents: Annotated[list[Annotated[Opponent, word(Opponent)]], Field(min_length=1), LISTED] = [
        "random",
        "crawler",
    ]


class WebSettings(Section):
    listen: Annotated[str, BeforeValidator(_address)] = "127.0.0.1:8390"

    @property
    def host(self) -> str:
        return values.read_address(self.listen)[0]

    @property
    def port(self) -> int:
        return values.read_address(self.listen)[1]


class LogSettings(Section):
    level: Annotated[LogLevel, word(LogLevel, warn="warning")] = "info"
    format: Annotated[LogFormat, word(LogFormat)] = "text"


class OgsAccount(Section):
    kind: Annotated[Literal["ogs"], word(Literal["ogs"])]
    name: Annotated[str, AfterValidator(_account_name)] = "ogs"
    api_key: Annotated[SecretStr, AfterValidator(_api_key)]
    url: Annotated[str, AfterValidator(_url)] = PUBLIC_OGS
    strength: StrengthSettings | None = None
    time: TimeSettings | None = None
    challenges: ChallengeSettings | None = None
    conduct: ConductSettings | None = None


class Settings(Section):
    servers: list[OgsAccount] = []
    strength: StrengthSettings = StrengthSettings()
    time: TimeSettings = TimeSettings()
    engine: EngineSettings = EngineSettings()
    challenges: ChallengeSettings = ChallengeSettings()
    all_accounts: GameLimits = GameLimits()
    conduct: ConductSettings = ConductSettings()
    practice: PracticeSettings = PracticeSettings()
    web: WebSettings = WebSettings()
    log: LogSettings = LogSettings()
    state_dir: Annotated[Path, BeforeValidator(_path)] = Field(default_factory=_default_state_dir)

    @field_validator("servers")
    @classmethod
    def _tell_accounts_apart(cls, accounts: list[OgsAccount]) -> list[OgsAccount]:
        """Logs and metrics know an account by name, and two logins to one would answer each move twice."""
        named: list[OgsAccount] = []
        for number, account in enumerate(accounts, 1):
            if number > 1 and "name" not in account.model_fields_set:
                account = account.model_copy(update={"name": f"{account.kind}-{number}"})
            for other in named:
                if other.name.lower() == account.name.lower():
                    raise ValueError(f"has two accounts named {account.name}")
                if (other.url, other.api_key) == (account.url, account.api_key):
                    raise ValueError(f"has the same api_key for {other.name} and {account.name}")
            named.append(account)
        return named

    def for_account(self, account: OgsAccount) -> Self:
        """The settings with the account's own sections laid over the general ones."""
        sections = ("strength", "time", "challenges", "conduct")
        return self.model_copy(
            update={name: getattr(self, name).under(getattr(account, name)) for name in sections}
        )
