"""A prediction request's inputs as arrays, read the way that the upload was."""

import base64
import io
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from app.datasets import arrays, categories, cells, dates, images, matching, spelling
from app.datasets.graphs import inputs as graph_inputs
from app.datasets.profile import Array, Column, Profile
from app.datasets.report import blaming
from app.datasets.targets import LARGEST_NUMBER
from app.errors import Invalid, quoted

MOST_IMAGE_VALUES = 2**26


def parse_inputs(profile: Profile, inputs: list[Any]) -> dict[str, Array]:
    """For a table, an array for each column: text with "" for a gap, or float64 with NaN. Else {"x": ...}."""
    if not inputs:
        raise Invalid("Send at least one input.", "inputs")
    if profile.kind == "graph":
        return graph_inputs.parse(profile, inputs, partial(_table, profile))
    if profile.kind == "table":
        return _table(profile, inputs)
    if profile.columns and all(isinstance(item, dict) for item in inputs):
        inputs = np.column_stack(list(_table(profile, inputs).values())).tolist()
    if len(inputs) * math.prod(profile.shape) > MOST_IMAGE_VALUES:
        raise Invalid(f"Send at most {MOST_IMAGE_VALUES // math.prod(profile.shape):,} at a time.", "inputs")
    return {"x": np.stack([_array(profile, item, f"inputs[{at}]") for at, item in enumerate(inputs)])}


def _table(profile: Profile, inputs: list[Any]) -> dict[str, Array]:
    columns = profile.columns
    names = [column.name for column in columns]
    rows = [_row(item, names, profile.file_columns, f"inputs[{at}]") for at, item in enumerate(inputs)]
    parsed = {}
    for column, values in zip(columns, zip(*rows, strict=True), strict=True):
        read = _category_reader(column) if column.type == "category" else _value_reader(column)
        found = [None if isinstance(value, list | dict) else read(value) for value in values]
        if None in found:
            at = found.index(None)
            raise Invalid(f"{quoted(values[at])} is not {_wanted(column)}.", f"inputs[{at}].{column.name}")
        parsed[column.name] = np.array(found, object if column.type == "category" else "float64")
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
        raise Invalid(f"{error.cause} Send null for a gap.", field) from error


def _category_reader(column: Column) -> Callable[[Any], str]:
    find = categories.finder(column)
    return lambda value: "" if value is None else find(str(value))


def _value_reader(column: Column) -> Callable[[Any], float | None]:
    as_uploaded = cells.reader(column)

    def read(value: Any) -> float | None:
        if value is None or (text := spelling.tidy(str(value))).lower() in spelling.GAPS_AMONG_VALUES:
            return math.nan
        if column.type == "number" and not isinstance(value, str):
            found = value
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
    if column.type == "category":
        return "text, a number or a boolean"
    if column.type == "number":
        return "a number that can be read in only one way"
    return "a date such as 2024-01-31" if column.type == "date" else cells.wanted(column)


def _array(profile: Profile, item: Any, field: str) -> Array:
    if profile.kind == "image" and isinstance(item, str):
        return _image(profile, item, field)
    try:
        x = np.array(item, "float64")
    except (ValueError, TypeError, OverflowError):
        raise Invalid(f"It must be numbers in lists of the shape {profile.shape}.", field) from None
    if [side for side in x.shape if side != 1] != [side for side in profile.shape if side != 1]:
        raise Invalid(f"It has the shape {list(x.shape)}, and the model takes {profile.shape}.", field)
    return arrays.numeric(x.reshape(profile.shape), profile.kind, field)


def _image(profile: Profile, text: str, field: str) -> Array:
    try:
        content = base64.b64decode("".join(text.rpartition("base64,")[2].split()), validate=True)
    except ValueError:
        raise Invalid("An image is a PNG or JPEG file in base64, or lists of pixels.", field) from None
    return images.scaled(profile, io.BytesIO(content), field)
