"""`gobot run --rehearse`, on a file whose servers are ports of the test's own that must stay untouched."""

import json
import socket
import subprocess
import sys

import pytest

from gobot.cli.daemon.rehearsal_report import print_report
from gobot.engine.network_set import network_needs
from gobot.errors import InputError
from gobot.practice.runs.rehearsal import Rehearsal
from gobot.practice.runs.report import AccountReport, ChallengeOutcome, RehearsalReport
from gobot.records.reading import Archive
from gobot.settings.load import load_without_secrets

SETTINGS = """
state_dir: state
web: {listen: PORT}
strength: {level: random}
challenges: {board_sizes: [5, 9]}
practice: {opponents: crawler}
servers:
  - kind: ogs
    name: open
    url: http://127.0.0.1:PORT
    api_key: ${UNSET_KEY}
    challenges: {block: pest, ranked: false, daily_games_per_player: 1}
    overrides: [{board_sizes: [9], strength: {level: crawler}}]
  - {kind: ogs, name: club, url: "http://127.0.0.1:PORT", challenges: {allow: "42", rank: 5k to 1d}}
  - {kind: cgos, host: 127.0.0.1, port: PORT, username: ours, password: "${UNSET_PASSWORD}"}
  - {kind: kgs}
"""


def test_every_account_is_rehearsed_by_its_own_policy_without_keys_and_apart_from_the_records(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as real:
        (config := tmp_path / "gobot.yaml").write_text(SETTINGS.replace("PORT", str(real.getsockname()[1])))
        command = [sys.executable, "-m", "gobot", "run", "--rehearse", "--json", "--config", config]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        real.setblocking(False)
        with pytest.raises(BlockingIOError):
            real.accept()
    assert done.returncode == 0 and "ERROR" not in done.stderr, done.stderr
    report = json.loads(done.stdout)
    assert report["complete"]
    assert [(one["name"], len(one["games"]), one["fault"]) for one in report["accounts"]] == [
        (name, 1, None) for name in ("open", "club", "cgos", "kgs")
    ]

    def answers(account, words):
        challenges = report["accounts"][account]["challenges"]
        return {
            one["level"] or one["reason"] for one in challenges if words in one["challenger"] + one["terms"]
        }

    assert (answers(0, "9x9"), answers(1, "9x9")) == ({"crawler"}, {"random"})
    assert answers(0, "13x13") == {"I play on 5x5 or 9x9 only."}
    assert answers(0, " ranked") == {"I do not play ranked games."}
    assert answers(0, "pest") == {"I have been told not to play you."}
    assert answers(1, "stranger") == {"I play invited players only."}
    assert answers(1, "(5d)") == {"I play opponents ranked from 5k to 1d only."}
    assert [path.name for path in (tmp_path / "state").iterdir()] == ["rehearsal"]
    games = Archive(tmp_path / "state/rehearsal").games(limit=None)
    assert {game.account for game in games if game.result != "void"} >= {"open", "club", "cgos"}


def test_the_first_rehearsal_finds_the_networks_that_were_fetched(tmp_path):
    (tmp_path / "models").mkdir()
    (fetched := tmp_path / "models/b6c96.bin.gz").touch()
    overrides = [f"state_dir={tmp_path}", "web.listen=0", "servers.0.kind=ogs", "strength.network=b6c96"]
    rehearsal = Rehearsal(lambda _: load_without_secrets(None, overrides))
    assert [path.resolve() for path in network_needs(rehearsal.settings).named] == [fetched]


def test_a_rehearsal_leaves_the_cluster_alone(tmp_path):
    overrides = [f"state_dir={tmp_path}", "web.listen=0", "servers.0.kind=ogs", "engine.cluster=127.0.0.1:9"]
    rehearsal = Rehearsal(lambda _: load_without_secrets(None, overrides))
    assert load_without_secrets(None, overrides).engine.cluster
    assert not (rehearsal.settings.engine.cluster or rehearsal.read_settings({}).engine.cluster)


def test_two_accounts_with_one_key_are_still_a_mistake(tmp_path):
    (config := tmp_path / "gobot.yaml").write_text("servers:" + "\n  - {kind: ogs, api_key: '${KEY}'}" * 2)
    with pytest.raises(InputError, match="the same api_key"):
        load_without_secrets(config)


def test_the_report_gives_each_refusals_reason_and_says_that_it_was_cut_short(tmp_path, capsys):
    refusal = ChallengeOutcome("x (5k)", "7x7", accepted=False, level=None, reason="Not on 7x7.")
    print_report(RehearsalReport(tmp_path, [AccountReport("club", "ogs", [refusal])]), as_json=False)
    text = " ".join(capsys.readouterr().out.split())
    assert "accepted 0, declined 1, played 0 declined x (5k): 7x7 Not on 7x7." in text
    assert "stopped before its end" in text
