"""The options that the training commands share, in groups."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from gobot.cli.options import JsonOption, RayOption, seconds
from gobot.cli.outputs import ForceOption

Records = Annotated[list[Path], typer.Argument(help="SGF files, folders, or tar and zip archives of them.")]
Teacher = Annotated[Path, typer.Option(help="Any network that gobot can load.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="Where networks run.")]
Workers = Annotated[
    int | None, typer.Option(min=1, max=256, help="Processes that play or label; by default, one a core.")
]
Data = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Where examples are kept; by default OUTPUT.data.")
]
Size = Annotated[int, typer.Option(min=5, max=19, help="The board size.")]
Steps = Annotated[int, typer.Option(min=1, help="Batches to train on.")]
Batch = Annotated[int, typer.Option(min=2, max=8192, help="Positions in each batch.")]
Rate = Annotated[float, typer.Option(min=1e-7, max=1.0, help="The highest learning rate.")]
Positions = Annotated[int, typer.Option(min=1, help="Held-out positions of each board size, at most.")]

# A trained network unlearns much at the rate that suits a new one.
FINE_TUNING_FACTOR = 0.5


@dataclass(frozen=True)
class RunOptions:
    output: Annotated[Path, typer.Option(help="The safetensors file to write.")]
    seed: Annotated[int, typer.Option(min=0, help="Seeds the games' order and all else that is random.")] = 0
    time_limit: Annotated[
        float | None,
        typer.Option(
            parser=seconds, metavar="TIME", help="Save and exit with status 3 soon after this long."
        ),
    ] = None
    force: ForceOption = False
    as_json: JsonOption = False


@dataclass(frozen=True)
class DeviceOptions:
    device: Device = "auto"
    threads: Annotated[
        int | None, typer.Option(min=1, help="CPU threads for learning; by default, one a core.")
    ] = None


@dataclass(frozen=True)
class PoolOptions:
    workers: Workers = None
    ray: RayOption = None


@dataclass(frozen=True)
class StudentOptions:
    """Their defaults differ between the stages, each of which gives its own in its help."""

    blocks: Annotated[int | None, typer.Option(min=1, max=64, help="Residual blocks.")] = None
    channels: Annotated[
        int | None, typer.Option(min=8, max=512, help="Channels in each; a multiple of 16 is fastest.")
    ] = None
    start: Annotated[
        Path | None, typer.Option("--from", help="Go on from this network, whatever its size.")
    ] = None
    grow: Annotated[
        bool, typer.Option("--grow", help="First enlarge that one to --blocks and --channels.")
    ] = False
    rate: Annotated[
        float | None,
        typer.Option(min=1e-7, max=1.0, help="The highest learning rate. --from halves its default."),
    ] = None

    def peak_rate(self, default: float) -> float:
        return self.rate or default * (FINE_TUNING_FACTOR if self.start else 1)


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Return the command with an option for each field of those parameters that are dataclasses."""
    own = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {each.name: each.annotation for each in own if is_dataclass(each.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def run(**given: Any) -> None:
        made = {name: groups[name](**{key: given.pop(key) for key in members[name]}) for name in groups}
        command(**given, **made)

    flat = [
        each for outer in own for each in (members[outer.name].values() if outer.name in groups else [outer])
    ]
    vars(run)["__signature__"] = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run
