"""What the stages' commands do before and after their training."""

import logging
import math
import os
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from rich.console import Console
from rich.logging import RichHandler
from rich.progress import track

from gobot.cli.outputs import require_stage_outputs
from gobot.cli.reports import print_tables
from gobot.cli.train.options import DeviceOptions, PoolOptions, RunOptions, StudentOptions

if TYPE_CHECKING:
    from gobot.training.data.corpus import Corpus
    from gobot.training.data.serving import Jobs
    from gobot.training.loop.distributed import Distributed
    from gobot.training.loop.learning import Student
    from gobot.training.loop.run import Run, Track
    from gobot.training.stages.accuracy import Accuracy

UNFINISHED = 3  # the exit status at the time limit

# Under torchrun only the leader prints.
_console = Console(stderr=True, markup=False, quiet=os.environ.get("RANK", "0") != "0")
progress_bar = partial(track, console=_console)


def log_to_console() -> None:
    handler = RichHandler(console=_console, show_path=False, show_level=False)
    logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[handler])


def _unwind_on_interrupt() -> None:
    """Make Ctrl-C raise KeyboardInterrupt again, once the libraries are imported.

    Unwinding closes the workers and restores the terminal's cursor.
    """
    if signal.getsignal(signal.SIGINT) is signal.SIG_DFL:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def open_run(context: typer.Context, options: RunOptions) -> Iterator["Run"]:
    """Yield a stage's run, and exit with status UNFINISHED if it reaches its time limit.

    The context's object may hold other fields for the run, such as its clock.
    """
    fields: dict[str, Any] = {"clock": time.monotonic} | (context.obj or {})
    started = fields["clock"]()  # The imports count towards the time limit too.
    require_stage_outputs(options.output, force=options.force)

    from gobot.training.loop.run import Run, TimeLimitError

    log_to_console()
    try:
        yield Run(
            options.output, options.seed, progress_bar, started, options.time_limit or math.inf, **fields
        )
    except TimeLimitError:
        _console.print("The time limit has come. Repeat the command to go on.")
        raise typer.Exit(UNFINISHED) from None


@contextmanager
def open_world(options: DeviceOptions) -> Iterator["Distributed"]:
    import torch

    from gobot.training.loop.distributed import init_distributed

    if options.threads:
        torch.set_num_threads(options.threads)
    with init_distributed(options.device) as world:
        _unwind_on_interrupt()
        yield world


def leaders_jobs(
    pool: PoolOptions, device: DeviceOptions, world: "Distributed"
) -> AbstractContextManager["Jobs"]:
    """Return the jobs of a stage in which only the leader runs any, on all of the machine's GPUs."""
    import torch

    from gobot.training.data.serving import open_jobs

    gpus = torch.cuda.device_count() if world.is_leader and world.device.type == "cuda" else 0
    return open_jobs(pool.workers, pool.ray, device.device, [f"cuda:{number}" for number in range(gpus)])


def student_of(options: StudentOptions, blocks: int, channels: int) -> "Student":
    """Return the student, with these sizes where the options give none."""
    from gobot.training.loop.learning import Student

    return Student(options.blocks or blocks, options.channels or channels, options.start, options.grow)


def read_records(records: list[Path]) -> "Corpus":
    from gobot.training.data.corpus import load_corpus

    _unwind_on_interrupt()
    with _console.status("Reading games"):
        corpus = load_corpus(records)
    training, validation = (len(corpus.game_split(held_out=side)) for side in (False, True))
    _console.print(f"{training:,} games to train on, {validation:,} held out, {corpus.skipped:,} skipped")
    return corpus


def accuracy_of(
    network: Path, corpus: "Corpus", positions: int, world: "Distributed", track: "Track" = progress_bar
) -> list["Accuracy"]:
    from gobot.network.backend import open_backend
    from gobot.network.formats.files import load_network
    from gobot.training.stages.accuracy import measure

    return measure(open_backend(load_network(network), world.device), corpus, positions, track)


def report_and_finish(run: "Run", results: Sequence[Any], as_json: bool) -> None:
    print_tables({"curve": run.curve, "validation": [*map(asdict, results)]}, as_json)
    run.finish()
