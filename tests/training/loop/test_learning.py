import subprocess
import sys

import pytest
import torch

from gobot.errors import InputError
from gobot.network.formats.files import load_network
from gobot.training.loop.distributed import Distributed, cpu_gains_by_bfloat16
from gobot.training.loop.learning import Schedule, Student
from gobot.training.loop.run import Run
from gobot.training.stages.policy import train_policy
from tests.training.commands import TINY

CPU = torch.device("cpu")


def test_a_killed_run_resumes_to_the_same_network_and_curve(corpus, tmp_path):
    taken = []

    def run(name, seed=0, dies_at=None):
        def track(steps, _):
            taken.clear()
            for step in steps:
                if step == dies_at:
                    raise KeyboardInterrupt
                taken.append(step)
                yield step

        run = Run(tmp_path / name, seed, track, checkpoint_steps=2, **TINY)
        train_policy(corpus, Student(3, 16), Schedule(6, 4, 5e-3), run, Distributed(CPU))
        return load_network(run.output).state_dict(), run.curve

    with pytest.raises(KeyboardInterrupt):
        run("killed", dies_at=5)
    with pytest.raises(InputError, match=r"belongs to another run \(seed was 0\)"):
        run("killed", seed=1)
    resumed = run("killed")
    assert taken == [4, 5]
    torch.testing.assert_close(resumed, run("whole"))


def test_a_network_that_is_trained_further_keeps_its_batch_statistics(corpus, tmp_path):
    def statistics_and_filters(name, student):
        train_policy(corpus, student, Schedule(3, 4, 5e-3), Run(tmp_path / name, **TINY), Distributed(CPU))
        trunk = load_network(tmp_path / name).trunk
        return trunk[-1][0].running_mean, trunk[0][1].weight

    means, filters = statistics_and_filters("new", Student(1, 8))
    later_means, later_filters = statistics_and_filters("further", Student(1, 8, tmp_path / "new"))
    assert means.any() and means.equal(later_means) and not filters.equal(later_filters)


@pytest.mark.parametrize(
    ("name", "features", "mixed"),
    [
        ("znver3", [], False),
        ("znver5", ["avx512bf16"], True),
        ("emeraldrapids", ["avx512bf16"], False),
        ("emeraldrapids", ["avx512bf16", "amx-bf16"], True),
    ],
)
def test_a_processor_uses_mixed_precision_only_where_that_is_faster(name, features, mixed):
    assert cpu_gains_by_bfloat16(name, dict.fromkeys(features, True)) is mixed


def test_mixed_precision_learns_much_the_same(corpus, tmp_path):
    runs = [Run(tmp_path / name, **TINY) for name in ("full", "mixed")]
    for run, bfloat16 in zip(runs, (False, True), strict=True):
        train_policy(
            corpus,
            Student(1, 8),
            Schedule(6, 8, 5e-3),
            run,
            Distributed(CPU, bfloat16=bfloat16),
        )
    full, mixed = (run.curve[-1] for run in runs)
    assert full != mixed == pytest.approx(full, abs=0.05)


DISTRIBUTED_SCRIPT = """
import torch
from gobot.network.modules import build_network
from gobot.training.loop.optimiser import Optimiser
from gobot.training.loop.distributed import init_distributed

with init_distributed("cpu") as world:
    torch.manual_seed(0)
    network = build_network(1, 8).eval()
    optimiser, boards = Optimiser(network, 0.01, world), torch.randint(1 << 22, (2, 5, 5), dtype=torch.int32)
    own = boards[world.rank :: world.size]
    sum(head.square().mean() for head in network(own, torch.zeros(len(own), 19))[:4]).backward()
    optimiser.step(0.2)
    assert world.any_rank(world.rank == world.size - 1) and not world.any_rank(False)
    assert world.mean(world.rank + 0.5) == world.size / 2
    torch.save(network.state_dict(), f"FOLDER/{world.rank}-of-{world.size}")
"""


def test_two_processes_under_torchrun_take_the_step_that_one_would(tmp_path, monkeypatch):
    (tmp_path / "step.py").write_text(script := DISTRIBUTED_SCRIPT.replace("FOLDER", str(tmp_path)))
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    subprocess.run([sys.executable, *torchrun, tmp_path / "step.py"], check=True)
    exec(script, {})
    for rank in (0, 1):
        torch.testing.assert_close(
            torch.load(tmp_path / f"{rank}-of-2"), torch.load(tmp_path / "0-of-1"), atol=1e-4, rtol=0
        )
