"""A data set's file: an .npz that is not compressed, so that its rows can be read where they lie."""

import math
import os
import struct
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
from numpy.lib import format as npy

from app.datasets import scratch
from app.datasets.compact import CompactTable
from app.datasets.profile import FULL_SIZE, Array

COLUMN = "column_"
WINDOW_BYTES = 2**25
SMALL_BYTES = 2**24


def save(file: Path | IO[bytes], arrays: Mapping[str, Array]) -> None:
    """A compact table's `x` becomes a member for each column."""
    members: dict[str, Any] = dict(arrays)
    if isinstance(table := members.get("x"), CompactTable):
        del members["x"]
        members |= {f"{COLUMN}{at}": column for at, column in enumerate(table.columns)}
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in members.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                _write(member, np.asarray(array))


def _write(member: IO[bytes], array: Array) -> None:
    """By the row, whatever its layout. `np.savez` would leave all of a mapped array in memory."""
    npy.write_array_header_1_0(member, npy.header_data_from_array_1_0(array) | {"fortran_order": False})
    for piece in scratch.pieces(np.atleast_1d(array)):
        member.write(piece.tobytes())


def load(opened: Callable[[], IO[bytes]]) -> dict[str, Array]:
    """Large inputs stay on disk, where a machine's slots share them. Each read opens the file anew."""
    with opened() as file, np.load(file, allow_pickle=False) as archive:
        large = os.fstat(file.fileno()).st_size > SMALL_BYTES
        inputs = [name for name in archive if large and (name in ("x", FULL_SIZE) or name.startswith(COLUMN))]
        arrays: dict[str, Any] = {name: archive[name] for name in archive if name not in inputs}
        arrays |= {name: Mapped(opened, file, archive.zip.getinfo(f"{name}.npy")) for name in inputs}
    if columns := [arrays.pop(name) for name in list(arrays) if name.startswith(COLUMN)]:
        arrays["x"] = CompactTable(columns)
    if arrays["y"].dtype.kind in "iu":  # Sums of narrow integers would wrap round.
        arrays["y"] = arrays["y"].astype("int64", copy=False)
    return arrays


class Mapped:
    """An array in the file. Each read maps a window at a time, so that no pages add up in the process."""

    def __init__(self, opened: Callable[[], IO[bytes]], file: IO[bytes], member: zipfile.ZipInfo) -> None:
        # A member's header ends with the lengths of the two fields that stand before its content.
        file.seek(member.header_offset + 26)
        file.seek(sum(struct.unpack("<HH", file.read(4))), os.SEEK_CUR)
        npy.read_magic(file)
        self.shape, by_column, self.dtype = npy.read_array_header_1_0(file)
        self.ndim, self._opened, self._offset = len(self.shape), opened, file.tell()
        self._order = cast(Any, "F" if by_column else "C")

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Array:
        """Unlike in NumPy, lists of rows and of columns select a block."""
        rows, *others = index if isinstance(index, tuple) else (index,)
        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else np.asarray(rows)
        if not rows.ndim:
            return cast(Array, self[(rows[None], *others)][0])
        rows, within = np.flatnonzero(rows) if rows.dtype == bool else rows, (slice(None), *others)
        found = np.empty((len(rows), *np.empty((0, *self.shape[1:]))[within].shape[1:]), self.dtype)
        windows = rows // max(1, WINDOW_BYTES // max(1, self.dtype.itemsize * math.prod(self.shape[1:])))
        listed = any(np.ndim(each) for each in others)
        for window in np.flatnonzero(np.bincount(windows)):
            places = np.flatnonzero(windows == window)
            # An index that is no list selects a view, so only the wanted values are copied.
            found[places] = self._map()[rows[places]][within] if listed else self._map()[within][rows[places]]
        return found

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    def _map(self) -> Array:
        with self._opened() as file:
            return np.asarray(np.memmap(file, self.dtype, "r", self._offset, self.shape, self._order))
