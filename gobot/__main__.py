"""The entry point of `gobot` and `python -m gobot`. It sets up signals before the slow imports begin."""

import signal
import sys


def main() -> None:
    # In an import or the compiler, a KeyboardInterrupt becomes a traceback or is swallowed. So Ctrl-C simply
    # ends the process, until a command has something to clean up and installs a handler of its own.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # These signals wait for the command's handlers, and a reload waits for the daemon.
    if sys.argv[1:2] == ["run"]:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP, signal.SIGINT, signal.SIGTERM])

    from gobot.cli import main as cli

    cli.main()


if __name__ == "__main__":
    main()
