"""A network's card: what it is, what made it, and how well it predicts the held-out games."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import torch
from llvmlite import binding

from gobot import __version__
from gobot.network.formats.files import FORMAT, VERSION
from gobot.paths import digest_of
from gobot.training.data.corpus import Corpus
from gobot.training.loop.distributed import Distributed
from gobot.training.stages.accuracy import Accuracy
from gobot.training.stages.timed import Totals


def network_card(
    network: Path,
    teacher: Path,
    corpus: Corpus,
    totals: Totals,
    batch: int,
    world: Distributed,
    accuracies: Sequence[Accuracy],
    command: Sequence[str],
) -> str:
    """Return the card as Markdown, in the form that models/README.md has."""
    is_gpu = world.device.type == "cuda"
    processor = torch.cuda.get_device_name(world.device) if is_gpu else binding.get_host_cpu_name()
    training, held_out = (len(corpus.game_split(held_out=side)) for side in (False, True))
    rows = {
        "Format": f"`{FORMAT}`, version {VERSION}",
        "File": f"{network.stat().st_size / 1e6:.1f} MB, digest `{digest_of(network)}`",
        "Holds": f"{totals.blocks} residual blocks of {totals.channels} channels",
        "Teacher": f"`{teacher.name}`, digest `{digest_of(teacher)}`",
        "Labels": f"{totals.labelled:,} positions",
        "Data": f"{training:,} games, and {held_out:,} held out",
        "Compute": f"{totals.seconds / 60:.1f} minutes on {processor}, for {totals.steps * batch:,} examples",
        "Command": f"`{shlex.join(command)}`, in gobot {__version__}",
    }
    for each in accuracies:
        moves = f"{each.moves_predicted:.1%} of {each.positions:,} held-out moves predicted"
        winners = f"; {each.winners_named:.1%} of {each.games:,} winners named" if each.games else ""
        rows[f"{each.board_size}x{each.board_size}"] = moves + winners
    table = "".join(f"| {name} | {text} |\n" for name, text in rows.items())
    return f"## {network.name}\n\n| | |\n|---|---|\n{table}"
