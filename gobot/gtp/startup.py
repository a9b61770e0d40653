"""Starting `gobot gtp`."""

from contextlib import nullcontext

from gobot.engine.engine import Engine
from gobot.engine.warmup import compile_kernels
from gobot.gtp.session import Session


async def serve(session: Session, engine: Engine | None) -> None:
    """Load the kernels and the engine, and run the session. Raise InputError if they cannot be loaded."""
    compile_kernels()
    async with engine or nullcontext():
        await session.run()
