"""`gobot train timed`."""

import sys
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import Annotated

import typer

from gobot.cli.options import seconds
from gobot.cli.outputs import require_replaceable
from gobot.cli.train import stage
from gobot.cli.train.options import (
    DeviceOptions,
    Positions,
    Records,
    RunOptions,
    StudentOptions,
    Teacher,
    Workers,
)
from gobot.paths import write_atomically

CPU_BATCH, GPU_BATCH = 192, 1024


def timed(
    context: typer.Context,
    records: Records,
    teacher: Teacher,
    duration: Annotated[
        float, typer.Option(parser=seconds, metavar="TIME", help="The whole run's, over all its sittings.")
    ],
    options: RunOptions,
    student: StudentOptions,
    device: DeviceOptions,
    batch: Annotated[
        int | None,
        typer.Option(
            min=2, max=8192, help="Positions a step.", show_default=f"{CPU_BATCH}, or {GPU_BATCH} on a GPU"
        ),
    ] = None,
    reuse: Annotated[float, typer.Option(min=0.1, max=1000, help="Examples learned for each label.")] = 8.0,
    self_play_share: Annotated[
        float, typer.Option(min=0, max=1, help="The share of positions from the teacher's games.")
    ] = 0.5,
    buffer: Annotated[int, typer.Option(min=1, help="The latest positions to keep in memory.")] = 200_000,
    validation_positions: Positions = 20_000,
    workers: Workers = None,
) -> None:
    """Distil for a given time; by default at the size that the time allows, and a rate of 0.005."""
    with stage.open_run(context, options) as run:
        card, heading = Path(f"{run.output}.card.md"), f"## {run.output.name}\n".encode()
        require_replaceable(
            card, lambda start: start.startswith(heading) and b"| Teacher |" in start, force=options.force
        )
        with stage.open_world(device) as world:
            from gobot.engine.system import usable_cores
            from gobot.training.data.serving import open_jobs
            from gobot.training.stages.card import network_card
            from gobot.training.stages.timed import TimedConfig, TimedDistillation

            is_chosen = student.blocks or student.channels or student.start or student.grow
            chosen = stage.student_of(student, 6, 64) if is_chosen else None
            gpus = [str(world.device)] if world.device.type == "cuda" else []
            batch, rate = batch or (GPU_BATCH if gpus else CPU_BATCH), student.peak_rate(5e-3)
            config = TimedConfig(duration, batch, rate, reuse, self_play_share, buffer)
            with world.leader_first():
                corpus = stage.read_records(records)
            workers = workers or max(1, usable_cores() // world.size)
            with open_jobs(workers, None, str(world.device), gpus) as jobs:
                distillation = TimedDistillation(corpus, teacher, chosen, config, jobs, run, world)
                distillation.train()

            def while_time_lasts(offsets: range, _: str) -> Iterable[int]:
                return takewhile(lambda offset: offset == 0 or distillation.seconds < duration, offsets)

            if world.is_leader:
                results = stage.accuracy_of(run.output, corpus, validation_positions, world, while_time_lasts)
                command = ["gobot", *sys.argv[1:]]
                text = network_card(
                    run.output, teacher, corpus, distillation.totals, batch, world, results, command
                )
                write_atomically(card, text.encode())
                stage.report_and_finish(run, results, options.as_json)
