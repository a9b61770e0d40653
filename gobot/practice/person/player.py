"""A person's games against the bot: one at a time, with no clock."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import TypeAlias

from gobot.errors import InputError
from gobot.go.clock import NoClock
from gobot.go.game import Game
from gobot.go.points import RESIGN, Color, Move
from gobot.practice.offers import SIZES, Offer
from gobot.practice.referee import Member
from gobot.practice.rest import DeclinedError
from gobot.practice.room import Room
from gobot.practice.server import PracticeServer
from gobot.settings.values import one_of

PERSON = Member(0x7FFF_0000, "guest")  # far from the sparring players' numbers
RULES = ("chinese", "japanese", "korean", "aga")
HANDICAPS = (0, *range(2, 10))
ACCEPT_TIMEOUT = 60  # seconds for the bot to accept, which may have to start its engine first

# Given a player's id and a level. While it is entered, the bot takes that player's challenge at that level.
Invite: TypeAlias = Callable[[str, str], AbstractAsyncContextManager[None]]


@dataclass(frozen=True)
class HumanTerms:
    level: str
    size: int = 9
    color: Color = Color.BLACK  # the person's
    handicap: int = 0
    rules: str = RULES[0]

    def __post_init__(self) -> None:
        for name, allowed in (("size", SIZES), ("handicap", HANDICAPS), ("rules", RULES)):
            if getattr(self, name) not in allowed:
                raise InputError(f"the {name} must be {one_of(map(str, allowed))}")

    @property
    def offer(self) -> Offer:
        return Offer(self.size, NoClock(), "live", self.rules, self.handicap, self.color.opponent)


class HumanOpponent:
    """A person's side of a game against the bot. `room` and `terms` are those of the latest game.

    A method raises InputError if its action is not possible now.
    """

    def __init__(self, server: PracticeServer, invite: Invite, timeout: float = ACCEPT_TIMEOUT) -> None:
        self.room: Room | None = None
        self.terms: HumanTerms | None = None
        self._corrected: frozenset[Move] = frozenset()  # the stones whose mark the person has reversed
        self._server = server
        self._invite, self._timeout = invite, timeout
        self._hosting: asyncio.Task[None] | None = None

    async def start(self, terms: HumanTerms) -> None:
        """Challenge the bot, and return once it has accepted."""
        if self._hosting and not self._hosting.done():
            raise InputError("a game is under way: finish it or resign first")
        begun = asyncio.get_running_loop().create_future()
        self._hosting = hosting = asyncio.create_task(self._host(terms, begun))
        await asyncio.wait([begun, hosting], return_when=asyncio.FIRST_COMPLETED)
        if not begun.done():
            hosting.result()

    async def aclose(self) -> None:
        if self._hosting:
            self._hosting.cancel()
            await asyncio.gather(self._hosting, return_exceptions=True)

    def play(self, move: Move) -> None:
        self._room_in("play").move(move)

    def undo(self) -> None:
        """Take back the person's last move, and whatever the bot has played since."""
        room, game = self._room_in("play"), self.position()
        own = [at for at, (color, _) in enumerate(game.moves) if color is game.to_play]
        if not own:
            raise InputError("you have no move to take back")
        room.take_back(len(game.moves) - own[-1])

    def position(self) -> Game:
        """Return the game, if it is the person's turn. At any other time a move may be on its way."""
        referee = self._room_in("play").referee
        if referee.game.to_play is referee.offer.bot_color:
            raise InputError("it is not your turn")
        return referee.game

    @property
    def dead(self) -> frozenset[Move]:
        """The stones that are marked as dead, with the person's corrections."""
        return self.room.referee.marked ^ self._corrected if self.room else frozenset()

    def toggle_dead(self, stone: Move) -> None:
        """Mark a stone's chain as dead, or as alive if it was marked.

        The bot is not asked, since it would dispute any marks by which it loses.
        """
        chains = self._counted_room().referee.game.chains()
        if not (chain := next((chain for chain in chains if stone in chain), None)):
            raise InputError("there is no stone on that point")
        self._corrected ^= chain & self.dead if stone in self.dead else chain - self.dead

    def resign(self) -> None:
        self._room_in("play", "stone removal").move(RESIGN)

    def accept(self) -> None:
        """Count the game, without the stones that are marked as dead."""
        room = self._counted_room()
        if self._corrected:
            room.mark(self.dead)
        self._corrected = frozenset()
        room.agree()

    def resume(self) -> None:
        self._room_in("stone removal").resume_play()
        self._corrected = frozenset()

    def _counted_room(self) -> Room:
        room = self._room_in("stone removal")
        if not room.accepted:
            raise InputError("the bot has yet to agree on the dead stones")
        return room

    def _room_in(self, *phases: str) -> Room:
        if not self.room or self.room.referee.phase == "finished":
            raise InputError("no game is under way")
        if self.room.referee.phase not in phases:
            raise InputError("the game is being counted" if "play" in phases else "the game is not over yet")
        return self.room

    async def _host(self, terms: HumanTerms, begun: asyncio.Future[None]) -> None:
        def opened(room: Room) -> None:
            timeout.reschedule(None)
            self.room, self.terms, self._corrected = room, terms, frozenset()
            begun.set_result(None)

        try:
            async with asyncio.timeout(self._timeout) as timeout, self._invite(str(PERSON.id), terms.level):
                await self._server.host(terms.offer, PERSON, None, opened)
        except DeclinedError as refusal:
            raise InputError(f"the bot declines: {refusal}") from None
        except TimeoutError:
            raise InputError(f"the bot has not accepted within {self._timeout:g} s") from None
