"""Rows to predict, from a request or a file, read the way that the upload was."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from app.datasets import dates, spelling
from app.datasets.formats import TABLES
from app.datasets.labels import LARGEST_NUMBER
from app.datasets.options import Options
from app.datasets.profile import Array, Column, Profile
from app.datasets.report import blaming
from app.errors import Invalid, quoted
from app.kinds.base import File
from app.kinds.table.files import grids, matching
from app.kinds.table.files.headers import Expected
from app.kinds.table.table_report import shown_value
from app.kinds.table.values import categories, cells, columns
from app.kinds.table.values.cells import Grid
from app.kinds.table.values.notation import Notation


def parse(profile: Profile, inputs: list[Any]) -> dict[str, Array]:
    """An array for each column: text with "" for a gap, or float64 with NaN."""
    names = [column.name for column in profile.columns]
    rows = [_row(item, names, profile.file_columns, f"inputs[{at}]") for at, item in enumerate(inputs)]
    parsed = {}
    for column, values in zip(profile.columns, zip(*rows, strict=True), strict=True):
        written = column.type in ("category", "text")
        read = _text_reader(column) if written else _value_reader(column)
        found = [None if isinstance(value, list | dict) else read(value) for value in values]
        if None in found:
            at = found.index(None)
            raise Invalid(f"{quoted(values[at])} is not {_wanted(column)}.", f"inputs[{at}].{column.name}")
        parsed[column.name] = np.array(found, object if written else "float64")
    return parsed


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


def rows_from(file: File, profile: Profile, options: Options) -> list[dict[str, Any]]:
    """A model without columns takes them by position."""
    inputs = profile.columns or [
        Column(name=f"column_{at}", type="number", decimal_shown=False)
        for at in range(math.prod(profile.shape))
    ]
    names = [column.name for column in inputs]
    grid = _grid(file, profile, inputs, names, options)
    notation = Notation(grid, options, inputs)
    rows = zip(*(json_values(grid, column, notation) for column in inputs), strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]


def cells_from_file(
    path: Path, profile: Profile, names: list[str], options: Options | None = None
) -> dict[str, list[str]]:
    """The text of any of a table's columns, for the same rows as `rows_from`."""
    with blaming(path.name):
        if (file := File(path)).format not in TABLES or not profile.columns or profile.series:
            raise Invalid("Only a table has columns to keep.")
        grid = _grid(file, profile, profile.columns, names, options or Options())
    coded = {name: grid.cells(name).coded for name in names}
    return {name: [distinct[code] for code in codes] for name, (distinct, codes) in coded.items()}


def _grid(file: File, profile: Profile, inputs: list[Column], needed: list[str], options: Options) -> Grid:
    uploaded = profile.file_columns or [column.name for column in inputs]
    grid = grids.READERS[file.format](file.path, options, Expected(uploaded, inputs, every_row=True))
    absent = [*(each.target for each in profile.targets or [profile]), profile.weight]
    return matching.matched(grid, uploaded, needed, absent)


def json_values(grid: Grid, column: Column, notation: Notation) -> list[Any]:
    """Only the whole column can settle what 1,234 and 01/02/2024 mean, so they are not sent as text."""
    own = grid.cells(column.name)
    if column.type == "text":
        return [text or None for text in own.texts.tolist()]
    if column.type == "category":
        return [text or None for text in categories.found(own, column)]
    return [shown_value(column, value) for value in columns.further_values(own, column, notation).tolist()]
