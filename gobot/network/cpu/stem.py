"""The first convolution. Its inputs are a few ones among many zeros, so it only has to add up filters."""

from gobot.features.planes import PLANE_BITS
from gobot.jit import Array, kernel
from gobot.network.cpu.vectors import LANES, load, store


@kernel
def stem(packed: Array, filters: Array, empty_board: Array, bias: Array, maps: Array) -> None:
    """Store the convolution of the planes, plus each position's bias.

    `filters` is [plane, y, x, channel], and `empty_board` is the convolution of the first plane, all ones.
    """
    count, size, _ = packed.shape
    width, channels = filters.shape[1], maps.shape[2]
    reach = width // 2
    for position in range(count):
        for point in range(0, empty_board.size, channels):
            for lane in range(0, channels, LANES):
                start = load(empty_board, point + lane) + load(bias, position * channels + lane)
                store(maps, position * empty_board.size + point + lane, start)
        for y in range(size):
            for x in range(size):
                left, right = max(x - reach, 0), min(x + reach + 1, size)
                bits, plane = (packed[position, y, x] & PLANE_BITS) >> 1, 1
                while bits:
                    for row in range(max(y - reach, 0), min(y + reach + 1, size) if bits & 1 else 0):
                        source = ((plane * width + row - y + reach) * width + left - x + reach) * channels
                        target = ((position * size + row) * size + left) * channels
                        for lane in range(0, (right - left) * channels, LANES):
                            store(
                                maps, target + lane, load(maps, target + lane) + load(filters, source + lane)
                            )
                    bits, plane = bits >> 1, plane + 1
