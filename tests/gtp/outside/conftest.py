import pytest

from gobot.gtp.outside.confinement import Confinement, EngineCommand
from gobot.gtp.outside.pool import EnginePool, PoolTimeouts


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


@pytest.fixture
async def start_pool(tmp_path):
    """A function that returns a pool once its first process has started, or failed to."""
    pools = []

    async def start(command, size=1, *, send_clock=True, **timeouts):
        engine = EngineCommand(tuple(map(str, command)), tmp_path, send_clock)
        pools.append(pool := EnginePool(engine, Confinement(tmp_path), PoolTimeouts(**timeouts)))
        pool.configure(size)
        await pool.until_started()
        return pool

    yield start
    for pool in pools:
        await pool.close()
