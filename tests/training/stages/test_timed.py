"""The timed run at a tiny size. Its clock moves by a fixed step at each reading, so load changes nothing."""

import itertools
import shlex
import subprocess

import pytest
import torch

from gobot.cli.train.stage import UNFINISHED
from gobot.errors import InputError
from gobot.network.formats.files import load_network, save_network
from gobot.network.modules import build_network, shape_of
from gobot.paths import BUNDLED_NETWORK, PACKAGE
from gobot.training.data.probes import teacher_probe
from gobot.training.data.shards import read_arrays
from gobot.training.loop.optimiser import rate_factor
from gobot.training.stages.gate import LARGEST_MODEL
from gobot.training.stages.timed import SHAPES, largest_shape
from tests.network.katago_files import random_network
from tests.training.commands import ONE_CPU_WORKER, train

SMALL = "--batch=4", "--validation-positions=8", *ONE_CPU_WORKER


@pytest.fixture
def teacher(tmp_path):
    (tmp_path / "teacher.bin").write_bytes(random_network(15))
    return tmp_path / "teacher.bin"


def ticking(seconds):
    return itertools.count(0, seconds).__next__


def test_make_gpu_train_is_one_run_that_ends_in_time_with_a_network_and_its_card(records, tmp_path):
    teacher = BUNDLED_NETWORK  # A random teacher's policy would hold nothing to learn.
    variables = f"GAMES={records}", f"TEACHER={teacher}", f"WORK={tmp_path}/work", "MINUTES=20", "ARGS="
    recipe = subprocess.check_output(["make", "-ns", "gpu-train", *variables], cwd=PACKAGE.parent, text=True)
    words, clock = shlex.split(recipe.replace("\\\n", "")), ticking(12)
    enough_to_learn = "--batch=16", "--self-play-share=0.2"
    report = train(*words[words.index("train") + 1 :], *SMALL, *enough_to_learn, clock=clock)
    assert 0.95 * 1200 < clock() - 12 <= 1200
    first, _, last = report["curve"]
    assert last["validation_policy_loss"] < first["validation_policy_loss"]
    files = sorted(file.name.removeprefix("network.safetensors") for file in (tmp_path / "work").iterdir())
    assert files == ["", ".card.md", ".curve.json"]
    assert shape_of(load_network(tmp_path / "work/network.safetensors")) == SHAPES[0]
    card = (tmp_path / "work/network.safetensors.card.md").read_text()
    assert "4 residual blocks of 32 channels" in card and f"for {16 * last['step']} examples" in card
    assert "of 8 held-out moves predicted" in card


def test_sittings_share_the_duration_and_each_leaves_a_network(records, teacher, tmp_path):
    output = tmp_path / "net"
    command = "timed", records, "--teacher", teacher, "--output", output, "--duration=100s", *SMALL
    command += "--blocks=1", "--channels=8", "--reuse=2"
    train(*command, "--time-limit=60s", status=UNFINISHED, clock=ticking(1))
    halfway = load_network(output).state_dict()
    with pytest.raises(InputError, match=r"another run \(reuse was 2.0\)"):
        train(*command, "--reuse=3")
    report = train(*command, "--time-limit=60s", clock=(clock := ticking(1)))
    assert 30 < clock() < 45 and len(report["curve"]) == 3
    assert not halfway["stem.weight"].equal(load_network(output).state_dict()["stem.weight"])


def test_the_student_learns_the_teachers_features(records, tmp_path):
    files = "--teacher", BUNDLED_NETWORK, "--from", BUNDLED_NETWORK, "--output", tmp_path / "net"
    limits = "--duration=100s", "--time-limit=40s", "--rate=0.02"
    train("timed", records, *files, *limits, *SMALL, status=UNFINISHED, clock=ticking(1))
    learned = read_arrays(tmp_path / "net.checkpoint", "checkpoint")[0]["network/probe.weight"]
    wanted = teacher_probe(load_network(BUNDLED_NETWORK)).weight.detach()
    assert torch.cosine_similarity(torch.tensor(learned).flatten(), wanted.flatten(), dim=0) > 0.2


def test_a_duration_that_the_start_uses_up_is_refused(records, teacher, tmp_path):
    files = "--teacher", teacher, "--output", tmp_path / "net"
    with pytest.raises(InputError, match="leaves no time to learn"):
        train("timed", records, *files, "--duration=1s", "--blocks=1", *SMALL, clock=ticking(1))
    assert not list(tmp_path.glob("net*"))


@pytest.mark.parametrize(("examples", "shape"), [(1e3, (4, 32)), (3e6, (6, 48)), (2e7, (10, 96))])
def test_the_network_is_the_largest_that_gets_enough_examples(examples, shape):
    assert largest_shape(lambda _: examples) == shape


def test_the_largest_network_may_be_bundled(tmp_path):
    save_network(build_network(*largest_shape(lambda _: 1e12)), tmp_path / "net")
    assert 0.9 * LARGEST_MODEL < (tmp_path / "net").stat().st_size < LARGEST_MODEL


def test_the_rate_warms_up_holds_and_falls_to_zero():
    assert [rate_factor(x) for x in (0, 0.01, 0.3, 0.65, 1)] == pytest.approx([0, 0.5, 1, 0.5, 0])
