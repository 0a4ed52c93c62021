"""Arrays that lie in the temporary folder, and going through an array one piece at a time."""

import math
import mmap
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

PIECE_BYTES = 2**23
BAND_BYTES = 2**26
_ALIGNMENT = 64


@dataclass(frozen=True)
class Place:
    """Of an array in a `Scratch`."""

    start: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    order: Literal["C", "F"] = "C"


class Scratch:
    """A file without a name, so it goes with its last user, however that ends.

    It is never written through a map: on a full disk that would be a crash, and not an error.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    @property
    def size(self) -> int:
        return self._file.seek(0, os.SEEK_END)

    def append(self, blocks: Iterable[bytes]) -> int:
        """Returns where they start."""
        end = self.size
        for block in chain([padding := bytes(_ALIGNMENT - end % _ALIGNMENT)], blocks):
            rest = memoryview(block)
            self._file.seek(0, os.SEEK_END)  # Making the block may have read this file.
            while rest:
                rest = rest[self._file.write(rest) :]
        return end + len(padding)

    def read(self, start: int, size: int) -> bytes:
        self._file.seek(start)
        return self._file.read(size)

    def put(self, parts: Iterable[NDArray[Any]]) -> Place:
        """One array, from its rows in at least one part. The first part sets the type."""
        first, lengths = next(rest := iter(parts)), list[int]()

        def blocks() -> Iterator[bytes]:
            for part in chain([first], rest):
                lengths.append(len(part))
                yield part.astype(first.dtype, copy=False).tobytes()

        return Place(self.append(blocks()), first.dtype, (sum(lengths), *first.shape[1:]))

    def mapped(self, places: Iterable[Place]) -> list[NDArray[Any]]:
        """Read-only. They take memory for the parts that are read, until the last of them is dropped."""
        if not self.size:
            return []
        pages = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        return [np.ndarray(each.shape, each.dtype, pages, each.start, order=each.order) for each in places]


def joined(parts: Iterable[NDArray[Any]]) -> NDArray[Any]:
    """As `np.concatenate`, but on disk."""
    scratch = Scratch()
    return scratch.mapped([scratch.put(parts)])[0]


def spans(rows: int, row_bytes: int) -> Iterator[slice]:
    step = max(1, PIECE_BYTES // max(1, row_bytes))
    return (slice(start, start + step) for start in range(0, max(1, rows), step))


def pieces(x: NDArray[Any], kept: NDArray[Any] | None = None) -> Iterator[NDArray[Any]]:
    """Its rows, or those that a mask keeps. Only one piece of a mapped array is in memory at a time."""
    for span in spans(len(x), x.itemsize * math.prod(x.shape[1:])):
        yield x[span] if kept is None else x[span][kept[span]]
        release(x)


def columns(x: NDArray[Any], kept: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """For each place in a row, its values in the rows that a mask keeps."""
    step = max(1, BAND_BYTES // (len(x) * x.itemsize))
    for start in range(0, math.prod(x.shape[1:]), step):
        bands = (
            each.reshape(len(each), -1)[:, start : start + step] for each in pieces(x, kept) if len(each)
        )
        yield from np.concatenate([band.copy() for band in bands]).T


def extremes(x: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The least and the greatest value at each place in a row."""
    least = greatest = x[0]
    for piece in pieces(x):
        least, greatest = np.minimum(least, piece.min(0)), np.maximum(greatest, piece.max(0))
    return least, greatest


def release(x: Any) -> None:
    """Gives back the memory of a mapped array. It reads as before."""
    while isinstance(x, np.ndarray):
        x = x.base
    if isinstance(x, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        x.madvise(mmap.MADV_DONTNEED)
