"""Network files: ours, in safetensors, and KataGo's. Loading either executes nothing from it."""

import gzip
import json
import zlib
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open

from gobot.errors import InputError
from gobot.features.planes import GLOBALS
from gobot.network.catalogue import why_unreadable
from gobot.network.formats.katago import parse_katago
from gobot.network.formats.signature import is_gzipped, is_ours
from gobot.network.formats.traits import traits_for_shape
from gobot.network.modules import Network, build_network, ignore_advantage, shape_of
from gobot.paths import write_safetensors

FORMAT, VERSION = "gobot-network", "1"
MAX_BYTES = 2 << 30  # uncompressed
MAX_BLOCKS, MAX_CHANNELS = 64, 512


def save_network(network: Network, path: Path) -> None:
    """Save a network that `build_network` made."""
    state = network.state_dict()
    tensors = {name: state[name].cpu().contiguous() for name in state if not name.startswith("probe.")}
    shape = dict(zip(("blocks", "channels"), shape_of(network), strict=True))
    metadata = {"format": FORMAT, "version": VERSION, "architecture": json.dumps(shape)}
    metadata |= traits_for_shape(**shape).as_metadata()
    write_safetensors(path, safetensors.torch.save(tensors, metadata))


def _load_ours(path: Path) -> Network:
    with safe_open(path, "pt") as file:
        metadata = file.metadata() or {}
    if metadata.get("format") != FORMAT:
        raise ValueError("it is a safetensors file, but not a gobot network")
    if metadata.get("version") != VERSION:
        raise ValueError(f"it has format version {metadata.get('version')}, and this gobot reads {VERSION}")
    match json.loads(metadata.get("architecture", "null")):
        case {"blocks": int(blocks), "channels": int(channels)} if (
            0 < blocks <= MAX_BLOCKS and 0 < channels <= MAX_CHANNELS
        ):
            if path.stat().st_size < 18 * blocks * channels**2:  # the blocks' weights, at a byte each
                raise ValueError("its weights do not match its architecture")
            network = build_network(blocks, channels)
        case _:
            raise ValueError("its architecture is missing or out of range")
    try:
        network.load_state_dict(safetensors.torch.load_file(path))
    except RuntimeError:
        raise ValueError("its weights do not match its architecture") from None
    ignore_advantage(network.rules)
    return network


def _read(path: Path) -> Network:
    if is_ours(path):
        return _load_ours(path)
    try:
        with gzip.open(path) if is_gzipped(path) else path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except EOFError:
        raise ValueError("it ends too soon, as a download that broke off does") from None
    except (zlib.error, gzip.BadGzipFile):
        raise ValueError("its compressed data is damaged") from None
    if data.startswith(b"PK\3\4"):
        raise ValueError("it is a zip archive or a training checkpoint, not an exported network")
    if len(data) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES >> 30} GiB")
    return parse_katago(data)


def _check_runs(network: Network) -> None:
    """Run a network on an empty board. Raise ValueError if its weights, layers or outputs are invalid."""
    if not all(tensor.isfinite().all() for tensor in network.state_dict().values()):
        raise ValueError("some of its weights are not numbers")
    try:
        with torch.inference_mode():
            heads = network(torch.ones(1, 5, 5, dtype=torch.int32), torch.zeros(1, GLOBALS))
    except (RuntimeError, IndexError):
        raise ValueError("its layers do not fit each other") from None
    if [head.shape[1] for head in heads] != [26, 3, 2, 25, 0] or not all(
        head.isfinite().all() for head in heads
    ):
        raise ValueError("its outputs make no sense")


def load_network(path: Path) -> Network:
    """Return a network in evaluation mode that has been seen to run, or raise InputError.

    The kind of file is told by its content.
    """
    try:
        network = _read(path).eval()
        _check_runs(network)
    except (OSError, SafetensorError, ValueError, RecursionError) as error:
        reason = why_unreadable(path, error) if isinstance(error, OSError) else error
        raise InputError(f"cannot load the network {path}: {reason}") from None
    return network


def load_own_network(path: Path) -> Network:
    """Return a network that can be trained further and saved. Raise InputError for KataGo's or a bad file."""
    network = load_network(path)
    if not is_ours(path):
        raise InputError(
            f"{path} is a KataGo network, which can teach or play but not be trained, bundled or replaced"
        )
    return network
