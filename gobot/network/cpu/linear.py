"""A linear layer at each point, which is also a 1x1 convolution."""

from gobot.jit import Array, kernel
from gobot.network.cpu.matmul import BLOCK, multiply, pack_rows
from gobot.network.cpu.pointwise import normalise_points


@kernel
def linear(
    maps: Array,
    norm: Array,
    activation: int,
    panels: Array,
    normalised: Array,
    packed: Array,
    result: Array,
    adding: bool,
    integers: bool,
) -> None:
    """Normalise and activate `maps`, multiply by the weights, and store or add that in `result`.

    `normalised` and `packed` are scratch, for BLOCK rows.
    """
    points, inputs, outputs = maps.shape[0] * maps.shape[1], norm.shape[1], result.shape[2]
    for first in range(0, points, BLOCK):
        rows = min(BLOCK, points - first)
        normalise_points(maps, first * maps.shape[2], rows, norm, activation, normalised, 0)
        pack_rows(normalised, 0, inputs, rows, inputs, packed, integers)
        multiply(
            packed, 0, rows, inputs, panels, 0, outputs, result, first * outputs, outputs, adding, integers
        )
