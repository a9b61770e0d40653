"""The search's constants, each with its source, and the record that tells the kernels one search's mode.

To add a parameter that varies between searches, give `SearchParams` a field and set it in engine/specs.py.
"A match" is one of those in docs/strength.md. Values run from -1 to 1.
"""

from gobot.jit import Record

# Selection.

# AlphaGo's c_puct, with a network. Rollouts are noisier than a network, so with them the constant is this
# plus their weight. The ranks are calibrated at this value, and a change to it undoes that.
EXPLORATION = 1.0
# From a match against none. The root needs the best move, and not a good mean, so it explores this much more.
EXTRA_ROOT_EXPLORATION = 0.8
EXPLORATION_WITHOUT_NETWORK = 2.0  # From a match against 1.
EXPLORATION_WITH_RAVE = 1.5  # In matches, 1 and 2 did about equally well.
EXPLORATION_GROWTH, EXPLORATION_BASE = 0.45, 500  # KataGo's cpuctExplorationLog and cpuctExplorationBase.
FPU_REDUCTION, ROOT_FPU_REDUCTION = 0.2, 0.1  # KataGo's fpuReductionMax and rootFpuReductionMax.
EXTRA_FPU = 0.6  # From a match against -0.4. Like the root's exploration, it applies without rollouts.
VIRTUAL_LOSS = 1  # KataGo's numVirtualLossesPerThread. AlphaGo used 3.
SCORE_UTILITY = 0.2  # Not tuned. It keeps the play purposeful when the winner is no longer in doubt.
HANDICAP_SCORE_UTILITY = 0.3  # Not tuned. So much more while catching up, as the win rate then barely moves.

# Backing up.

VALUE_WEIGHTING = 0.4  # From a match against 0. KataGo's valueWeightExponent is 0.25.
VALUE_PRECISION = 1.5  # KataGo's: a mean's variance is taken as 1 over this times the root of its weight.
LEAD_SCALE = 0.5  # Not tuned. A lead of this times the board's width is worth a value of tanh(1).

# Races. None of these is tuned.

RACE_EXPLORATION = 1.5
RACE_THRESHOLD = 4  # the visits that an edge needs before it gets a node
ESCAPE_GAIN, ESCAPE_LIBERTIES = 5, 10  # A chain has escaped once it has gained so many, and has so many.
EXPECTATION_PRIOR = 8  # A playout's expected result is its edge's mean, with so many of the parent's.

# Rollouts.

ROLLOUT_WEIGHT = 0.5  # AlphaGo's lambda, for a network that gains from rollouts.
ROLLOUT_PRIOR = 3  # Not tuned. An edge starts as if this many rollouts had agreed with its parent.
RAVE_EQUIVALENCE = 1000  # Not tuned. At so many playouts of its own, a move's AMAF weighs at most half.
AMAF_PRIOR = 10  # Not tuned. A move starts as if so many playouts had found it no better than any other.

# Expansion.

# AlphaGo's n_thr, the visits that an edge needs before it gets a node. With a network it moves by a step at a
# time, as in AlphaGo, until leaves qualify as fast as they are evaluated. None of the three is tuned.
THRESHOLD_WITHOUT_NETWORK, THRESHOLD_STEP, MAX_THRESHOLD = 8.0, 0.02, 200.0
MIN_PASS_PRIOR = 0.25  # Not tuned. It is a share of an even prior, as expert records have no passes.
FIGHT_PASS_PRIOR = 0.05  # Not tuned. In a search for one point, a pass is the only good move in seki.

# Pending evaluations. Each leaf is chosen without the results still pending, so large batches weaken a short
# search. A search without rollouts starts with this part of a batch for each evaluator (from a match against
# 48 requests), and gains one request for so many visits (not tuned).
FIRST_BATCH_DIVISOR, VISITS_PER_REQUEST = 4, 100
# A search that is limited by visits gains no strength from speed, so it has one request for so many of them.
LIMIT_PER_REQUEST = 64

# Subtree value bias. Its factor is the setting `engine.value_bias`.

BIAS_RADIUS = 2  # KataGo's 5x5 pattern round the last move.
BIAS_WEIGHT_EXPONENT = 0.8  # After KataGo's subtreeValueBiasWeightExponent: evaluations are not independent.

# The final choice. The width of its lower bound is the setting `engine.caution`.

MIN_VISIT_SHARE = 0.15  # KataGo's minVisitPropForLCB, as a share of the most visited move's visits.


class SearchParams(Record):
    """One search's mode and constants. Make it with `search_params`, which keeps the fields consistent."""

    uses_network: bool  # for priors, at least
    uses_network_value: bool
    uses_rollouts: bool  # Without them, every visit is an evaluation.
    rollout_weight: float  # AlphaGo's lambda
    exploration: float  # AlphaGo's c_puct
    value_bias: float  # how much of a bias is taken off the network's value
    rave: float  # 0 for no RAVE, and otherwise its equivalence
    caution: float  # The final choice lowers a move's value by this over the square root of its visits.
    # Networks misread long ladders, so running a lost one or chasing a broken one gets no prior.
    avoids_ladders: bool
    ownership_only: bool  # No tree is grown, and each visit is an independent playout from the root.
    sequential: bool  # No simulation starts while an evaluation is pending, so timing changes no result.
    all_symmetries: bool  # An evaluation is the mean of all eight, and not of one at random.
    shares_transpositions: bool  # All move orders to a position share one cached evaluation.
    value_weighting: float  # KataGo's valueWeightExponent, by which a node discounts its bad moves
    extra_root_exploration: float  # the share by which the root's exploration is raised
    extra_fpu: float  # the share by which the first-play urgency's reductions are raised
    extra_score_utility: float  # on top of SCORE_UTILITY
    playout_advantage: float  # what the network is told of Black's strength, in doublings of playouts
    reads_race: bool  # The search is of the capturing race round the tree's target, as in search/race.py.
    human_rank: int  # what a human-imitation network is to imitate, as in features/human.py, or 0


def search_params(rollout_weight: float | None, exploration: float, **others: float) -> SearchParams:
    """Return the parameters for a rollout weight, which is None for a search with no network.

    `others` are further fields of `SearchParams`, and those left out are 0 or False.
    """
    weight = 1.0 if rollout_weight is None else rollout_weight
    return SearchParams(
        uses_network=rollout_weight is not None,
        uses_network_value=weight < 1,
        uses_rollouts=weight > 0,
        rollout_weight=weight,
        exploration=exploration,
        **others,
    )
