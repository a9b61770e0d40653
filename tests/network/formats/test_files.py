import gzip
import random
from contextlib import suppress

import numpy as np
import pytest
import safetensors.torch
import torch

from gobot.errors import InputError
from gobot.features.ladders import new_ladders
from gobot.features.planes import Inputs, encode
from gobot.go.game import Game
from gobot.network.backend import choose_device, open_backend
from gobot.network.formats.files import load_network, save_network
from gobot.network.modules import build_network
from gobot.paths import BUNDLED_NETWORK, BUNDLED_PATTERNS
from tests.games import played
from tests.network.katago_files import random_network

GOOD = random_network(15)
NEW = random_network(17, transformer=True, tip="board", human=True)
OURS = {"format": "gobot-network", "version": "1"}


def newer(tokens, instead):
    old, new = (f"\n{text}\n".replace(" ", "\n").encode() for text in (tokens, instead))
    assert old in NEW
    return NEW.replace(old, new, 1)


def answers(network, game):
    inputs = Inputs()
    encode(game.position, new_ladders(), inputs)
    return open_backend(network, torch.device("cpu")).average(game.size, inputs.planes, inputs.globals)


@pytest.mark.parametrize("size", [5, 12, 19])
def test_our_network_survives_the_round_trip_at_any_size(tmp_path, size):
    network, game = build_network(3, 8).eval(), played(Game(size), "C3 D4")
    save_network(network, tmp_path / "net")
    for before, after in zip(
        answers(network, game), answers(load_network(tmp_path / "net"), game), strict=True
    ):
        assert np.array_equal(before, after)


def test_the_bundled_network_opens_in_a_corner():
    y, x = divmod(answers(load_network(BUNDLED_NETWORK), Game(19)).policy.argmax(), 19)
    assert {min(x, 18 - x), min(y, 18 - y)} <= {2, 3}


def test_text_binary_and_compressed_files_are_the_same_network(tmp_path):
    values = []
    for data in (GOOD, gzip.compress(GOOD), random_network(15, binary=False)):
        (tmp_path / "net").write_bytes(data)
        values.append(answers(load_network(tmp_path / "net"), Game(5)).value[0])
    assert len(set(values)) == 1


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "ends too soon"),
        (b"<html> Not Found </html>", "where a KataGo network has a number"),
        (GOOD[:-9], "ends too soon"),
        (gzip.compress(GOOD)[:-99], "ends too soon, as a download"),
        (gzip.compress(GOOD)[:-8] + bytes(8), "compressed data is damaged"),
        (b"PK\3\4 and so on", "zip archive"),
        (GOOD.replace(b"random\n15", b"random\n18"), "version 18"),
        (GOOD.replace(b"random\n15", b"random\n5"), "version 5"),
        (newer("30 1", "30 2"), "metadata encoder's version is 2"),
        (newer("metadata 192", "metadata 200"), "takes 200 inputs"),
        (newer("matmul 192 9", "matmul 9 192"), "its layers do not fit"),
        (
            NEW.replace(b"matmul\n9\n9\n@BIN@", b"matmul\n10\n9\n@BIN@" + bytes(36)),
            "metadata encoder do not fit",
        ),
        (newer("30 1 0", "30 1 2"), "pass-alive option is 2"),
        (newer("30 1 0 0", "30 1 0 2"), "territory option is 2"),
        (newer("0 trunk", "1 trunk"), "header sets an option of a newer"),
        (newer("6 6 6 4 1", "6 6 6 4 2"), "kind of trunk is 2"),
        (newer("6 6 6 4 1 0", "6 6 6 4 1 1"), "trunk sets an option"),
        (newer("policy 4", "policy 3"), "policy has 3 channels"),
        (newer("policy 4 0", "policy 4 1"), "policy head sets an option"),
        (newer("value 0 0 0", "value 0 0 1"), "value head sets an option"),
        (newer("tip 8 1e-06 1 0", "tip 8 1e-06 1 4"), "by groups of channels"),
        (newer("tip 8 1e-06", "tip 8 small"), "'small' where a KataGo network has a number"),
        (newer("ffn 8 16 1", "ffn 8 16 0"), "without a gate"),
        (newer("attention 4 2", "attention 4 3"), "4 query heads cannot share 3"),
        (newer("attention 4 2", "attention 4 0"), "no heads"),
        (newer("attention 4 2", "attention 4000000000 2"), "more than 64"),
        (newer("attention 4 2 6", "attention 4 2 6000000000"), "do not fit its heads"),
        (newer("attention 3 3 5 2 0", "attention 3 3 5 2 1"), "keys of width 5"),
        (newer("attention 4 2 6 4 1 1", "attention 4 2 6 4 1 0"), "keys of width 6"),
        (newer("frequencies 2 3", "frequencies 3 2"), "does not fit its attention heads"),
        (newer("rms 8", "rms 99999999999"), "size is damaged"),
        (GOOD.replace(b"ordinary_block", b"future_block"), "unknown kind .future_block"),
        (GOOD.replace(b"MISH", b"GELU"), "ACTIVATION_GELU"),
        (GOOD.replace(b"matmul\n19\n8", b"matmul\n8\n19"), "do not fit"),
        (GOOD.replace(b"3\n3\n8\n6\n1\n", b"3\n3\n8\n6\n" + b"9" * 30 + b"\n"), "dilation 999"),
        (GOOD.replace(b"3\n3\n8\n6\n1\n", b"3\n3\n8\n6\n19\n"), "size 3 and dilation 19"),
        (GOOD.replace(b"3\n3\n8\n6\n1\n", b"3\n3\n8\n6\n0\n"), "dilation 0"),
        (GOOD.replace(b"22\n8\n1\n", b"22\n8\n2\n"), "first filter is dilated"),
        (GOOD.replace(b"matmul\n19\n8", b"matmul\n1\n5000"), "wider than 4,096"),
        (safetensors.torch.save({}, OURS | {"architecture": "[" * 100_000}), "recursion"),
        (safetensors.torch.save({}, OURS | {"architecture": '{"blocks":64,"channels":512}'}), "do not match"),
        (GOOD[:-5] + np.float32("nan").tobytes(), "not numbers"),
        (BUNDLED_PATTERNS.read_bytes(), "not a gobot network"),
        (safetensors.torch.save({}, {"format": "gobot-network", "version": "2"}), "format version 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_run_is_refused_by_name(tmp_path, data, cause):
    (tmp_path / "net").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        load_network(tmp_path / "net")


def test_a_damaged_token_never_gives_any_other_error(tmp_path):
    text = random_network(17, binary=False, transformer=True, tip="point", human=True)
    rng, lines, refused = random.Random(0), text.split(b"\n"), 0
    for _ in range(150):
        damaged = list(lines)
        damaged[rng.randrange(len(lines))] = rng.choice(
            [b"0", b"-1", b"2", b"99999999999", b"9" * 30, b"x", b""]
        )
        (tmp_path / "net").write_bytes(b"\n".join(damaged))
        try:
            load_network(tmp_path / "net")
        except InputError:
            refused += 1
    assert refused > 50


def narrowed_files(text):
    """Yield a text file again for each layer, with that layer cut to one output."""
    lines = text.split(b"\n")
    # For each name: how far on its width is, and how far on its arrays are.
    layouts = {b"conv": (4, [7]), b"matmul": (2, [3]), b"bias": (1, [2]), b"tip": (1, [5, 6])}
    for at, name in enumerate(lines):
        if name in layouts and (width := int(lines[at + layouts[name][0]])) > 1:
            changed = {at + layouts[name][0]: b"1"}
            changed |= {at + to: b" ".join(lines[at + to].split()[::width]) for to in layouts[name][1]}
            yield at, b"\n".join(changed.get(number, line) for number, line in enumerate(lines))


@pytest.mark.parametrize(
    "options", [{"version": 8}, {"version": 17, "transformer": True, "tip": "point", "human": True}]
)
def test_a_single_channel_that_torch_would_broadcast_is_refused(tmp_path, options):
    text, accepted = random_network(binary=False, **options), []
    for line, data in narrowed_files(text):
        (tmp_path / "net").write_bytes(data)
        with suppress(InputError):
            load_network(tmp_path / "net")
            accepted.append(line)
    # Only the first of the policy's channels is used, for the points and for the pass.
    assert len(accepted) == 2 * (options["version"] == 17), accepted


def test_a_small_file_cannot_ask_for_huge_tables_of_angles(tmp_path):
    def layer(tokens, count):
        return tokens.encode() + b" @BIN@" + bytes(4 * count) + b"\n"

    block = b"transformer_attention_block a 1 1 4096 1 0 0 " + layer("rms 8 1", 8)
    block += 2 * layer("matmul 8 4096", 8 * 4096) + layer("matmul 8 1", 8) + layer("matmul 1 8", 8)
    start = newer("trunk 7", "trunk 99").partition(b"ordinary_block")[0]
    (tmp_path / "net").write_bytes(start + 17 * block)
    with pytest.raises(InputError, match="more than 65,536 key channels"):
        load_network(tmp_path / "net")


def test_the_territory_option_of_later_releases_changes_nothing(tmp_path):
    values = []
    for data in (NEW, newer("30 1 0 0", "30 1 0 1")):
        (tmp_path / "net").write_bytes(data)
        values.append(answers(load_network(tmp_path / "net"), Game(5)).value[0])
    assert values[0] == values[1]


def test_cuda_is_refused_where_there_is_none(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device("auto").type == "cpu"
    with pytest.raises(InputError, match="device is cuda, but"):
        choose_device("cuda")


def test_a_network_is_saved_as_the_same_bytes_every_time(tmp_path):
    network, saved = build_network(1, 8), set()
    for _ in range(8):
        save_network(network, tmp_path / "net")
        saved.add((tmp_path / "net").read_bytes())
    assert len(saved) == 1
