"""Trying a network and a device in a process of their own, since the daemon never imports torch."""

import asyncio
import os
import sys
from contextlib import suppress
from pathlib import Path

from gobot.errors import InputError
from gobot.settings.model import EngineSettings

TIMEOUT = 90  # seconds; `gobot ctl reload` waits a little longer
NICENESS = 5  # Running games come first.


async def why_unusable(settings: EngineSettings) -> str | None:
    """Return why the engine could not start with this network and device, or None if it could."""
    if not (path := settings.network_file):
        return None
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "gobot.engine.processes.child_main", str(os.getpid())),
        *("gobot.engine.processes.probe", path, settings.device),
        stdout=asyncio.subprocess.PIPE,
        process_group=0,
    )
    try:
        output, _ = await asyncio.wait_for(process.communicate(), TIMEOUT)
    except TimeoutError:
        return f"the network {path} did not load within {TIMEOUT} s"
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if not process.returncode:
        return None
    return os.fsdecode(output).strip() or f"loading the network {path} ended with status {process.returncode}"


def _main(path: str, device: str) -> None:
    os.nice(NICENESS)
    from gobot.network.backend import choose_device
    from gobot.network.formats.files import load_network

    try:
        choose_device(device)
        load_network(Path(path))
    except InputError as error:
        sys.stdout.buffer.write(os.fsencode(str(error)))
        sys.exit(2)


if __name__ == "__main__":
    _main(*sys.argv[1:])
