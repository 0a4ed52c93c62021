"""A table's inputs with each column in its own narrowest type."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from app.datasets.profile import Array

TYPES = ("uint8", "int8", "int16", "float16", "int32", "float32")
VALUES_AT_ONCE = 2**20


def narrowest(values: Array) -> Array:
    """In the first type that loses nothing. Gaps need a float."""
    pieces = [values[at : at + VALUES_AT_ONCE] for at in range(0, len(values), VALUES_AT_ONCE)]
    with np.errstate(all="ignore"):
        for dtype in TYPES:
            if all(np.array_equal(piece.astype(dtype), piece, equal_nan=True) for piece in pieces):
                return values.astype(dtype, copy=False)
    return values


class CompactTable:
    """Reads like a float64 matrix: `table[rows]`, `table[rows, column]` and `table[rows, columns]`."""

    ndim, dtype = 2, np.dtype("float64")

    def __init__(self, columns: Sequence[Array]) -> None:
        self.columns, self.shape = columns, (len(columns[0]), len(columns))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Array:
        """Unlike in NumPy, lists of rows and of columns select a block."""
        rows, *_, wanted = index if isinstance(index, tuple) else (index, slice(None))
        if not (positions := np.arange(len(self.columns))[wanted]).ndim:
            return np.asarray(self.columns[int(positions)][rows], self.dtype)
        return np.stack([self.columns[at][rows] for at in positions], -1, dtype=self.dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)
