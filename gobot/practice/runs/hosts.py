"""The server's side of one account's rehearsal, for each kind of server."""

import asyncio
import sys
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from gobot.daemon.accounts.account import Account
from gobot.daemon.accounts.game_task import GameTask
from gobot.daemon.main import Daemon, background_task
from gobot.errors import InputError
from gobot.go.clock import Absolute, ByoYomi
from gobot.go.points import Color
from gobot.go.result import Ending, Result
from gobot.gtp.outside.controller import EngineError
from gobot.play.levels import GameContext, settings_for
from gobot.play.player import Player
from gobot.play.players.simple import CrawlerPlayer, RandomPlayer
from gobot.practice.bridge import BridgeQuirks, PracticeBridge
from gobot.practice.cgos import CgosPracticeServer
from gobot.practice.offers import Offer
from gobot.practice.referee import PracticeReferee
from gobot.practice.rest import DeclinedError
from gobot.practice.room import Room
from gobot.practice.runs.accounts import first_game_number
from gobot.practice.runs.report import AccountReport, ChallengeOutcome, GameOutcome
from gobot.practice.runs.survey import STRANGER, SampleChallenge, baseline, survey
from gobot.practice.server import PACE, PracticeServer
from gobot.records.clocks import in_words, stored_clock
from gobot.settings.model import AnyAccount, CgosAccount, KgsAccount, OgsAccount
from gobot.settings.values import write_rank

POLL_INTERVAL = 0.01  # seconds


class Host(ABC):
    """Plays one account. `address` has the keys of its entry that lead to the built-in server."""

    def __init__(self, entry: AnyAccount, address: dict[str, object]) -> None:
        self._address = address
        self.entry, self.report = self.redirect(entry), AccountReport(entry.name, entry.kind)

    def redirect(self, entry: AnyAccount) -> AnyAccount:
        return entry.model_copy(update=self._address)

    async def send_challenges(self, daemon: Daemon) -> None:  # noqa: B027 (only OGS has challenges)
        """Note the account's answer to each challenge of the survey."""

    async def play_games(self, daemon: Daemon, count: int) -> None:
        """Play games to their end against the sparring players, and note each, or why it could not be."""
        opponents = daemon.services.settings.practice.opponents
        for number in range(count):
            if not (account := self._account(daemon)):
                return
            kind, color = opponents[number % len(opponents)], Color.WHITE if number % 2 else Color.BLACK
            sparring = RandomPlayer() if kind == "random" else CrawlerPlayer()
            games: set[GameTask] = set()
            try:
                async with background_task(_collect_games(account, games)):
                    referee = await _once_there_is_room(
                        daemon, partial(self._play, account, number, color, sparring)
                    )
            except (DeclinedError, EngineError, InputError) as error:
                self.report.fault = str(error)
                return
            await _release(daemon, account)
            degraded = sum(bool(move.degraded) for game in games for move in game.move_stats)
            terms, moves = _terms(referee.offer), len(referee.game.moves)
            self.report.games.append(
                GameOutcome(kind, terms, color.name.lower(), str(referee.result), moves, degraded)
            )

    def _account(self, daemon: Daemon) -> Account | None:
        """Return the account, or None if it has been drained or removed, which ends its rehearsal."""
        account = daemon.registry.accounts.get(self.entry.name)
        return account if account and not daemon.admission.is_draining(account.name) else None

    @abstractmethod
    async def _play(self, account: Account, number: int, color: Color, sparring: Player) -> PracticeReferee:
        """Play a game with the bot as `color`. Raise DeclinedError, EngineError or InputError if refused."""


class OgsHost(Host):
    def __init__(self, entry: OgsAccount, server: PracticeServer) -> None:
        super().__init__(entry, {"url": server.account.url, "api_key": server.account.api_key})
        self._server = server

    async def send_challenges(self, daemon: Daemon) -> None:
        await self._server.configured.wait()
        account = self._account(daemon)
        for sample in survey(account.settings.challenges, self._server.bot_config) if account else ():
            if account := self._account(daemon):
                self.report.challenges.append(await self._challenge(account, sample))
                await _release(daemon, account)

    async def _challenge(self, account: Account, sample: SampleChallenge) -> ChallengeOutcome:
        """Send a challenge, and cancel the game that comes of it."""
        offer, rank = sample.offer, int(sample.challenger.ranking)
        asked = f"{sample.challenger.username} ({write_rank(rank)})", _terms(offer)

        def cancel(room: Room) -> None:
            room.finish(Result(Ending.CANCELLED, offer.bot_color))

        try:
            await self._server.host(offer, sample.challenger, None, cancel)
        except DeclinedError as refusal:
            return ChallengeOutcome(*asked, accepted=False, level=None, reason=str(refusal))
        context = GameContext(offer.size, offer.speed, offer.ranked, rank, offer.handicap)
        strength, _ = settings_for(account.settings, context)
        level = strength.shown_level
        return ChallengeOutcome(*asked, accepted=True, level=level, reason=None)

    async def _play(self, account: Account, number: int, color: Color, sparring: Player) -> PracticeReferee:
        """Play the smallest board first, on the first terms of the survey that were accepted."""
        policy, advertised = account.settings.challenges, self._server.bot_config
        answers = zip(survey(policy, advertised), self.report.challenges, strict=False)
        sample = next((one for one, answer in answers if answer.accepted), baseline(policy, advertised))
        sizes = sorted(policy.board_sizes)
        offer = replace(sample.offer, size=sizes[number % len(sizes)], bot_color=color)
        return await self._server.host(offer, sample.challenger, sparring)


class CgosHost(Host):
    def __init__(self, entry: CgosAccount, server: CgosPracticeServer) -> None:
        login = {key: getattr(server.account, key) for key in ("host", "port", "username", "password")}
        super().__init__(entry, login | {"games": None})
        self._server = server

    async def _play(self, account: Account, number: int, color: Color, sparring: Player) -> PracticeReferee:
        await _until(lambda: self._server.bot_is_waiting or bool(account.unavailable_reason()))
        if cause := account.unavailable_reason():
            raise InputError(cause)
        rules = "tromp-taylor"
        return await self._server.host(Offer(9, Absolute(120), "live", rules, 0, color), STRANGER, sparring)


class KgsHost(Host):
    def __init__(self, entry: KgsAccount, socket: Path) -> None:
        super().__init__(entry, {"socket": socket})
        self._socket = socket

    async def _play(self, account: Account, number: int, color: Color, sparring: Player) -> PracticeReferee:
        await _until(lambda: self._socket.exists() or bool(account.login_error))
        if account.login_error:
            raise account.login_error
        sizes = sorted(account.settings.challenges.board_sizes)
        offer = Offer(sizes[number % len(sizes)], ByoYomi(30, 3, 5), "live", bot_color=color)
        relay = [sys.executable, "-m", "gobot", "gtp", "--connect", str(self._socket)]
        async with PracticeBridge(relay, PACE) as bridge:
            return await bridge.host(offer, STRANGER, sparring, BridgeQuirks())


@asynccontextmanager
async def open_host(entry: AnyAccount, socket: Path) -> AsyncIterator[Host]:
    """Start a loopback server for the account. A KGS account listens on `socket`."""
    match entry:
        case OgsAccount():
            async with PracticeServer(first_game=first_game_number()) as ogs:
                yield OgsHost(entry, ogs)
        case CgosAccount():
            async with CgosPracticeServer(PACE, first_game=first_game_number()) as cgos:
                yield CgosHost(entry, cgos)
        case KgsAccount():
            yield KgsHost(entry, socket)


async def _until(condition: Callable[[], bool]) -> None:
    while not condition():  # noqa: ASYNC110 (the daemon does not say when)
        await asyncio.sleep(POLL_INTERVAL)


async def _once_there_is_room(
    daemon: Daemon, play: Callable[[], Awaitable[PracticeReferee]]
) -> PracticeReferee:
    """Play a game. If it is declined while other accounts' games fill the engine, try again after them."""

    def running() -> int:
        return sum(reservation.running for reservation in daemon.admission.quotas.reservations())

    while True:
        try:
            return await play()
        except DeclinedError:
            if not (others := running()):
                raise
            await _until(lambda: running() < others)


async def _collect_games(account: Account, games: set[GameTask]) -> None:
    """Gather the account's games until cancelled, since it forgets each one that ends."""
    while True:
        games.update(account.games.values())
        await asyncio.sleep(PACE / 2)


async def _release(daemon: Daemon, account: Account) -> None:
    """Wait until the account has recorded its game, and give the challenger their daily quota back."""
    await account.wait_until_idle()
    quotas = daemon.admission.quotas
    for reservation in quotas.reservations():
        if reservation.account == account.name:
            quotas.cancel(reservation.key)


def _terms(offer: Offer) -> str:
    stones = f"handicap {offer.handicap}" if offer.handicap else "even"
    handicap = "automatic handicap" if offer.automatic_handicap else stones
    kind, clock = (
        "ranked" if offer.ranked else "unranked",
        in_words(stored_clock(offer.clock) or {"system": "none"}),
    )
    return f"{offer.size}x{offer.size}, {kind}, {handicap}, {offer.rules}, {offer.speed}, {clock}"
