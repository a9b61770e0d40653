"""Becomes an outside engine or a cluster's driver, neither of which may come by a key.

    python -P launcher.py DAEMON_PID [HIDDEN_PATH...] -- PROGRAM [ARGUMENT...]

It first ties the process to the daemon's life, and takes away its access to the hidden paths and to other
processes' memory and environment. It imports nothing from gobot, so that it starts quickly.
"""

import ctypes
import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import landlock

NICENESS = 5  # so that a busy engine never holds up the daemon's event loop
CANNOT_RUN = 127  # the exit status, as in a shell

_PR_SET_PDEATHSIG, _PR_CAPBSET_DROP = 1, 24
_CAP_SYS_PTRACE, _CAP_SYS_ADMIN, _CAP_PERFMON = 19, 21, 38
_OOM_SCORE = "500"  # of 1000: when memory runs out, Linux takes an engine before the daemon


def command(hidden: Iterable[Path]) -> list[str]:
    """Return the words to put before a program, for this process to start it confined."""
    return [sys.executable, "-P", __file__, str(os.getpid()), *map(str, hidden), "--"]


def has_landlock() -> bool:
    ctypes.set_errno(0)  # The library reads errno even after a call that succeeded.
    try:
        return bool(landlock.landlock_abi_version())
    except (OSError, ValueError):
        return False


def _all_but(hidden: set[Path], folder: Path = Path("/")) -> Iterator[Path]:
    """Yield the paths that cover all of `folder` except `hidden`, since Landlock can only allow."""
    if not any(path.is_relative_to(folder) for path in hidden):
        yield folder
    elif folder not in hidden:
        with suppress(OSError):
            for entry in folder.iterdir():
                if not entry.is_symlink():  # A rule would apply to its target.
                    yield from _all_but(hidden, entry)


def _confine(hidden: set[Path]) -> None:
    """Forbid reading the hidden files. Any Landlock rule set also forbids looking into other processes."""
    read = landlock.FSAccess.READ_FILE
    # Moving a file between folders is forbidden unless a rule allows it.
    access = read | landlock.FSAccess.REFER if landlock.landlock_abi_version() >= 2 else read
    rules = landlock.Ruleset(access)
    for path in _all_but(hidden):
        with suppress(OSError):
            ctypes.set_errno(0)
            rules.allow(path, rules=access if path.is_dir() else read)
    ctypes.set_errno(0)
    rules.apply()


def main() -> None:
    divider = sys.argv.index("--")
    (daemon, *hidden), program = sys.argv[1:divider], sys.argv[divider + 1 :]
    libc = ctypes.CDLL(None)
    libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != int(daemon):  # The daemon has died already.
        return
    os.nice(NICENESS)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text(_OOM_SCORE)
    for capability in (_CAP_SYS_PTRACE, _CAP_SYS_ADMIN, _CAP_PERFMON):  # With these, root reads any process.
        libc.prctl(_PR_CAPBSET_DROP, ctypes.c_ulong(capability))
    if has_landlock():
        _confine({Path(path).resolve() for path in hidden if os.path.exists(path)})  # noqa: PTH110 (never raises)
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, which a program would inherit.
        signal.signal(ignored, signal.SIG_DFL)
    try:
        os.execvp(program[0], program)
    except OSError as error:
        print(f"cannot start {program[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(CANNOT_RUN)


if __name__ == "__main__":
    main()
