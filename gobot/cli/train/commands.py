"""`gobot train`: the training stages."""

import logging
import math
import os
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.logging import RichHandler
from rich.progress import track

from gobot.cli.options import JsonOption, RayOption, seconds
from gobot.cli.outputs import ForceOption, require_stage_outputs
from gobot.cli.reports import print_tables
from gobot.cli.train.gate import gate
from gobot.cli.train.ranks import ranks
from gobot.errors import InputError

if TYPE_CHECKING:
    from gobot.training.data.corpus import Corpus
    from gobot.training.loop.distributed import Distributed
    from gobot.training.loop.run import Run

app = typer.Typer(
    help="Train the models. Repeat a command to resume a run that was stopped.", no_args_is_help=True
)

UNFINISHED = 3  # the exit status at the time limit

Records = Annotated[list[Path], typer.Argument(help="SGF files, folders, or tar and zip archives of them.")]
Output = Annotated[Path, typer.Option(help="The safetensors file to write.")]
Seed = Annotated[int, typer.Option(min=0, help="Seeds the order of the games and all else that is random.")]
TimeLimit = Annotated[
    float | None,
    typer.Option(parser=seconds, metavar="TIME", help="Save and exit with status 3 soon after this long."),
]
Device = Annotated[str, typer.Option(metavar="auto|cpu|cuda", help="Where networks run.")]
Threads = Annotated[int | None, typer.Option(min=1, help="CPU threads for learning; by default, one a core.")]
Workers = Annotated[
    int | None, typer.Option(min=1, max=256, help="Processes that play or label; by default, one a core.")
]
Data = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Where examples are kept; by default OUTPUT.data.")
]
Size = Annotated[int, typer.Option(min=5, max=19, help="The board size.")]
Blocks = Annotated[int, typer.Option(min=1, max=64, help="Residual blocks.")]
Channels = Annotated[int, typer.Option(min=8, max=512, help="Channels in each; a multiple of 16 is fastest.")]
Start = Annotated[Path | None, typer.Option("--from", help="Go on from this network, whatever its size.")]
Grow = Annotated[bool, typer.Option("--grow", help="First enlarge that one to --blocks and --channels.")]
Steps = Annotated[int, typer.Option(min=1, help="Batches to train on.")]
Batch = Annotated[int, typer.Option(min=2, max=8192, help="Positions in each.")]
Rate = Annotated[float, typer.Option(min=1e-7, max=1.0, help="The highest learning rate.")]
Positions = Annotated[int, typer.Option(min=1, help="Held-out positions of each board size, at most.")]

# Under torchrun only the leader prints.
_console = Console(stderr=True, markup=False, quiet=os.environ.get("RANK", "0") != "0")
_track = partial(track, console=_console)


def _log_to_console() -> None:
    handler = RichHandler(console=_console, show_path=False, show_level=False)
    logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[handler])


def _unwind_on_interrupt() -> None:
    """Make Ctrl-C raise KeyboardInterrupt again, once the libraries are imported.

    Unwinding closes the workers and restores the terminal's cursor.
    """
    if signal.getsignal(signal.SIGINT) is signal.SIG_DFL:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def _run(output: Path, seed: int, time_limit: float | None, force: bool) -> Iterator["Run"]:
    """Yield a stage's run, and exit with status UNFINISHED if it reaches its time limit."""
    started = time.monotonic()  # The imports count towards the time limit too.
    require_stage_outputs(output, force=force)

    from gobot.training.loop.run import Run, TimeLimitError

    _log_to_console()
    try:
        yield Run(output, seed, _track, started + (time_limit or math.inf))
    except TimeLimitError:
        _console.print("The time limit has come. Repeat the command to go on.")
        raise typer.Exit(UNFINISHED) from None


@contextmanager
def _world(device: str, threads: int | None) -> Iterator["Distributed"]:
    import torch

    from gobot.training.loop.distributed import init_distributed

    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"--device must be auto, cpu or cuda, not {device!r}")
    if threads:
        torch.set_num_threads(threads)
    with init_distributed(device) as world:
        _unwind_on_interrupt()
        yield world


def _load(records: list[Path]) -> "Corpus":
    from gobot.training.data.corpus import load_corpus

    _unwind_on_interrupt()
    with _console.status("Reading games"):
        corpus = load_corpus(records)
    training, validation = (len(corpus.game_split(held_out=side)) for side in (False, True))
    _console.print(f"{training:,} games to train on, {validation:,} held out, {corpus.skipped:,} skipped")
    return corpus


def _report_and_finish(run: "Run", results: Sequence[Any], as_json: bool) -> None:
    print_tables({"curve": run.curve, "validation": [*map(asdict, results)]}, as_json)
    run.finish()


def _measure(network: Path, corpus: "Corpus", positions: int, world: "Distributed") -> Sequence[Any]:
    from gobot.network.backend import open_backend
    from gobot.network.formats.files import load_network
    from gobot.training.stages import accuracy

    return accuracy.measure(open_backend(load_network(network), world.device), corpus, positions, _track)


@app.command()
def patterns(
    records: Records,
    output: Output,
    games: Annotated[int | None, typer.Option(min=1, help="Learn from only this many games.")] = None,
    seed: Seed = 0,
    time_limit: TimeLimit = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Learn the rollout policy and the tree policy."""
    with _run(output, seed, time_limit, force) as run:
        from gobot.training.stages.patterns import train_patterns

        _report_and_finish(run, [train_patterns(_load(records), games, run)], as_json)


@app.command()
def policy(
    records: Records,
    output: Output,
    blocks: Blocks = 6,
    channels: Channels = 48,
    start: Start = None,
    grow: Grow = False,
    steps: Steps = 5000,
    batch: Batch = 64,
    rate: Rate = 6e-3,
    validation_positions: Positions = 20_000,
    device: Device = "auto",
    threads: Threads = None,
    seed: Seed = 0,
    time_limit: TimeLimit = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Train a network on expert games."""
    with _run(output, seed, time_limit, force) as run, _world(device, threads) as world:
        from gobot.training.loop.learning import Schedule, Student
        from gobot.training.stages.policy import train_policy

        student = Student(blocks, channels, start, grow)
        with world.leader_first():
            corpus = _load(records)
        train_policy(corpus, student, Schedule(steps, batch, rate), run, world)
        if world.is_leader:
            _report_and_finish(run, _measure(output, corpus, validation_positions, world), as_json)


@app.command()
def reinforce(
    start: Annotated[Path, typer.Argument(help="The supervised network.")],
    output: Output,
    size: Size = 9,
    iterations: Annotated[int, typer.Option(min=1, help="Steps of the policy gradient.")] = 100,
    games: Annotated[int, typer.Option(min=4, max=65_536, help="Games for each.")] = 128,
    snapshot_every: Annotated[int, typer.Option(min=1, help="Iterations between new opponents.")] = 10,
    rate: Rate = 1e-3,
    trial_games: Annotated[int, typer.Option(min=1, help="Games against the start, at the end.")] = 400,
    device: Device = "auto",
    threads: Threads = None,
    workers: Workers = None,
    ray: RayOption = None,
    seed: Seed = 0,
    time_limit: TimeLimit = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Improve a policy by playing its earlier selves."""
    with _run(output, seed, time_limit, force) as run, _world(device, threads) as world:
        from gobot.matches.pool import open_pool
        from gobot.training.stages.reinforce import ReinforceConfig, Reinforcement

        if world.size > 1:
            raise InputError("reinforce is not for torchrun: its --workers use all the GPUs")
        with open_pool(workers, ray) as pool:
            config = ReinforceConfig(size, iterations, games, snapshot_every, rate)
            reinforcement = Reinforcement(start, config, pool, run, world)
            reinforcement.train()
            _report_and_finish(run, reinforcement.evaluate(trial_games), as_json)


@app.command()
def value(
    supervised: Annotated[Path, typer.Argument(help="The network that gets the new value head.")],
    reinforced: Annotated[Path, typer.Argument(help="The network that finishes the games.")],
    output: Output,
    size: Size = 9,
    games: Annotated[int, typer.Option(min=2, help="Games to take one position from.")] = 20_000,
    steps: Steps = 2000,
    batch: Batch = 64,
    rate: Rate = 3e-3,
    data: Data = None,
    device: Device = "auto",
    threads: Threads = None,
    workers: Workers = None,
    ray: RayOption = None,
    seed: Seed = 0,
    time_limit: TimeLimit = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Learn the value head from one position of each self-play game."""
    with _run(output, seed, time_limit, force) as run, _world(device, threads) as world:
        from gobot.matches.pool import open_pool
        from gobot.training.loop.learning import Schedule
        from gobot.training.stages.value import Games, train_value

        with open_pool(workers, ray) as pool:
            wanted = Games(supervised, reinforced, size, games, data or run.beside("data"))
            fits = train_value(wanted, Schedule(steps, batch, rate), pool, run, world)
        if world.is_leader:
            _report_and_finish(run, fits, as_json)


@app.command()
def distill(
    records: Records,
    teacher: Annotated[Path, typer.Option(help="Any network that gobot can load.")],
    output: Output,
    positions: Annotated[int, typer.Option(min=1, help="Expert positions to have labelled.")] = 300_000,
    self_play: Annotated[int, typer.Option(min=0, help="And positions from the teacher's games.")] = 150_000,
    blocks: Blocks = 6,
    channels: Channels = 64,
    start: Start = None,
    grow: Grow = False,
    steps: Steps = 15_000,
    batch: Batch = 64,
    rate: Rate = 5e-3,
    validation_positions: Positions = 20_000,
    data: Data = None,
    device: Device = "auto",
    threads: Threads = None,
    workers: Workers = None,
    ray: RayOption = None,
    seed: Seed = 0,
    time_limit: TimeLimit = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Learn policy, value, score and ownership from another network."""
    with _run(output, seed, time_limit, force) as run, _world(device, threads) as world:
        from gobot.matches.pool import open_pool
        from gobot.training.loop.learning import Schedule, Student, learn
        from gobot.training.stages.distill import DistillConfig, prepare_dataset

        student = Student(blocks, channels, start, grow)
        network, config = (
            student.network(seed),
            DistillConfig(teacher, positions, self_play, data or run.beside("data")),
        )
        with world.leader_first(), open_pool(workers, ray) as pool:
            corpus = _load(records)
            dataset = prepare_dataset(corpus, config, student, device, pool, run)
        learn(network, dataset, Schedule(steps, batch, rate), run, world)
        if world.is_leader:
            _report_and_finish(run, _measure(output, corpus, validation_positions, world), as_json)


app.command()(gate)
app.command()(ranks)


@app.command()
def measure(
    network: Annotated[Path, typer.Argument(help="Any network that gobot can load.")],
    records: Records,
    validation_positions: Positions = 20_000,
    device: Device = "auto",
    as_json: JsonOption = False,
) -> None:
    """See how many held-out moves a network predicts, and how many winners it names."""
    _log_to_console()
    with _world(device, 1) as world:
        results = _measure(network, _load(records), validation_positions, world)
    print_tables({"validation": [*map(asdict, results)]}, as_json)
