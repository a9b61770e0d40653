import os

os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")  # before numba is imported, here and in every child
os.environ.setdefault("OMP_NUM_THREADS", "1")  # torch's threads crawl when the tests' processes hold a core

import logging
import shutil
from pathlib import Path

import pytest

# These start first, so that no long file is left to run alone at the end.
SLOWEST = (
    "daemon/test_run.py",
    "play/players/test_ranked.py",
    "matches/test_pool.py",
    "engine/test_engine.py",
    "bench/",
    "training/",
    "play/",
    "engine/",
    "daemon/test_",
    "network/",
    "cli/",
)


def pytest_collection_modifyitems(items):
    def place(item):
        path = item.nodeid.removeprefix("tests/")
        return next((number for number, start in enumerate(SLOWEST) if path.startswith(start)), len(SLOWEST))

    items.sort(key=place)


@pytest.fixture(scope="session")
def gnugo():
    """The path of GNU Go."""
    found = shutil.which("gnugo") or shutil.which("gnugo", path="/usr/games")
    if not found:
        pytest.skip("GNU Go is not installed (apt-get install gnugo)")
    return found


@pytest.fixture(scope="session")
def katago_prefix():
    """A conda-forge environment with KataGo and its networks."""
    prefix = Path(os.environ.get("KATAGO_PREFIX", "/opt/gobot-katago"))
    if not (prefix / "bin/katago").exists():
        pytest.skip(f"KataGo is not in {prefix} (set KATAGO_PREFIX to a conda-forge environment with it)")
    return prefix


@pytest.fixture(scope="session", autouse=True)
def compiled_kernels():
    """Compile up front, so that no test's clock runs while it happens."""
    from gobot.engine.warmup import compile_kernels

    compile_kernels()


@pytest.fixture
def engine_settings():
    """A small engine without a network."""
    from gobot.settings.model import EngineSettings

    return EngineSettings(network="none", workers=1, memory="64MiB")


@pytest.fixture(autouse=True)
def logging_as_it_was():
    """A command run in this process sets up logging on a stream that closes with its test."""
    root, own = logging.getLogger(), logging.getLogger("gobot")
    handlers, level, own_level = root.handlers[:], root.level, own.level
    yield
    root.handlers[:] = handlers
    root.setLevel(level)
    own.setLevel(own_level)
