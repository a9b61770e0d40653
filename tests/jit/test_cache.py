"""The cache under a copy of the package that has two tiny kernels, in a process for each start."""

import os
import shutil
import subprocess
import sys
import time

import pytest

from gobot.caches import RECENT, prune
from gobot.paths import PACKAGE, write_atomically

KERNELS = """
import resource
import sys

from gobot.errors import InputError
from gobot.jit import kernel
from gobot.jit.cache import load_or_compile

@kernel
def version() -> int:
    return {version}

@kernel
def own(number: int) -> int:
    return number + version()

@kernel
def childs(number: int) -> int:
    return -number

def start():
    if "full" in sys.argv:
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    try:
        if "alone" not in sys.argv:
            load_or_compile(__name__, [lambda: own(0)], [lambda: childs(0)], lambda: None)
    except InputError as error:
        print(error)
    print(own(10), *(one.__name__ for one in (own, childs) if one.stats.cache_misses), flush=True)
    sys.stdin.read()
"""


class Install:
    def __init__(self, folder):
        self.folder, self.kernels = folder, folder / "cache/kernels"
        (folder / "gobot").mkdir()
        for name in ("__init__.py", "caches.py", "errors.py", "paths.py"):
            shutil.copy(PACKAGE / name, folder / "gobot")
        shutil.copytree(PACKAGE / "jit", folder / "gobot/jit")

    def launch(self, *arguments, version=1):
        write_atomically(self.folder / "gobot/tiny.py", KERNELS.format(version=version).encode())
        return subprocess.Popen(
            [sys.executable, "-B", "-c", "from gobot.tiny import start; start()", *arguments],
            cwd=self.folder,
            env=os.environ | {"GOBOT_CACHE_DIR": str(self.kernels.parent)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def start(self, *arguments, version=1):
        """Return the kernel's answer and the names of the kernels that had to be compiled."""
        with self.launch(*arguments, version=version) as process:
            printed = process.communicate()[0]
        assert process.returncode == 0
        return printed.strip()


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


def last_used(folder, days):
    folder.mkdir(exist_ok=True)
    for path in (*folder.iterdir(), folder):
        os.utime(path, (time.time() - days * 86_400,) * 2)
    return folder


def flip_a_bit(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


def test_only_what_is_damaged_is_compiled_again(install):
    assert install.start() == "11 own childs"
    for damages, compiled in [
        ({"*": lambda data: b""}, "own childs"),
        ({"childs-*": flip_a_bit, "own-*.o": flip_a_bit}, "childs"),  # `own` is linked again from its bitcode
        ({"own-*": lambda data: data[:-1], "manifest": flip_a_bit}, "own"),
    ]:
        for pattern, damage in damages.items():
            for file in install.kernels.glob(f"*/{pattern}"):
                file.write_bytes(damage(file.read_bytes()))
        assert install.start() == f"11 {compiled}"
    assert install.start("full") == "11"  # a cache that is whole needs no room


def test_a_full_disk_gets_one_line_and_leaves_nothing_behind(install):
    line, answer = install.start("full").splitlines()
    assert line == f"cannot save the compiled kernels in {install.kernels}: File too large"
    assert answer == "11 own"
    assert not list(install.kernels.glob("*/*"))


def test_processes_that_want_the_same_kernel_compile_it_once(install):
    with install.launch("alone") as first, install.launch("alone") as second:
        assert sorted(process.communicate()[0].strip() for process in (first, second)) == ["11", "11 own"]


def test_a_new_version_prunes_all_but_the_previous_and_those_in_use(install):
    with install.launch() as running:
        assert running.stdout.readline().startswith("11")
        (in_use,) = install.kernels.iterdir()
        last_used(in_use, 400)
        previous, *_ = (last_used(install.kernels / f"gobot.gone-{age}-0", age) for age in (40, 50, 60))
        unrelated = last_used(install.kernels / "notes", 400)
        old = last_used(install.kernels / "gobot.tiny-old-0", 300)
        assert install.start(version=2) == "12 own childs"
    left = set(install.kernels.iterdir())
    assert (left > {in_use, previous, unrelated}, len(left), old in left) == (True, 4, False)


def test_what_was_recently_used_or_read_is_never_pruned(tmp_path):
    days = RECENT // 86_400
    recent, read, old = (tmp_path / name for name in ("recent", "read", "old"))
    read.mkdir()
    (read / "kernel").touch()
    folders = last_used(recent, days - 1), last_used(read, 400), last_used(old, days + 1)
    os.utime(read / "kernel", (time.time(), 0))
    prune(folders)
    assert set(tmp_path.iterdir()) == {recent, read}
