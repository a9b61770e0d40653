"""Running `gobot train` in this process."""

import json

from typer.testing import CliRunner

from gobot.cli.train.commands import app
from gobot.cli.train.stage import UNFINISHED

TINY = {"curve_points": 3, "curve_examples": 16}
ONE_CPU_WORKER = ("--workers", 1, "--device", "cpu")


def invoke(*words, **fields):
    """`fields` are the run's."""
    return CliRunner().invoke(app, [*map(str, words), "--json"], catch_exceptions=False, obj=TINY | fields)


def train(*words, status=0, **fields):
    result = invoke(*words, **fields)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout or "null")


def train_in_steps(*words):
    """Repeat a command with an expired time limit until it ends. Return its report and the call count."""
    for calls in range(1, 40):
        if (result := invoke(*words, "--time-limit=0.001")).exit_code != UNFINISHED:
            return json.loads(result.stdout), calls
    raise AssertionError("it makes no progress")
