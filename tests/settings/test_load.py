import codecs
from pathlib import Path

import pytest
import yaml

from gobot.errors import InputError
from gobot.settings.fields import Section
from gobot.settings.load import MAX_BYTES, load_settings, load_state_dir, show_settings
from gobot.settings.model import Settings

ROOT = Path(__file__).parents[2]

CGOS = "{kind: CGOS, host: here, port: 6809, username: mybot, password: 0123}"
CLEAN = """\
servers:
  - kind: ogs
    name: café
    api_key: abc
time:
  max_move_time: 90
  ponder: false
engine:
  stone_age: "off"
challenges:
  board_sizes: [9, 13]
"""


@pytest.fixture
def load(tmp_path):
    def load(content, *overrides):
        path = tmp_path / "bot.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_settings(path, overrides)

    return load


@pytest.fixture
def error_message(load, tmp_path):
    def error_message(content, *overrides):
        with pytest.raises(InputError) as error:
            load(content, *overrides)
        return str(error.value).removeprefix(f"{tmp_path / 'bot.yaml'}, ")

    return error_message


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n"),
        CLEAN.replace("  ", "\N{NO-BREAK SPACE}" * 2),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\ntime:", "\n\N{BYTE ORDER MARK}time:"),
        CLEAN.replace("90", "1M30S"),
        CLEAN.encode("utf-16"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.replace("é", "e\N{COMBINING ACUTE ACCENT}"),
        CLEAN.replace('"off"', "off"),
        CLEAN.replace('"off"', "false"),
        CLEAN.replace('"off"', "\u201cOFF\u201d"),
        CLEAN.replace("ogs", "OGS").replace("false", "No"),
        CLEAN.replace("max_move_time: 90", "Max-Move-Time: 1:30"),
        CLEAN.replace("[9, 13]", "9x9, 13x13"),
        f"---\n{CLEAN}web:\nlog: {{}}\nstrength:\n  level:\n---\n",
    ],
    ids=lambda _: "",
)
def test_a_file_as_people_save_it_means_what_the_clean_one_does(load, content):
    settings = load(content)
    assert settings == load(CLEAN)
    assert (settings.time.max_move_time, settings.engine.stone_age) == (90, "off")


@pytest.mark.parametrize("content", ["", "# nothing yet\n", "---\n"])
def test_an_empty_file_gives_the_defaults(load, content):
    assert load(content) == load_settings(None) == Settings()


@pytest.mark.parametrize("key", ["0123", "1e3", "no", "1:30", "0x1F", "2024-01-01"])
def test_text_that_yaml_would_convert_stays_text(load, key):
    (account,) = load(f"servers:\n- kind: ogs\n  name: no\n  api_key: {key}\n").servers
    assert (account.name, account.api_key.get_secret_value()) == ("no", key)


def test_variables_are_expanded_once_and_never_read_as_yaml(load, monkeypatch):
    monkeypatch.setenv("KEY", "${OTHER}#[\n")
    monkeypatch.setenv("COUNT", "3")
    settings = load("servers:\n- kind: ogs\n  api_key: a$${b}${KEY}\nengine:\n  workers: ${COUNT} # ${UNSET}")
    assert settings.servers[0].api_key.get_secret_value() == "a${b}${OTHER}#["
    assert settings.engine.workers == 3


@pytest.mark.parametrize("saved", [b"0123", b"0123\n", b"\xef\xbb\xbf0123\r\n", "0123\r\n".encode("utf-16")])
def test_a_credential_comes_before_the_environment(load, error_message, monkeypatch, tmp_path, saved):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    monkeypatch.setenv("KEY", "stale")
    monkeypatch.setenv("PREFIX", "a")
    (tmp_path / "KEY").write_bytes(saved)
    (tmp_path / "FOLDER").mkdir()
    (account,) = load("servers:\n- kind: ogs\n  api_key: ${PREFIX}${KEY}b").servers
    assert account.api_key.get_secret_value() == "a0123b"
    assert error_message("state_dir: ${GOBOT_UNSET}").endswith(f"no credential of that name in {tmp_path}")
    assert error_message("state_dir: ${FOLDER}").startswith("line 1: cannot read the credential")


def test_overrides_win_in_order(load):
    settings = load(
        CLEAN,
        "time.max_move_time=5s",
        "time.max_move_time=2s",
        "time.ponder=",
        "challenges.board_sizes=[19]",
        "challenges.speeds=live,blitz",
        "servers.0.strength.level=random",
        "servers.1.kind=ogs",
        "servers.1.api_key=#x=1",
    )
    assert (settings.time.max_move_time, settings.time.ponder) == (2, True)
    assert (settings.challenges.board_sizes, settings.challenges.speeds) == ([19], ["live", "blitz"])
    assert settings.servers[0].strength.level == "random"
    assert (settings.servers[1].name, settings.servers[1].api_key.get_secret_value()) == ("ogs-2", "#x=1")


@pytest.mark.parametrize(
    ("overrides", "usual", "most"),
    [
        ([], 15, 60),
        (["time.max_move_time=2m"], 120, 120),
        (["time.usual_move_time=5s"], 5, 60),
        (["time.usual_move_time=5s", "time.max_move_time=8s"], 5, 8),
        (["time.usual_move_time=5s", "time.max_move_time=2s"], 2, 2),
        (["servers.0.time.max_move_time=30s"], 30, 30),
    ],
)
def test_a_limit_given_alone_is_the_time_of_an_ordinary_move_too(load, overrides, usual, most):
    settings = load("servers: [{kind: kgs}]", *overrides)
    time = settings.for_account(settings.servers[0]).time
    assert (time.move_time, time.max_move_time) == (usual, most)


def test_a_variable_that_is_overridden_need_not_be_set(load):
    assert load('servers: [{kind: ogs, api_key: "${GOBOT_UNSET}"}]', "servers=[]").servers == []


def test_accounts_share_settings_through_an_anchor_and_are_overridden_apart(load):
    text = "servers:\n- &base {kind: ogs, api_key: a, time: {ponder: no}}\n- {<<: *base, api_key: b}\n"
    first, second = load(text, "servers.0.time.ponder=yes").servers
    assert (first.time.ponder, second.time.ponder, second.api_key.get_secret_value()) == (True, False, "b")


def test_an_account_changes_only_the_keys_that_it_gives(load):
    settings = load(CLEAN, "servers.0.time.ponder=true")
    own = settings.for_account(settings.servers[0])
    assert (own.time.ponder, own.time.max_move_time, own.challenges) == (True, 90, settings.challenges)
    assert not settings.time.ponder


@pytest.mark.parametrize(
    ("key", "forms", "expected"),
    [
        ("rank", ["20k to 2d", "20K-2D", "2 dan .. 20 kyu", "[20k, 2d]", "20k, 2d"], (10, 31)),
        ("komi", ["-5 to 7.5", "-5-7.5", "[7.5, -5]", "-5..7.5", "7.5 to -5"], (-5, 7.5)),
        ("main_time", ["90 to 1h", "1:30 - 60m", "1m30s..3600"], (90, 3600)),
        ("block", ["[no, Ann Lee]", "no, Ann Lee"], ["no", "Ann Lee"]),
        ("block", ["[Null, off, 1:30]", "Null, off, 1:30"], ["Null", "off", "1:30"]),
        ("rank", ["5 kyu", "5K", "5-Kyu"], (25, 25)),
        ("rules", ["[New Zealand, AGA]", "new_zealand, aga"], ["new-zealand", "aga"]),
    ],
)
def test_ranges_and_names_as_people_type_them(load, key, forms, expected):
    for form in forms:
        settings = load(f"challenges:\n  {key}: {form}")
        assert getattr(settings.challenges, key) == expected
        assert load(show_settings(settings)).challenges == settings.challenges


def test_a_path_in_a_file_starts_from_its_folder_and_one_in_an_override_from_here(load, tmp_path):
    settings = load("state_dir: state\nengine: {network: nets/A.bin.gz}")
    assert settings.state_dir == tmp_path / "state"
    assert settings.engine.network_file == tmp_path / "nets/A.bin.gz"
    assert load("", "engine.network=./b").engine.network_file == Path("b").absolute()
    assert load("engine: {network: None}").engine.network_file is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("time:\n  pnder: true", "line 2: time.pnder is not a setting; did you mean ponder?"),
        ("engin:", "line 1: engin is not a setting; did you mean engine?"),
        ("time:\nponder: true", "line 2: ponder is not a setting; did you mean time.ponder?"),
        ("time.ponder: true", "line 1: time.ponder is not a setting; write each part"),
        ("log:\n  zzz: 1", "line 2: log.zzz is not a setting; the keys here are level, format"),
        ("time:\n  ponder: no\n  Ponder: yes", "line 3: ponder is given twice, first at line 2"),
        ("time:\n\tponder: no", "line 2: there is a tab"),
        ("time:\n  ponder: maybe", "line 2: time.ponder must be true or false, not 'maybe'"),
        ("time: 10s", "line 1: time must be a section"),
        ("time:\n  max_move_time: 0", "line 2: time.max_move_time must be from 0.001s to 3600s, not '0'"),
        ("engine:\n  workers: 65", "line 2: engine.workers must be from 1 to 64, or auto, not '65'"),
        ("engine:\n  memory: 512", "line 2: engine.memory must be from 64MiB to 32GiB, not '512'"),
        ("engine:\n  rollout_weight: nan", "line 2: engine.rollout_weight must be a number, or auto"),
        ("challenges:\n  board_sizes:\n  - 9\n  - 21", "line 4: each of challenges.board_sizes must be from"),
        ("challenges:\n  speeds: []", "line 2: challenges.speeds must not be empty"),
        ("challenges:\n  rank: 40k to 1d", "line 2: challenges.rank must be a rank from 30k to 9d"),
        ("challenges:\n  komi: [1, 2, 3]", "line 2: challenges.komi must be a range"),
        ("challenges:\n  komi: 6,5", "line 2: challenges.komi must be a range written `low to high`, or a"),
        ("servers:\n- kind: ogs\n  api_key: #1", "line 3: servers.0.api_key is missing; a value such as"),
        ("challenges:\n  overtime: 5s to 99h", "line 2: challenges.overtime must be from 0s to 86400s"),
        ("conduct:\n  greeting: " + "x" * 301, "line 2: conduct.greeting must be plain text of up to 300"),
        ("web:\n  listen: localhost", "line 2: web.listen must be host:port"),
        ("servers:\n- host: here\n  kind: igs", "line 3: servers.0.kind must be ogs, cgos or kgs, not 'igs'"),
        ("servers:\n- host: here", "line 2: servers.0.kind is missing"),
        ("servers:\n- {kind: kgs, lagg: 1}", "line 2: servers.0.lagg is not a setting; did you mean lag?"),
        ("servers:\n- {kind: kgs, url: x}", "line 2: servers.0.url is not a setting of this kind of account"),
        (f"servers: [{CGOS.replace('mybot', '9bot')}]", "line 1: servers.0.username must be 3 to 18 of"),
        (f"servers: [{CGOS.replace('here', 'here:1')}]", "line 1: servers.0.host must be a host's name"),
        (f"servers: [{CGOS}, {CGOS}]", "line 1: servers has the same username for cgos and cgos-2"),
        ("strength:\n  visits: 0.5", "line 2: strength.visits must be a whole number"),
        ("servers:\n- kind: ogs", "line 2: servers.0.api_key is missing"),
        ("servers:\n  kind: ogs", "line 1: servers must be a list"),
        ("servers:\n- {kind: ogs, api_key: ''}", "line 2: servers.0.api_key must not be empty"),
        ("servers: [&a {kind: ogs, api_key: k}, *a]", "line 1: servers has the same api_key for ogs and"),
        ("\nstate_dir: ${GOBOT_UNSET}", "line 2: the environment variable GOBOT_UNSET is not set"),
        ("state_dir: ${A:-b}", "line 1: a variable is written ${NAME}"),
        ("servers:\n- {kind: ogs, api_key: ${A}}", "line 2: inside brackets a variable needs quotes"),
        ("state_dir: 'abc\nlog:\n", "line 1: a quote is not closed"),
        ("challenges:\n  speeds: [live\nlog:\n", "line 2: a bracket is not closed"),
        ("log:\n---\ntime:\n", "line 3: a second document begins"),
        ("- time", "line 1: expected `key: value`"),
        ("log: &a [*a]", "line 1: the settings are nested too deeply"),
        ("log:\n\x07", "line 2: there is a control character"),
        ("# 碁碁碁碁\nlog:\n\x07", "line 3: there is a control character"),
        (CLEAN.encode("cp1252"), "line 3: this is not UTF-8; save the file as UTF-8"),
        (CLEAN.encode("utf-16-le"), "line 3: this is not UTF-8; save the file as UTF-8"),
    ],
)
def test_a_mistake_is_named_with_its_line(error_message, content, message):
    assert error_message(content).startswith(message)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("time.ponder", "--set time.ponder: expected section.key=value"),
        ("time.pondr=1", "--set: time.pondr is not a setting; did you mean ponder?"),
        ("engine.device=tpu", "--set: engine.device must be auto, cpu or cuda, not 'tpu'"),
        ("servers.3.name=x", "--set servers.3.name: that list has 1 entries"),
        ("servers.name=x", "--set servers.name: name an entry of the list by its number"),
    ],
)
def test_a_wrong_override_is_named(error_message, override, message):
    assert error_message(CLEAN, override).startswith(message)


@pytest.mark.parametrize(
    "content",
    [
        "servers: [{kind: ogs, api_key:hunter2}]",
        "servers: [{kind: ogs, api_key hunter2}]",
        "servers: [{kind: ogs, hunter2}]",
        "servers: [{kind: ogs, apikey: hunter2}]",
        "servers: [{kind: ogs, api_key: hunter2 x}]",
        "servers: [{kind: ogs, api_key: [hunter2]}]",
        "servers: [{kind: ogs, api_key: *hunter2}]",
        "servers: [{kind: ogs, api_key: !hunter2 }]",
        "servers: [{kind: ogs, api_key: 'hunter2}]",
        "servers: [{kind: ogs, api_key: a, url: 'https://me:hunter2@localhost'}]",
        "servers: [hunter2]",
        f"servers: [{CGOS.replace('0123', 'hunter2 new')}]",
        "servers:\n- kind: ogs\n    api_key:hunter2",
        "engine:\n  workers: ${SECRET}",
    ],
)
def test_no_message_shows_a_secret(error_message, monkeypatch, content):
    monkeypatch.setenv("SECRET", "hunter2")
    assert "hunter2" not in error_message(content)


def test_each_kind_of_account_is_named_for_it_and_shown_without_its_secret(load, tmp_path, monkeypatch):
    settings = load(f"servers: [{CGOS}, {{kind: kgs}}, {{kind: kgs, socket: b.sock}}]\nstate_dir: state")
    cgos, *bridges = settings.servers
    assert [account.name for account in settings.servers] == ["cgos", "kgs", "kgs-3"]
    assert (
        cgos.password.get_secret_value() == "0123" not in show_settings(settings).replace(str(tmp_path), "")
    )
    assert list(map(settings.socket_of, bridges)) == [tmp_path / "state/kgs.sock", tmp_path / "b.sock"]
    monkeypatch.setenv("RUNTIME_DIRECTORY", "/run/gobot")
    assert f"--connect {settings.socket_of(bridges[0])}\n" in (ROOT / "config/kgsgtp.properties").read_text()


def test_a_network_may_be_named_as_it_was_fetched(load, tmp_path):
    def network():
        return load("state_dir: state\nengine: {network: b6.c96}").engine.network_file

    (tmp_path / "state/models").mkdir(parents=True)
    assert network() == tmp_path / "state/models/b6.c96.safetensors"
    for file in ("state/models/b6.c96.txt.gz", "state/models/b6.c96.bin.gz", "b6.c96"):
        (tmp_path / file).touch()
        assert network() == tmp_path / file


def test_the_state_folder_is_found_whatever_else_is_wrong(tmp_path):
    (path := tmp_path / "bot.yaml").write_text("state_dir: state\ntime: {ponder: '${GOBOT_UNSET}'}\nlgo: 1")
    assert load_state_dir(path) == tmp_path / "state"
    assert load_state_dir(path, ["state_dir=/else"]) == Path("/else")
    with pytest.raises(InputError, match="did you mean state_dir"):
        load_state_dir(path, ["state_dri=/else"])


def test_files_that_cannot_be_settings(error_message, tmp_path):
    assert "too large" in error_message(b"#" * (MAX_BYTES + 1))
    assert "nested too deeply" in error_message("- " * 2000)
    assert "repeated too often" in error_message(f"challenges: {{block: [&a {'x' * 10_000}{', *a' * 300}]}}")
    with pytest.raises(InputError, match=r"absent\.yaml: No such file"):
        load_settings(tmp_path / "absent.yaml")


def test_what_is_shown_masks_secrets_and_can_be_read_back(load):
    settings = load(CLEAN, "servers.0.api_key=hunter2", "servers.0.time.ponder=on", "engine.memory=300MB")
    shown = show_settings(settings)
    assert "hunter2" not in shown + repr(settings)
    again = load(shown, "servers.0.api_key=hunter2")
    assert again.servers[0].time == settings.for_account(settings.servers[0]).time
    assert again.model_dump(exclude={"servers"}) == settings.model_dump(exclude={"servers"})


@pytest.mark.parametrize("name", ["ogs.yaml", "two-accounts.yaml", "three-servers.yaml"])
def test_the_examples_load(name, monkeypatch):
    monkeypatch.setenv("OGS_API_KEY", "one")
    monkeypatch.setenv("CGOS_PASSWORD", "three")
    monkeypatch.setenv("OGS_BEGINNERS_API_KEY", "two")
    assert load_settings(ROOT / "config" / name).servers[0].api_key.get_secret_value() == "one"


def test_the_full_example_and_the_manual_have_every_setting():
    example = ROOT / "config/gobot.yaml"
    assert load_settings(example) == Settings()
    written, manual = yaml.safe_load(example.read_text()), (ROOT / "docs/configuration.md").read_text()
    for name, section in Settings():
        if isinstance(section, Section):
            assert list(written[name]) == [key for key, _ in section]
            assert [key for key, _ in section if f"`{name}.{key}`" not in manual] == []
