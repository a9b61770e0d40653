"""Every setting, with its type, range and default. policy.py and service.py have the rest."""

# ruff: noqa: RUF012 (pydantic copies a default, but ruff cannot see that a Section is a model)

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, Self, TypeAlias
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    TypeAdapter,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from gobot.paths import BUNDLED_NETWORK, BUNDLED_PATTERNS
from gobot.settings import places, values
from gobot.settings.command import read_command
from gobot.settings.fields import LISTED, Section, shown, within, word
from gobot.settings.policy import ChallengeSettings, ConductSettings, GameLimits, Speed
from gobot.settings.ranks import MAX_RANK_OFFSET, bundled_ranks, read_level
from gobot.settings.service import LogSettings, NotifySettings, ServiceSettings, WebSettings, read_host

Kind: TypeAlias = Literal["ogs", "cgos", "kgs"]
Scoring: TypeAlias = Literal["area", "territory"]
Opponent: TypeAlias = Literal["random", "crawler"]
Device: TypeAlias = Literal["auto", "cpu", "cuda"]
Style: TypeAlias = Literal["engine", "human"]
StoneAge: TypeAlias = Literal["off", "tactics", "all"]

PUBLIC_OGS = "https://online-go.com"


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


def _cgos_username(text: str) -> str:
    if not re.fullmatch(r"(?!admin)[A-Za-z_.-][A-Za-z0-9_.-]{2,17}", name := text.strip()):
        raise ValueError("must be 3 to 18 of A-Z a-z 0-9 _ . - and start with neither a digit nor admin")
    return name


def _cgos_password(secret: SecretStr) -> SecretStr:
    """Return the password, or raise ValueError. CGOS would take a second word for a new password."""
    if not re.fullmatch(r"[!-~]{3,200}", password := secret.get_secret_value().strip()):
        raise ValueError("must be one word of 3 to 200 ASCII characters")
    return SecretStr(password)


def _group_penalty(value: object) -> float:
    """Return the penalty, or raise ValueError if it is out of range.

    Below 2 the crawler scatters lone stones, and from 4 it never starts a second chain.
    """
    if not 2 <= (penalty := values.read_number(value)) < 4:
        raise ValueError("must be at least 2 and below 4")
    return penalty


class StrengthSettings(Section):
    level: Annotated[str, BeforeValidator(read_level)] = "max"
    network: Annotated[str, AfterValidator(places.read_network)] | None = None  # None: `engine.network`
    style: Annotated[Style, word(Style)] = "engine"
    match_opponent: bool = False
    hold_rank: bool = False
    rank_offset: Annotated[float, within(values.read_number, -MAX_RANK_OFFSET, MAX_RANK_OFFSET)] = 0.0
    visits: Annotated[int, within(values.read_whole_number, 10, 1_000_000_000)] | None = None  # for each move
    variety: bool = True
    resign: bool = True
    group_penalty: Annotated[float, BeforeValidator(_group_penalty)] = 3.0
    opponent_liberty_weight: Annotated[float, within(values.read_number, -10, 10)] = 0.0
    opponent_group_weight: Annotated[float, within(values.read_number, -10, 10)] = 0.0
    # With an outside engine, the keys above describe the player that makes the moves which it fails to make.
    command: Annotated[tuple[str, ...], BeforeValidator(read_command)] = ()
    directory: Annotated[Path, BeforeValidator(places.read_path)] | None = None
    instances: Annotated[int, within(values.read_whole_number, 1, 64)] = 4
    send_clock: bool = True

    @property
    def shown_level(self) -> str:
        """Return the level as the records, the log and the page give it."""
        return "outside" if self.command else self.level

    @property
    def is_rank(self) -> bool:
        """Return whether one of gobot's own ranks plays, which `hold_rank` and `rank_offset` need."""
        return self.shown_level in bundled_ranks()

    def at_level(self, level: str) -> Self:
        """Return this section at a level that was chosen for one opponent, to which no offset applies."""
        return self.model_copy(update={"level": level, "hold_rank": False, "rank_offset": 0.0})

    def under(self, other: Self | None) -> Self:
        """Return this section with `other` laid over it. A level given alone replaces an outside engine."""
        merged, given = super().under(other), other.model_fields_set if other else set()
        return (
            merged.model_copy(update={"command": ()}) if given & {"level", "command"} == {"level"} else merged
        )


_MoveTime: TypeAlias = Annotated[
    float, within(values.read_duration, 0.001, 3600, values.write_duration), shown(values.write_duration)
]


class TimeSettings(Section):
    min_move_time: Annotated[
        float, within(values.read_duration, 0, 60, values.write_duration), shown(values.write_duration)
    ] = 0.0
    max_move_time: _MoveTime = 60.0
    usual_move_time: _MoveTime = 15.0
    stretch: Annotated[float, within(values.read_number, 1, 5)] = 2.5
    ponder: bool = True

    @model_validator(mode="before")
    @classmethod
    def _let_every_move_reach_a_limit_given_alone(cls, keys: object) -> object:
        if isinstance(keys, dict) and "max_move_time" in keys:
            with suppress(ValueError):  # A bad value is reported once, under its own key.
                limit = TypeAdapter(_MoveTime).validate_python(keys["max_move_time"])
                return {"usual_move_time": limit, **keys}
        return keys

    @property
    def move_time(self) -> float:
        """Return the most that an ordinary move takes, which is also the time used with no clock."""
        return min(self.usual_move_time, self.max_move_time)


class Override(Section):
    """Strength and time for some games only. An empty list stands for all."""

    board_sizes: Annotated[list[Annotated[int, within(values.read_board_size, 5, 19)]], LISTED] = []
    speeds: Annotated[list[Annotated[Speed, word(Speed)]], LISTED] = []
    strength: StrengthSettings | None = None
    time: TimeSettings | None = None

    def covers(self, size: int, speed: str) -> bool:
        return (not self.board_sizes or size in self.board_sizes) and (
            not self.speeds or speed in self.speeds
        )

    @field_serializer("strength", "time", when_used="json-unless-none")
    def _show_only_what_it_sets(self, section: Section) -> object:
        return section.model_dump(mode="json", exclude_unset=True)


class EngineSettings(Section):
    network: Annotated[str, AfterValidator(places.read_network)] = places.AUTO
    patterns: Annotated[str, AfterValidator(places.read_patterns)] = "default"
    device: Annotated[Device, word(Device)] = "auto"
    cluster: Annotated[str, BeforeValidator(values.read_cluster)] | None = None  # a Ray head's HOST:PORT
    workers: Annotated[int | Literal["auto"], within(values.read_whole_number, 1, 64, auto=True)] = "auto"
    memory: Annotated[
        int,
        within(values.read_size, 64 << 20, 32 << 30, values.write_size),
        shown(values.write_size),
    ] = 1 << 30
    rollout_weight: Annotated[float | Literal["auto"], within(values.read_number, 0, 1, auto=True)] = "auto"
    # A program that rewrites a YAML file turns an unquoted `off` into `false`.
    stone_age: Annotated[StoneAge, word(StoneAge, false="off", no="off")] = "tactics"
    reader: bool = True
    exploration: Annotated[float | Literal["auto"], within(values.read_number, 0.1, 10, auto=True)] = "auto"
    value_bias: Annotated[float, within(values.read_number, 0, 1)] = 0.45
    caution: Annotated[float, within(values.read_number, 0, 10)] = 1.2
    rave: bool = True
    races: bool = True

    @property
    def network_file(self) -> Path | None:
        """Return the network's file. For `auto` it is the bundled one, which is always there."""
        known = {places.AUTO: BUNDLED_NETWORK, "default": BUNDLED_NETWORK, "none": None}
        return known.get(self.network, Path(self.network))

    @property
    def patterns_file(self) -> Path:
        return BUNDLED_PATTERNS if self.patterns == "default" else Path(self.patterns)


class PracticeSettings(Section):
    games: Annotated[int, within(values.read_whole_number, 1, 1_000_000)] | None = None  # None: for ever
    opponents: Annotated[list[Annotated[Opponent, word(Opponent)]], Field(min_length=1), LISTED] = [
        "random",
        "crawler",
    ]


class AccountSettings(Section):
    """What the entries of `servers` have in common."""

    kind: str
    name: Annotated[str, AfterValidator(_account_name)]
    strength: StrengthSettings | None = None
    time: TimeSettings | None = None
    overrides: list[Override] | None = None

    @property
    def site(self) -> str:
        """Return the server's identity. Accounts with the same site meet the same players."""
        return self.kind

    @property
    def secret(self) -> SecretStr | None:
        return None

    @property
    def login_site(self) -> str:
        """Return the identity of the login for which the secret is valid."""
        return self.site

    def shares_login(self, other: "AccountSettings") -> str | None:
        """Return the key that makes the two accounts the same login on the server, or None."""
        return None


class OgsAccount(AccountSettings):
    kind: Annotated[Literal["ogs"], word(Kind)]
    name: Annotated[str, AfterValidator(_account_name)] = "ogs"
    api_key: Annotated[SecretStr, AfterValidator(_api_key)]
    url: Annotated[str, AfterValidator(_url)] = PUBLIC_OGS
    challenges: ChallengeSettings | None = None
    conduct: ConductSettings | None = None

    @property
    def site(self) -> str:
        return self.url

    @property
    def secret(self) -> SecretStr:
        return self.api_key

    def shares_login(self, other: AccountSettings) -> str | None:
        return "api_key" if (self.site, self.secret) == (other.site, other.secret) else None


class CgosAccount(AccountSettings):
    kind: Annotated[Literal["cgos"], word(Kind)]
    name: Annotated[str, AfterValidator(_account_name)] = "cgos"
    host: Annotated[str, AfterValidator(read_host)]
    port: Annotated[int, within(values.read_whole_number, 1, 65535)]
    username: Annotated[str, AfterValidator(_cgos_username)]
    password: Annotated[SecretStr, AfterValidator(_cgos_password)]
    analysis: bool = True
    scoring: Annotated[Scoring, word(Scoring)] = "area"
    games: Annotated[int, within(values.read_whole_number, 1, 1_000_000)] | None = None  # None: for ever

    @property
    def site(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def secret(self) -> SecretStr:
        return self.password

    @property
    def login_site(self) -> str:
        return f"{self.username}@{self.site}"

    def shares_login(self, other: AccountSettings) -> str | None:
        return "username" if self.login_site == other.login_site else None


class KgsAccount(AccountSettings):
    kind: Annotated[Literal["kgs"], word(Kind)]
    name: Annotated[str, AfterValidator(_account_name)] = "kgs"
    socket: Annotated[Path, BeforeValidator(places.read_path)] | None = None
    lag: Annotated[
        float, within(values.read_duration, 0, 10, values.write_duration), shown(values.write_duration)
    ] = 0.25
    challenges: ChallengeSettings | None = None


AnyAccount: TypeAlias = OgsAccount | CgosAccount | KgsAccount
_KINDS: dict[str, type[AnyAccount]] = {"ogs": OgsAccount, "cgos": CgosAccount, "kgs": KgsAccount}


def kind_of_account(keys: Mapping[str, object]) -> type[AnyAccount]:
    """Return the account class that `kind` names, or else the one that fits the other keys best.

    The best fit makes validation report the wrong or missing `kind`, and not the other keys.
    """
    named = _KINDS.get(unicodedata.normalize("NFKC", str(keys.get("kind"))).strip().lower())
    return named or max(_KINDS.values(), key=lambda kind: len(keys.keys() & kind.model_fields.keys()))


def _account(entry: object, info: ValidationInfo) -> object:
    """Validate an entry as one kind of account. A pydantic union would report every kind's errors."""
    if isinstance(entry, AccountSettings):
        return entry
    kind = kind_of_account(entry if isinstance(entry, dict) else {})
    return kind.model_validate(entry, context=info.context)


class Settings(Section):
    servers: list[Annotated[AnyAccount, BeforeValidator(_account)]] = []
    strength: StrengthSettings = StrengthSettings()
    time: TimeSettings = TimeSettings()
    overrides: list[Override] = []
    engine: EngineSettings = EngineSettings()
    challenges: ChallengeSettings = ChallengeSettings()
    all_accounts: GameLimits = GameLimits()
    conduct: ConductSettings = ConductSettings()
    practice: PracticeSettings = PracticeSettings()
    service: ServiceSettings = ServiceSettings()
    web: WebSettings = WebSettings()
    log: LogSettings = LogSettings()
    notify: NotifySettings = NotifySettings()
    state_dir: Annotated[Path, BeforeValidator(places.read_path)] = Field(
        default_factory=places.default_state_dir
    )

    @field_validator("servers")
    @classmethod
    def _require_distinct_accounts(cls, accounts: list[AnyAccount]) -> list[AnyAccount]:
        """Number repeated default names, and raise ValueError if two accounts share a name or a login.

        Logs and metrics identify an account by name, and two logins to one would answer each move twice.
        """
        named: list[AnyAccount] = []
        for number, account in enumerate(accounts, 1):
            if "name" not in account.model_fields_set and any(other.kind == account.kind for other in named):
                account = account.model_copy(update={"name": f"{account.kind}-{number}"})
            for other in named:
                if other.name.lower() == account.name.lower():
                    raise ValueError(f"has two accounts named {account.name}")
                if key := account.shares_login(other):
                    raise ValueError(f"has the same {key} for {other.name} and {account.name}")
            named.append(account)
        return named

    def for_account(self, account: AccountSettings) -> Self:
        """Return the settings with the account's own sections laid over the general ones."""
        sections = ("strength", "time", "challenges", "conduct")
        own = {name: getattr(self, name).under(getattr(account, name, None)) for name in sections}
        # An account's own sections take precedence over the general overrides.
        always = [Override(strength=account.strength, time=account.time)] if self.overrides else []
        return self.model_copy(
            update=own | {"overrides": self.overrides + always + (account.overrides or [])}
        )

    def secrets(self) -> list[str]:
        """Return the keys, passwords and URLs that the log must never show."""
        hidden = [*(account.secret for account in self.servers), *self.notify.urls]
        return [secret.get_secret_value() for secret in hidden if secret]

    def socket_of(self, account: KgsAccount) -> Path:
        return account.socket or places.socket_folder(self.state_dir) / f"{account.name}.sock"

    def with_network_found(self) -> Self:
        """Return the settings with a fetched model's name replaced by its path under `state_dir`."""
        named = self.engine.network_file
        if named is None or named.is_absolute():
            return self
        network = str(places.fetched_model(self.state_dir, self.engine.network))
        return self.model_copy(update={"engine": self.engine.model_copy(update={"network": network})})
