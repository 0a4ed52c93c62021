"""What a table's rows are labelled with: their targets, and their weights."""

from dataclasses import dataclass

import numpy as np

from app.datasets import limits
from app.datasets.profile import Array, Column
from app.errors import Invalid, quoted
from app.kinds.table.choices import Choices
from app.kinds.table.target_column import TargetColumn
from app.kinds.table.values import columns
from app.kinds.table.values.cells import BYTES_FOR_A_ROW, Cells, Grid, listed_rows
from app.kinds.table.values.notation import Notation

BYTES_FOR_A_TARGET = 64


@dataclass(frozen=True)
class Labelled:
    kept: Array
    """Which rows have every target, and some weight. The other fields are of those."""
    targets: dict[str, Array]
    weights: Array


class Labelling:
    def __init__(self, grid: Grid, choices: Choices, notation: Notation, notes: list[str]) -> None:
        rows, count = len(grid.lines), len(choices.targets)
        size = rows * (BYTES_FOR_A_ROW + BYTES_FOR_A_TARGET * count)
        limits.check_memory(size, f"{rows:,} rows" + f" with {count} targets" * (count > 1))
        self.weight = choices.weight
        self.targets = {
            name: TargetColumn(grid.cells(name), notation, notes, choices.forced.get(name))
            for name in choices.targets
        }
        for target in () if choices.demands.steps else self.targets.values():
            target.prefer_counts(notes)
        found = {name: (each.known, each.values) for name, each in self.targets.items()}
        self.own = self._labelled(grid, found, notation, notes)

    @property
    def columns(self) -> list[Column]:
        return [each.column for each in self.targets.values()]

    def further(self, grid: Grid, notation: Notation, notes: list[str]) -> Labelled:
        """Of a held-out file."""
        found = {name: each.further(grid.cells(name), notation) for name, each in self.targets.items()}
        return self._labelled(grid, found, notation, notes)

    def _labelled(
        self, grid: Grid, found: dict[str, tuple[Array, Array]], notation: Notation, notes: list[str]
    ) -> Labelled:
        kept = np.ones(len(grid.lines), bool)
        for name, (known, _) in found.items():
            if not (kept & known).any():
                raise Invalid(f"No row has a value for the target, {quoted(name)}.")
            _note_unlabelled(grid.cells(name).part(kept & ~known), len(found) > 1, notes)
            kept &= known
        weights = np.ones(len(kept), "float64" if self.weight else "uint8")
        if self.weight:
            weights[kept] = _weights(grid.cells(self.weight).part(kept), notation, notes)
            kept &= weights > 0
        targets = {name: _kept(values, kept[known]) for name, (known, values) in found.items()}
        return Labelled(kept, targets, _kept(weights, kept))


def _kept(values: Array, kept: Array) -> Array:
    return values if kept.all() else values[kept]


def _note_unlabelled(cells: Cells, several: bool, notes: list[str]) -> None:
    if count := len(cells.lines):
        what = f"the target {quoted(cells.name)}" if several else "a target"
        note = f"Rows without {what} were left out ({count:,}): {listed_rows(cells.lines)}."
        if words := list(filter(None, cells.coded[0])):
            note += f" To keep {quoted(words)} as a class, name the target in `column_types` as a category."
        notes.append(note)


def _weights(cells: Cells, notation: Notation, notes: list[str]) -> Array:
    weights = cells.values(columns.spelled(cells, "number", notation), " A weight is a number.")
    if (bad := ~(weights >= 0)).any():
        raise Invalid(f"{cells.place(int(bad.argmax()))} is no weight: it must be 0 or more.", "weight")
    if not weights.any():
        raise Invalid(f"Every weight in {quoted(cells.name)} is 0.", "weight")
    if len(lines := cells.lines[weights == 0]):
        notes.append(f"Rows with a weight of 0 were left out ({len(lines):,}): {listed_rows(lines)}.")
    return weights
