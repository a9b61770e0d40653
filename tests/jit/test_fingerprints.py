import pytest

from gobot.jit import fingerprint


def fingerprint_of(package, sources):
    for name, source in {"__init__.py": "", "go/__init__.py": "", **sources}.items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_text(source)
    return fingerprint("gobot.go.caller", package)


@pytest.mark.parametrize(
    ("statement", "callee"),
    [
        ("from gobot.go.callee import SIZE", "go/callee.py"),
        ("import gobot.go.callee", "go/callee.py"),
        ("import os, gobot.go.callee as callee", "go/callee.py"),
        ("import gobot.go.middle", "go/__init__.py"),
        ("from gobot.go import (\n    middle,\n    other as renamed,\n)", "go/other.py"),
        ("from gobot import callee", "callee.py"),
        ("from gobot.go import SIZE", "go/__init__.py"),
        ("from . import callee", "go/callee.py"),
        ("from .callee import *", "go/callee.py"),
        ("from ..search.callee import SIZE", "search/callee.py"),
        ("try:\n    pass\nexcept OSError:\n    from gobot.callee import SIZE", "callee.py"),
        ("def size():\n    from gobot.callee import SIZE", "callee.py"),
        ("from gobot.go.middle import SIZE", "far.py"),
    ],
)
def test_a_change_to_what_is_imported_changes_the_fingerprint(tmp_path, statement, callee):
    sources = {"go/caller.py": statement, "go/middle.py": "from . import caller\nfrom ..far import SIZE"}
    before = fingerprint_of(tmp_path / "before", sources | {callee: "SIZE = 9"})
    assert fingerprint_of(tmp_path / "same", sources | {callee: "SIZE = 9"}) == before
    assert fingerprint_of(tmp_path / "after", sources | {callee: "SIZE = 19"}) != before


@pytest.mark.parametrize("changed", ["__init__.py", "go/other.py", "jit/cache.py"])
def test_a_new_version_keeps_the_fingerprint_of_code_that_is_the_same(tmp_path, changed):
    sources = {"go/caller.py": "from gobot.jit.cache import KernelCache", "jit/cache.py": ""}
    before = fingerprint_of(tmp_path / "before", sources | {changed: "version = 1"})
    assert fingerprint_of(tmp_path / "after", sources | {changed: "version = 2"}) == before
