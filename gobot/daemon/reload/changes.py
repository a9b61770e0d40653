"""Which settings a running daemon can apply, and which need a restart. No I/O."""

from collections.abc import Collection

from gobot.settings.model import AnyAccount, Settings

_RESTART_ONLY = ("practice", "state_dir")


def reloaded(old: Settings, new: Settings, busy: Collection[str] = ()) -> tuple[Settings, list[str]]:
    """Return the settings to run with, and the names of the changed ones that need a restart.

    The result is `new`, except that a setting which needs a restart keeps its value from `old`. `busy` names
    the accounts that have games.
    """
    before, after = old.model_dump(), new.model_dump()
    deferred = [
        name for section in _RESTART_ONLY for name in _differences(section, before[section], after[section])
    ]
    deferred += _differences("web.listen", old.web.listen, new.web.listen)
    if old.servers:
        servers, deferred_accounts = _accounts_to_run(old, new, busy)
    else:  # Whoever started the daemon without accounts has supplied its own, and keeps no quotas for these.
        servers, deferred_accounts = [], [f"servers.{entry.name}" for entry in new.servers]
    web = new.web.model_copy(update={"listen": old.web.listen})
    fixed = {section: getattr(old, section) for section in _RESTART_ONLY}
    return new.model_copy(update={**fixed, "servers": servers, "web": web}), deferred + deferred_accounts


def _accounts_to_run(
    old: Settings, new: Settings, busy: Collection[str]
) -> tuple[list[AnyAccount], list[str]]:
    """Return the new entries, and the names of the changes that wait.

    Games are recorded under their account's name, so a name that has games neither changes nor passes on.
    A default name passes to the next account when one is removed, so logins and not names are compared.
    """
    old_names = {
        entry.name: running.name
        for entry in new.servers
        for running in old.servers
        if running.shares_login(entry) and running.name != entry.name
    }
    kept_names = {name: old_name for name, old_name in old_names.items() if {name, old_name} & {*busy}}
    # An account that would be given a kept name keeps its own too.
    while displaced := (old_names.keys() & kept_names.values()) - kept_names.keys():
        kept_names |= {name: old_names[name] for name in displaced}
    servers, deferred = [], []
    for entry in new.servers:
        if name := kept_names.get(entry.name):
            servers.append(entry.model_copy(update={"name": name}))
            deferred.append(f"servers.{name}.name")
        elif entry.name in kept_names.values():
            deferred.append(f"servers.{entry.name}")
        else:
            servers.append(entry)
    return servers, deferred


def is_same_connection(one: AnyAccount, other: AnyAccount) -> bool:
    """Return whether two entries differ in their sections at most, so that one client serves for both."""
    sections = set(Settings.model_fields)
    return one.model_dump(exclude=sections) == other.model_dump(exclude=sections)


def _differences(name: str, old: object, new: object) -> list[str]:
    """Return the dotted names of the keys that differ in a section, or `name` if a single value differs."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [f"{name}.{key}" for key in old if old[key] != new[key]]
    return [name] if old != new else []
