"""A table's rows as their columns. Categories and free text are strings, with "" for a gap."""

from collections.abc import Callable

import numpy as np

from app.datasets.profile import Array, Data
from app.kinds.columns import Columns, Swaps
from app.kinds.table.table_report import shown_value


class NamedColumns(Columns):
    def cells(self, parsed: dict[str, Array]) -> list[Array]:
        return [parsed[column.name] for column in self.described]

    def parsed(self, cells: list[Array]) -> dict[str, Array]:
        return {column.name: own for column, own in zip(self.described, cells, strict=True)}

    def swapper(self, data: Data) -> Callable[[Swaps], dict[str, Array]]:
        texts = data.texts()

        def read(at: int, rows: Array) -> Array:
            return texts[at][rows] if at in texts else self.from_stored(at, data.arrays["x"][rows, at])

        return lambda swaps: self.parsed([read(at, swaps.sources(at)) for at in range(len(self))])

    def from_stored(self, at: int, values: Array) -> Array:
        """Free text is not in `x`, and becomes a gap."""
        if not self._is_written(at):
            return values.astype("float64")
        words = np.array(["", *self.described[at].categories], object)
        known = ~np.isnan(values) & (self.described[at].type == "category")
        return np.asarray(words[np.where(known, values + 1, 0).astype(int)])

    def from_json(self, at: int, values: list[str | float | None]) -> Array:
        if self._is_written(at):
            return np.array([value or "" for value in values], object)
        return super().from_json(at, values)

    def shown(self, at: int, cell: object) -> object:
        if self._is_written(at):
            return cell or None
        return shown_value(self.described[at], float(cell))  # type: ignore[arg-type]

    def _is_written(self, at: int) -> bool:
        return self.described[at].type in ("category", "text")
