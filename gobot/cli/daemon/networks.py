"""What `gobot check` says of the networks: that they run, and how many games this machine can feed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import torch

from gobot.daemon.accounts.spec import account_settings
from gobot.engine.network_set import installed_networks, network_needs
from gobot.engine.networks import PatternsCopy
from gobot.engine.processes.group import MAX_CPU_EVALUATORS
from gobot.engine.processes.measuring import processor_of, rates_of
from gobot.engine.rates import CPU, Rates, cached_rates, rate_at
from gobot.engine.system import usable_cores
from gobot.engine.warmup import compile_kernels
from gobot.errors import InputError
from gobot.network.backend import choose_device
from gobot.network.catalogue import why_unreadable
from gobot.network.formats.files import load_network
from gobot.network.formats.traits import read_traits
from gobot.paths import RANKS_NETWORK, digest_of
from gobot.play.capacity import TYPICAL_CLOCKS, Demand, move_cost, network_of
from gobot.play.levels import GameContext, settings_for
from gobot.settings import places
from gobot.settings.model import Settings


@dataclass(frozen=True)
class GameCapacity:
    """How many games of each speed the engine can feed at once, if it has no others."""

    account: str | None  # None without accounts
    size: int
    games: dict[str, int | None]  # None for no limit
    measured: bool  # False on a GPU that no engine has run on yet

    def __str__(self) -> str:
        who = f" for {self.account}" if self.account else ""
        if not self.measured:
            return f"{self.size}x{self.size}{who}: unknown until the daemon has run once on this GPU"
        counts = (f"{'any number of' if n is None else n} {speed}" for speed, n in self.games.items())
        return f"{self.size}x{self.size}{who}: {' or '.join(counts)} games at once"


def try_networks(settings: Settings) -> str:
    """Load and run each network that the settings name, and describe them. Raise InputError if one fails.

    They run on the CPU, since a running daemon may need all of the GPU. The patterns are checked too.
    """
    PatternsCopy(settings.engine.patterns_file)
    default = settings.engine.network_file
    paths = [path for path in dict.fromkeys((default, *network_needs(settings).named)) if path]
    found = [_try(path, "engine.network" if path == default else "strength") for path in paths]
    if not found:
        return "none"
    text = f"{'; '.join(found)}, to be used on {choose_device(settings.engine.device).type}"
    installed = installed_networks(settings.state_dir) if network_needs(settings).auto_seconds else {}
    usable = []
    for path, name in installed.items():
        try:
            _try(path, name)
            usable.append(name)
        except InputError as error:
            text += f"; auto leaves out {error}"
    return f"{text}; auto may also choose {', '.join(usable)}" if usable else text


def _try(path: Path, setting: str) -> str:
    try:
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"{setting}: cannot read {path}: {why_unreadable(path, error)}") from None
    try:
        weights = sum(tensor.numel() for tensor in load_network(path).state_dict().values())
        read_traits(path)
    except InputError as error:
        raise InputError(f"{setting}: {error}") from None
    return f"{path} loads and runs: {weights:,} weights"


def game_capacities(settings: Settings, remote: Mapping[str, Rates]) -> Iterator[GameCapacity]:
    """Yield each account's capacity on its largest board, measuring any network that has no rates yet.

    `remote` has a cluster's rates, by the network's digest.
    """
    processor = processor_of(choose_device(settings.engine.device)) if settings.engine.network_file else CPU
    evaluators = min(usable_cores(), MAX_CPU_EVALUATORS) if processor == CPU else torch.cuda.device_count()
    rates: dict[Path, Rates | None] = {}
    names: list[str | None] = [account.name for account in settings.servers] or [None]
    for name, own in zip(names, account_settings(settings), strict=True):
        size, is_measured = max(own.challenges.board_sizes), True
        games: dict[str, int | None] = {}
        for speed in TYPICAL_CLOCKS:
            demand = Demand.of(*settings_for(own, GameContext(size, speed)), size, speed)
            network = network_of(demand.strength, settings.engine.network)
            rate = None
            if path := network and places.network_file(settings.state_dir, network):
                found = rates[path] = rates.get(path) or _rates(path, processor)
                rate, is_measured = found and evaluators * rate_at(found, size), is_measured and bool(found)
                if rate and remote and path != RANKS_NETWORK and (more := remote.get(digest_of(path))):
                    rate += rate_at(more, size)
            share = demand.share(move_cost(demand.strength, rate or None, evaluators))
            games[speed] = int(1 / share) if share else None
        yield GameCapacity(name, size, games, is_measured)


def _rates(path: Path, processor: str) -> Rates | None:
    if (rates := cached_rates(digest_of(path), processor)) or processor != CPU:
        return rates
    compile_kernels()
    return rates_of(path)
