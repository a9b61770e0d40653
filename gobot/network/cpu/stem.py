"""The first convolution. Its inputs are a few ones among many zeros, so it only has to add up filters."""

from gobot.jit import Array, kernel
from gobot.network.cpu.vectors import LANES, load, store


@kernel
def add_active_filters(packed: Array, filters: Array, maps: Array) -> None:
    """Add to `maps` the convolution of all planes but the first. `filters` is [plane, y, x, channel]."""
    batch, size, _, channels = maps.shape
    width = filters.shape[1]
    reach = width // 2
    for position in range(batch):
        for y in range(size):
            for x in range(size):
                left, right = max(x - reach, 0), min(x + reach + 1, size)
                bits, plane = packed[position, y, x] >> 1, 1
                while bits:
                    for row in range(max(y - reach, 0), min(y + reach + 1, size) if bits & 1 else 0):
                        source = ((plane * width + row - y + reach) * width + left - x + reach) * channels
                        target = ((position * size + row) * size + left) * channels
                        for lane in range(0, (right - left) * channels, LANES):
                            store(
                                maps, target + lane, load(maps, target + lane) + load(filters, source + lane)
                            )
                    bits, plane = bits >> 1, plane + 1
