"""A batch as it travels: one string of bytes each way, with a row for each position."""

from functools import cache
from typing import NamedTuple

import numpy as np

from gobot.features.planes import GLOBALS
from gobot.jit import Array

# Ray sends up to 100 KiB within a call. More goes through its object store, at further round trips.
MAX_BYTES = 99 * 1024


class BatchRequest(NamedTuple):
    digest: str  # the network's
    size: int
    rows: bytes


class BatchReply(NamedTuple):
    rows: bytes
    seconds: float  # that the evaluator spent on it


@cache
def input_row(size: int) -> np.dtype:
    """Return the layout of a position. Each point's planes are the bits of one number."""
    return np.dtype([("planes", "<i4", size * size), ("globals", "<f4", GLOBALS), ("symmetry", "<i4")])


@cache
def answer_row(size: int) -> np.dtype:
    area = size * size
    return np.dtype(
        [("value", "<f4"), ("lead", "<f4"), ("policy", "<f2", area + 1), ("ownership", "<f2", area)]
    )


def max_rows(size: int) -> int:
    return MAX_BYTES // max(input_row(size).itemsize, answer_row(size).itemsize)


def pack_inputs(requests: Array, slots: Array, size: int) -> bytes:
    """Return the positions in `slots` of `requests`, which is a structured array of `EvalRequest`."""
    rows, inputs = np.empty(len(slots), input_row(size)), requests["inputs"]
    rows["planes"], rows["globals"] = inputs["planes"][slots, : size * size], inputs["globals"][slots]
    rows["symmetry"] = requests["symmetry"][slots]
    return rows.tobytes()


def unpack_inputs(packed: bytes, requests: Array, size: int) -> Array:
    """Write positions into the first of `requests`, and return their slots."""
    rows = np.frombuffer(packed, input_row(size))
    filled = requests[: len(rows)]
    filled["inputs"]["planes"][:, : size * size], filled["inputs"]["globals"] = (
        rows["planes"],
        rows["globals"],
    )
    filled["symmetry"], filled["board_size"] = rows["symmetry"], size
    return np.arange(len(rows))


def pack_answers(requests: Array, slots: Array, size: int) -> bytes:
    rows, answers, area = np.empty(len(slots), answer_row(size)), requests["answer"], size * size
    rows["value"], rows["lead"] = answers["value"][slots], answers["lead"][slots]
    rows["policy"] = np.maximum(answers["policy"][slots, : area + 1], np.finfo(np.float16).min)
    rows["ownership"] = answers["ownership"][slots, :area]
    return rows.tobytes()


def unpack_answers(packed: bytes, requests: Array, slots: Array, size: int) -> None:
    rows, answers, area = np.frombuffer(packed, answer_row(size)), requests["answer"], size * size
    answers["value"][slots], answers["lead"][slots] = rows["value"], rows["lead"]
    answers["policy"][slots, : area + 1], answers["ownership"][slots, :area] = (
        rows["policy"],
        rows["ownership"],
    )
