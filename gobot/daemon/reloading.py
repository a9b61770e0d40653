"""Which settings a running daemon can take up, and which need a restart. No I/O."""

from gobot.settings.model import AnyAccount, Settings

_FIXED = ("engine", "practice", "state_dir")


def reloaded(old: Settings, new: Settings) -> tuple[Settings, list[str]]:
    """The new settings with all that cannot change left as it was, and the names of what is held back."""
    before, after = old.model_dump(), new.model_dump()
    held = [name for section in _FIXED for name in _differences(section, before[section], after[section])]
    held += _differences("web.listen", old.web.listen, new.web.listen)
    successors, servers = _successors(old, new), []
    for entry in old.servers:
        if successor := successors.get(entry.name):
            kept = _with_sections_of(successor, entry)
            held += _differences(f"servers.{entry.name}", kept.model_dump(), successor.model_dump())
            servers.append(kept)
        else:
            held.append(f"servers.{entry.name}")
            servers.append(entry)
    held += [f"servers.{entry.name}" for entry in new.servers if entry not in successors.values()]
    web = new.web.model_copy(update={"listen": old.web.listen})
    fixed = {section: getattr(old, section) for section in _FIXED}
    return new.model_copy(update={**fixed, "servers": servers, "web": web}), list(dict.fromkeys(held))


def removed_accounts(old: Settings, new: Settings) -> set[str]:
    """Return the names of the running accounts that the new settings do not have."""
    return {entry.name for entry in old.servers} - _successors(old, new).keys()


def _successors(old: Settings, new: Settings) -> dict[str, AnyAccount]:
    """Return the new entry for each running account that has one, by the account's name.

    The login decides first, since a default name passes to the next account when one is removed.
    """
    found = {entry.name: other for entry in old.servers for other in new.servers if entry.shares_login(other)}
    rest = {(other.kind, other.name): other for other in new.servers if other not in found.values()}
    return {
        entry.name: rest[key] for entry in old.servers if (key := (entry.kind, entry.name)) in rest
    } | found


def _with_sections_of(successor: AnyAccount, entry: AnyAccount) -> AnyAccount:
    """The sections that an account lays over the general ones can change; where and who it is cannot."""
    return entry.model_copy(
        update={name: value for name, value in successor if name in Settings.model_fields}
    )


def _differences(name: str, old: object, new: object) -> list[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        return [f"{name}.{key}" for key in old if old[key] != new[key]]
    return [name] if old != new else []
