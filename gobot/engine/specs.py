"""Each kind of search, resolved from the settings and a network's traits before the search begins."""

from dataclasses import dataclass, replace
from pathlib import Path

from gobot.network.formats.traits import Traits
from gobot.paths import RANKS_NETWORK
from gobot.search.params import (
    EXPLORATION,
    EXPLORATION_WITH_RAVE,
    EXPLORATION_WITHOUT_NETWORK,
    EXTRA_FPU,
    EXTRA_ROOT_EXPLORATION,
    HANDICAP_SCORE_UTILITY,
    RACE_EXPLORATION,
    RAVE_EQUIVALENCE,
    ROLLOUT_WEIGHT,
    VALUE_WEIGHTING,
    SearchParams,
    search_params,
)
from gobot.settings.model import EngineSettings


@dataclass(frozen=True, eq=False)
class SearchSpec:
    """All that decides how a position is searched. `Limits` decide for how long."""

    network: Path | None
    params: SearchParams
    is_for_move: bool = False  # whether it weighs the moves of the whole game, so that a viewer may see it

    def is_like(self, other: "SearchSpec") -> bool:
        """Return whether a tree that was grown under one spec may be grown further under the other."""
        return self.network == other.network and bytes(self.params) == bytes(other.params)


# The ranks' search, which neither load nor hardware changes.
CALIBRATED = SearchSpec(RANKS_NETWORK, search_params(0.0, EXPLORATION, sequential=True))
# Independent playouts from the root.
OWNERSHIP = SearchSpec(None, search_params(None, EXPLORATION_WITHOUT_NETWORK, ownership_only=True))
# A search by playouts for the point that `Limits.target` names.
FIGHT = SearchSpec(None, search_params(None, EXPLORATION_WITH_RAVE, rave=RAVE_EQUIVALENCE))
# A search of the capturing race round the chain at `Limits.target`.
RACE = SearchSpec(None, search_params(None, RACE_EXPLORATION, reads_race=True))


def evaluation_spec(network: Path | None, *, all_symmetries: bool = False, human_rank: int = 0) -> SearchSpec:
    """Return the spec for a network's own view of the root, or for one playout if there is no network."""
    if network is None:
        return SearchSpec(None, search_params(None, EXPLORATION_WITHOUT_NETWORK))
    params = search_params(0.0, EXPLORATION, all_symmetries=all_symmetries, human_rank=human_rank)
    return SearchSpec(network, params)


def opinion_spec(spec: SearchSpec) -> SearchSpec:
    """Return the spec for one evaluation of the root, which a search under `spec` then finds in the cache."""
    params = search_params(
        0.0, EXPLORATION, shares_transpositions=True, playout_advantage=spec.params.playout_advantage
    )
    return SearchSpec(spec.network, params)


def move_spec(
    settings: EngineSettings, network: Path | None, traits: Traits, size: int, advantage: float = 0.0
) -> SearchSpec:
    """Return the spec of the search for a move.

    `advantage` is how much stronger Black is taken to be in a handicap game, in doublings of playouts.
    """
    automatic = ROLLOUT_WEIGHT if size <= traits.rollouts_up_to else 0.0
    weight = automatic if settings.rollout_weight == "auto" else settings.rollout_weight
    spec = _move_spec(settings, network, weight)
    spec.params.playout_advantage = advantage
    spec.params.extra_score_utility = HANDICAP_SCORE_UTILITY if advantage else 0.0
    return spec


def review_spec(settings: EngineSettings, network: Path | None) -> SearchSpec:
    """Return the spec of a review's short searches, which have rollouts only if there is no network.

    Rollouts count as visits, and could use up so few before the network had given its priors.
    """
    return replace(_move_spec(settings, network, 0.0), is_for_move=False)


def _move_spec(settings: EngineSettings, network: Path | None, weight: float) -> SearchSpec:
    if network:
        params = search_params(
            weight,
            EXPLORATION + weight,
            value_bias=settings.value_bias,
            caution=settings.caution,
            value_weighting=VALUE_WEIGHTING,
            extra_root_exploration=0.0 if weight else EXTRA_ROOT_EXPLORATION,
            extra_fpu=0.0 if weight else EXTRA_FPU,
            avoids_ladders=True,
            shares_transpositions=True,
        )
    elif settings.rave:
        params = search_params(None, EXPLORATION_WITH_RAVE, rave=RAVE_EQUIVALENCE)
    else:
        params = search_params(None, EXPLORATION_WITHOUT_NETWORK)
    if settings.exploration != "auto":
        params.exploration = settings.exploration
    return SearchSpec(network, params, is_for_move=True)
