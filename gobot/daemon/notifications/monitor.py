"""Watching the accounts and their results for what the operator should be told."""

import asyncio
import itertools
import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gobot.daemon.accounts.account import Account
from gobot.daemon.accounts.registry import AccountRegistry
from gobot.daemon.notifications import texts
from gobot.daemon.notifications.delivery import Channel, send
from gobot.daemon.notifications.digests import WeeklyDigests
from gobot.daemon.notifications.throttle import Throttle
from gobot.daemon.services import Services
from gobot.daemon.views import RecentResult
from gobot.errors import InputError
from gobot.go.result import Ending
from gobot.records.reading import Archive, Filter
from gobot.records.rows import StoredOutcome
from gobot.servers.events import ConnectionState, DeclineReason

log = logging.getLogger(__name__)

# config/prometheus-alerts.yaml has the same two thresholds.
DECLINED_PLAYERS = 10
WINNING_STREAK = 5
STREAK_LIFETIME = 24 * 3600  # seconds after its last game, for which a streak is in the metrics
STREAK_WINDOW = 100  # games that are looked at

# A bot that is busy, or that turns away those whom it was told to, is working as it should.
_INTENDED = (
    DeclineReason.BLOCKED,
    DeclineReason.NOT_INVITED,
    DeclineReason.TOO_MANY_GAMES,
    DeclineReason.TOO_MANY_WITH_PLAYER,
    DeclineReason.DAILY_QUOTA,
    DeclineReason.NO_CAPACITY,
    DeclineReason.UNAVAILABLE,
)


@dataclass(frozen=True)
class NotifyTimes:
    """In seconds."""

    check: float = 5
    outage: float = 900  # for which an account is disconnected, or unable to play, before that is reported
    repeat: float = 3600  # between two alerts of one kind about one account
    gap: float = 60  # between two messages to one URL
    send: float = 60
    last_send: float = 10  # for the alerts that are left when the daemon stops


class Monitor(Collector):
    """Sends alerts and digests to the `notify.urls` in force, and gives the metrics the same figures."""

    def __init__(
        self,
        services: Services,
        registry: AccountRegistry,
        times: NotifyTimes | None = None,
    ) -> None:
        self._services, self._registry = services, registry
        self._times = times or NotifyTimes()
        self._throttle, self._digests = Throttle(self._times.repeat), WeeklyDigests(services)
        self._channels: dict[str, Channel] = {}
        self._results: deque[RecentResult] = deque()
        self._streaks: dict[tuple[str, str], tuple[int, float]] = {}  # length and time, by account and player
        self._outages: dict[str, float] = {}  # when each began, by account
        self._reported: dict[str, str] = {}  # the trouble that each account was last said to have
        services.result_listeners.append(self._results.append)
        services.metrics.registry.register(self)

    def problems(self) -> list[str]:
        failing = (channel.service for channel in self._channels.values() if channel.is_failing)
        return [f"notifications to {service} are not being delivered" for service in failing]

    async def send_test(self) -> list[str]:
        """Send a message to each URL at once, and return their schemes. Raise InputError if any fails."""
        if not (channels := self._current_channels()):
            raise InputError("notify.urls is empty in the settings in force")
        body = "This is a test of gobot's notifications."
        outcomes = await asyncio.gather(*(send(one.url, body, self._times.send) for one in channels))
        failed = [f"{n + 1} ({one.service})" for n, one in enumerate(channels) if not outcomes[n]]
        if failed:
            raise InputError(f"the message could not be sent to number {' and '.join(failed)} of notify.urls")
        return [channel.service for channel in channels]

    async def run(self) -> None:
        """Check and send until cancelled. A bug here is logged, and touches no game."""
        while True:
            try:
                await self._check()
                await self._send(with_digests=True)
            except Exception:
                log.exception("the notifications failed")
            await asyncio.sleep(self._times.check)

    async def flush(self) -> None:
        """Send what is due, such as the refused key for which the daemon is about to exit."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._times.last_send):
                await self._check()
                await self._send(with_digests=False)

    def collect(self) -> Iterator[Metric]:
        """Yield, for each account, the figures by which the alerts go."""
        gauges: list[tuple[str, str, Callable[[Account], int]]] = [
            ("account_faulted", "Whether a fault keeps the account from taking games.", self._is_faulted),
            ("declined_players", "Players declined since a challenge was last accepted.", _declined_players),
            ("opponent_win_streak", "The most games in a row that one player has won.", self._longest_streak),
        ]
        for name, description, value_of in gauges:
            family = GaugeMetricFamily(f"gobot_{name}", description, labels=["account"])
            for account in self._registry.accounts.values():
                family.add_metric([account.name], value_of(account))
            yield family

    async def _check(self) -> None:
        now, accounts = time.monotonic(), self._registry.accounts
        self._outages = {
            name: self._outages.get(name, now) for name, one in accounts.items() if self._is_out(one)
        }
        self._reported = {name: text for name, text in self._reported.items() if name in accounts}
        self._streaks = {key: one for key, one in self._streaks.items() if now - one[1] < STREAK_LIFETIME}
        for name, account in accounts.items():
            trouble = self._trouble(account, now)
            if trouble and trouble != self._reported.get(name):
                self._reported[name] = trouble
                self._throttle.add((name, "trouble"), f"Account {name} {trouble}.")
            elif not trouble and name in self._reported and self._is_working(account):
                del self._reported[name]
                self._throttle.add((name, "trouble"), f"Account {name} is working again.")
        while self._results:
            await self._check_result(self._results.popleft())

    def _can_take_games(self, account: Account) -> bool:
        return not account.unavailable_reason() and self._services.engine_service.can_play(account.settings)

    def _is_working(self, account: Account) -> bool:
        """Return whether it is known to be well. A drain or a stop ends an outage without mending it."""
        return account.state is ConnectionState.CONNECTED and self._can_take_games(account)

    def _is_faulted(self, account: Account) -> bool:
        view = account.view()
        return not (self._can_take_games(account) or view.draining or view.retiring)

    def _is_out(self, account: Account) -> bool:
        return account.state is ConnectionState.CONNECTING or self._is_faulted(account)

    def _trouble(self, account: Account, now: float) -> str | None:
        """Return what is wrong, in words that quote no server, or None."""
        if account.login_error:
            return "has stopped, since it cannot log in"
        if account.name in self._outages and now - self._outages[account.name] >= self._times.outage:
            if account.state is ConnectionState.CONNECTING:
                return "is down: it cannot connect to its server"
            return "declines everyone, for a fault that gobot ctl status names"
        if _declined_players(account) >= DECLINED_PLAYERS:
            return f"declines everyone: the last {DECLINED_PLAYERS} players or more, for their games' terms"
        return None

    async def _check_result(self, result: RecentResult) -> None:
        account, opponent, archive = result.account, result.opponent, self._services.store.archive
        if result.outcome == StoredOutcome.LOSS and result.ending is Ending.TIME:
            self._throttle.add((account, "time"), texts.lost_on_time(account, result.game_id, opponent))
        if result.outcome in (StoredOutcome.WIN, StoredOutcome.DRAW):
            self._streaks.pop((account, opponent.id), None)
        elif result.outcome == StoredOutcome.LOSS and archive:
            with suppress(InputError):  # The store reports its own faults.
                games = await self._services.read(_losses_in_a_row, archive, result)
                self._streaks[account, opponent.id] = games, time.monotonic()
                if games and games % WINNING_STREAK == 0:
                    self._throttle.add((account, "streak"), texts.winning_streak(account, opponent, games))

    def _longest_streak(self, account: Account) -> int:
        return max(
            (games for (name, _), (games, _) in self._streaks.items() if name == account.name), default=0
        )

    def _current_channels(self) -> list[Channel]:
        urls = (url.get_secret_value() for url in self._services.settings.notify.urls)
        times = self._times
        self._channels = {url: self._channels.get(url) or Channel(url, times.gap, times.send) for url in urls}
        return list(self._channels.values())

    async def _send(self, *, with_digests: bool) -> None:
        channels, due = self._current_channels(), self._throttle.release(time.monotonic())
        if channels and with_digests:
            accounts = [entry.name for entry in self._services.settings.servers]
            with suppress(InputError):  # It stays due.
                due += await self._digests.take_due(accounts, time.time())
        for channel, text in itertools.product(channels, due):
            channel.add(text)
        await asyncio.gather(*(channel.send_due(time.monotonic()) for channel in channels))


def _declined_players(account: Account) -> int:
    """Return how many different players have been declined for their terms since one was accepted."""
    refused = itertools.takewhile(lambda one: one.refusal, account.challenges)
    return len(
        {
            one.challenge.challenger.id
            for one in refused
            if one.refusal and one.refusal.reason not in _INTENDED
        }
    )


def _losses_in_a_row(archive: Archive, last: RecentResult) -> int:
    """Return how many games in a row, up to `last`, its opponent has won. Void ones are passed over."""
    games = archive.games(Filter(account=last.account, opponent=last.opponent.id), STREAK_WINDOW)
    earlier = itertools.dropwhile(lambda game: game.game_id != last.game_id, games)
    decided = (StoredOutcome.WIN, StoredOutcome.LOSS, StoredOutcome.DRAW)
    results = (one.result for one in earlier if one.opponent_id == last.opponent.id and one.result in decided)
    return len(list(itertools.takewhile(lambda result: result == StoredOutcome.LOSS, results)))
