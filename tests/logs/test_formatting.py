import json
import logging
import sys

import pytest

from gobot.logs.context import log_context
from gobot.logs.formatting import MAX_FIELD_LENGTH, LineFormatter

HOSTILE = 'x\n2026-01-01 ERROR forged="yes"\x1b[2J\u2028\u202e\ud800'


def line(style, **fields):
    record = logging.makeLogRecord({"msg": "move", "levelname": "INFO", "created": 0, **fields})
    return LineFormatter(style, ["s3cret"]).format(record)


def test_text_has_the_context_then_the_fields():
    with log_context(account="club"), log_context(game="42"):
        text = line("text", move="Q16", opponent="two words", score=None, _private=1)
    assert text == '1970-01-01T00:00:00.000Z INFO    move account=club game=42 move=Q16 opponent="two words"'


def test_json_keeps_numbers_and_is_always_valid():
    assert json.loads(line("json", visits=8, time_left=float("inf"), level="forged")) == {
        "time": "1970-01-01T00:00:00.000Z",
        "level": "info",
        "event": "move",
        "visits": 8,
        "time_left": "inf",
    }


@pytest.mark.parametrize("style", ["text", "json"])
def test_other_peoples_text_stays_on_its_line(style):
    assert line(style, opponent=HOSTILE, msg=HOSTILE).isprintable()
    assert len(line(style, opponent="x" * 10_000)) < MAX_FIELD_LENGTH + 100


@pytest.mark.parametrize("style", ["text", "json"])
def test_a_traceback_is_one_line_and_no_secret_shows(style):
    try:
        raise RuntimeError("bad key s3cret")
    except RuntimeError:
        text = line(style, exc_info=sys.exc_info(), error={"key": "s3cret"}, msg="s3cret")
    assert text.isprintable()
    assert "RuntimeError: bad key ***" in text
    assert "s3cret" not in text


@pytest.mark.parametrize(("level", "priority"), [("DEBUG", 7), ("INFO", 6), ("WARNING", 4), ("ERROR", 3)])
def test_the_journal_is_told_each_priority(level, priority):
    record = logging.makeLogRecord({"msg": "<0>move", "levelname": level})
    assert LineFormatter("text", destination="journal").format(record) == f"<{priority}><0>move"
    as_json = LineFormatter("json", destination="journal").format(record)
    assert json.loads(as_json.removeprefix(f"<{priority}>"))["level"] == level.lower()


def test_a_terminal_gets_our_colours_and_nobody_elses():
    record = logging.makeLogRecord({"msg": "move", "levelname": "ERROR", "opponent": "\x1b[2J"})
    text = LineFormatter("text", destination="terminal").format(record)
    assert "\x1b[31mERROR   move" in text
    assert "\x1b[2J" not in text
