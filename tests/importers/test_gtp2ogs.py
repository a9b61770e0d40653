"""`gobot import gtp2ogs`, judged by the settings that its output loads as."""

import json
import subprocess

import pytest
from typer.testing import CliRunner

from gobot.cli.main import app
from gobot.errors import InputError
from gobot.importers.gtp2ogs.merging import import_files
from gobot.play.levels import GameContext, settings_for
from gobot.settings.load import load_settings
from gobot.settings.policy import DEFAULT_GREETING
from gobot.settings.unreachable_limits import unreachable_limits
from gobot.settings.values import read_rank

KEY = "5f1c0ffee5f1c0ffee"
DAY = 86_400
SIMPLE = {"simple": {"per_move_time_range": [2, 9]}}


@pytest.fixture
def write(tmp_path):
    def write(name="bot", **keys):
        path = tmp_path / f"{name}.json5"
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({"apikey": f"{KEY}{name}", "bot": {"command": ["sh"]}} | keys))
        return path

    return write


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(*paths):
        """Return each account's own settings, and the notes."""
        imported = import_files(paths)
        assert KEY not in imported.text
        for variable, key in imported.keys.items():
            monkeypatch.setenv(variable, key)
        (tmp_path / "gobot.yaml").write_text(imported.text)
        settings = load_settings(tmp_path / "gobot.yaml")
        assert unreachable_limits(settings) == []
        return *map(settings.for_account, settings.servers), [
            note.partition(": ")[2] for note in imported.notes
        ]

    return load


def test_the_defaults_of_gtp2ogs_are_written_out(write, load):
    own, notes = load(write())
    policy = own.challenges
    assert (notes, own.servers[0].secret.get_secret_value()) == ([], f"{KEY}bot")
    assert (own.strength.command, own.strength.instances) == (("sh",), 7)
    assert (own.time.min_move_time, own.time.max_move_time) == (1.5, 3600)
    assert (policy.speeds, policy.board_sizes) == (["rapid", "live", "correspondence"], [9, 13, 19])
    assert [policy.most_at(speed) for speed in policy.speeds] == [3, 3, 500]
    assert (policy.max_games, policy.most_with_one_player) == (506, 1)
    assert policy.ranges_for("rapid", "fischer").overtime == (3, 30)
    assert policy.ranges_for("live", "byoyomi").model_dump(include={"main_time", "overtime", "periods"}) == {
        "main_time": (0, 3600),
        "overtime": (10, 300),
        "periods": (1, 10),
    }
    assert policy.ranges_for("correspondence", "fischer").max_time == (DAY, 7 * DAY)
    assert policy.ranges_for("live", "canadian") is None
    assert (own.conduct.analysis, own.conduct.max_pause, own.conduct.greeting) == (
        "hidden",
        300,
        DEFAULT_GREETING,
    )


def test_only_live_and_correspondence_sections_are_completed_from_the_defaults(write, load):
    own, _ = load(
        write(
            allowed_blitz_settings=SIMPLE,
            allowed_rapid_settings=SIMPLE | {"concurrent_games": 2},
            allowed_live_settings=SIMPLE,
            allowed_correspondence_settings=None,
            allowed_time_control_systems=["simple", "fischer"],
            max_games_per_player=0,
        )
    )
    policy = own.challenges
    assert {speed: policy.most_at(speed) for speed in policy.speeds} == {"blitz": 1, "rapid": 2, "live": 3}
    assert [policy.ranges_for(speed, "simple").overtime for speed in policy.speeds] == [(2, 9)] * 3
    assert [bool(policy.ranges_for(speed, "fischer")) for speed in policy.speeds] == [False, False, True]
    assert (policy.ranges_for("live", "byoyomi"), policy.most_with_one_player) == (None, 6)
    assert [settings_for(own, GameContext(19, speed))[1].min_move_time for speed in policy.speeds] == [
        0,
        1.5,
        1.5,
    ]


def test_players_terms_and_chat(write, load):
    own, notes = load(
        write(
            server="https://beta.online-go.com",
            engine="Mine ${HOME}",
            blacklist=[12, "no", "a, b", "friend"],
            whitelist=["friend", 34],
            allowed_rank_range=["10K", "1p"],
            allow_unranked_handicap=False,
            allowed_komi_range=[-7.5, -0.5],
            allowed_board_sizes=13,
            greeting={"en": "Hi \N{SLIGHTLY SMILING FACE}", "no": "Hei", "zh-CN": "你好"},
            farewell={"en": ""},
            farewellscore=True,
            max_pause_time=172_800,
            verbosity=2,
            showboard=False,
            bot={
                "command": ["sh", 10],
                "manager": "pool",
                "instances": 2,
                "enable_clock": False,
                "send_pv_data": False,
            },
        )
    )
    policy, conduct = own.challenges, own.conduct
    assert (notes, own.servers[0].url, own.log.level) == ([], "https://beta.online-go.com", "debug")
    assert (policy.block, policy.trusted) == (["12", "no", "a, b"], ["friend", "34"])
    assert [policy.rank_range(ranked=ranked) for ranked in (True, False)] == [(20, read_rank("9p")), None]
    assert [policy.handicap_limit(ranked=ranked) for ranked in (True, False)] == [None, 0]
    assert (policy.komi, policy.board_sizes) == ((-7.5, -0.5), [13])
    assert conduct.greeting == {"en": "Hi \N{SLIGHTLY SMILING FACE}", "no": "Hei", "zh-cn": "你好"}
    assert (conduct.farewell, conduct.farewell_score, conduct.engine_name) == ("", True, "Mine ${HOME}")
    assert (conduct.analysis, conduct.max_pause) == ("off", 2 * DAY)
    assert (own.strength.command, own.strength.instances, own.strength.send_clock) == (("sh", "10"), 2, False)


def test_a_bot_that_declines_new_challenges_is_hidden_and_takes_none(write, load):
    policy = load(write(decline_new_challenges=True))[0].challenges
    assert (policy.hidden, policy.ranked, policy.unranked) == (True, False, False)


@pytest.mark.parametrize(
    ("keys", "note"),
    [
        ({"ending_bot": {"command": ["sh"]}}, "ending_bot was not carried over"),
        ({"bot": {"command": ["sh"], "send_chats": True}}, "bot.send_chats was not carried over"),
        ({"bot": {"command": ["/absent"]}}, "bot.command names a program that is not here"),
        ({"bot": {}}, "bot.command is not in the file"),
        ({"allowed_live_settings": {"periods_range": [1, 2]}}, "allowed_live_settings.periods_range was not"),
        ({"allowed_board_sizes": "all"}, "allowed_board_sizes was narrowed"),
        (
            {"allowed_board_sizes": {"width_range": [9, 25], "height_range": [1, 13]}},
            "allowed_board_sizes was",
        ),
        ({"allowed_komi_range": [0, float("inf")]}, "allowed_komi_range was changed from inf to 99"),
        (
            {"greeting": {"en": "Hi", "de": "x" * 301}},
            "greeting.de was not carried over: it must be plain text",
        ),
        ({"blacklist": ["1234"]}, "blacklist has digits in quotes"),
    ],
)
def test_what_cannot_be_carried_over_is_named(write, load, keys, note):
    _, (only,) = load(write(**keys))
    assert only.startswith(note)


def test_several_bots_keep_their_own_settings_keys_and_folders(write, load, tmp_path):
    engine = {"command": ["sh", "engine.sh"], "manager": "pool"}
    paths = [write("a/config", hidden=True, blacklist=["x"], bot=engine), write("b/config"), write("A")]
    (tmp_path / "a/engine.sh").touch()
    *bots, _ = load(*paths)
    assert [(entry.name, entry.secret.get_secret_value()) for entry in bots[0].servers] == [
        ("a", f"{KEY}a/config"),
        ("b", f"{KEY}b/config"),
        ("A-2", f"{KEY}A"),
    ]
    assert [(own.challenges.hidden, own.challenges.block) for own in bots] == [
        (True, ["x"]),
        (False, []),
        (False, []),
    ]
    assert [(own.strength.directory, own.strength.instances) for own in bots] == [
        (tmp_path / "a", 1),
        (None, 14),
        (None, 14),
    ]
    with pytest.raises(InputError, match="are the same bot"):
        import_files(paths[:1] * 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json5_is_read_as_people_save_it(tmp_path, load, encoding):
    text = f"// mine\r\n{{\r\n\tapikey: '{KEY}', /* old */\r\n\tmin_move_time: +.5e3, engine: 'Gö',\r\n}}\r\n"
    (path := tmp_path / "bot.json5").write_bytes(text.encode(encoding))
    own, _ = load(path)
    assert (own.time.min_move_time, own.conduct.engine_name) == (0.5, "Gö")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("[]", "are one object"),
        ("[" * 5000, "nested too deeply"),
        (f"{{\napikey: {KEY}}}", "line 2, column 10: this is not JSON5"),
        (f"{{hidden: '{KEY}'}}", "hidden must be a valid boolean"),
        ("{allowed_komi_range: [9, 1]}", "allowed_komi_range must have its lower end first"),
        ("{allowed_rank_range: ['40k', '1d']}", "each of allowed_rank_range must be a rank"),
        ("{allowed_rapid_settings: {}}", "allowed_rapid_settings.concurrent_games is missing"),
        ("{allowed_board_sizes: [25]}", "leaves no board"),
        ("{server: 'online-go.com'}", "url must be an address"),
        (f"{{apikey: '{KEY}', bot: {{command: ['sh', '--key={KEY}']}}}}", "API key is also in a setting"),
    ],
    ids=range(11),
)
def test_a_mistake_is_named_without_quoting_the_file(tmp_path, text, message):
    (path := tmp_path / "bot.json5").write_text(text)
    with pytest.raises(InputError, match=f"bot.json5.*{message}") as raised:
        import_files([path])
    assert KEY not in str(raised.value)


def test_the_command_shows_no_key_and_replaces_no_file_unasked(write, tmp_path):
    def run(*options):
        return CliRunner().invoke(app, ["import", "gtp2ogs", str(source), *map(str, options)])

    source, output, secrets = write(logfile="log"), tmp_path / "gobot.yaml", tmp_path / "keys.env"
    printed = run()
    assert "logfile was not carried over" in printed.stderr
    assert KEY not in printed.output

    output.write_text("mine")
    assert "--force replaces it" in str(run("-o", output, "--secrets", secrets).exception)
    assert "named twice" in str(run("-o", source, "--force").exception)
    assert (output.read_text(), secrets.exists()) == ("mine", False)

    assert KEY not in run("-o", output, "--secrets", secrets, "--force").output
    assert output.read_text() == printed.stdout
    assert secrets.stat().st_mode & 0o777 == 0o600
    assert (
        subprocess.check_output(["sh", "-c", '. "$0"; echo $OGS_API_KEY', secrets], text=True)
        == f"{KEY}bot\n"
    )
