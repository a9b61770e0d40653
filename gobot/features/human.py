"""What a human-imitation network is told about the players."""

import math
from datetime import date

import numpy as np

from gobot.jit import Array

# This global marks a phase that servers do not have, so it is free to carry the rank to imitate. Ranks count
# down from the top, as KataGo's do: 1 is 9 dan, 10 is 1 kyu, and 34 is 25 kyu. Other networks must get 0.
HUMAN_RANK = 12
HUMAN_RANKS, METADATA = 34, 192

_ARE_HUMAN, _OWN_RANK, _OPPONENT_RANK, _UNRATED, _BYO_YOMI, _CLOCK, _DATE, _FROM_KGS = (
    0,
    6,
    40,
    74,
    79,
    82,
    87,
    153,
)
_DATE_PERIODS = 7 * 80_000 ** np.linspace(0, 1, 32)  # in days


def rank_metadata(rank: int) -> Array:
    """Return the metadata of KataGo's `rank_` profiles: an even game on KGS in March 2020.

    The input for the board's area stays 0, since KataGo's exporter gives it no weight.
    """
    inputs = np.zeros(METADATA, np.float32)
    inputs[_ARE_HUMAN : _ARE_HUMAN + 2] = inputs[_BYO_YOMI] = inputs[_FROM_KGS] = 1
    inputs[_OWN_RANK : _OWN_RANK + rank] = inputs[_OPPONENT_RANK : _OPPONENT_RANK + rank] = 1
    inputs[_UNRATED] = 0.5  # not known
    main_time, period, periods, canadian_moves = 1200, 30, 5, 0
    inputs[_CLOCK : _CLOCK + 4] = (
        0.4 * (math.log(main_time + 60) - 6.5),
        0.3 * (math.log(period + 1) - 3),
        0.5 * (math.log(periods + 2) - 1.5),
        0.25 * (math.log(canadian_moves + 2) - 1.5),
    )
    angles = math.tau * (date(2020, 3, 1) - date(1970, 1, 1)).days / _DATE_PERIODS
    inputs[_DATE : _DATE + 2 * len(angles)] = np.column_stack([np.cos(angles), np.sin(angles)]).ravel()
    return inputs
