import json
import os
import sys

import pytest

from gobot.engine.processes.child import Child
from gobot.engine.shared_memory import POOL_START
from gobot.engine.system import new_memory
from gobot.errors import InputError


def test_an_upgrade_is_named_even_if_the_old_daemon_gives_other_arguments(monkeypatch):
    memory = new_memory(POOL_START + 2**24)
    monkeypatch.setattr(sys, "argv", ["worker", json.dumps({"memory": memory, "since_removed": 1})])
    with pytest.raises(InputError, match="upgraded while it ran"):
        Child()
    os.close(memory)
