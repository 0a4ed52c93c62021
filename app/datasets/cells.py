"""A table as text, and a column's text as values."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
from numpy.dtypes import StringDType

from app.datasets import spelling
from app.datasets.profile import Array, Column
from app.datasets.targets import LARGEST_NUMBER
from app.errors import Invalid, quoted

TEXT = StringDType()
SAMPLED_CELLS = 200
_WANTED = {"number": "a number", "date": "a date", "boolean": "true or false"}


@dataclass(frozen=True)
class Grid:
    """The cells under a table's header, as one array of text for each column."""

    columns: dict[str, Array]
    lines: Array
    """Each row's number as an editor or a spreadsheet shows it."""
    has_header: bool
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)

    def cells(self, name: str) -> "Cells":
        return Cells(name, self.columns[name], self.lines)

    def keep(self, rows: Array) -> "Grid":
        columns = {name: texts[rows] for name, texts in self.columns.items()}
        return Grid(columns, self.lines[rows], self.has_header, self.delimiter, self.notes)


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

    def holding(self, part: str) -> Array:
        found: Array = np.strings.find(self.texts, part) >= 0
        return found

    def place(self, row: int) -> str:
        return f"Row {self.lines[row]}, column {quoted(self.name)}: {quoted(spelling.tidy(self.texts[row]))}"

    def parse(self, column: Column) -> Parsed:
        """As numbers, booleans or dates."""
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
            raise Invalid(f"{self.place(int(parsed.failed.argmax()))} is not {wanted(column)}.{advice}")
        if (huge := np.abs(parsed.values) > LARGEST_NUMBER).any():
            raise Invalid(f"{self.place(int(huge.argmax()))} is too large for a 32-bit float.")
        return parsed.values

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
        days = spelling.numbered_days if column.numbered else spelling.days
        return partial(days, day_first=bool(column.day_first))
    return spelling.boolean


def wanted(column: Column) -> str:
    if column.type == "date" and column.day_first is not None:
        return f"a date with the {'day' if column.day_first else 'month'} first"
    return "a number with a decimal comma" if column.decimal_comma else _WANTED[column.type]


def category_finder(column: Column) -> Callable[[str], str]:
    """From any spelling of a category to the upload's own. A gap becomes empty; unseen text stays."""
    match = spelling.matcher(column.categories)
    return lambda text: "" if (tidied := spelling.tidy(text)).lower() in spelling.GAPS else match(tidied)
