"""Any number of gtp2ogs files as one settings file."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gobot.errors import InputError
from gobot.importers.gtp2ogs.account import MAX_INSTANCES, ImportedAccount
from gobot.importers.gtp2ogs.config import read_config
from gobot.settings import document
from gobot.settings.explain import explain
from gobot.settings.load import dump_yaml
from gobot.settings.model import PUBLIC_OGS, Settings
from gobot.text import printable

KEY_VARIABLE = "OGS_API_KEY"
MIN_KEY_LENGTH = 8  # A shorter one is a placeholder, and could be part of any word.
MAX_NAME_LENGTH = 60


@dataclass(frozen=True)
class Imported:
    text: str  # the settings file
    notes: list[str]  # what was not carried over
    variables: dict[str, Path]  # the variable that each file's key must be put in
    keys: dict[str, str] = field(repr=False)  # by variable, for the files that have one

    def environment_file(self) -> str:
        """Return the keys as lines that both a shell and systemd read."""
        return "".join(f"{variable}={shlex.quote(key)}\n" for variable, key in self.keys.items())


def import_files(paths: Sequence[Path]) -> Imported:
    """Return the settings for one account a file. Raise InputError if a file cannot be read or converted."""
    accounts = [ImportedAccount(path, read_config(path)) for path in paths]
    _require_distinct(accounts)
    _add_up_instances(accounts)
    names = _account_names(paths)
    variables = (
        [KEY_VARIABLE] if len(paths) == 1 else [f"{KEY_VARIABLE}_{_identifier(name)}" for name in names]
    )
    keys = {
        variable: key for variable, each in zip(variables, accounts, strict=True) if (key := _key_of(each))
    }
    general = _take_common(accounts)
    if any(account.config.verbosity >= 2 for account in accounts):
        general["log"] = {"level": "debug"}
    servers = [_entry(*each) for each in zip(accounts, names, strict=True)]
    _require_valid(servers, general, paths)
    for entry, variable in zip(servers := _escaped(servers), variables, strict=True):
        entry["api_key"] = f"${{{variable}}}"
    notes = [
        printable(f"{account.path}: {note}") for account in accounts for note in dict.fromkeys(account.notes)
    ]
    sections = [
        dump_yaml({key: section}) for key, section in {"servers": servers, **_escaped(general)}.items()
    ]
    header = "".join(f"# {line}\n" for line in ("Imported from gtp2ogs's settings.", *notes))
    text = "\n".join([header, *sections])
    for account in accounts:
        if len(key := _key_of(account)) >= MIN_KEY_LENGTH and key in text:
            raise InputError(
                f"{account.path}: its API key is also in a setting other than apikey; take it out there"
            )
    return Imported(text, notes, dict(zip(variables, paths, strict=True)), keys)


def _key_of(account: ImportedAccount) -> str:
    """Return the account's key, or "" if the file has none or only a placeholder of several words."""
    key = account.config.apikey.get_secret_value().strip()
    return key if re.fullmatch(r"[!-~]+", key) else ""


def _require_distinct(accounts: Sequence[ImportedAccount]) -> None:
    logins: dict[object, ImportedAccount] = {}
    for account in accounts:
        login = _key_of(account) or account.path.resolve(), (account.config.server or PUBLIC_OGS).rstrip("/")
        if (other := logins.setdefault(login, account)) is not account:
            raise InputError(f"{other.path} and {account.path} are the same bot; give only one of them")


def _add_up_instances(accounts: Sequence[ImportedAccount]) -> None:
    """Give bots that have the same engine the sum of their processes, since they will share one pool."""
    strengths = [strength for account in accounts if (strength := account.sections["strength"])]
    engines = [strength | {"instances": None} for strength in strengths]
    counts = [strength["instances"] for strength in strengths]
    for strength, engine in zip(strengths, engines, strict=True):
        total = sum(count for count, other in zip(counts, engines, strict=True) if other == engine)
        strength["instances"] = min(total, MAX_INSTANCES)


def _account_names(paths: Sequence[Path]) -> list[str]:
    """Return each file's name, or its folder's where files share one, numbered if two are still alike."""
    stems = Counter(path.stem for path in paths)
    names: list[str] = []
    for path in paths:
        source = path.stem if stems[path.stem] == 1 else path.resolve().parent.name
        name = base = "-".join(re.findall(r"\w+", source))[:MAX_NAME_LENGTH] or "ogs"
        number = 1
        while _identifier(name) in map(_identifier, names):
            name = f"{base}-{(number := number + 1)}"
        names.append(name)
    return names


def _identifier(name: str) -> str:
    return "_".join(re.findall(r"[A-Z0-9]+", name.upper())) or "BOT"


def _take_common(accounts: Sequence[ImportedAccount]) -> dict[str, Any]:
    """Remove from the accounts each setting that all of them have alike, and return those by section."""
    common: dict[str, Any] = {}
    for name, first in accounts[0].sections.items():
        sections = [account.sections[name] for account in accounts]
        for key, value in list(first.items()):
            if all(key in section and section[key] == value for section in sections):
                common.setdefault(name, {})[key] = value
                for section in sections:
                    del section[key]
    return common


def _entry(account: ImportedAccount, name: str) -> dict[str, Any]:
    """Return the account's entry in `servers`, with its name in place of the key."""
    optional = {"url": account.config.server, **account.sections, "overrides": account.overrides}
    entry = {"kind": "ogs", "name": name, "api_key": _identifier(name)}
    return entry | {key: value for key, value in optional.items() if value}


def _require_valid(servers: list[dict[str, Any]], general: dict[str, Any], paths: Sequence[Path]) -> None:
    """Raise InputError unless gobot would load the settings."""
    try:
        Settings.model_validate(_as_text({"servers": servers, **general}))
    except ValidationError as failure:
        section, number, *_ = (*failure.errors()[0]["loc"], None)
        path = paths[number if section == "servers" and isinstance(number, int) else 0]
        raise InputError(
            explain(failure, document.SettingEntry({}, f"{path} cannot be carried over"))
        ) from None


def _mapped(tree: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(tree, dict):
        return {key: _mapped(value, change) for key, value in tree.items()}
    return [_mapped(item, change) for item in tree] if isinstance(tree, list) else change(tree)


def _as_text(tree: Any) -> Any:
    """Return the tree as the settings' reader would hand it over, with every value as text."""
    return _mapped(tree, str)


def _escaped(tree: Any) -> Any:
    """Return the tree with no text that would be read as a variable."""
    return _mapped(tree, lambda value: value.replace("${", "$${") if isinstance(value, str) else value)
