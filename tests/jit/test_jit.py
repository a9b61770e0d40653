import shutil
import subprocess
import sys

import numba
import numpy as np
import pytest

from gobot.engine.system import map_memory, new_memory
from gobot.jit import Array, Record, array, kernel, scalar
from gobot.paths import PACKAGE

COUNTER = """
import sys
import numpy as np
from gobot.engine.system import map_memory
from gobot.jit import atomic_add, atomic_load, kernel, yield_core

@kernel
def count(numbers):
    atomic_add(numbers, 0, 1)
    while atomic_load(numbers, 0) < 2:
        yield_core()
    for _ in range(2_000_000):
        atomic_add(numbers, 1, 1)

count(np.frombuffer(map_memory(int(sys.argv[1])), np.int64))
"""


def test_atomics_lose_nothing_between_processes():
    descriptor = new_memory(16)
    command = [sys.executable, "-c", COUNTER, str(descriptor)]
    counters = [subprocess.Popen(command, pass_fds=[descriptor]) for _ in range(2)]
    assert [counter.wait(60) for counter in counters] == [0, 0]
    assert np.frombuffer(map_memory(descriptor), np.int64)[1] == 4_000_000


class Inner(Record):
    small: int = scalar(np.uint8)
    wide: float


class Outer(Record):
    bytes: Array = array(np.uint8, 3)
    inner: Array = array(Inner, 2)


@kernel
def pick(outer: Outer, index: int) -> int:
    outer.inner[1].wide = 2.5
    return outer.bytes[index] + outer.inner[1].small


def test_python_and_kernels_see_one_record_through_one_signature():
    outer = Outer()
    outer.bytes[2], outer.inner[1].small = 200, 100
    assert [pick(outer, index) for index in (2, np.int16(2), np.uint8(2))] == [300] * 3
    assert (outer.inner[1].wide, len(pick.signatures)) == (2.5, 1)


@pytest.mark.parametrize("index", [3, -1])
def test_the_tests_run_with_bounds_checked(index):
    with pytest.raises(IndexError):
        pick(Outer(), index)


def test_another_install_of_the_same_code_compiles_nothing(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "gobot")
    script = (
        "from gobot.go import points as p; p.sign_of(2); print(p.__file__, len(p.sign_of.stats.cache_misses))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.split() == [str(tmp_path / "gobot/go/points.py"), "0"]


def test_a_function_of_numbas_own_may_call_a_kernel():
    outer = Outer()
    outer.bytes[1] = 7
    assert numba.njit(lambda record: pick(record, 1))(outer) == 7
