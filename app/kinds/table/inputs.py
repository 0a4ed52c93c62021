"""Rows to predict, from a request or a file, read the way that the upload was."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from app.datasets import dates, spelling
from app.datasets.formats import TABLES
from app.datasets.labels import LARGEST_NUMBER
from app.datasets.options import Options
from app.datasets.profile import Array, Column, Profile
from app.datasets.report import blaming
from app.datasets.scratch import Scratch
from app.errors import Invalid, quoted
from app.kinds.base import File
from app.kinds.table.files import grids, matching
from app.kinds.table.files.headers import Expected
from app.kinds.table.table_report import shown_value
from app.kinds.table.values import categories, cells, columns
from app.kinds.table.values.cells import Cells, Grid
from app.kinds.table.values.notation import Notation

NOTHING_TO_KEEP = "Only a table has columns to keep."


def parse(profile: Profile, inputs: list[Any]) -> dict[str, Array]:
    """An array for each column: text with "" for a gap, or float64 with NaN."""
    names = [column.name for column in profile.columns]
    rows = [_row(item, names, profile.file_columns, f"inputs[{at}]") for at, item in enumerate(inputs)]
    pairs = zip(profile.columns, zip(*rows, strict=True), strict=True)
    return {column.name: _parsed(column, values) for column, values in pairs}


def _parsed(column: Column, values: Sequence[Any]) -> Array:
    if column.type == "number" and (numbers := _plain_numbers(values)) is not None:
        return numbers
    written = column.type in ("category", "text")
    # Types count, since 1, 1.0 and true are spelled differently.
    read = lru_cache(None, typed=True)(_text_reader(column) if written else _value_reader(column))
    found = [None if isinstance(value, list | dict) else read(value) for value in values]
    if None in found:
        at = found.index(None)
        raise Invalid(f"{quoted(values[at])} is not {_wanted(column)}.", f"inputs[{at}].{column.name}")
    return np.array(found, object if written else "float64")


def _plain_numbers(values: Sequence[Any]) -> Array | None:
    """All at once, unless one of them needs a closer look."""
    with suppress(OverflowError):
        if set(map(type, values)) <= {float, int, type(None)}:
            numbers = np.array(values, "float64")
            return None if (abs(numbers) > LARGEST_NUMBER).any() else numbers
    return None


def _row(item: Any, names: list[str], uploaded: list[str], field: str) -> list[Any]:
    if isinstance(item, list) and len(item) == len(names):
        return item
    if not isinstance(item, dict):
        raise Invalid(f"A row is an object with the columns {quoted(names)}.", field)
    if not all(name in item for name in names):
        with blaming(field):
            matching.check_lengths(item := matching.flattened(item, names), uploaded, names)
    try:
        return [item[own] for own in matching.find_columns(item, names).values()]
    except Invalid as error:
        raise Invalid(f"{error.cause} Give it as a gap (null, or NaN) if it is unknown.", field) from error


def _text_reader(column: Column) -> Callable[[Any], str]:
    find = categories.finder(column) if column.type == "category" else str
    return lambda value: "" if value is None else find(str(value))


def _value_reader(column: Column) -> Callable[[Any], float | None]:
    as_uploaded = cells.reader(column)

    def read(value: Any) -> float | None:
        if value is None or (text := spelling.tidy(str(value))).lower() in spelling.GAPS_AMONG_VALUES:
            return math.nan
        if column.type == "number" and not isinstance(value, str):
            found = None if isinstance(value, bool) and column.distinct > 2 else value
        else:
            found = _other_reading(column, text, as_uploaded(text))
        return None if found is None or abs(found) > LARGEST_NUMBER else float(found)

    return read


def _other_reading(column: Column, text: str, as_uploaded: float | None) -> float | None:
    """Text that can mean only one thing is understood even if the upload spelled it otherwise."""
    if column.type == "date":
        either = {dates.days(text, first, column.last_year) for first in (False, True)} - {None}
        if len(either) == 1:
            return either.pop()
        return None if either and column.day_first is None else as_uploaded
    if column.type != "number":
        return as_uploaded
    other = spelling.number(text, not column.decimal_comma, column.unit)
    if as_uploaded is None:
        return spelling.boolean(text) if other is None and column.distinct <= 2 else other
    return (
        None if other not in (None, as_uploaded) and "," in text and not column.decimal_shown else as_uploaded
    )


def _wanted(column: Column) -> str:
    if column.type in ("category", "text"):
        return "text, a number or a boolean"
    if column.type == "number":
        return "a number that can be read in only one way"
    return "a date such as 2024-01-31" if column.type == "date" else cells.wanted(column)


def _input_columns(profile: Profile) -> list[Column]:
    """A model without columns takes them by position."""
    return profile.columns or [
        Column(name=f"column_{at}", type="number", decimal_shown=False)
        for at in range(math.prod(profile.shape))
    ]


def rows_from(file: File, profile: Profile, options: Options) -> list[dict[str, Any]]:
    inputs = _input_columns(profile)
    names = [column.name for column in inputs]
    grid = _grid(file, profile, inputs, names, options)
    notation = Notation(grid, options, inputs)
    rows = zip(*(json_values(grid, column, notation) for column in inputs), strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]


class TableToPredict:
    """For any of a file's rows, what `parse` makes of `rows_from`, without an object for each cell."""

    def __init__(self, file: File, profile: Profile, options: Options, keep: list[str]) -> None:
        self._columns, self._keep, self._scratch = _input_columns(profile), keep, Scratch()
        names = [column.name for column in self._columns]
        self._grid = _grid(file, profile, self._columns, list(dict.fromkeys(names + keep)), options)
        notation = Notation(self._grid.renamed(dict(zip(names, names, strict=True))), options, self._columns)
        self._values = {
            each.name: self._scratch.put(
                [columns.further_values(self._grid.cells(each.name), each, notation)]
            )
            for each in self._columns
            if each.type not in ("category", "text")
        }

    def __len__(self) -> int:
        return len(self._grid.lines)

    def parsed(self, rows: slice) -> dict[str, Array]:
        return {column.name: self._column(column, rows) for column in self._columns}

    def _column(self, column: Column, rows: slice) -> Array:
        if column.name not in self._values:
            return _parsed(column, _written(self._cells(column.name, rows), column))
        values = np.array(self._scratch.mapped([self._values[column.name]])[0][rows])
        if column.type == "number":
            return values
        distinct, places = np.unique(values, return_inverse=True)
        return np.asarray(_parsed(column, [shown_value(column, each) for each in distinct.tolist()])[places])

    def kept(self, rows: slice) -> dict[str, list[str]]:
        return {name: _tidied(self._cells(name, rows)) for name in self._keep}

    def _cells(self, name: str, rows: slice) -> Cells:
        return self._grid.renamed({name: name}).keep(rows).cells(name)


def _tidied(own: Cells) -> list[str]:
    distinct, codes = own.coded
    return [distinct[code] for code in codes.tolist()]


def cells_from_file(
    path: Path, profile: Profile, names: list[str], options: Options | None = None
) -> dict[str, list[str]]:
    """The text of any of a table's columns, for the same rows as `rows_from`."""
    with blaming(path.name):
        if (file := File(path)).format not in TABLES or not profile.columns or profile.series:
            raise Invalid(NOTHING_TO_KEEP)
        grid = _grid(file, profile, profile.columns, names, options or Options())
    return {name: _tidied(grid.cells(name)) for name in names}


def _grid(file: File, profile: Profile, inputs: list[Column], needed: list[str], options: Options) -> Grid:
    uploaded = profile.file_columns or [column.name for column in inputs]
    grid = grids.READERS[file.format](file.path, options, Expected(uploaded, inputs, every_row=True))
    absent = [*(each.target for each in profile.targets or [profile]), profile.weight]
    return matching.matched(grid, uploaded, needed, absent)


def json_values(grid: Grid, column: Column, notation: Notation) -> list[Any]:
    """Only the whole column can settle what 1,234 and 01/02/2024 mean, so they are not sent as text."""
    own = grid.cells(column.name)
    if column.type in ("category", "text"):
        return _written(own, column)
    return [shown_value(column, value) for value in columns.further_values(own, column, notation).tolist()]


def _written(own: Cells, column: Column) -> list[str | None]:
    texts = own.texts.tolist() if column.type == "text" else categories.found(own, column)
    return [text or None for text in texts]
