import os
from dataclasses import replace
from unittest import mock

import pytest

from gobot.daemon.state_dir import locked
from gobot.errors import InputError
from gobot.settings.installed import Service, join_service
from gobot.settings.load import (
    load_sections,
    load_service_keys,
    load_settings,
    load_state_dir,
    reload_settings,
)

ACCOUNTS = """
servers:
  - {kind: ogs, api_key: "${OGS_API_KEY}"}
  - {kind: ogs, name: second, api_key: "${SECOND_KEY}"}
"""


@pytest.fixture
def service(tmp_path):
    names = "gobot.service", "etc/gobot.yaml", "etc/secrets.env", "credstore", "state", "run"
    service = Service(*(tmp_path / name for name in names), administrator=os.geteuid())
    for folder in (service.config.parent, service.credentials, service.state, service.runtime):
        folder.mkdir()
    service.config.write_text(ACCOUNTS)
    (service.credentials / "OGS_API_KEY").write_text("first\n")
    service.secrets.write_text('# SECOND_KEY=old\nwrong line\nSECOND_KEY = "it\'s#2"\n')
    with mock.patch.dict(os.environ, {"XDG_STATE_HOME": str(tmp_path / "own")}, clear=True):
        yield service


@pytest.mark.parametrize("name", [None, "gobot.yaml", "draft.yaml"])
def test_root_gets_the_services_state_and_keys(service, name):
    service.config.with_name("draft.yaml").write_text(ACCOUNTS)
    settings = load_settings(join_service(name and service.config.with_name(name), service))
    assert settings.state_dir == service.state
    assert [account.secret.get_secret_value() for account in settings.servers] == ["first", "it's#2"]


def test_a_reload_gets_the_units_keys_as_they_are_now_and_no_others(service, tmp_path):
    service.unit.write_text(
        "[Service]\nLoadCredential=OGS_API_KEY\nLoadCredential=ABSENT\n#LoadCredential=DB\n"
    )
    (drop_ins := tmp_path / "gobot.service.d").mkdir()
    (drop_ins / "override.conf").write_text(f"LoadCredential=THIRD:{tmp_path}/third\n")
    for file in (tmp_path / "third", service.credentials / "DB"):
        file.write_text("other")
    keys = load_service_keys(None, service)
    assert keys == {"OGS_API_KEY": "first", "SECOND_KEY": "it's#2", "THIRD": "other"}
    os.environ.update(OGS_API_KEY="stale", SECOND_KEY="stale")
    assert reload_settings(service.config, (), keys).servers[0].secret.get_secret_value() == "first"
    assert load_service_keys(service.config.with_name("other.yaml"), service) is None
    assert load_service_keys(None, replace(service, administrator=os.geteuid() + 1)) is None


def test_a_service_that_has_never_started_is_known_by_its_unit(service):
    service.state.rmdir()
    assert join_service(None, service) is None
    service.unit.touch()
    assert join_service(None, service) == service.config


def test_other_users_files_and_folders_are_left_alone(service, tmp_path):
    assert join_service(None, replace(service, administrator=os.geteuid() + 1)) is None
    assert join_service(tmp_path / "mine.yaml", service) == tmp_path / "mine.yaml"
    assert load_settings(None).state_dir == tmp_path / "own/gobot"
    os.environ["STATE_DIRECTORY"] = str(tmp_path / "chosen")
    assert load_settings(join_service(None, service)).state_dir == tmp_path / "chosen"


def test_a_running_service_is_found_in_a_folder_that_only_it_knows(service, tmp_path):
    join_service(None, service)
    with locked(tmp_path / "elsewhere"):
        assert load_state_dir(None) == tmp_path / "elsewhere"
        assert load_state_dir(None, [f"state_dir={tmp_path}"]) == tmp_path


def test_the_networks_are_found_without_the_keys(service):
    service.config.write_text(ACCOUNTS + "state_dir: kept\nengine: {network: b10}")
    settings = load_sections(service.config, (), "state_dir", "engine")
    assert settings.engine.network_file == service.config.parent / "kept/models/b10.safetensors"


@pytest.mark.parametrize("text", ["", "# servers:\n", "---\n"])
def test_an_emptied_file_is_not_reloaded_whatever_the_command_line_adds(service, text):
    service.config.write_text(text)
    with pytest.raises(InputError, match=r"gobot\.yaml is empty"):
        reload_settings(service.config, ["servers.0.kind=kgs"])
