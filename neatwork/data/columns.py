"""A DataFrame's columns in the few types that a service knows. Uploads and predictions both start here."""

import math
from collections.abc import Collection, Hashable, Iterator
from typing import Any

import pandas as pd
from pandas.api import types

from neatwork.errors import InvalidInput
from neatwork.replies import Json
from neatwork.words import quoted

ROWS_AT_ONCE = 20_000
_DTYPES = {"b": "boolean", "i": "Int64", "u": "UInt64", "f": "float64"}
_KINDS_OF_OBJECTS = {"boolean": "b", "floating": "f", "mixed-integer-float": "f", "decimal": "f"}


def name_of(label: Hashable) -> str:
    """What a service calls a column."""
    return " ".join(" ".join(map(str, label if isinstance(label, tuple) else [label])).split())


def named(frame: pd.DataFrame, wanted: Collection[str]) -> pd.DataFrame:
    """With text for names and rows by position. Levels of the index become columns if they are `wanted`."""
    names = [name_of(label) for label in frame.columns]
    levels = {
        name_of(label): frame.index.get_level_values(at).array
        for at, label in enumerate(frame.index.names)
        if label is not None and name_of(label) in wanted and name_of(label) not in names
    }
    frame = frame.set_axis(names, axis="columns").reset_index(drop=True)
    return pd.concat([pd.DataFrame(levels), frame], axis="columns") if levels else frame


def check_distinct(names: list[str]) -> None:
    seen: dict[str, int] = {}
    for at, name in enumerate(names):
        if not name:
            raise InvalidInput(f"Column {at} has no name. Give it one.")
        if (first := seen.setdefault(name.lower(), at)) != at:
            raise InvalidInput(
                f"The columns {quoted(names[first])} and {quoted(name)} cannot be told apart. Rename one."
            )


def simplified(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Booleans, numbers, moments in UTC, or text. A service reads durations and the rest from their text."""
    if isinstance(column.dtype, pd.CategoricalDtype | pd.SparseDtype):
        column = column.astype(object)
    kind: str = column.dtype.kind
    if kind == "O":
        inferred = types.infer_dtype(column)
        kind = "i" if inferred == "integer" and _fit_64_bits(column) else _KINDS_OF_OBJECTS.get(inferred, "O")
        column = column.astype(object).where(column.notna(), None)
    if kind in _DTYPES:
        return column.astype(types.pandas_dtype(_DTYPES[kind]))
    if kind == "M":
        return pd.to_datetime(column, utc=True).dt.tz_localize(None).dt.as_unit("us")
    texts = [None if gap else _text(value, column) for value, gap in zip(column, column.isna(), strict=True)]
    return pd.Series(texts, column.index, object, column.name)


def _fit_64_bits(column: "pd.Series[Any]") -> bool:
    return bool(column.dropna().abs().max() < 2**63)


def _text(value: Any, column: "pd.Series[Any]") -> str:
    if isinstance(value, str):
        return str(value)
    if types.is_list_like(value) or isinstance(value, complex):
        raise TypeError(
            f"Column {quoted(column.name)} holds a {type(value).__name__}. "
            "Each cell of the argument must be a string, a number, a boolean, a date or a time."
        )
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def cells(column: "pd.Series[Any]") -> list[Any]:
    """As JSON. Infinity is a gap, as in an upload."""
    column = simplified(column)
    if column.dtype.kind == "f":
        return [value if math.isfinite(value) else None for value in column.tolist()]
    values = column.map(str) if column.dtype.kind == "M" else column
    return [None if gap else value for value, gap in zip(values.tolist(), column.isna(), strict=True)]


def rows(frame: pd.DataFrame) -> Iterator[Json]:
    """A column's type is settled once, and only some rows are Python objects at a time."""
    names, simple = list(map(str, frame.columns)), [simplified(column) for _, column in frame.items()]
    for start in range(0, len(frame), ROWS_AT_ONCE):
        own = [cells(column.iloc[start : start + ROWS_AT_ONCE]) for column in simple]
        yield from (dict(zip(names, row, strict=True)) for row in zip(*own, strict=True))
