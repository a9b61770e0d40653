"""How a child is started: `python -m gobot.engine.processes.child_main DAEMON_PID MODULE ARGS`.

It is tied to the daemon's life before its slow imports begin. A closed pipe would not end a frozen child.
"""

import ctypes
import gc
import os
import runpy
import signal
import sys
from contextlib import suppress
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_OOM_SCORE = 500  # of 1000: when memory runs out, Linux takes a child, which costs no game, before the daemon


def main() -> None:
    _, daemon, module, *arguments = sys.argv
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL)):
        raise OSError(ctypes.get_errno(), "cannot be tied to the daemon")
    if os.getppid() != int(daemon):  # The daemon has died already.
        return
    with suppress(OSError):
        score = Path("/proc/self/oom_score_adj")
        score.write_text(str(min(int(score.read_text()) + _OOM_SCORE, 1000)))
    # Imports make little garbage, and looking for it slows a restart. `Child.serve` enables the collector.
    gc.disable()
    sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
