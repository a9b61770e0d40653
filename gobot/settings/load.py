"""Loading Settings from a file, the environment and `--set`, and writing them back as text."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from gobot.errors import InputError
from gobot.settings import document
from gobot.settings.document import SettingEntry
from gobot.settings.explain import KNOWN_KEYS, explain
from gobot.settings.installed import (
    INSTALLED,
    Service,
    credential_files,
    is_about_service,
    join_service,
    read_environment_file,
)
from gobot.settings.model import Settings, kind_of_account
from gobot.settings.places import state_link

MAX_BYTES = 1 << 20

_VARIABLE = re.compile(r"\$\$\{|\$\{(?:([A-Za-z_][A-Za-z0-9_]*)\})?")
_PATH_SETTINGS = ("network", "patterns", "state_dir", "socket", "directory")


def load_settings(path: Path | None, overrides: Sequence[str] = ()) -> Settings:
    """Return the defaults, overlaid by the file if any and then by each `section.key=value`.

    Raise InputError, naming the line and the key where it can, for any mistake.
    """
    return _validated(*_load_tree(path, overrides))


def reload_settings(
    path: Path | None, overrides: Sequence[str] = (), variables: Mapping[str, str] | None = None
) -> Settings:
    """Load as `load_settings` does, but raise InputError for an empty file.

    An editor or a full disk may leave the file empty. `variables` take precedence over the credentials and
    the environment, which are as they were at the start.
    """
    return _validated(*_load_tree(path, overrides, allow_empty=False), variables)


def load_without_secrets(path: Path | None, overrides: Sequence[str] = ()) -> Settings:
    """Load as `load_settings` does, but with a placeholder for each key and password, and no `notify`.

    Accounts that have the same key get the same placeholder, so that this mistake is still reported.
    """
    root, folders = _load_tree(path, overrides)
    assert isinstance(root.value, dict)
    root.value.pop("notify", None)
    accounts = root.value["servers"].value if "servers" in root.value else None
    for number, account in enumerate(accounts if isinstance(accounts, list) else ()):
        if isinstance(keys := account.value, dict):
            kind = kind_of_account({name: entry.value for name, entry in keys.items()})
            for name in kind.model_fields.keys() & {"api_key", "password"}:
                written = keys[name].value if name in keys and keys[name].value else number
                keys[name] = SettingEntry(hashlib.sha256(ascii(written).encode()).hexdigest(), account.where)
    return _validated(root, folders)


def load_sections(path: Path | None, overrides: Sequence[str], *sections: str) -> Settings:
    """Load only `sections` from the file, so that a command needs no secrets and ignores other mistakes."""
    root, folders = _load_tree(path, overrides)
    assert isinstance(root.value, dict)
    kept = {key: entry for key, entry in root.value.items() if key in sections or entry.where == "--set"}
    kept.pop("servers", None)
    return _validated(SettingEntry(kept, root.where), folders)


def load_state_dir(path: Path | None, overrides: Sequence[str] = ()) -> Path:
    """Return the state folder. With no file or overrides, prefer the one that the service links to.

    The service's file may have changed since it started, or may have a mistake.
    """
    file = join_service(path)
    if not (path or overrides) and (link := state_link()) and os.path.isdir(link):  # noqa: PTH112 (never raises)
        return link.resolve()
    return load_sections(file, overrides, "state_dir").state_dir


def load_service_keys(path: Path | None, service: Service = INSTALLED) -> dict[str, str] | None:
    """Return the variables that the service would get if it started now, or None if `path` is not its file.

    systemd reads them only at a start, and only root can read them again. Raise InputError if that fails.
    """
    if not is_about_service(path, service) or (path and path.resolve() != service.config.resolve()):
        return None
    files = credential_files(service)
    credentials = {name: _credential(file, str(service.unit)) for name, file in files.items()}
    found = {name: value for name, value in credentials.items() if value is not None}
    return read_environment_file(service.secrets) | found


def _load_tree(
    path: Path | None, overrides: Sequence[str], *, allow_empty: bool = True
) -> tuple[SettingEntry, dict[str, Path]]:
    """Return the file's tree with the overrides applied, and the base folder of each relative path in it."""
    root = _read(path) if path else SettingEntry({}, "the defaults")
    if path and not (root.value or allow_empty):
        raise InputError(f"{path} is empty")
    overridden = {_apply_override(root, override).rpartition(".")[2] for override in overrides}
    folders = {name: path.absolute().parent for name in _PATH_SETTINGS if path and name not in overridden}
    return root, folders


def _validated(
    root: SettingEntry, folders: dict[str, Path], variables: Mapping[str, str] | None = None
) -> Settings:
    try:
        return Settings.model_validate(
            _to_plain_data(root, variables or {}), context=folders
        ).with_network_found()
    except ValidationError as failure:
        raise InputError(explain(failure, root)) from None


def settings_in_effect(settings: Settings) -> dict[str, Any]:
    """Return the settings as people write them, with secrets masked.

    An account shows only the sections that it overrides.
    """
    tree = settings.model_dump(mode="json", exclude_none=True)
    for account, shown in zip(settings.servers, tree["servers"], strict=True):
        own = settings.for_account(account).model_dump(mode="json", exclude_none=True)
        shown |= {name: own[name] for name in shown.keys() & own.keys()}
        if account.kind == "kgs":
            shown["socket"] = str(settings.socket_of(account))
    return tree


def show_settings(settings: Settings) -> str:
    return dump_yaml(settings_in_effect(settings))


def dump_yaml(tree: dict[str, Any]) -> str:
    """Return YAML with its keys in their order, and each list of plain values on one line."""
    return yaml.dump(tree, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)


class _Dumper(yaml.SafeDumper):
    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> Any:
        return super().represent_sequence(tag, sequence, not any(isinstance(item, dict) for item in sequence))


def _read_text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is too large for a settings file: the limit is {MAX_BYTES >> 20} MiB")
    return document.decode(data, str(path))


def _read(path: Path) -> SettingEntry:
    try:
        root = document.parse(_read_text(path), str(path))
    except OSError as error:
        raise InputError(f"cannot read the settings in {path}: {error.strerror}") from None
    if not isinstance(root.value, dict | None):
        raise InputError(f"{root.where}: expected `key: value`, with a space after the colon")
    return SettingEntry(root.value or {}, root.where)


def _apply_override(root: SettingEntry, override: str) -> str:
    """Apply one `section.key=value` to the tree and return its key. Raise InputError if it is malformed."""
    name, equals, text = (part.strip() for part in override.partition("="))
    if not equals or not re.fullmatch(r"[\w-]+(\.[\w-]+){0,7}", name):
        raise InputError(f"--set {document.show_key(name)}: expected section.key=value")
    name, where = document.normal_key(name), "--set"
    entry = root
    for step in name.split("."):
        if re.fullmatch(r"[0-9]{1,6}", step) and entry is not root:
            items = entry.value = entry.value if isinstance(entry.value, list) else []
            if int(step) > len(items):
                raise InputError(f"--set {name}: that list has {len(items)} entries, numbered from 0")
            if int(step) == len(items):
                items.append(SettingEntry(None, where))
            entry = items[int(step)]
        elif isinstance(entry.value, list):
            raise InputError(f"--set {name}: name an entry of the list by its number, as in servers.0.name")
        else:
            keys = entry.value = entry.value if isinstance(entry.value, dict) else {}
            entry = keys.setdefault(step, SettingEntry(None, where))
    bracketed = text.startswith(("[", "{", '"', "'")) and text.endswith(("]", "}", '"', "'"))
    entry.value = document.parse(text, where, numbered=False).value if bracketed else text or None
    entry.where = where
    return name


def _to_plain_data(entry: SettingEntry, variables: Mapping[str, str]) -> object:
    """Return the tree as dicts, lists and text, with variables expanded and empty known keys left out."""
    if isinstance(entry.value, dict):
        return {
            key: _to_plain_data(item, variables)
            for key, item in entry.value.items()
            if not _is_blank(key, item)
        }
    if isinstance(entry.value, list):
        return [_to_plain_data(item, variables) for item in entry.value]
    return entry.value and _VARIABLE.sub(lambda match: _expand(match, entry.where, variables), entry.value)


def _is_blank(key: str, entry: SettingEntry) -> bool:
    """Return whether a known key was left empty, and so takes its default.

    An unknown key is kept, and so reported, even when empty: it may be a `key:value` run together.
    """
    return entry.value is None and key in KNOWN_KEYS


def _expand(match: re.Match[str], where: str, variables: Mapping[str, str]) -> str:
    if match[0] == "$${":
        return "${"
    if not match[1]:
        raise InputError(f"{where}: a variable is written ${{NAME}}; for a plain ${{ write $${{")
    if match[1] in variables:
        return variables[match[1]]
    name, folder = match[1], os.environ.get("CREDENTIALS_DIRECTORY")  # systemd's LoadCredential=
    if folder and (credential := _credential(Path(folder, name), where)) is not None:
        return credential
    if name not in os.environ:
        nor = f", and there is no credential of that name in {folder}" if folder else ""
        raise InputError(f"{where}: the environment variable {name} is not set{nor}")
    return os.environ[name]


def _credential(path: Path, where: str) -> str | None:
    """Return a credential without its trailing newline, or None if it does not exist.

    An editor or `echo` leaves such a newline. Raise InputError if the file cannot be read.
    """
    try:
        return _read_text(path).rstrip("\r\n")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"{where}: cannot read the credential {path}: {error.strerror}") from None
