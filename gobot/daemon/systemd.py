"""Reporting the daemon's state to systemd, by the protocol of sd_notify(3), and finding its process there."""

import logging
import os
import socket
import subprocess
import time
from contextlib import suppress

from gobot.text import printable

log = logging.getLogger(__name__)

MAX_STATUS_LENGTH = 500


def main_pid(unit: str) -> int | None:
    """Return the id of a service's main process, or None if systemd is not running one."""
    text = os.environ.get("MAINPID", "")  # systemd sets it for ExecReload=.
    if not text:
        with suppress(OSError):
            command = ["systemctl", "show", "--property=MainPID", "--value", unit]
            text = subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
    return (int(text) or None) if text.isdecimal() else None


class Notifier:
    """Sends notifications to the service manager, or does nothing if there is none.

    It removes NOTIFY_SOCKET and the watchdog's variables from the environment, so that no child inherits
    them.
    """

    def __init__(self) -> None:
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        period, pid = os.environ.pop("WATCHDOG_USEC", ""), os.environ.pop("WATCHDOG_PID", "")
        is_watched = period.isdecimal() and int(period) > 0 and pid in ("", str(os.getpid()))
        self.watchdog = int(period) / 1e6 if is_watched else None  # the watchdog's timeout in seconds
        self._status = ""
        self._failing = False

    def ready(self) -> None:
        self._send("READY=1")

    def reloading(self) -> None:
        """Report that a reload has begun. Call `ready` when it ends, whether or not it succeeded."""
        self._send(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def extend(self, seconds: float) -> None:
        """Ask systemd to allow the start or the stop another `seconds` from now."""
        self._send(f"EXTEND_TIMEOUT_USEC={round(seconds * 1e6)}")

    def ping_watchdog(self) -> None:
        if self.watchdog:
            self._send("WATCHDOG=1")

    def status(self, text: str) -> None:
        line = printable(text[:MAX_STATUS_LENGTH], " ")
        if line != self._status and self._send(f"STATUS={line}"):
            self._status = line

    def _send(self, message: str) -> bool:
        """Send a message without blocking, and return False if that fails. Repeated failures log once."""
        if not self._address:
            return True
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
                manager.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)
        except OSError as error:
            if not self._failing:
                log.warning("could not notify systemd", extra={"cause": error.strerror or error})
            self._failing = True
        else:
            self._failing = False
        return not self._failing
