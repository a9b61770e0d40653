"""What a reload applies, and what waits for a restart."""

from gobot.daemon.reload.changes import is_same_connection, reloaded
from gobot.settings.model import Settings

FIRST = {"kind": "ogs", "api_key": "a", "challenges": {"allow": "friend"}}
SECOND = {"kind": "ogs", "api_key": "b", "strength": {"level": "crawler"}}


def keys_by_name(settings):
    return {entry.name: entry.secret.get_secret_value() for entry in settings.servers}


def test_a_default_name_that_has_games_neither_changes_nor_passes_on():
    old, new = Settings(servers=[FIRST, SECOND]), Settings(servers=[SECOND])
    for busy in (["ogs"], ["ogs-2"]):
        applied, deferred = reloaded(old, new, busy)
        assert (keys_by_name(applied), deferred) == ({"ogs-2": "b"}, ["servers.ogs-2.name"])
    assert reloaded(old, new) == (new, [])
    applied, deferred = reloaded(new, old, ["ogs"])
    assert (keys_by_name(applied), deferred) == ({"ogs": "b"}, ["servers.ogs", "servers.ogs.name"])


def test_only_the_port_the_state_folder_and_practice_wait_for_a_restart(tmp_path):
    old = Settings(servers=[FIRST])
    sections = {"web": {"listen": "9", "live_analysis": True}, "engine": {"workers": 3}}
    new = Settings(servers=[FIRST, SECOND], state_dir=tmp_path, practice={"games": 1}, **sections)
    applied, deferred = reloaded(old, new)
    assert deferred == ["practice.games", "state_dir", "web.listen"]
    assert (applied.servers, applied.engine, applied.state_dir) == (new.servers, new.engine, old.state_dir)
    assert (applied.web.listen, applied.web.live_analysis) == (old.web.listen, True)


def test_a_daemon_that_started_without_accounts_gets_none():
    assert reloaded(Settings(), Settings(servers=[FIRST])) == (Settings(), ["servers.ogs"])


def test_an_accounts_own_sections_need_no_new_connection():
    first, same_key, other = (Settings(servers=[one]).servers[0] for one in (FIRST, SECOND | FIRST, SECOND))
    assert is_same_connection(first, same_key) and not is_same_connection(first, other)


def test_an_account_whose_new_name_is_held_back_keeps_its_own_and_plays_on():
    others = [{"kind": "ogs", "api_key": key} for key in "bcd"]
    applied, deferred = reloaded(Settings(servers=[FIRST, *others]), Settings(servers=others), ["ogs"])
    assert keys_by_name(applied) == {"ogs-2": "b", "ogs-3": "c", "ogs-4": "d"}
    assert deferred == [f"servers.ogs-{number}.name" for number in (2, 3, 4)]
