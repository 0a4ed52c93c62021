"""Settling what 1,234 and 01/02/2024 mean: from the column, from its neighbours, or from the user."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice

import numpy as np

from app.datasets import dates, spelling
from app.datasets.options import Options
from app.datasets.profile import Column
from app.errors import Invalid
from app.kinds.table.values.cells import MOST_REMEMBERED, UNDIVIDED, Cells, Grid

VOTES = 15
Parser = Callable[[str, bool], object]


class Notation:
    """`known` are the columns of an upload, when the grid holds further rows for it."""

    def __init__(self, grid: Grid, options: Options, known: Iterable[Column] = ()) -> None:
        self.grid, self.options = grid, options
        self.known = {column.name: column for column in known}
        self.assumed: dict[str, str] = {}
        """By column, the place of a cell such as 1,234 that nothing settled but the file's delimiter."""

    def settled(self, cells: Cells, column: Column) -> Column:
        if column.type == "number":
            comma = self._decimal_comma(cells.written, column.name)
            shown = {"decimal_shown": comma is not None, "delimiter": self.grid.delimiter or ""}
            return column.model_copy(update={"decimal_comma": bool(comma)} | shown)
        if column.type == "date":
            return column.model_copy(update={"day_first": self._day_first(cells, column.name)})
        return column

    def _decimal_comma(self, cells: Cells, name: str) -> bool | None:
        """None if no cell has a mark that shows it."""
        marked = np.flatnonzero(cells.holding(",") | cells.holding("."))
        own, doubt = _vote(cells, map(int, marked), spelling.quantity)
        if own is not None or doubt is None:
            return own
        if self.options.decimal:
            return self.options.decimal == ","
        has_comma, delimiter = "," in cells.texts[doubt], self.grid.delimiter
        if not has_comma and delimiter is None and not self._uploaded_alike(name):
            return False
        if self._decimal_comma_elsewhere is not None:
            return self._decimal_comma_elsewhere
        if delimiter == "," and not has_comma:
            return False
        if (uploaded := self._as_uploaded(name)) is not None:
            return uploaded
        contradicted = name in self.known and self.known[name].decimal_comma
        if not contradicted and (delimiter == "," or (not has_comma and delimiter != ";")):
            self.assumed |= {name: cells.place(doubt)} if has_comma else {}
            return False
        raise Invalid(
            f"{cells.place(doubt)} could have decimals or thousands. Set `decimal` to '.' or ','.", "decimal"
        )

    def _uploaded_alike(self, name: str) -> bool:
        return name in self.known and self.known[name].delimiter == (self.grid.delimiter or "")

    def _as_uploaded(self, name: str) -> bool | None:
        """Another delimiter is a sign of another locale. A lone column has none."""
        if not (known := self.known.get(name)) or not known.decimal_shown:
            return None
        alike = known.delimiter is None or self._uploaded_alike(name) or self.grid.delimiter == UNDIVIDED
        return known.decimal_comma if alike else None

    def _day_first(self, cells: Cells, name: str) -> bool | None:
        year_last = np.flatnonzero(cells.texts.where(lambda text: text.find("-") != len("2024")))
        own, doubt = _vote(cells, map(int, year_last), dates.days)
        if own is not None or doubt is None:
            return self.options.day_first if own is None else own
        known = self.known[name].day_first if name in self.known else None
        for choice in (self.options.day_first, self._day_first_elsewhere, known):
            if choice is not None:
                return choice
        if "." in cells.texts[doubt][:5]:  # No country puts the month first with points.
            return True
        raise Invalid(
            f"{cells.place(doubt)} could have the day or the month first. "
            "Set `day_first`, or write the dates as YYYY-MM-DD.",
            "day_first",
        )

    @cached_property
    def _decimal_comma_elsewhere(self) -> bool | None:
        return self._elsewhere(spelling.quantity)

    @cached_property
    def _day_first_elsewhere(self) -> bool | None:
        return self._elsewhere(dates.days)

    def _elsewhere(self, read: Parser) -> bool | None:
        """What the columns that leave no doubt agree on."""
        votes = set()
        for name in self.grid.columns:
            sample = self.grid.cells(name).written.sample
            fits = [all(read(text, choice) is not None for text in sample) for choice in (False, True)]
            if fits[0] != fits[1]:
                votes.add(fits[1])
        return votes.pop() if len(votes) == 1 else None


def _vote(cells: Cells, rows: Iterable[int], read: Parser) -> tuple[bool | None, int | None]:
    """The choice that the cells with only one reading favour, and the first row that has two."""
    doubts: list[int] = []

    def votes() -> Iterable[bool]:
        seen = set[str]()
        for row in rows:
            if (text := cells.texts[row]) in seen:
                continue
            without, with_it = (read(spelling.tidy(text), choice) for choice in (False, True))
            decides = (without is None) != (with_it is None)
            if decides or len(seen) < MOST_REMEMBERED:
                seen.add(text)
            if decides:
                yield without is None
            elif without != with_it and not doubts:
                doubts.append(row)

    tally = Counter(islice(votes(), VOTES))
    return max(tally, key=tally.__getitem__, default=None), next(iter(doubts), None)
