"""A table's cells, and a column's cells as values."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from enum import IntEnum
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.dtypes import StringDType

from app.datasets import dates, spelling, times
from app.datasets.labels import LARGEST_NUMBER
from app.datasets.profile import Array, Column
from app.errors import Invalid, quoted

Row = tuple[int, list[str]]
"""A line's number and its cells."""

TEXT = StringDType()
UNDIVIDED = "\x1f"
"""The delimiter of a file with one column, whose cells may hold commas and spaces."""
SAMPLED_CELLS = 200
MOST_LISTED_ROWS = 10
_WANTED = {
    "date": "a date",
    "time": "a time such as 09:30:00",
    "boolean": "true or false",
}


class StoredAs(IntEnum):
    """The type that a workbook or a Parquet file gives a cell. Its dates and booleans need none."""

    WRITTEN = 0
    """Only its text says what it is."""
    TEXT = 1
    DURATION = 2
    NUMBER = 3
    PERCENT = 4
    UNFORMATTED = 5
    """A number that may be shown as a percentage, for all that its reader knows."""


class Stored(str):
    """A workbook's cell on its way into a grid."""

    __slots__ = ("is_copy", "kind")
    kind: StoredAs
    is_copy: bool
    """Whether it is covered by a merged cell."""

    def __new__(cls, text: str, kind: StoredAs, is_copy: bool = False) -> Self:
        cell = super().__new__(cls, text)
        cell.kind, cell.is_copy = kind, is_copy
        return cell

    @classmethod
    def copy_of(cls, cell: str) -> Self:
        return cls(cell, getattr(cell, "kind", StoredAs.WRITTEN), True)


def is_copy(cell: str) -> bool:
    return isinstance(cell, Stored) and cell.is_copy


def kinds_of(cells: Iterable[str]) -> Array:
    return np.array([getattr(cell, "kind", 0) for cell in cells], "uint8")


def listed_rows(lines: Sequence[int]) -> str:
    more = f" and {len(lines) - MOST_LISTED_ROWS:,} more" if len(lines) > MOST_LISTED_ROWS else ""
    return f"row{'s' * (len(lines) > 1)} {', '.join(map(str, sorted(lines)[:MOST_LISTED_ROWS]))}{more}"


@dataclass(frozen=True)
class Grid:
    """The cells under a table's header, as one array of text for each column."""

    columns: dict[str, Array]
    lines: Array
    """Each row's number as an editor or a spreadsheet shows it."""
    has_header: bool
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)
    kinds: dict[str, Array] = field(default_factory=dict)
    """In a typed format, each cell's `StoredAs`. The text of a stored value is its one plain spelling."""
    repeats: dict[str, str] = field(default_factory=dict)
    """The columns that were numbered because an earlier one has their name, with that name."""

    def cells(self, name: str) -> "Cells":
        kinds = self.kinds.get(name, np.broadcast_to(np.uint8(StoredAs.WRITTEN), len(self.lines)))
        return Cells(name, self.columns[name], self.lines, kinds)

    def keep(self, rows: Array) -> "Grid":
        columns, kinds = ({name: own[rows] for name, own in e.items()} for e in (self.columns, self.kinds))
        return replace(self, columns=columns, lines=self.lines[rows], kinds=kinds)

    def renamed(self, sources: dict[str, str]) -> "Grid":
        """Only the columns that are the values of `sources`, under its keys."""
        columns = {name: self.columns[own] for name, own in sources.items()}
        kinds = {name: self.kinds[own] for name, own in sources.items() if own in self.kinds}
        return replace(self, columns=columns, kinds=kinds)


@dataclass(frozen=True)
class Parsed:
    values: Array
    """NaN for a gap, and for a cell that is not understood."""
    failed: Array


@dataclass(frozen=True)
class Cells:
    """One column. Each distinct text is parsed once, and plain numbers all at once."""

    name: str
    texts: Array
    lines: Array
    kinds: Array

    @cached_property
    def coded(self) -> tuple[list[str], Array]:
        """The distinct tidied texts, and each row's position among them."""
        texts = self.texts.tolist()
        positions: dict[str, int] = {}
        code = {
            text: positions.setdefault(spelling.tidy(text), len(positions)) for text in dict.fromkeys(texts)
        }
        return list(positions), np.fromiter(map(code.__getitem__, texts), "int32", len(texts))

    def counts(self, gaps: frozenset[str] = spelling.GAPS) -> Counter[str]:
        distinct, codes = self.coded
        pairs = zip(distinct, np.bincount(codes).tolist(), strict=True)
        return Counter({text: count for text, count in pairs if text.lower() not in gaps})

    @cached_property
    def sample(self) -> list[str]:
        """Distinct texts from all over the column, without gaps."""
        filled = np.flatnonzero(self.texts != "")
        texts = map(spelling.tidy, self.texts[filled[:: max(1, len(filled) // SAMPLED_CELLS)]].tolist())
        return [text for text in dict.fromkeys(texts) if text.lower() not in spelling.GAPS_AMONG_VALUES]

    @property
    def written(self) -> "Cells":
        """Without the stored numbers, whose marks are not the user's."""
        stored = self.kinds >= StoredAs.NUMBER
        return self.part(~stored) if stored.any() else self

    def part(self, rows: Array) -> "Cells":
        return Cells(self.name, self.texts[rows], self.lines[rows], self.kinds[rows])

    def stores(self, kind: StoredAs) -> bool:
        return bool((self.kinds == kind).any())

    def holding(self, part: str) -> Array:
        found: Array = np.strings.find(self.texts, part) >= 0
        return found

    def as_read_for(self, column: Column) -> "Cells":
        """For a model that learnt from the fractions behind a workbook's percentages."""
        if column.percent_cells == "percent" or not (percent := self.kinds == StoredAs.PERCENT).any():
            return self
        texts = self.texts.copy()
        texts[percent] = [f"{Decimal(text[:-1]).scaleb(-2).normalize():f}" for text in texts[percent]]
        return Cells(self.name, texts, self.lines, np.where(percent, StoredAs.NUMBER, self.kinds))

    def place(self, row: int) -> str:
        return f"Row {self.lines[row]}, column {quoted(self.name)}: {quoted(spelling.tidy(self.texts[row]))}"

    def fault(self, row: int, column: Column) -> str:
        if column.type == "number" and self.kinds[row] >= StoredAs.NUMBER and column.unit == "%":
            return f"{self.place(row)} may be a fraction or a percentage, and needs an xlsx percent format"
        return f"{self.place(row)} is not {wanted(column)}"

    def parse(self, column: Column) -> Parsed:
        """As anything but categories."""
        if column.type == "number" and (stored := self.kinds >= StoredAs.NUMBER).any():
            return self._with_stored_numbers(column, stored)
        if column.type == "number" and (values := self._plain_numbers(column.decimal_comma)) is not None:
            return Parsed(values, np.zeros(len(values), bool))
        distinct, codes = self.coded
        read = reader(column)
        found = [np.nan if text.lower() in spelling.GAPS_AMONG_VALUES else read(text) for text in distinct]
        return Parsed(np.array(found, "float64")[codes], np.array([each is None for each in found])[codes])

    def values(self, column: Column, advice: str = "") -> Array:
        """As `parse`, but every cell must be understood."""
        return self.checked(self.parse(column), column, advice)

    def checked(self, parsed: Parsed, column: Column, advice: str = "") -> Array:
        if parsed.failed.any():
            raise Invalid(f"{self.fault(int(parsed.failed.argmax()), column)}.{advice}")
        if (huge := np.abs(parsed.values) > LARGEST_NUMBER).any():
            raise Invalid(f"{self.place(int(huge.argmax()))} is too large for a 32-bit float.")
        return parsed.values

    def _with_stored_numbers(self, column: Column, stored: Array) -> Parsed:
        values, failed = np.full(len(stored), np.nan), np.zeros(len(stored), bool)
        if not stored.all():
            written = self.written.parse(column)
            values[~stored], failed[~stored] = written.values, written.failed
        stored = stored & (self.texts != "")
        values[stored] = np.strings.rstrip(self.texts[stored], "%").astype("float64")
        percent = self.kinds == StoredAs.PERCENT
        if column.unit != "%":
            failed |= percent
        elif column.percent_cells == "percent":
            unsure = self.kinds == (StoredAs.NUMBER if percent.any() else StoredAs.UNFORMATTED)
            failed |= unsure & (np.abs(values) > 0)
        return Parsed(np.where(failed | np.isinf(values), np.nan, values), failed)

    def _plain_numbers(self, decimal_comma: bool) -> Array | None:
        # float() reads "2024_01" as 202401.
        if self.holding("_").any() or (decimal_comma and self.holding(".").any()):
            return None
        texts = np.strings.replace(self.texts, ",", ".") if decimal_comma else self.texts
        filled = (texts != "") & (texts != "NA")
        values = np.full(len(texts), np.nan)
        with suppress(ValueError), np.errstate(over="ignore"):
            values[filled] = texts[filled].astype("float64")
            return None if np.isinf(values).any() else values
        return None


def reader(column: Column) -> Callable[[str], float | None]:
    if column.type == "number":
        return partial(spelling.number, decimal_comma=column.decimal_comma, unit=column.unit)
    if column.type == "date":
        days = dates.numbered_days if column.numbered else dates.days
        return partial(days, day_first=bool(column.day_first), last_year=column.last_year)
    if column.type == "time":
        return partial(times.seconds, minutes_first=column.minutes_first)
    return spelling.boolean


def wanted(column: Column) -> str:
    if column.type == "date" and column.day_first is not None:
        return f"a date with the {'day' if column.day_first else 'month'} first"
    if column.type != "number":
        return _WANTED[column.type]
    unit = f" in {column.unit}" if column.unit else ""
    return f"a number{unit}{' with a decimal comma' * column.decimal_comma}"
