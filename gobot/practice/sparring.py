"""The sparring players, who keep the bot busy with one game at each of three seats."""

import asyncio
import itertools
import math

from gobot.play.players.simple import CrawlerPlayer, RandomPlayer
from gobot.practice.offers import SIZES, offer_for
from gobot.practice.picker import fit_clock
from gobot.practice.referee import BOT, Member
from gobot.practice.rest import DeclinedError
from gobot.practice.server import PracticeServer
from gobot.servers.backoff import Backoff
from gobot.settings.model import PracticeSettings
from gobot.settings.policy import SPEEDS
from gobot.settings.values import read_rank

RETRY = 2, 30  # the first and the longest wait in seconds, after a challenge is declined

_KINDS = {False: "unranked", True: "ranked"}


class Sparring:
    def __init__(
        self, server: PracticeServer, settings: PracticeSettings, retry: tuple[float, float] = RETRY
    ) -> None:
        self._server, self._retry = server, retry
        self._opponents = settings.opponents
        self._games_left = settings.games or math.inf

    async def run(self) -> None:
        """Return when the set number of games has been played, if one is set."""
        await self._server.configured.wait()
        async with asyncio.TaskGroup() as seats:
            for seat in range(len(SIZES)):
                seats.create_task(self._run_seat(seat))

    async def _run_seat(self, seat: int) -> None:
        """Play games at one seat.

        Each challenge has new terms, in case the last was declined for its terms.
        """
        rounds = itertools.count()
        while self._games_left > 0:
            self._games_left -= 1
            backoff = Backoff(*self._retry)
            while not await self._play(seat, next(rounds)):  # noqa: ASYNC110 (the bot does not say when)
                await asyncio.sleep(backoff.next())

    async def _play(self, seat: int, round_: int) -> bool:
        """Challenge the bot on terms that it advertises, as the site does.

        Return whether a game was played.
        """
        config = self._server.bot_config
        if config["decline_new_challenges"]:
            return False
        speeds = [speed for speed in SPEEDS if config.get(f"allowed_{speed}_settings")]
        kinds = [ranked for ranked, name in _KINDS.items() if config[f"allow_{name}"]]
        handicapped = [ranked for ranked, name in _KINDS.items() if config[f"allow_{name}_handicap"]]
        offer = offer_for(seat, round_, config["allowed_board_sizes"], speeds, kinds, handicapped)
        offer = fit_clock(offer, config)
        kind = self._opponents[(seat + round_) % len(self._opponents)]
        member = Member(BOT.id + 1 + seat, f"{kind}-{seat + 1}", read_rank(config["allowed_rank_range"][0]))
        try:
            await self._server.host(offer, member, RandomPlayer() if kind == "random" else CrawlerPlayer())
        except DeclinedError:
            return False
        return True
