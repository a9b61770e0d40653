"""The learned policies: as a file, and as the tables that kernels look patterns up in.

Both policies are linear softmaxes over the same numbered features, each with weights of its own.
"""

import functools
import math
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from gobot.errors import InputError
from gobot.go.points import WHITE
from gobot.jit import Array, Record, array, inline, kernel, prefetch
from gobot.paths import BUNDLED_PATTERNS, write_safetensors
from gobot.rollout.patterns import (
    RESPONSE_SHIFT,
    SHAPE_CODES,
    diamond_images,
    is_possible,
    is_sensible,
    response_images,
    shape_for,
    shape_images,
)
from gobot.tactics.nakade import SHAPES

FORMAT, VERSION = "gobot-patterns", "1"

# Feature numbers. The learned shapes, responses and diamonds follow, in that order.
DISTANCES = 17
NO_FEATURE, ANY_RESPONSE, SAVES_ATARI, SELF_ATARI, NEIGHBOUR = range(5)
NAKADE = NEIGHBOUR + 8
DISTANCE = NAKADE + SHAPES
FIRST_PATTERN = DISTANCE + 2 * DISTANCES
MOST_FEATURES = 1 << 18

# The hash tables hold all eight images of each pattern, and stay at most half full.
_RESPONSE_BITS, _DIAMOND_BITS = 18, 19
MOST_ANSWERED = 1 << _RESPONSE_BITS - 4  # diamonds round the last move that have responses
MOST_DIAMONDS = 1 << _DIAMOND_BITS - 4
NO_RESPONSE = 1 << _RESPONSE_BITS
_BLOOM_BITS = 19

# Shape weights are integers, so that a board's total never drifts and fits 31 bits. A shape keeps only the
# grade of its weight, within 3%, which lets all the shapes of real boards fit the second-level cache.
_UNIT_WEIGHT, _HEAVIEST_BITS, _TOP_GRADE = 1 << 10, 22, 255
_GRADES_PER_BIT = (_TOP_GRADE - 1) / _HEAVIEST_BITS
_WEIGHT_OF = np.array([0, *np.round(2 ** (np.arange(_TOP_GRADE) / _GRADES_PER_BIT))], np.int32)

# The four corners as a number in base 3: the sides already tell which are off the board.
_CORNER_CODES = 3**4
_CORNER_CODE = np.array(
    [sum(max((bits >> 2 * i & 3) - 1, 0) * 3**i for i in range(4)) for bits in range(256)], np.uint8
)


class Tables(Record):
    # What playouts use comes first. They mostly wait for memory, so a slot's key and its twelve factors are
    # packed into half a cache line. The last row, like a free slot's, has the neighbours' factors alone.
    response_rows: Array = array(np.int64, NO_RESPONSE + 2, 4)
    bloom_filter: Array = array(np.uint8, 1 << _BLOOM_BITS - 3)  # of the diamonds that have responses
    shape_grades: Array = array(np.uint16, _CORNER_CODES << 12)  # Black's byte and White's; 0 if not sensible
    shape_feature: Array = array(np.int32, SHAPE_CODES)
    answered_keys: Array = array(np.int64, 1 << _RESPONSE_BITS)
    response_features: Array = array(np.int32, 1 << _RESPONSE_BITS, 12)
    diamond_keys: Array = array(np.int64, 1 << _DIAMOND_BITS)
    diamond_features: Array = array(np.int32, 1 << _DIAMOND_BITS)
    rollout_factors: Array = array(np.float32, MOST_FEATURES)  # exponentials of the weights
    tree_weights: Array = array(np.float32, MOST_FEATURES)


@inline
def _index_of_shape(shape: int) -> int:
    return (shape & 0o7777) * _CORNER_CODES + _CORNER_CODE[shape >> 12]


@inline
def prefetch_weights(tables: Tables, shape: int) -> None:
    prefetch(tables.shape_grades, _index_of_shape(shape))


@inline
def shape_weights(tables: Tables, shape: int) -> int:
    """Return a shape's weights in one word: Black's in the low 32 bits, and White's in the high."""
    grades = tables.shape_grades[_index_of_shape(shape)]
    return _WEIGHT_OF[grades & 255] | _WEIGHT_OF[grades >> 8] << 32


@inline
def shape_factor(tables: Tables, shape: int, color: int) -> float:
    """Return a shape's weight for one colour, where a shape that has no feature weighs 1."""
    return (shape_weights(tables, shape) >> 32 * (color & 1) & 0xFFFFFFFF) / _UNIT_WEIGHT


@inline
def _hash(code: int) -> int:
    return int(np.int64(np.uint64(code) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _BLOOM_BITS)))


@inline
def slot_of(keys: Array, code: int) -> int:
    """Return a code's slot in a hash table, or else the free slot, without features, where it would go."""
    slot = _hash(code) & len(keys) - 1
    while keys[slot] != ~code and keys[slot] != 0:
        slot = slot + 1 & len(keys) - 1
    return slot


@inline
def prefetch_row(tables: Tables, diamond: int) -> int:
    """Start to fetch a diamond's responses, and return the row at which `find_row` should begin."""
    hashed = _hash(diamond)
    row = hashed & NO_RESPONSE - 1 if tables.bloom_filter[hashed >> 3] >> (hashed & 7) & 1 else NO_RESPONSE
    prefetch(tables.response_rows, 4 * row)
    prefetch(tables.response_rows, 4 * row + 4)
    return row


@inline
def find_row(tables: Tables, diamond: int, row: int) -> int:
    while (tables.response_rows[row, 0] != ~diamond) & (tables.response_rows[row, 0] != 0):
        row = row + 1 & NO_RESPONSE - 1
    return row


@inline
def response_factor(tables: Tables, row: int, cell: int) -> float:
    """Return a cell's factor. It is stored as the upper half of its float32, which is good to 0.4%."""
    return np.int32(tables.response_rows[row, 1 + cell // 4] >> cell % 4 * 16 << 16).view(np.float32)  # type: ignore[return-value]


@kernel
def _claim_slots(keys: Array, codes: Array, slots: Array) -> None:
    for i in range(len(codes)):
        slots[i] = slot_of(keys, codes[i])
        keys[slots[i]] = ~codes[i]


def _insert(keys: Array, codes: Array) -> Array:
    slots = np.empty_like(codes)
    _claim_slots(keys, codes.ravel(), slots.ravel())
    return slots


@kernel
def _weigh_shapes(tables: Tables) -> None:
    for shape in range(SHAPE_CODES):
        if is_possible(shape) and is_sensible(shape):
            bits = math.log2(1 + _UNIT_WEIGHT * tables.rollout_factors[tables.shape_feature[shape]])
            grade = min(int(1.5 + bits * _GRADES_PER_BIT), _TOP_GRADE)
            tables.shape_grades[_index_of_shape(shape)] |= grade
            tables.shape_grades[_index_of_shape(shape_for(shape, WHITE))] |= grade << 8


@kernel
def _weigh_responses(tables: Tables) -> None:
    factors = tables.rollout_factors
    for slot in range(NO_RESPONSE + 1):
        key = tables.answered_keys[slot] if slot != NO_RESPONSE else 0
        tables.response_rows[slot, 0] = key
        if key:
            tables.bloom_filter[_hash(~key) >> 3] |= 1 << (_hash(~key) & 7)
        for cell in range(12):
            factor = factors[NEIGHBOUR + cell] if cell < 8 else 1.0
            if key and tables.response_features[slot, cell] != NO_FEATURE:
                factor *= factors[ANY_RESPONSE] * factors[tables.response_features[slot, cell]]
            rounded = np.float32(factor).view(np.int32) + 0x8000 >> 16
            tables.response_rows[slot, 1 + cell // 4] |= rounded << cell % 4 * 16


@dataclass(frozen=True)
class Policies:
    """The learned patterns and weights. Each pattern is stored once, as the least of its eight images."""

    shapes: Array
    responses: Array
    diamonds: Array
    rollout_weights: Array
    tree_weights: Array

    def tables(self) -> Tables:
        # numpy asks for huge pages, and with them a playout's scattered look-ups are much quicker.
        memory = np.zeros(Tables.dtype.itemsize + 64, np.uint8)
        tables = Tables.over(memory[-memory.ctypes.data % 64 :])
        ends = FIRST_PATTERN + np.cumsum([0, len(self.shapes), len(self.responses), len(self.diamonds)])
        tables.shape_feature[shape_images(self.shapes)] = np.arange(ends[0], ends[1])
        cells, answered = np.divmod(response_images(self.responses), 1 << RESPONSE_SHIFT)
        tables.response_features[_insert(tables.answered_keys, answered), cells] = np.arange(ends[1], ends[2])
        slots = _insert(tables.diamond_keys, diamond_images(self.diamonds))
        tables.diamond_features[slots] = np.arange(ends[2], ends[3])
        tables.rollout_factors[: ends[3]] = np.exp(self.rollout_weights)
        tables.tree_weights[: ends[3]] = self.tree_weights
        _weigh_shapes(tables)
        _weigh_responses(tables)
        return tables

    def save(self, path: Path) -> None:
        write_safetensors(path, safetensors.numpy.save(vars(self), {"format": FORMAT, "version": VERSION}))

    @classmethod
    def load(cls, path: Path = BUNDLED_PATTERNS) -> "Policies":
        """Return the policies in a file. Raise InputError if it is unreadable or does not fit the tables."""
        try:
            with safe_open(path, "numpy") as file:
                if file.metadata() != {"format": FORMAT, "version": VERSION}:
                    raise ValueError(f"it is not a {FORMAT} file of version {VERSION}")
                policies = cls(*(file.get_tensor(field.name) for field in fields(cls)))
            policies._check()
        except (OSError, SafetensorError, ValueError) as error:
            raise InputError(f"cannot load the patterns in {path}: {error}") from None
        return policies

    def _check(self) -> None:
        """Raise ValueError unless the arrays fit the tables, since kernels check no bounds."""
        limits = (self.shapes, SHAPE_CODES), (self.responses, 12 << RESPONSE_SHIFT), (self.diamonds, 1 << 36)
        for codes, limit in limits:
            if codes.dtype != np.int64 or codes.ndim != 1 or ((codes < 0) | (codes >= limit)).any():
                raise ValueError("a pattern is out of range")
        features = FIRST_PATTERN + sum(len(codes) for codes, _ in limits)
        for weights in (self.rollout_weights, self.tree_weights):
            if weights.shape != (features,) or not (np.abs(weights) < 30).all():
                raise ValueError("its weights are out of range, or do not match its patterns")
        answered = len(np.unique(diamond_images(self.responses).min(axis=0)))
        if features > MOST_FEATURES or answered > MOST_ANSWERED or len(self.diamonds) > MOST_DIAMONDS:
            raise ValueError("it has more patterns than the tables hold")


@functools.cache
def bundled_tables() -> Tables:
    return Policies.load().tables()
