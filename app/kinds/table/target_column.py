"""A table's target column: numbers, booleans or the user's own words."""

import re

import numpy as np

from app.datasets import labels, spelling
from app.datasets.profile import FEW_VALUES, Array, ColumnType, LearningTask
from app.datasets.typed import Typed
from app.errors import Invalid, quoted
from app.kinds.table.values import categories, columns
from app.kinds.table.values.cells import Cells, StoredAs
from app.kinds.table.values.notation import Notation

# What a program prints for a number. Any other spelling, such as +1, 1.50 or 36 months, is the user's own.
_PRINTED = re.compile(r"-?(0|[1-9][0-9]*)(\.0*|\.[0-9]*[1-9])?|-?[0-9](\.[0-9]+)?[eE][+-][0-9]+")


class TargetColumn:
    def __init__(self, cells: Cells, notation: Notation, notes: list[str], forced: ColumnType | None) -> None:
        typed = _typed(cells, notation, notes, forced)
        if not typed.is_listed:
            labels.check_classes(typed.column.distinct, None)
            typed = columns.listed(cells, typed, notes, bool(forced))
        self.column, self.known = typed.column, ~np.isnan(typed.values)
        if not self.known.any():
            raise Invalid(f"The column {quoted(cells.name)} is empty. Name another target.", "target")
        self.task: LearningTask | None = notation.options.task
        self.spellings: dict[float, str] = {}
        """For numbers that are classes, unless they are plain."""
        values = typed.values[self.known]
        if self.column.type == "category":
            self.values = np.array(self.column.categories, object)[values.astype(int)]
            return
        if self.column.type == "time":
            self.task = "regression"
            notes.append(f"The target, {quoted(cells.name)}, is predicted in seconds.")
        elif self.column.type == "number" and (self.task or labels.infer_task(values)) == "classification":
            self.spellings = _spellings(cells.part(self.known), values)
        self.values, self._numbers = self._shown(values), values

    def prefer_counts(self, notes: list[str]) -> None:
        """Takes whole numbers that would be classes for a quantity, if they count something."""
        if (
            self.task
            or self.column.type != "number"
            or not labels.are_counts(self._numbers, self.column.name)
        ):
            return
        if labels.infer_task(self._numbers) == "classification":
            notes.append(
                f"The target, {quoted(self.column.name)}, looks like counts, so its expected value "
                "is predicted. For classes, set `task` to classification."
            )
        self.task, self.spellings, self.values = "regression", {}, self._numbers

    def further(self, cells: Cells, notation: Notation) -> tuple[Array, Array]:
        """Which of a held-out file's rows have a target, and those targets."""
        if self.column.type == "category":
            labels = categories.found(cells, self.column)
            return labels != "", labels[labels != ""]
        known = ~np.isnan(values := columns.further_values(cells, self.column, notation))
        return known, self._shown(values[known])

    def _shown(self, values: Array) -> Array:
        if self.spellings:
            distinct, codes = np.unique(values, return_inverse=True)
            shown = [self.spellings.get(each) or str(spelling.plain(each)) for each in distinct]
            return np.asarray(np.array(shown, object)[codes])
        return values.astype(bool) if self.column.type == "boolean" else values


def _typed(cells: Cells, notation: Notation, notes: list[str], forced: ColumnType | None) -> Typed:
    task, own_notes = notation.options.task, list[str]()
    if task == "regression" and not forced and columns.likely_type(cells) != "time":
        cells.values(columns.spelled(cells, "number", notation), " Regression needs numbers.")
        forced = "number"
    typed = columns.read(cells, notation, own_notes, forced)
    kind = typed.column.type
    is_label = task == "classification" or (not task and typed.column.distinct <= FEW_VALUES)
    if kind == "date" or (kind == "time" and is_label):
        return columns.as_categories(cells, notes)
    if kind == "number" and task == "classification" and not forced and columns.are_versions(cells):
        return columns.as_categories(cells, notes)
    notes += own_notes
    return typed


def _spellings(cells: Cells, values: Array) -> dict[float, str]:
    """Each number's commonest spelling, if any of them is not what a program would print."""
    distinct, codes = cells.coded
    first = np.unique(codes, return_index=True)[1]
    found = {float(values[first[at]]): distinct[at] for at in np.argsort(np.bincount(codes), kind="stable")}
    is_plain = cells.stores(StoredAs.NUMBER) or all(map(_PRINTED.fullmatch, found.values()))
    return {} if is_plain else found
