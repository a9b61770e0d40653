"""Which networks the engine is to load: those that the settings name, and those that `auto` could use."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from gobot.engine.auto_network import cross_over
from gobot.engine.networks import NetworkCopy, NetworkError, PatternsCopy, PatternsError
from gobot.engine.rates import cached_rates, rate_at
from gobot.engine.shared_memory import MAX_NETWORKS
from gobot.errors import InputError
from gobot.go.points import MAX_SIZE
from gobot.network.catalogue import HUMAN, catalogue_name, strength_order
from gobot.paths import BUNDLED_NETWORK, RANKS_NETWORK
from gobot.settings import places
from gobot.settings.model import EngineSettings, Settings
from gobot.settings.ranks import SIMPLE_LEVELS, STRONGEST_LEVELS

log = logging.getLogger(__name__)

MEMORY_SHARE = 0.5  # of the usable memory, beyond which `auto` loads no further network
MEMORY_PER_FILE_BYTE = 5  # in each evaluator; b28c512 took 4.4 at its peak, while it was loaded


@dataclass(frozen=True)
class NetworkNeeds:
    """What the accounts may ask of the engine beyond `engine.network`."""

    state_dir: Path = field(default_factory=places.default_state_dir)
    named: tuple[Path, ...] = ()
    auto_seconds: float = 0.0  # the longest move that `auto` may choose a network for, or 0 if it never does
    smallest_board: int = MAX_SIZE


def network_needs(settings: Settings) -> NetworkNeeds:
    """Return the needs of every account and override."""
    named: list[Path | None] = []
    auto_seconds, sizes = 0.0, []
    for own in [settings.for_account(account) for account in settings.servers] or [settings]:
        sizes += own.challenges.board_sizes
        # Several overrides may cover one game, so any level, network and time among them may meet.
        strengths = [own.strength, *(own.strength.under(each.strength) for each in own.overrides)]
        times = [own.time, *(own.time.under(each.time) for each in own.overrides)]
        has_engine = any(each.level not in SIMPLE_LEVELS or each.match_opponent for each in strengths)
        if has_engine and any(strength.style == "human" for strength in strengths):
            named.append(places.fetched_model(settings.state_dir, HUMAN))
        if has_engine:  # A rank, too, searches with it at the end of a game.
            named += [
                places.network_file(settings.state_dir, each.network) for each in strengths if each.network
            ]
        if any(strength.level in STRONGEST_LEVELS or strength.match_opponent for strength in strengths):
            names = [strength.network or settings.engine.network for strength in strengths]
            named += [places.network_file(settings.state_dir, name) for name in names]
            if places.AUTO in names:
                auto_seconds = max(auto_seconds, *(time.move_time for time in times))
    return NetworkNeeds(
        settings.state_dir, tuple(dict.fromkeys(filter(None, named))), auto_seconds, min(sizes)
    )


def installed_networks(state_dir: Path) -> dict[Path, str]:
    """Return the fetched files of known strength, with their catalogue names, the weakest first."""
    # Of two files of one network, the last is kept.
    files = {catalogue_name(name) or "": path for name, path in places.fetched_models(state_dir).items()}
    orders = {name: order for name in files if (order := strength_order(name)) is not None}
    return {files[name]: name for name in sorted(orders, key=orders.__getitem__)}


class NetworkSet:
    """The networks for one version of the settings. Each file is read at most once."""

    def __init__(self, settings: EngineSettings, needs: NetworkNeeds) -> None:
        self.settings, self.needs, self.default = settings, needs, settings.network_file
        self.copies: dict[Path, NetworkCopy] = {}
        self.patterns: PatternsCopy | None = None  # once loaded, unless they are the bundled ones
        self.cross_overs: dict[Path, int] = {}  # of the networks that `auto` may choose, the weakest first
        self.faults: dict[Path, str] = {}  # why a network has been given up
        self.is_stale = False  # whether `load` may now return other networks than it last did
        self._required = dict.fromkeys(filter(None, (self.default, *needs.named)))
        self._installed: dict[Path, str] | None = None
        self._digests: dict[Path, str] = {}

    def require(self, path: Path) -> None:
        """Have a network loaded from now on, unless it has been given up."""
        if path not in self._required:
            self._required[path], self.is_stale = None, True

    def keep(self, copy: NetworkCopy) -> None:
        """Have an earlier set's copy stay loaded, unless the settings name its file and so read it anew."""
        if copy.id.path not in self._required:
            self._required[copy.id.path], self.copies[copy.id.path] = None, copy

    def file_named(self, name: str) -> Path | None:
        """Return the file for a name. One that is required keeps its name, whatever is in the folder now."""
        return places.network_file(self.needs.state_dir, name, self._required)

    def resolve(self, path: Path) -> Path:
        """Return the network that answers for `path`: itself, or another if it is unwanted or given up."""
        choices = (path, self.default, BUNDLED_NETWORK)
        wanted = {BUNDLED_NETWORK, *self._required, *self.copies} - self.faults.keys()
        return next((choice for choice in choices if choice and choice in wanted), RANKS_NETWORK)

    @property
    def named_faults(self) -> dict[Path, str]:
        """Return the `faults` of the networks that the settings name."""
        return {path: self.faults[path] for path in self._required if path in self.faults}

    def is_optional(self, path: Path) -> bool:
        """Return whether only `auto` wants a network."""
        return path not in self._required and path in (self._installed or ())

    def playing(self) -> list[Path | None]:
        """Return the networks that ordinary searches are expected to use. None stands for no network."""
        named = (path for path in self._required if path != RANKS_NETWORK or path == self.default)
        return [self.default and self.resolve(self.default), *map(self.resolve, named), *self.cross_overs]

    def give_up(self, error: Exception, *, even_required: bool) -> bool:
        """Give up what may have caused a failed start, and return whether there was any such network.

        That is the network which `error` names, or else those of `auto`, or else all that are not bundled.
        """
        if isinstance(error, PatternsError):
            return False
        suspects = [error.path] if isinstance(error, NetworkError) else [*self.copies, *self._required]
        suspects = [path for path in suspects if path != RANKS_NETWORK and path not in self.faults]
        optional = list(filter(self.is_optional, suspects))
        others = [path for path in suspects if path != BUNDLED_NETWORK or isinstance(error, NetworkError)]
        for path in (given_up := optional or (others if even_required else [])):
            log.warning("playing without a network", extra={"network": str(path), "cause": str(error)})
            self.faults[path] = str(error)
        return bool(given_up)

    def load(self, processor: str, evaluators: int, memory: int) -> list[NetworkCopy]:
        """Return a copy of each network that evaluators on this processor should hold. The call blocks.

        `memory` is the machine's, in bytes.
        Raise NetworkError if a file cannot be read, PatternsError likewise, and InputError for too many.
        """
        self.is_stale = False
        if self.settings.patterns != "default" and not self.patterns:
            self.patterns = PatternsCopy(self.settings.patterns_file)
        # The bundled network plays the moves that leave a slower one no time.
        paths = [*self._required, BUNDLED_NETWORK, RANKS_NETWORK] if self._required else []
        copies = {path: self._copy(path) for path in dict.fromkeys(paths) if path not in self.faults}
        if len(copies) > MAX_NETWORKS:
            raise InputError(f"the settings need {len(copies)} networks, and the limit is {MAX_NETWORKS}")
        cross_overs = {}
        for path, name in self._candidates().items():
            if path not in copies:
                if not self._may_be_fed(path, cross_over(name), processor, evaluators):
                    continue
                file_bytes = sum(copy.size for copy in (*copies.values(), self._copy(path)))
                needed = file_bytes * (1 + MEMORY_PER_FILE_BYTE * evaluators)
                if needed > MEMORY_SHARE * memory or len(copies) == MAX_NETWORKS:
                    log.warning("there is too little memory for a network", extra={"network": str(path)})
                    continue
                copies[path] = self._copy(path)
            cross_overs[path] = cross_over(name)
        self.copies, self.cross_overs = copies, cross_overs
        return list(copies.values())

    def _candidates(self) -> dict[Path, str]:
        if self._installed is None:
            self._installed = installed_networks(self.needs.state_dir) if self.needs.auto_seconds else {}
        return {path: name for path, name in self._installed.items() if path not in self.faults}

    def _copy(self, path: Path) -> NetworkCopy:
        if path not in self.copies:
            self.copies = self.copies | {path: NetworkCopy(path)}  # The event loop may be reading it.
        self._digests[path] = self.copies[path].id.digest
        return self.copies[path]

    def _may_be_fed(self, path: Path, evaluations: int, processor: str, evaluators: int) -> bool:
        """Return whether any move could reach so many evaluations. One must load a network to measure it."""
        rates = cached_rates(self._digests.get(path) or self._copy(path).id.digest, processor)
        if rates is None or self.settings.cluster:  # A node of any speed may join at any time.
            return True
        return evaluators * rate_at(rates, self.needs.smallest_board) * self.needs.auto_seconds >= evaluations
