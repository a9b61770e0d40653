"""The metrics, and the alerts, dashboard and manual that name them. promtool is only ever given files."""

import asyncio
import json
import math
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from prometheus_client import generate_latest

from gobot.daemon import process_stats
from gobot.daemon.accounts.registry import AccountRegistry
from gobot.daemon.accounts.spec import configured_accounts
from gobot.daemon.admission.controller import AdmissionController
from gobot.daemon.engine_service import EngineService
from gobot.daemon.metrics import Metrics
from gobot.daemon.notifications.monitor import Monitor
from gobot.daemon.services import Services
from gobot.daemon.views import AccountView
from gobot.go.points import PASS
from gobot.play.player import Decision
from gobot.records.store import Store
from gobot.servers.events import ConnectionState, DeclineReason
from gobot.settings.model import Settings, StrengthSettings, TimeSettings

ROOT = Path(__file__).parents[2]
ALERTS = ROOT / "config/prometheus-alerts.yaml"
RULES = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
PANELS = json.loads((ROOT / "config/grafana-dashboard.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]

# For each alert: series, with a value a minute when all is well and when it is not.
LOOP = "gobot_event_loop_lag_seconds_bucket"
CASES = {
    "GobotDown": [('up{job="gobot"}', "1x145 0x4", "0x150")],
    "GobotRestarting": [("gobot_start_time_seconds", "1x140 2x9", "1+1x150")],
    "GobotDisconnected": [('gobot_connection_state{state="connecting"}', "0x140 1x9", "1x150")],
    "GobotAccountStopped": [('gobot_connection_state{state="stopped"}', "0x150", "1x150")],
    "GobotLeftDraining": [("gobot_draining", "0x110 1x39", "1x150")],
    "GobotReloadRefused": [('gobot_reloads_total{outcome="refused"}', "1x150", "0x140 1x9")],
    "GobotDeclinesEveryone": [
        ('gobot_declined_players{account="a"}', "9x150", "10x150"),
        ('gobot_account_faulted{account="a"}', "0x140 1x9", "0x150"),
    ],
    "GobotOpponentKeepsWinning": [("gobot_opponent_win_streak", "4x150", "5x150")],
    "GobotLostOnTime": [('gobot_games_finished_total{result="loss",reason="time"}', "1x150", "0x140 1x9")],
    "GobotClockMarginThin": [('gobot_clock_margin_seconds_bucket{le="0.5"}', "0x140 1x9", "0+1x150")],
    "GobotMovesDegraded": [
        ("gobot_moves_total", "0+200x150", "0+50x150"),
        ('gobot_moves_degraded_total{cause="no_time"}', "0+1x150", "0+1x150"),
    ],
    "GobotEngineDown": [("gobot_engine_up", "1x148 0x1", "0x150")],
    "GobotEngineRestarting": [("gobot_engine_restarts_total", "0x140 1x9", "0+1x150")],
    "GobotOutsideEngineDown": [("gobot_outside_up", "1x135 0x14", "0x150")],
    "GobotOutsideEngineFailing": [("gobot_outside_failures_total", "0x140 1x9", "0+1x150")],
    "GobotGpuGivenUp": [("gobot_engine_gpu_given_up", "0x150", "1x150")],
    "GobotEventLoopSlow": [
        (f'{LOOP}{{le="0.05"}}', "0+995x150", "0+900x150"),
        (f'{LOOP}{{le="0.1"}}', "0+1000x150", "0+1000x150"),
        (f'{LOOP}{{le="+Inf"}}', "0+1000x150", "0+1000x150"),
    ],
    "GobotRecordsNotSaved": [("gobot_store_healthy", "1x148 0x1", "0x150")],
    "GobotRecordsDropped": [("gobot_store_dropped_total", "5x150", "0+1x150")],
    "GobotLogBlocked": [("gobot_log_healthy", "1x148 0x1", "0x150")],
}


@pytest.fixture
def promtool():
    if not shutil.which("promtool"):
        pytest.skip("promtool is not installed (it is in Debian's prometheus package)")

    def run(*arguments, stdin_bytes=b""):
        done = subprocess.run(["promtool", *arguments], input=stdin_bytes, capture_output=True)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()

    return run


@pytest.fixture
def metrics():
    """Return metrics that have a series of every kind."""
    account = AccountView("club", "ogs", "site", False, ConnectionState.CONNECTED, "bot", 1500.0, 0)
    engines = EngineService(None)
    engines.outside.configure(Settings())
    engines.outside.player(lambda *_: None, StrengthSettings(command="gnugo"), TimeSettings())
    metrics = Metrics(engines, Store(None))
    metrics.report_accounts(lambda: [account])
    services = Services(Settings(servers=[{"kind": "kgs"}]))
    registry = AccountRegistry(services, AdmissionController(services))
    registry.configure(configured_accounts(services.settings))
    metrics.registry.register(Monitor(services, registry))
    metrics.registry.register(services.ranks)
    metrics.add_account("club")
    metrics.challenged("club", "declined", DeclineReason.BOARD_SIZE)
    metrics.moved(Decision(PASS), seconds=1.5, time_left=0.4, lag=0.2)
    metrics.moved(Decision(PASS, degraded="no_time"), seconds=0.5, time_left=math.inf, lag=0.1)
    return metrics


def test_what_happens_is_counted(metrics):
    value = metrics.registry.get_sample_value
    assert (value("gobot_moves_total"), value("gobot_moves_degraded_total", {"cause": "no_time"})) == (2, 1)
    assert (value("gobot_move_seconds_sum"), value("gobot_clock_margin_seconds_sum")) == (2, 0.4)
    assert (
        value("gobot_challenges_total", {"account": "club", "outcome": "declined", "reason": "board_size"})
        == 1
    )
    assert value("gobot_games_finished_total", {"account": "club", "result": "loss", "reason": "time"}) == 0
    assert value("gobot_rating", {"account": "club"}) == 1500
    states = {
        state: value("gobot_connection_state", {"account": "club", "state": state})
        for state in ConnectionState
    }
    assert [state for state in states if states[state]] == ["connected"]


async def test_a_stall_of_the_loop_is_measured(metrics):
    value = metrics.registry.get_sample_value
    async with metrics.sampling(), asyncio.timeout(60):
        await asyncio.sleep(0)
        time.sleep(0.3)  # noqa: ASYNC251
        while not (value(f"{LOOP[:-6]}count") and value("gobot_memory_pss_bytes")):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    assert value(LOOP, {"le": "+Inf"}) - value(LOOP, {"le": "0.05"}) >= 4


def test_children_are_measured_while_they_live():
    script = "import os; kept = b'x' * (32 << 20); [os.dup(0) for _ in range(20)]; print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        alone, both = process_stats.measure([os.getpid()]), process_stats.measure([os.getpid(), child.pid])
        child.communicate(b"\n")
    assert both.open_files - alone.open_files >= 23
    assert 32 << 20 < both.memory - alone.memory < 128 << 20
    assert process_stats.measure([child.pid]) == process_stats.ProcessStats(0, 0)


def test_promtool_passes_the_metrics_the_configuration_and_the_dashboards_queries(
    promtool, metrics, tmp_path
):
    promtool("check", "metrics", stdin_bytes=generate_latest(metrics.registry))
    promtool("check", "config", ROOT / "config/prometheus.yaml")
    rules = [
        {"record": f"panel:{n}", "expr": re.sub(r"\$__\w+", "5m", query)} for n, query in enumerate(QUERIES)
    ]
    (tmp_path / "panels.yaml").write_text(yaml.dump({"groups": [{"name": "panels", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "panels.yaml")


def test_each_alert_fires_in_trouble_and_not_for_a_blip(promtool, tmp_path):
    series = [
        {"series": f'{name}{{instance="{instance}",{labels or "}"}', "values": values}
        for case in CASES.values()
        for selector, *histories in case
        for name, _, labels in [selector.partition("{")]
        for instance, values in zip(("well", "ill"), histories, strict=True)
    ]
    query_test = {
        "expr": 'count by (alertname, instance) (ALERTS{alertstate="firing"})',
        "eval_time": "150m",
        "exp_samples": [
            {"labels": f'{{alertname="{rule["alert"]}", instance="ill"}}', "value": 1} for rule in RULES
        ],
    }
    test_group = {"interval": "1m", "input_series": series, "promql_expr_test": [query_test]}
    plan = {"rule_files": [str(ALERTS)], "evaluation_interval": "1m", "tests": [test_group]}
    (tmp_path / "trials.yaml").write_text(yaml.dump(plan))
    promtool("test", "rules", tmp_path / "trials.yaml")


def test_the_alerts_and_the_dashboard_ask_for_series_that_exist(metrics):
    samples = [sample for family in metrics.registry.collect() for sample in family.samples]
    for query in QUERIES + [rule["expr"] for rule in RULES]:
        for name, matchers in re.findall(r"(gobot_\w+)(\{.*?\})?", query):
            labels = set(re.findall(r'(\w+)="(.*?)"', matchers))
            assert any(sample.name == name and labels <= sample.labels.items() for sample in samples), query


def test_the_manual_has_every_metric_and_alert(metrics):
    manual = (ROOT / "docs/monitoring.md").read_text()
    names = set(re.findall(r"# TYPE (\w+)", generate_latest(metrics.registry).decode()))
    assert set(re.findall(r"`(gobot_\w+)", manual)) == names
    assert set(re.findall(r"`(Gobot\w+)`", manual)) == {rule["alert"] for rule in RULES}
