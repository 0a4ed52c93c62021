"""A row as the user's columns, for explaining a model by them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.datasets.profile import Array, Column, Data, Profile

NO_COLUMN = -1


@dataclass(frozen=True)
class Swaps:
    """Rows of a data set, each with the cell of one column taken from another row, its donor."""

    rows: Array
    columns: Array
    donors: Array

    @classmethod
    def none(cls, rows: Array) -> "Swaps":
        return cls(rows, np.full(len(rows), NO_COLUMN), rows)

    @classmethod
    def of(cls, at: int, rows: Array, donors: Array) -> "Swaps":
        return cls(rows, np.full(len(rows), at), donors)

    @classmethod
    def joined(cls, parts: list["Swaps"]) -> "Swaps":
        return cls(*(np.concatenate(each) for each in zip(*(vars(p).values() for p in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, places: Array) -> "Swaps":
        return Swaps(self.rows[places], self.columns[places], self.donors[places])

    def sources(self, at: int) -> Array:
        """The row that each cell of this column comes from."""
        return np.where(self.columns == at, self.donors, self.rows)


class Columns:
    """An array's are its last axis. Cells are an array for each column, as `Kind.parse` reads them."""

    linked = False
    """Whether a row's prediction depends on other rows, so that a model must see them all at once."""

    def __init__(self, profile: Profile) -> None:
        numbered = (Column(name=f"x[{at}]", type="number") for at in range(profile.shape[-1]))
        self.described = profile.columns or list(numbered)
        self.plain = len(profile.shape) == 1 and not self.linked
        """Whether a cell is one value, and matters to its own row alone."""

    def __len__(self) -> int:
        return len(self.described)

    def cells(self, parsed: dict[str, Array]) -> list[Array]:
        return list(np.moveaxis(parsed["x"], -1, 0))

    def parsed(self, cells: list[Array]) -> dict[str, Array]:
        return {"x": np.stack(cells, axis=-1)}

    def swapper(self, data: Data) -> Callable[[Swaps], dict[str, Array]]:
        """It gives the rows as `Kind.parse` would."""

        def swapped(swaps: Swaps) -> dict[str, Array]:
            x, places = data.arrays["x"], np.flatnonzero(swaps.columns != NO_COLUMN)
            rows, donors, columns = x[swaps.rows], x[swaps.donors[places]], swaps.columns[places]
            rows[places, ..., columns] = donors[np.arange(len(places)), ..., columns]
            return self.parsed(list(np.moveaxis(rows, -1, 0)))

        return swapped

    def from_stored(self, at: int, values: Array) -> Array:
        """Cells from this column of a data set's `x`."""
        return values

    def from_json(self, at: int, values: list[str | float | None]) -> Array:
        """Cells from numbers as a model takes them, text, and None for a gap."""
        return np.array(values, "float64")

    def shown(self, at: int, cell: object) -> object:
        """In the user's terms, as JSON."""
        number = float(str(np.float32(cell)))  # type: ignore[arg-type]
        return None if np.isnan(number) else number
