import json
import logging
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from gobot.logs.formatting import LineFormatter
from gobot.logs.handler import NonBlockingHandler


def logging_to(descriptor, **limits):
    handler, log = NonBlockingHandler(descriptor, **limits), logging.Logger("test")
    handler.setFormatter(LineFormatter("json"))
    log.addHandler(handler)
    return handler, log


@pytest.mark.parametrize("blocking", [True, False])
def test_a_blocked_pipe_does_not_block_logging_and_the_gap_is_reported(blocking):
    reader, writer = os.pipe()
    os.set_blocking(writer, blocking)
    handler, log = logging_to(writer, max_queued_bytes=100_000, blocked_after=0)
    for number in range(1000):
        log.info("move", extra={"number": number, "padding": "x" * 400})
    assert handler.trouble == "the log is not being read"
    numbers = []
    with os.fdopen(reader) as pipe, os.fdopen(writer):
        while (line := json.loads(pipe.readline()))["event"] == "move":
            numbers.append(line["number"])
        assert (line["event"], line["count"]) == ("log lines were dropped", handler.dropped)
        assert numbers == list(range(len(numbers)))
        assert len(numbers) < 1000
        log.info("%d", "no number")
        assert json.loads(pipe.readline())["event"] == "a log line could not be made"


def test_a_log_on_a_full_disk_is_reported():
    with Path("/dev/full").open("wb") as full:
        handler, log = logging_to(full.fileno())
        log.info("move")
        while not handler.dropped:
            time.sleep(0.01)
    assert handler.trouble == "the log cannot be written: No space left on device"


SCRIPT = """
import logging, os, sys
from gobot.logs import formatting, handler
from gobot.settings.service import LogSettings
stream = os.fstat(2)
os.environ["JOURNAL_STREAM"] = f"{stream.st_dev}:{stream.st_ino}"
formatting.configure_logging(LogSettings(), ["old-key"])
formatting.configure_logging(LogSettings(), ["old-key-renewed"])
handler.handler_in_use().flush_timeout = float(sys.argv[2])
for _ in range(int(sys.argv[1])):
    logging.getLogger("gobot").warning("refused", extra={"keys": "old-key,old-key-renewed"})
"""


def test_the_journal_gets_priorities_and_every_line_before_the_exit():
    done = subprocess.run([sys.executable, "-c", SCRIPT, "3", "60"], capture_output=True, text=True)
    assert done.stderr == "<4>refused keys=***,***\n" * 3


def test_a_blocked_pipe_does_not_keep_the_process_from_ending():
    with subprocess.Popen([sys.executable, "-c", SCRIPT, "4000", "0.1"], stderr=subprocess.PIPE) as process:
        assert process.wait(120) == 0
