"""Sampling the daemon's metrics, and its use of memory and files."""

import asyncio
import logging
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from gobot.bench.rig.daemon import DaemonProcess
from gobot.bench.rig.processes import children_of, heap_of
from gobot.daemon import process_stats
from gobot.errors import InputError

log = logging.getLogger(__name__)

SAMPLE_INTERVAL = 2.0  # seconds


@dataclass(frozen=True)
class ResourceSample:
    open_files: int
    pss: int  # bytes; this and the files are summed over the daemon and its children
    heap: int  # bytes, the daemon's alone


def _sample(pid: int) -> ResourceSample:
    found = process_stats.measure([pid, *(child.pid for child in children_of(pid))])
    return ResourceSample(found.open_files, found.memory, heap_of(pid))


class ResourceSampler:
    def __init__(self, daemon: DaemonProcess, http: aiohttp.ClientSession) -> None:
        self.totals: Counter[str] = Counter()  # of the metrics, over the daemon's processes that have ended
        # These are the samples taken between the faults of each round.
        self.rounds: defaultdict[int, list[ResourceSample]] = defaultdict(list)
        self.peak_pss = self.peak_files = 0
        self.steady_round: int | None = None  # None during a fault, and outside the rounds
        self._daemon, self._http = daemon, http

    async def scrape(self) -> Counter[str]:
        """Return each counter's total by name, and its parts as `name:label value`.

        Raise InputError if the daemon does not serve its metrics.
        """
        try:
            async with self._http.get(self._daemon.metrics_url, raise_for_status=True) as response:
                text = await response.text()
        except aiohttp.ClientError as error:
            raise InputError(f"the daemon gives no metrics ({error}): {self._daemon.last_output}") from None
        counts: Counter[str] = Counter()
        for family in text_string_to_metric_families(text):
            for sample in family.samples if family.type in ("counter", "histogram") else ():
                for name in (sample.name, *(f"{sample.name}:{label}" for label in sample.labels.values())):
                    counts[name] += int(sample.value)
        return counts

    async def collect_totals(self) -> None:
        """Add the daemon's counters to `totals`. Call it just before the daemon ends, as they end with it."""
        self.totals += await self.scrape()

    async def sample(self) -> None:
        during = self.steady_round
        sample = await asyncio.to_thread(_sample, self._daemon.pid)
        self.peak_pss, self.peak_files = (
            max(self.peak_pss, sample.pss),
            max(self.peak_files, sample.open_files),
        )
        log.debug("sample", extra={"round": during, **asdict(sample)})
        if during is not None and during == self.steady_round:
            self.rounds[during].append(sample)

    async def keep_sampling(self) -> None:
        while True:
            await self.sample()
            await asyncio.sleep(SAMPLE_INTERVAL)
