"""What `gobot check` says of `engine.cluster`."""

import asyncio
import logging
from contextlib import suppress
from pathlib import Path

from gobot.daemon.control.client import ControlRequest, ask
from gobot.engine.cluster.link import STATUS, ClusterOptions
from gobot.engine.cluster.status import ClusterStatus
from gobot.engine.engine import Engine
from gobot.engine.network_set import network_needs
from gobot.engine.processes.group import ProcessOptions
from gobot.engine.warmup import compile_kernels
from gobot.errors import InputError
from gobot.settings.model import Settings

POLL_INTERVAL = 0.2  # seconds


def try_cluster(settings: Settings, file: Path | None) -> ClusterStatus | None:
    """Return the cluster's state once each node serves or has failed, or None if none is set or needed.

    A daemon that uses the cluster has taken its cores and GPUs, so then it is asked.
    """
    if not settings.engine.cluster:
        return None
    with suppress(InputError):
        found = ask(settings.state_dir, ControlRequest(command="status")).get("cluster")
        if found and found["address"] == settings.engine.cluster:
            return STATUS.validate_python(found)
    compile_kernels()
    # Python would print the link's warnings bare, and the caller reports them with their causes.
    logging.getLogger(ClusterOptions.__module__).addHandler(logging.NullHandler())
    return asyncio.run(_join(settings, file))


async def _join(settings: Settings, file: Path | None) -> ClusterStatus | None:
    on_cpu = settings.engine.model_copy(update={"device": "cpu"})
    processes = ProcessOptions(cluster=ClusterOptions(file))
    async with Engine(on_cpu, cores=1, needs=network_needs(settings), processes=processes) as engine:
        while not engine.healthy or (engine.cluster and engine.cluster.is_starting):  # noqa: ASYNC110
            await asyncio.sleep(POLL_INTERVAL)
        return engine.cluster
