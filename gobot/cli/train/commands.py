"""`gobot train`: the training stages."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from gobot.cli.options import JsonOption
from gobot.cli.reports import print_tables
from gobot.cli.train import stage
from gobot.cli.train.gate import gate
from gobot.cli.train.options import (
    Batch,
    Data,
    Device,
    DeviceOptions,
    PoolOptions,
    Positions,
    Rate,
    Records,
    RunOptions,
    Size,
    Steps,
    StudentOptions,
    Teacher,
    with_option_groups,
)
from gobot.cli.train.ranks import ranks
from gobot.cli.train.timed import timed
from gobot.errors import InputError


def patterns(
    context: typer.Context,
    records: Records,
    options: RunOptions,
    games: Annotated[int | None, typer.Option(min=1, help="Learn from only this many games.")] = None,
) -> None:
    """Learn the rollout policy and the tree policy."""
    with stage.open_run(context, options) as run:
        from gobot.training.stages.patterns import train_patterns

        stage.report_and_finish(
            run, [train_patterns(stage.read_records(records), games, run)], options.as_json
        )


def policy(
    context: typer.Context,
    records: Records,
    options: RunOptions,
    student: StudentOptions,
    device: DeviceOptions,
    steps: Steps = 5000,
    batch: Batch = 64,
    validation_positions: Positions = 20_000,
) -> None:
    """Train a network on expert games; by default 6 blocks of 48 channels, at a rate of 0.006."""
    with stage.open_run(context, options) as run, stage.open_world(device) as world:
        from gobot.training.loop.learning import Schedule
        from gobot.training.stages.policy import train_policy

        chosen = stage.student_of(student, 6, 48)
        with world.leader_first():
            corpus = stage.read_records(records)
        train_policy(corpus, chosen, Schedule(steps, batch, student.peak_rate(6e-3)), run, world)
        if world.is_leader:
            results = stage.accuracy_of(run.output, corpus, validation_positions, world)
            stage.report_and_finish(run, results, options.as_json)


def reinforce(
    context: typer.Context,
    start: Annotated[Path, typer.Argument(help="The supervised network.")],
    options: RunOptions,
    device: DeviceOptions,
    pool: PoolOptions,
    size: Size = 9,
    iterations: Annotated[int, typer.Option(min=1, help="Steps of the policy gradient.")] = 100,
    games: Annotated[int, typer.Option(min=4, max=65_536, help="Games for each.")] = 128,
    snapshot_every: Annotated[int, typer.Option(min=1, help="Iterations between new opponents.")] = 10,
    rate: Rate = 1e-3,
    trial_games: Annotated[int, typer.Option(min=1, help="Games against the start, at the end.")] = 400,
) -> None:
    """Improve a policy by playing its earlier selves."""
    with stage.open_run(context, options) as run, stage.open_world(device) as world:
        from gobot.training.stages.reinforce import ReinforceConfig, Reinforcement

        if world.size > 1:
            raise InputError("reinforce is not for torchrun: its --workers use all the GPUs")
        with stage.leaders_jobs(pool, device, world) as jobs:
            config = ReinforceConfig(size, iterations, games, snapshot_every, rate)
            reinforcement = Reinforcement(start, config, jobs, run, world)
            reinforcement.train()
            stage.report_and_finish(run, reinforcement.evaluate(trial_games), options.as_json)


def value(
    context: typer.Context,
    supervised: Annotated[Path, typer.Argument(help="The network that gets the new value head.")],
    reinforced: Annotated[Path, typer.Argument(help="The network that finishes the games.")],
    options: RunOptions,
    device: DeviceOptions,
    pool: PoolOptions,
    size: Size = 9,
    games: Annotated[int, typer.Option(min=2, help="Games to take one position from.")] = 20_000,
    steps: Steps = 2000,
    batch: Batch = 64,
    rate: Rate = 3e-3,
    data: Data = None,
) -> None:
    """Learn the value head from one position of each self-play game."""
    with stage.open_run(context, options) as run, stage.open_world(device) as world:
        from gobot.training.loop.learning import Schedule
        from gobot.training.stages.value import Games, train_value

        with stage.leaders_jobs(pool, device, world) as jobs:
            wanted = Games(supervised, reinforced, size, games, data or run.sidecar("data"))
            fits = train_value(wanted, Schedule(steps, batch, rate), jobs, run, world)
        if world.is_leader:
            stage.report_and_finish(run, fits, options.as_json)


def distill(
    context: typer.Context,
    records: Records,
    teacher: Teacher,
    options: RunOptions,
    student: StudentOptions,
    device: DeviceOptions,
    pool: PoolOptions,
    positions: Annotated[int, typer.Option(min=1, help="Expert positions to have labelled.")] = 300_000,
    self_play: Annotated[int, typer.Option(min=0, help="And positions from the teacher's games.")] = 150_000,
    steps: Steps = 15_000,
    batch: Batch = 64,
    validation_positions: Positions = 20_000,
    data: Data = None,
) -> None:
    """Learn from another network's answers; by default 6 blocks of 64 channels, at a rate of 0.005."""
    with stage.open_run(context, options) as run, stage.open_world(device) as world:
        from gobot.training.loop.learning import Schedule, learn
        from gobot.training.stages.distill import DistillConfig, prepare_dataset

        chosen = stage.student_of(student, 6, 64)
        network = chosen.network(run.seed)
        config = DistillConfig(teacher, positions, self_play, data or run.sidecar("data"))
        with world.leader_first(), stage.leaders_jobs(pool, device, world) as jobs:
            corpus = stage.read_records(records)
            dataset = prepare_dataset(corpus, config, chosen, jobs, run)
        learn(network, dataset, Schedule(steps, batch, student.peak_rate(5e-3)), run, world)
        if world.is_leader:
            results = stage.accuracy_of(run.output, corpus, validation_positions, world)
            stage.report_and_finish(run, results, options.as_json)


def measure(
    network: Annotated[Path, typer.Argument(help="Any network that gobot can load.")],
    records: Records,
    validation_positions: Positions = 20_000,
    device: Device = "auto",
    as_json: JsonOption = False,
) -> None:
    """See how many held-out moves a network predicts, and how many winners it names."""
    stage.log_to_console()
    with stage.open_world(DeviceOptions(device, 1)) as world:
        results = stage.accuracy_of(network, stage.read_records(records), validation_positions, world)
    print_tables({"validation": [*map(asdict, results)]}, as_json)


app = typer.Typer(
    help="Train the models. Repeat a command to resume a run that was stopped.", no_args_is_help=True
)
for command in (patterns, policy, reinforce, value, distill, timed, gate, ranks, measure):
    app.command()(with_option_groups(command))
