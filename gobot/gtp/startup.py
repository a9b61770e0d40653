"""Starting `gobot gtp`. The first start compiles in a child, so that a GUI's handshake can be answered."""

import asyncio
import gc
import logging
import os
import sys
from contextlib import AsyncExitStack, suppress
from subprocess import DEVNULL

from gobot.engine.engine import Engine
from gobot.engine.warmup import PROGRESS_INTERVAL, compile_kernels, kernels_compiled, log_progress
from gobot.gtp.session import Session
from gobot.jit.cache import share_compiled

log = logging.getLogger(__name__)


async def serve(session: Session, engine: Engine | None) -> None:
    """Load the kernels and the engine, and run the session. Raise InputError if they cannot be loaded."""
    async with AsyncExitStack() as stack:
        compiling = not kernels_compiled()

        async def load() -> None:
            if compiling:
                await _compile_in_child()
            compile_kernels()  # If the child failed, this raises the cause.
            if engine:
                await stack.enter_async_context(engine)

        if not compiling:  # the wait is short, and a controller may start a clock after any reply
            await load()
            await session.run()
            return
        ready = asyncio.Event()
        loading, serving = asyncio.create_task(load()), asyncio.create_task(session.run(ready))
        try:
            await asyncio.wait([loading, serving], return_when=asyncio.FIRST_COMPLETED)
            if serving.done() and not serving.result():
                return
            await loading  # also once the input has ended, so that `gobot gtp < /dev/null` compiles
            ready.set()
            await serving
        finally:
            loading.cancel()
            serving.cancel()
            await asyncio.gather(loading, serving, return_exceptions=True)


async def _compile_in_child() -> None:
    """Compile the kernels in a child process, which unlike a thread can be stopped on cancellation."""
    log.info("compiling the kernels, which is done only once")
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "gobot.engine.processes.child_main", str(os.getpid()), __name__),
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=DEVNULL,
        process_group=0,  # a Ctrl-C is ours to handle
    )
    try:
        while child.returncode is None:
            try:
                await asyncio.wait_for(child.wait(), PROGRESS_INTERVAL)
            except TimeoutError:
                log_progress(share_compiled())
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()


if __name__ == "__main__":
    gc.enable()
    compile_kernels()
