"""How long the client waits for each thing."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CgosTimeouts:
    """All values are in seconds."""

    request: float = 15  # for a connection and the prompts of a login
    retry: float = 0.5  # the first back-off
    longest_retry: float = 10
    relogin: float = 180  # after a password that used to work is refused, or another login has ousted ours
    settle: float = 5  # after the password, for a game under way to be announced
    overdue: float = 3  # for a line that earlier lines imply must follow
    quiet: float = 60  # for an opponent's move, before checking that we missed nothing
    silence: float = 180  # for any line; the server sends `info` about once a minute
    leave_queue: float = (
        5  # on leaving the queue, for a game that had just been paired; that takes the server 3
    )
    recovery: float = 30  # for which the engine must be healthy again before we queue
    poll: float = 0.25  # between checks of the engine and of these timeouts
