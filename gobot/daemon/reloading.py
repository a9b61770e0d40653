"""Which settings a running daemon can apply, and which need a restart. No I/O."""

from gobot.settings.model import AnyAccount, Settings

_RESTART_ONLY = ("engine", "practice", "state_dir")


def reloaded(old: Settings, new: Settings) -> tuple[Settings, list[str]]:
    """Return the settings to run with, and the names of the changed ones that need a restart.

    The result is `new`, except that a setting which needs a restart keeps its value from `old`.
    """
    before, after = old.model_dump(), new.model_dump()
    deferred = [
        name for section in _RESTART_ONLY for name in _differences(section, before[section], after[section])
    ]
    deferred += _differences("web.listen", old.web.listen, new.web.listen)
    matches, servers = _match_accounts(old, new), []
    for entry in old.servers:
        if new_entry := matches.get(entry.name):
            merged = _with_sections_of(new_entry, entry)
            deferred += _differences(f"servers.{entry.name}", merged.model_dump(), new_entry.model_dump())
            servers.append(merged)
        else:
            deferred.append(f"servers.{entry.name}")
            servers.append(entry)
    deferred += [f"servers.{entry.name}" for entry in new.servers if entry not in matches.values()]
    web = new.web.model_copy(update={"listen": old.web.listen})
    fixed = {section: getattr(old, section) for section in _RESTART_ONLY}
    return new.model_copy(update={**fixed, "servers": servers, "web": web}), list(dict.fromkeys(deferred))


def removed_accounts(old: Settings, new: Settings) -> set[str]:
    """Return the names of the running accounts that the new settings do not have."""
    return {entry.name for entry in old.servers} - _match_accounts(old, new).keys()


def _match_accounts(old: Settings, new: Settings) -> dict[str, AnyAccount]:
    """Return the new entry for each running account that has one, by the account's name.

    Accounts are matched by login before name, since a default name passes to the next account when one is
    removed.
    """
    found = {entry.name: other for entry in old.servers for other in new.servers if entry.shares_login(other)}
    unmatched = {(other.kind, other.name): other for other in new.servers if other not in found.values()}
    return {
        entry.name: unmatched[key] for entry in old.servers if (key := (entry.kind, entry.name)) in unmatched
    } | found


def _with_sections_of(new_entry: AnyAccount, entry: AnyAccount) -> AnyAccount:
    """Return `entry` with the sections of `new_entry`. Its name, address and login stay as they are."""
    return entry.model_copy(
        update={name: value for name, value in new_entry if name in Settings.model_fields}
    )


def _differences(name: str, old: object, new: object) -> list[str]:
    """Return the dotted names of the keys that differ in a section, or `name` if a single value differs."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [f"{name}.{key}" for key in old if old[key] != new[key]]
    return [name] if old != new else []
