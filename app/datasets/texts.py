"""A column of text that lies in the temporary folder."""

import json
from array import array
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, compress, islice
from typing import Any, overload

import numpy as np
from numpy.dtypes import StringDType

from app.datasets.profile import Array
from app.datasets.scratch import Scratch

TEXT = StringDType()
ROWS_IN_A_PIECE = 25_000
_SEPARATED, _JSON = b"s", b"j"


class Texts:
    """It reads like an array of strings, and is in memory only one piece at a time."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._starts, self._sizes, self._bounds = array("q"), array("q"), array("q", [0])
        self.size = 0
        """In bytes."""
        self._last: tuple[int, list[str]] = (-1, [])

    @classmethod
    def of(cls, texts: Iterable[str], scratch: Scratch | None = None) -> "Texts":
        column, rest = cls(scratch or Scratch()), iter(texts)
        while piece := list(islice(rest, ROWS_IN_A_PIECE)):
            column.append(piece)
        return column

    def beside(self, texts: Iterable[str]) -> "Texts":
        """In the same file, as a table may have more columns than a process may open files."""
        return self.of(texts, self._scratch)

    def append(self, piece: Sequence[str]) -> None:
        joined = "\0".join(piece)
        if joined.count("\0") == len(piece) - 1:
            block = _SEPARATED + joined.encode()
        else:
            block = _JSON + json.dumps(piece).encode()
        self._add(self._scratch.append([block]), len(block), len(piece))

    def _add(self, start: int, size: int, rows: int) -> None:
        self._starts.append(start)
        self._sizes.append(size)
        self.size += size
        self._bounds.append(len(self) + rows)

    def __len__(self) -> int:
        return self._bounds[-1]

    def pieces(self) -> Iterator[list[str]]:
        return map(self._piece, range(len(self._starts)))

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self.pieces())

    def tolist(self) -> list[str]:
        return list(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self[:].astype(dtype or TEXT, copy=False)

    @overload
    def __getitem__(self, rows: int) -> str: ...
    @overload
    def __getitem__(self, rows: slice | Array) -> Array: ...
    def __getitem__(self, rows: int | slice | Array) -> str | Array:
        if not isinstance(rows, slice | np.ndarray):
            at = bisect(self._bounds, row := range(len(self))[rows]) - 1
            if self._last[0] != at:
                self._last = at, self._piece(at)
            return self._last[1][row - self._bounds[at]]
        wanted, places = np.unique(self._positions(rows), return_inverse=True)
        found = np.empty(len(wanted), TEXT)
        for at, span, own in self._divided(wanted):
            found[span] = list(map(self._piece(at).__getitem__, own.tolist()))
        return np.asarray(found[places])

    def keep(self, rows: slice | Array) -> "Texts":
        """As `self[rows]`, but on disk. Pieces that stay whole are shared."""
        if (np.diff(wanted := self._positions(rows)) <= 0).any():
            return self.beside(self[wanted])
        kept = Texts(self._scratch)
        for at, _, own in self._divided(wanted):
            if len(own) == self._bounds[at + 1] - self._bounds[at]:
                kept._add(self._starts[at], self._sizes[at], len(own))
            else:
                kept.append(list(map(self._piece(at).__getitem__, own.tolist())))
        return kept

    def holding(self, part: str) -> Array:
        found, wanted = np.zeros(len(self), bool), part.encode()
        for at, start in enumerate(self._bounds[:-1]):
            if (block := self._block(at)).startswith(_JSON) or wanted in block:
                texts = _parsed(block)
                found[start : start + len(texts)] = [part in text for text in texts]
        return found

    def where(self, test: Callable[[str], object]) -> Array:
        return np.fromiter(map(test, self), bool, len(self))

    def filled(self) -> Array:
        """Which cells are not empty."""
        found = np.ones(len(self), bool)
        for at, start in enumerate(self._bounds[:-1]):
            block = self._block(at)
            if block.startswith(_JSON) or b"\0\0" in b"\0%b\0" % block[1:]:
                found[start : self._bounds[at + 1]] = list(map(bool, _parsed(block)))
        return found

    def written(self) -> Iterator[str]:
        """The cells with more than white space."""
        return chain.from_iterable(compress(piece, map(str.strip, piece)) for piece in self.pieces())

    def _positions(self, rows: slice | Array) -> Array:
        if isinstance(rows, slice):
            return np.arange(*rows.indices(len(self)))
        return np.flatnonzero(rows) if rows.dtype == bool else rows

    def _divided(self, rows: Array) -> Iterator[tuple[int, slice, Array]]:
        """Each piece that holds some of these rising rows, their span among them, and their places in it."""
        cuts = np.searchsorted(rows, self._bounds)
        for at in np.flatnonzero(np.diff(cuts)).tolist():
            span = slice(cuts[at], cuts[at + 1])
            yield at, span, rows[span] - self._bounds[at]

    def _block(self, at: int) -> bytes:
        return self._scratch.read(self._starts[at], self._sizes[at])

    def _piece(self, at: int) -> list[str]:
        return _parsed(self._block(at))


def _parsed(block: bytes) -> list[str]:
    texts: list[str] = json.loads(block[1:]) if block.startswith(_JSON) else block[1:].decode().split("\0")
    return texts
