"""Finding the rows of an upload that are sums or averages of its other rows."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from app.datasets import spelling
from app.datasets.labels import LARGEST_NUMBER
from app.datasets.options import Options
from app.datasets.profile import Array
from app.datasets.scratch import Place, Scratch, pieces
from app.datasets.texts import Texts
from app.errors import Invalid
from app.kinds.table.values import columns
from app.kinds.table.values.cells import Grid, listed_rows
from app.kinds.table.values.notation import Notation

LAST_ROWS = 6
LABEL_COLUMNS = 4
MOST_CHECKED_CELLS = 8
MOST_MISSES = 20
"""The search for subtotals ends after so many rows that are none: each costs a pass over the table."""
FEWEST_ADDENDS = 3
_SUM = re.compile(r"\b((sub|grand)?totals?|totale|sum|(zwischen|gesamt)?summe|gesamt)\b", re.IGNORECASE)
_MEAN = re.compile(r"\b(average|avg|mean|mittelwert|durchschnitt)\b", re.IGNORECASE)
_OTHER_STATISTICS: dict[str, Callable[[Array], float]] = {
    "min|minimum": np.nanmin,
    "max|maximum": np.nanmax,
    "median": np.nanmedian,
}
_PARTS_OF_LABELS = ("otal", "OTAL", "Sum", "SUM", "summe", "esamt")


def without_totals(grid: Grid, options: Options) -> Grid:
    """A row is left out only if its numbers add up, whatever it is called."""
    table, count = _Table(grid, options), len(grid.lines)
    data, since, misses = np.ones(count, bool), 0, 0
    for row in map(int, table.candidates):
        if misses < MOST_MISSES or row >= count - LAST_ROWS:
            spans = (_between(data, start, row) for start in dict.fromkeys((since, 0)))
            if any(table.sums_up(row, others, after_total=0 < since == row) for others in spans) or (
                table.is_labelled(row) and table.sums_up(row, _between(data, row + 1, table.next_label(row)))
            ):
                data[row], since, misses = False, row + 1, 0
            else:
                misses += 1
    if table.sums_up(0, _between(data, 1, count)):
        data[0] = False
    if data[-1] and _SUM.search(label := " ".join(table.words(count - 1))) and table.is_new(count - 1):
        grid.notes.append(
            f"Row {grid.lines[-1]} says {label!r:.60}, but is no sum of the rows above, so it is kept."
        )
    if data.all():
        return grid
    grid.notes.append(
        f"Left out as sums or averages of other rows: {listed_rows(grid.lines[~data].tolist())}."
    )
    return grid.keep(data)


def _between(data: Array, start: int, end: int) -> Array:
    return start + np.flatnonzero(data[start:end])


@dataclass(frozen=True)
class _Check:
    """One cell against the cells of its column that it may stand for."""

    is_sum: bool
    is_mean: bool
    addends: int
    stands_out: bool

    @classmethod
    def of(cls, value: float, others: Array, text: str) -> "_Check":
        if not len(others := others[~np.isnan(others)]):
            return cls(False, False, 0, False)
        decimals = re.search(r"[.,]([0-9]*)[^0-9.,]*$", text) if value % 1 else None
        rounding = 0.5 * 10.0 ** -len(decimals[1] if decimals else "")
        # The cells may be shown rounded, and their sum be that of the exact values.
        step = next((10.0**-places for places in range(1, 7) if _are_rounded(others, places)), 0)
        slack = step * np.sqrt(len(others)) if step and (others != np.floor(others)).any() else 0
        margin = (rounding if abs(value) > 100 * rounding else 0) + slack + 1e-6 * abs(value)
        is_mean = abs(others.mean() - value) <= rounding + 1e-9 * abs(value)
        stands_out = abs(value) > np.abs(others).max()
        return cls(abs(others.sum() - value) <= margin, is_mean, int(np.count_nonzero(others)), stands_out)


def _are_rounded(values: Array, places: int) -> bool:
    return bool((values[:1000].round(places) == values[:1000]).all())


class _Table:
    def __init__(self, grid: Grid, options: Options) -> None:
        self.grid, self.notation = grid, Notation(grid, options)
        self._scratch, self._numbers = Scratch(), dict[str, Place]()

    @cached_property
    def candidates(self) -> Array:
        """The last rows, those that may call themselves a total, and those that begin with an empty cell."""
        names = list(self.grid.columns)
        found = ~self.grid.columns[names[0]].filled()
        found[: 2 * FEWEST_ADDENDS] = False
        for name in names[:LABEL_COLUMNS]:
            for part in _PARTS_OF_LABELS:
                found |= self.grid.cells(name).holding(part)
        found[-LAST_ROWS:] = True
        return np.flatnonzero(found)

    def _texts(self, row: int) -> dict[str, str]:
        texts = ((name, spelling.tidy(column[row])) for name, column in self.grid.columns.items())
        return {name: text for name, text in texts if text.lower() not in spelling.GAPS_AMONG_VALUES}

    def words(self, row: int) -> list[str]:
        return [text for text in self._texts(row).values() if not spelling.is_number(text)]

    def is_labelled(self, row: int) -> bool:
        return any(map(_SUM.search, self.words(row)))

    def next_label(self, row: int) -> int:
        """Where the rows end that a total above them stands for."""
        later = map(int, self.candidates[np.searchsorted(self.candidates, row, "right") :])
        return next(filter(self.is_labelled, later), len(self.grid.lines))

    def is_new(self, row: int) -> bool:
        """Whether no other row has its words. Where one does, "Average" and "Total" may be categories."""
        own = (name for name, text in self._texts(row).items() if not spelling.is_number(text))
        return all(_occurs_once(self.grid.columns[name], row) for name in own)

    def sums_up(self, row: int, others: Array, after_total: bool = False) -> bool:
        texts, words = self._texts(row), self.words(row)
        names = [name for name, text in texts.items() if spelling.is_number(text)]
        if not len(others) or not names:
            return False
        if self._is_other_statistic(row, others, names):
            return True
        half = MOST_CHECKED_CELLS // 2
        checks = [
            _Check.of(values[row], values[others], texts[name])
            for name in dict.fromkeys(names[:half] + names[-half:])
            if not np.isnan((values := self._values(name))[row])
        ]
        if not (labelled := self.is_labelled(row)) and not (len(words) <= 1 and self.is_new(row)):
            return sum(each.is_sum and each.stands_out and each.addends >= 10 for each in checks) > 1
        is_mean = bool(checks) and len(others) >= FEWEST_ADDENDS and all(each.is_mean for each in checks)
        if is_mean and (
            any(map(_MEAN.search, words)) or (after_total and len(texts) < len(self.grid.columns))
        ):
            return True
        return _prove_a_sum(checks, labelled, sparse=len(texts) < len(self.grid.columns))

    def _is_other_statistic(self, row: int, others: Array, names: list[str]) -> bool:
        words = " ".join(self.words(row))
        for label, statistic in _OTHER_STATISTICS.items():
            if re.fullmatch(label, words, re.IGNORECASE) and self.is_new(row):
                return all(
                    np.isclose(statistic(self._values(n)[others]), self._values(n)[row]) for n in names
                )
        return False

    def _values(self, name: str) -> Array:
        if name not in self._numbers:
            self._numbers[name] = self._scratch.put(pieces(self._parsed(name)))
        return self._scratch.mapped([self._numbers[name]])[0]

    def _parsed(self, name: str) -> Array:
        cells = self.grid.cells(name)
        try:
            values = cells.parse(columns.spelled(cells, "number", self.notation)).values
            return np.where(np.abs(values) > LARGEST_NUMBER, np.nan, values)
        except Invalid:  # Reading the column reports it, if the column is needed.
            return np.full(len(cells.texts), np.nan)


def _occurs_once(texts: Texts, row: int) -> bool:
    return all(count < 2 for count in accumulate(piece.count(texts[row]) for piece in texts.pieces()))


def _prove_a_sum(checks: list[_Check], labelled: bool, sparse: bool) -> bool:
    """One number can match by chance, above all among signed numbers or a few rows."""
    sums = [each for each in checks if each.is_sum and each.addends]
    most = sum(each.is_sum or each.is_mean for each in checks) > len(checks) / 2
    plain = [each for each in sums if each.addends >= FEWEST_ADDENDS]
    if labelled:
        return any(each.stands_out for each in plain) or (
            most and (len(sums) > 1 or any(e.addends > 1 for e in sums))
        )
    return most and bool(plain) and (sparse or len(plain) > 1 or plain[0].stands_out)
