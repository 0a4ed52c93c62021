"""A table's cells, and a column's cells as values."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from enum import IntEnum
from functools import cached_property, lru_cache, partial
from itertools import chain, filterfalse
from typing import Self

import numpy as np

from app.datasets import dates, limits, numbering, spelling, times
from app.datasets.labels import LARGEST_NUMBER
from app.datasets.profile import Array, Column
from app.datasets.texts import Texts
from app.errors import Invalid, quoted

Row = tuple[int, list[str]]
"""A line's number and its cells."""

UNDIVIDED = "\x1f"
"""The delimiter of a file with one column, whose cells may hold commas and spaces."""
SAMPLED_CELLS = 200
MOST_REMEMBERED = 100_000
MOST_LISTED_ROWS = 10
BYTES_FOR_A_ROW = 120
"""What the rules hold at once, whatever the number of columns."""
BYTES_FOR_A_DISTINCT_TEXT = 450
"""Beside its characters: its entries in the dictionaries that count and merge spellings."""
_AS_NAN = {each: "nan" for gap in spelling.GAPS_AMONG_VALUES for each in (gap, gap.upper(), gap.title())}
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


def listed_rows(lines: Sequence[int] | Array) -> str:
    more = f" and {len(lines) - MOST_LISTED_ROWS:,} more" if len(lines) > MOST_LISTED_ROWS else ""
    return f"row{'s' * (len(lines) > 1)} {', '.join(map(str, np.sort(lines)[:MOST_LISTED_ROWS]))}{more}"


@dataclass(frozen=True)
class Grid:
    """The cells under a table's header, as a column of text for each name."""

    columns: dict[str, Texts]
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

    def keep(self, rows: slice | Array) -> "Grid":
        columns = {name: own.keep(rows) for name, own in self.columns.items()}
        kinds = {name: _kept(own, rows) for name, own in self.kinds.items()}
        return replace(self, columns=columns, lines=self.lines[rows], kinds=kinds)

    def renamed(self, sources: dict[str, str]) -> "Grid":
        """Only the columns that are the values of `sources`, under its keys."""
        columns = {name: self.columns[own] for name, own in sources.items()}
        kinds = {name: self.kinds[own] for name, own in sources.items() if own in self.kinds}
        return replace(self, columns=columns, kinds=kinds)


def _kept(kinds: Array, rows: slice | Array) -> Array:
    """A column with one kind for all its cells goes on taking no memory."""
    return kinds[rows] if any(kinds.strides) else np.broadcast_to(kinds[:1], len(kinds[rows]))


@dataclass(frozen=True)
class Parsed:
    values: Array
    """NaN for a gap, and for a cell that is not understood."""
    failed: Array


@dataclass(frozen=True)
class Cells:
    """One column, read a piece at a time. Only `coded` and `counts` hold all its distinct texts."""

    name: str
    texts: Texts
    lines: Array
    kinds: Array

    @cached_property
    def coded(self) -> tuple[list[str], Array]:
        """The distinct tidied texts, and each row's position among them."""
        rows, positions = len(self.texts), dict[str, int]()
        each = BYTES_FOR_A_DISTINCT_TEXT + 2 * self.texts.size / max(1, rows)
        most = (limits.room() - rows * BYTES_FOR_A_ROW) / each

        def code(text: str) -> int:
            if len(positions) > most:
                distinct, _ = self.tally(frozenset())
                subject = f"the {distinct:,} different texts of column {quoted(self.name)}"
                limits.check_memory(rows * BYTES_FOR_A_ROW + distinct * each, subject)
            return positions.setdefault(text, len(positions))

        codes = self._each(code, "int32")
        return list(positions), codes

    def _each(self, read: Callable[[str], object], dtype: str) -> Array:
        """Of each row's tidied text. Within a piece, each distinct one is read once."""
        found, start = np.empty(len(self.texts), dtype), 0
        for piece in self.texts.pieces():
            own = {text: read(spelling.tidy(text)) for text in dict.fromkeys(piece)}
            found[start : (start := start + len(piece))] = list(map(own.__getitem__, piece))
        return found

    def tidied(self) -> Iterator[str]:
        """Every text at least once."""
        seen: set[str] = set()
        for piece in self.texts.pieces():
            yield from map(spelling.tidy, new := list(filterfalse(seen.__contains__, dict.fromkeys(piece))))
            if len(seen) < MOST_REMEMBERED:
                seen.update(text for text in new if len(text) <= spelling.LONGEST_VALUE)

    def numbered(self, key: Callable[[str], object]) -> Array:
        """The same number for tidied texts with the same key, and NaN where that is None."""
        # Python never gives a hash of -1.
        hashes = self._each(lambda text: -1 if (own := key(text)) is None else hash(own), "int64")
        numbers = np.full(len(hashes), np.nan)
        numbers[hashes != -1] = numbering.in_order(hashes[hashes != -1])
        return numbers

    def tally(self, gaps: frozenset[str] = spelling.GAPS) -> tuple[int, int]:
        """How many texts differ, and how many there are."""
        return tally(self.numbered(lambda text: None if text.lower() in gaps else text))

    def counts(self, gaps: frozenset[str] = spelling.GAPS) -> Counter[str]:
        distinct, codes = self.coded
        pairs = zip(distinct, np.bincount(codes).tolist(), strict=True)
        return Counter({text: count for text, count in pairs if text.lower() not in gaps})

    @cached_property
    def sample(self) -> list[str]:
        """Distinct texts from all over the column, without gaps."""
        filled = np.flatnonzero(self.texts.filled())
        texts = map(spelling.tidy, self.texts[filled[:: max(1, len(filled) // SAMPLED_CELLS)]].tolist())
        return [text for text in dict.fromkeys(texts) if text.lower() not in spelling.GAPS_AMONG_VALUES]

    @cached_property
    def _unstored(self) -> "Cells":
        return self.part(self.kinds < StoredAs.NUMBER)

    @property
    def written(self) -> "Cells":
        """Without the stored numbers, whose marks are not the user's."""
        return self._unstored if (self.kinds >= StoredAs.NUMBER).any() else self

    def part(self, rows: Array) -> "Cells":
        return Cells(self.name, self.texts.keep(rows), self.lines[rows], _kept(self.kinds, rows))

    def stores(self, kind: StoredAs) -> bool:
        return bool((self.kinds == kind).any())

    def holding(self, part: str) -> Array:
        return self.texts.holding(part)

    def as_read_for(self, column: Column) -> "Cells":
        """For a model that learnt from the fractions behind a workbook's percentages."""
        if column.percent_cells == "percent" or not (percent := self.kinds == StoredAs.PERCENT).any():
            return self
        texts = self.texts.beside(
            f"{Decimal(text[:-1]).scaleb(-2).normalize():f}" if is_percent else text
            for text, is_percent in zip(self.texts, percent, strict=True)
        )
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
        values, failed, start = np.empty(len(self.texts)), np.zeros(len(self.texts), bool), 0
        read = lru_cache(2**16)(partial(_value, column, reader(column)))
        for piece in self.texts.pieces():
            rows = slice(start, start := start + len(piece))
            if column.type == "number" and (plain := _plain_numbers(piece, column.decimal_comma)) is not None:
                values[rows] = plain
            else:
                values[rows] = found = list(map(read, piece))
                failed[rows] = [each is None for each in found] if None in found else False
        return Parsed(values, failed)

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
        numbers = chain.from_iterable(map(_stored_numbers, self.texts.keep(stored).pieces()))
        values[stored] = np.fromiter(numbers, "float64")
        percent = self.kinds == StoredAs.PERCENT
        if column.unit != "%":
            failed |= percent
        elif column.percent_cells == "percent":
            unsure = self.kinds == (StoredAs.NUMBER if percent.any() else StoredAs.UNFORMATTED)
            failed |= unsure & (np.abs(values) > 0)
        return Parsed(np.where(failed | np.isinf(values), np.nan, values), failed)


def tally(numbers: Array) -> tuple[int, int]:
    """Of what `Cells.numbered` gives."""
    return int(np.nanmax(numbers, initial=-1)) + 1, int(np.count_nonzero(~np.isnan(numbers)))


def _value(column: Column, read: Callable[[str], float | None], text: str) -> float | None:
    """It takes all that `_plain_numbers` does, or a cell's fate would depend on the others in its piece."""
    if (tidy := spelling.tidy(text)).lower() in spelling.GAPS_AMONG_VALUES:
        return np.nan
    if (value := read(tidy)) is None and column.type == "number":
        plain = _plain_numbers([text], column.decimal_comma)
        return None if plain is None else float(plain[0])
    return value


def _stored_numbers(texts: list[str]) -> list[float]:
    return [float(text.rstrip("%") or "nan") for text in texts]


def _plain_numbers(texts: list[str], decimal_comma: bool) -> Array | None:
    # float() reads "2024_01" as 202401.
    if "_" in (joined := "".join(texts)) or (decimal_comma and "." in joined):
        return None
    spelled = [text.replace(",", ".") for text in texts] if decimal_comma else texts
    with suppress(ValueError):
        values = np.fromiter(map(float, map(_AS_NAN.get, texts, spelled)), "float64", len(texts))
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
