"""Telling which rows are equal by a hash of 64 bits, so that no row need be kept."""

from collections.abc import Iterable

import numpy as np

from app.datasets import scratch
from app.datasets.profile import Array

ROWS_IN_THE_CACHE = 2**15


def in_order(hashes: Array) -> Array:
    """The same number for equal hashes, counted in the order of their first appearance."""
    order = np.argsort(hashes)
    rising = hashes[order]
    starts = np.flatnonzero(np.append(len(rising) > 0, rising[1:] != rising[:-1]))
    del rising
    firsts = np.minimum.reduceat(order, starts)
    is_first = np.zeros(len(order), bool)
    is_first[firsts] = True
    numbers = np.empty(len(order), "int64")
    ranks = np.cumsum(is_first, dtype="int32")[firsts] - 1
    numbers[order] = np.repeat(ranks, np.diff(starts, append=len(order)))
    return numbers


def firsts(numbers: Array) -> Array:
    """The row in which each of such numbers first appears."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))


def of_rows(x: Array, kept: Array) -> Array:
    """Of the rows that a mask keeps."""
    hashes = (hash(row.tobytes()) for piece in scratch.pieces(x, kept) for row in piece)
    return in_order(np.fromiter(hashes, "int64"))


def of_columns(columns: Iterable[Array]) -> Array:
    """Of a table's rows."""
    hashes = None
    for column in columns:
        hashes = np.zeros(len(column), "uint64") if hashes is None else hashes
        for start in range(0, len(column), ROWS_IN_THE_CACHE):
            rows = slice(start, start + ROWS_IN_THE_CACHE)
            _mix(hashes[rows], column[rows].astype("float64", copy=False).view("uint64"))
    return in_order(np.zeros(1, "uint64") if hashes is None else hashes)


def _mix(hashes: Array, values: Array) -> None:
    """In place, by SplitMix64's last step, after which each bit depends on all the others."""
    hashes ^= values
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        hashes ^= hashes >> np.uint64(shift)
        hashes *= np.uint64(factor)
