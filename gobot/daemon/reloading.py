"""Which settings a running daemon can take up, and which need a restart. No I/O."""

from gobot.settings.model import AnyAccount, Settings

_FIXED = ("engine", "practice", "state_dir")


def reloaded(old: Settings, new: Settings) -> tuple[Settings, list[str]]:
    """The new settings with all that cannot change left as it was, and the names of what is held back."""
    before, after = old.model_dump(), new.model_dump()
    held = [name for section in _FIXED for name in _differences(section, before[section], after[section])]
    held += _differences("web.listen", old.web.listen, new.web.listen)
    wanted, servers = {entry.name: entry for entry in new.servers}, []
    for entry in old.servers:
        successor = wanted.pop(entry.name, None)
        if successor and successor.kind == entry.kind:
            kept = _with_sections_of(successor, entry)
            held += _differences(f"servers.{entry.name}", kept.model_dump(), successor.model_dump())
            servers.append(kept)
        else:
            held.append(f"servers.{entry.name}")
            servers.append(entry)
    held += [f"servers.{name}" for name in wanted]
    web = new.web.model_copy(update={"listen": old.web.listen})
    fixed = {section: getattr(old, section) for section in _FIXED}
    return new.model_copy(update={**fixed, "servers": servers, "web": web}), held


def _with_sections_of(successor: AnyAccount, entry: AnyAccount) -> AnyAccount:
    """The sections that an account lays over the general ones can change; where and who it is cannot."""
    return entry.model_copy(
        update={name: value for name, value in successor if name in Settings.model_fields}
    )


def _differences(name: str, old: object, new: object) -> list[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        return [f"{name}.{key}" for key in old if old[key] != new[key]]
    return [name] if old != new else []
