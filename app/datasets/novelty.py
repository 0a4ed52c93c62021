"""Warnings of values that are unlike those a model learnt from."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from app.datasets import spelling
from app.datasets.profile import Array

Json = dict[str, Any]
MOST_EXAMPLES = 5
UNSEEN = "The model has not learnt these values, and can only guess what they do."
MARGIN = 0.1
"""How far beyond a range a value may lie unremarked, as a share of that range."""
_SHOWN: dict[str | None, Callable[[float], Any]] = {"date": spelling.iso_date, "time": spelling.clock_time}


def warnings(description: Json, inputs: Any) -> list[Json]:
    """`inputs` are the model's: an array, or arrays by name."""
    found: list[Json] = []
    uploaded = {column["name"]: column for column in description["profile"]["columns"]}
    for each in description["inputs"]:
        values = inputs[each["name"]] if isinstance(inputs, dict) else inputs
        if "column" in each:
            values = values.sum(1) if each["shape"] else values
            found += _written_otherwise(uploaded[each["column"]], values, each.get("range"))
        if "vocabulary" in each:
            found += _unseen(each["column"], values, each["vocabulary"])
        elif "ranges" in each:
            names = each.get("columns") or [f"x[{at}]" for at in range(values.shape[1])]
            for name, own, limits in zip(names, values.T, each["ranges"], strict=True):
                found += _out_of_range(name, own, limits, None)
        else:
            found += _out_of_range(each.get("column", "x"), values, each.get("range"), each.get("type"))
    return found


def _written_otherwise(column: Json, values: Array, limits: list[float] | None) -> Iterator[Json]:
    gaps = values == "" if values.dtype == object else np.isnan(values)
    if gaps.any() and not column["missing"]:
        message = "The model learnt from no gaps in this column, and can only guess what they mean."
        yield warning(column["name"], "unseen", int(gaps.sum()), [], message)
    given = values[~gaps]
    if column["unit"] == "%" and limits and limits[1] > 5 and (abs(given) <= 1).all() and (given % 1).any():
        message = "These look like fractions. The model learnt percentages: 30 stands for 30%."
        yield warning(column["name"], "out_of_range", len(given), given[:1000].tolist(), message)


def _unseen(column: str, values: Array, vocabulary: list[Any]) -> Iterator[Json]:
    known = {"", *vocabulary}
    if strangers := [value for value in values.tolist() if value not in known and value == value]:
        yield warning(column, "unseen", len(strangers), strangers, UNSEEN)


def _out_of_range(column: str, values: Array, limits: list[float] | None, kind: str | None) -> Iterator[Json]:
    if not limits:
        return
    low, high = limits
    margin = MARGIN * (high - low) + 1e-6 * max(abs(low), abs(high)) * (low == high)
    outside = (values < low - margin) | (values > high + margin)
    if count := int(outside.reshape(len(values), -1).any(1).sum()):
        show = _SHOWN.get(kind, spelling.plain)
        message = (
            f"The model learnt from values between {show(low)} and {show(high)}, and guesses beyond them."
        )
        yield warning(
            column, "out_of_range", count, list(map(show, values[outside][:1000].tolist())), message
        )


def warning(column: str, kind: str, count: int, values: list[Any], message: str) -> Json:
    examples = list(dict.fromkeys(values))[:MOST_EXAMPLES]
    return {"column": column, "kind": kind, "count": count, "examples": examples, "message": message}
