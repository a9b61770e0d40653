"""The search's constants for each network and board. docs/strength.md has the matches that chose them."""

from gobot.go.points import MAX_SIZE, MIN_SIZE
from gobot.network.formats.signature import is_ours
from gobot.search.tree import Tuning
from gobot.settings.model import EngineSettings

SIZES = range(MIN_SIZE, MAX_SIZE + 1)
OWN_NETWORK_ROLLOUT_WEIGHT, LARGEST_BOARD_FOR_ROLLOUTS = 0.5, 13
EXPLORATION_BY_VALUES_ALONE = 0.65

PLAIN = Tuning(rollout_weight=0.0, exploration=1.0)  # the ranks are calibrated for it: a change undoes that
ROLLOUTS_ALONE = Tuning(rollout_weight=1.0, exploration=2.0)
WITH_RAVE = Tuning(rollout_weight=1.0, exploration=1.5, rave=1000)


def rollout_weights(settings: EngineSettings) -> dict[int, float]:
    """Return the rollout weight, AlphaGo's lambda, for each board size."""
    if settings.network_file is None:
        return dict.fromkeys(SIZES, 1.0)
    if settings.rollout_weight != "auto":
        return dict.fromkeys(SIZES, settings.rollout_weight)
    if not is_ours(settings.network_file):  # KataGo's networks judge far better than rollouts do
        return dict.fromkeys(SIZES, 0.0)
    return {size: OWN_NETWORK_ROLLOUT_WEIGHT if size <= LARGEST_BOARD_FOR_ROLLOUTS else 0.0 for size in SIZES}


def _tuning(settings: EngineSettings, weight: float) -> Tuning:
    if settings.network_file:
        # Rollouts are noisier than a network, so a search needs to look wider the more it trusts them.
        exploration = 1 + weight if weight else EXPLORATION_BY_VALUES_ALONE
        tuning = Tuning(weight, exploration, value_bias=settings.value_bias, caution=settings.caution)
        tuning.avoids_ladders = is_ours(settings.network_file)
    else:
        tuning = (WITH_RAVE if settings.rave else ROLLOUTS_ALONE).clone()
    if settings.exploration != "auto":
        tuning.exploration = settings.exploration
    return tuning


def tunings(settings: EngineSettings) -> dict[int, Tuning]:
    return {size: _tuning(settings, weight) for size, weight in rollout_weights(settings).items()}


def tunings_in_dispute(settings: EngineSettings) -> dict[int, Tuning]:
    """Return the tunings, with rollouts, for the sizes at which our own network normally searches alone.

    They are for positions in which playouts contradict the network.
    """
    if settings.rollout_weight != "auto" or not (settings.network_file and is_ours(settings.network_file)):
        return {}
    large = [size for size in SIZES if size > LARGEST_BOARD_FOR_ROLLOUTS]
    return dict.fromkeys(large, _tuning(settings, OWN_NETWORK_ROLLOUT_WEIGHT))
