"""How long the client waits for each thing."""

from dataclasses import dataclass


@dataclass(frozen=True)
class OgsTimeouts:
    """All values are in seconds."""

    ping: float = 10  # between pings
    silence: float = 30  # without a pong, before the link counts as dead
    request: float = 15  # for a connection, a login or a REST call
    retry: float = 0.5  # the first back-off; also the official bridge's pause before it rejoins a game
    longest_retry: float = 10
    steady: float = 2  # for which a login must last, if the back-off is to start afresh when it is lost
    relogin: float = 120  # after a key that used to work is refused
    settle: float = 0.5  # after a login, for the games under way to be announced
    answer: float = 4  # for gamedata, or for the echo of our move
    overdue: float = 2  # for an event that earlier events imply must follow
    quiet: float = 60  # for an opponent's move in a live game, before checking that we missed nothing
    quiet_correspondence: float = 1800  # the same in correspondence
    rejoin: float = 600  # at most, for an answer to those checks, before we leave the game and join afresh
    annulment: float = 10  # after a game, for word of whether it counts
    scoring: float = 5  # for the server to count a game without our help
    absence: float = 60  # for an opponent who has left, at the least, before we claim the game
