"""install.sh, run with stand-ins for nvidia-smi and pip, so that nothing is downloaded."""

import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "install.sh"


@pytest.fixture
def install(tmp_path):
    """Return a function that runs the script, and returns pip's command lines."""
    programs = tmp_path / "bin"
    programs.mkdir()
    for name in ("bash", "awk", "grep", "dirname", "realpath"):
        (programs / name).symlink_to(shutil.which(name))

    def write(name, body):
        (programs / name).write_text(f"#!/bin/sh\n{body}\n")
        (programs / name).chmod(0o755)

    def run(gpus=None, mirrored=False, **environment):
        write("python3", "true")
        refusal = "" if mirrored else 'case "$*" in *--index-url*) ;; *torch==*) exit 1 ;; esac'
        write("pip", f'echo "$*" >>{tmp_path}/calls\n{refusal}')
        if gpus:
            write("nvidia-smi", gpus)
        subprocess.run([SCRIPT, tmp_path], env={"PATH": programs, **environment}, check=True)
        return (tmp_path / "calls").read_text().splitlines()

    return run


@pytest.mark.parametrize(
    ("gpus", "build"),
    [
        (None, "cpu"),
        ("echo No devices were found; exit 6", "cpu"),
        ("echo 580.65.06, 7.5", "cu130"),
        ("echo 595.10, 12.0", "cu130"),
        ("echo 570.133.20, 9.0", "cu126"),
        ("echo 580.65.06, 8.6; echo 580.65.06, 6.1", "cu126"),
        ('[ "$1" = --list-gpus ]', "cu126"),
    ],
)
def test_torch_is_installed_first_in_the_build_for_the_gpus(install, gpus, build):
    *_, torch, gobot = install(gpus)
    assert f"/whl/{build} torch==" in torch and torch.endswith(f"+{build}")
    assert gobot.endswith(f"--constraint {SCRIPT.parent}/requirements.txt {SCRIPT.parent}")


def test_a_mirror_that_has_the_chosen_build_is_the_only_source(install):
    torch, _ = install("echo 580.65.06, 9.0", mirrored=True, TORCH_BUILD="cpu")
    assert torch.endswith("+cpu") and "--index-url" not in torch


def test_the_build_on_pypi_comes_as_a_dependency(install):
    (gobot,) = install(TORCH_BUILD="pypi")
    assert "torch==" not in gobot
