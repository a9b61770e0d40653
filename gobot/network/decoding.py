"""Turning a network's raw outputs into answers, in the board's own orientation.

This is a kernel because numpy's calls would take a tenth of a small network's time on a small batch.
"""

import math

from gobot.features.planes import HAS_SUPERKO, TERRITORY
from gobot.jit import Array, kernel


def row_length(size: int, features: int = 0) -> int:
    """Return the number of a position's outputs, with its heads side by side."""
    return (2 + features) * size * size + 6


@kernel
def decode(
    rows: Array, numbers: Array, orders: Array, policy: Array, values: Array, ownership: Array
) -> None:
    """Store each row's log policy, its value and lead, and its ownership.

    `orders` gives, for each row's points and then its pass, the index that it had before its symmetry.
    """
    count, area = ownership.shape
    for n in range(count):
        row, top, total = rows[n], rows[n, area], 0.0
        for index in range(area):
            top = max(top, row[index])
        for index in range(area + 1):
            total += math.exp(row[index] - top)
        offset = top + math.log(total)
        for index in range(area + 1):
            policy[n, orders[n, index]] = row[index] - offset
        for index in range(area):  # This is tanh, in a form that is quicker to compute.
            ownership[n, orders[n, index]] = 1 - 2 / (
                1 + math.exp(row[area + 6 + index] + row[area + 6 + index])
            )

        # Area counting with a superko rule always gives a result.
        has_result = numbers[n, HAS_SUPERKO] == 1 and numbers[n, TERRITORY] == 0
        win, loss, no_result = row[area + 1], row[area + 2], -math.inf if has_result else row[area + 3]
        top = max(win, loss, no_result)
        win, loss, no_result = math.exp(win - top), math.exp(loss - top), math.exp(no_result - top)
        total = win + loss + no_result
        values[0, n], values[1, n] = (win - loss) / total, row[area + 5] * (win + loss) / total
