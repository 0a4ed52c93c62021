"""Rows to predict, as the inputs of a request."""

import base64
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neatwork import local
from neatwork.data import columns
from neatwork.data.arrays import Array, frame_or_array
from neatwork.errors import InvalidInput
from neatwork.paths import check_readable
from neatwork.replies import PICTURES, Json
from neatwork.words import quoted


@dataclass(frozen=True)
class Inputs:
    items: Iterable[Any]
    index: "pd.Index[Any] | None" = None
    """For the answers. None numbers them."""


def read(data: Any, profile: Json) -> Inputs:
    """`profile` is how the model's upload was read."""
    if paths := paths_in(data, profile):
        return _from_files(paths, profile)
    if profile["kind"] == "graph":
        return Inputs([data] if isinstance(data, Mapping) else data)
    if isinstance(data, pd.Series) and _is_a_row(data, profile):
        data = pd.DataFrame([data])
    x = frame_or_array(data)
    if not len(x):
        raise InvalidInput("It holds nothing to predict.", "data")
    if not isinstance(x, pd.DataFrame):
        return _from_array(x, profile)
    if profile.get("series"):
        return _from_steps(x, profile)
    if not profile["columns"]:
        return Inputs(zip(*(columns.cells(column) for _, column in x.items()), strict=True), x.index)
    return Inputs(columns.rows(_needed(x, profile)), x.index)


def _is_a_row(series: "pd.Series[Any]", profile: Json) -> bool:
    """As `frame.iloc[0]` is. Any other Series is a column."""
    names = {column["name"] for column in profile["columns"]}
    return len(names) > 1 and names <= set(map(columns.name_of, series.index))


def paths_in(data: Any, profile: Json) -> list[Path]:
    """For any model but one of images, a list of strings is a list of texts."""
    if isinstance(data, str | os.PathLike):
        return [Path(data)]
    kinds = (os.PathLike, str) if profile["kind"] == "image" else os.PathLike
    listed = isinstance(data, list | tuple | pd.Series) and all(isinstance(each, kinds) for each in data)
    return list(map(Path, data)) if listed else []


def _from_files(paths: list[Path], profile: Json) -> Inputs:
    for path in paths:
        check_readable(path)
    if profile["kind"] == "image" and all(path.suffix.lower() in PICTURES for path in paths):
        pictures = (base64.b64encode(path.read_bytes()).decode() for path in paths)
        return Inputs(pictures, pd.Index(list(map(str, paths)), name="file"))
    found = local.call("read", paths=[str(path.resolve()) for path in paths], profile=profile)
    return Inputs(found["inputs"], index_of(found["names"]))


def index_of(names: dict[str, list[str]]) -> "pd.Index[Any] | None":
    """From the columns that name a file's answers."""
    return next((pd.Index(values, name=name) for name, values in names.items()), None)


def _from_array(x: Array, profile: Json) -> Inputs:
    if profile["kind"] == "table":
        return Inputs(columns.rows(_needed(pd.DataFrame(x), profile)))
    shape = tuple(profile["shape"])
    if x.shape == shape != (1,):
        x = x[None]
    if x.ndim == 4 and x.shape[1:] != shape == (*x.shape[2:], x.shape[1]):  # Its channels come first.
        x = np.moveaxis(x, 1, -1)
    return Inputs(np.where(np.isnan(row), np.array(None), row).tolist() for row in x)


def _needed(frame: pd.DataFrame, profile: Json) -> pd.DataFrame:
    """Only the model's columns are sent. If one is not found, the service matches names more loosely."""
    needed = [column["name"] for column in profile["columns"]]
    numbered = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    frame = columns.named(frame, needed)
    if numbered and not set(needed) <= set(frame.columns):
        frame = frame.set_axis(_by_position(frame.shape[1], needed, profile), axis="columns")
    frame = frame[needed] if set(needed) <= set(frame.columns) else frame
    columns.check_distinct(list(frame.columns))
    return frame


def _by_position(width: int, needed: list[str], profile: Json) -> list[str]:
    of_training = {profile.get("weight"), *(each["target"] for each in profile.get("targets") or [profile])}
    uploaded = [name for name in profile["file_columns"] if name not in of_training]
    for names in (uploaded, needed):
        if len(names) == width:
            return names
    raise InvalidInput(f"It has {width} columns without names, and the model takes {quoted(needed)}.", "data")


def _from_steps(frame: pd.DataFrame, profile: Json) -> Inputs:
    """A long table has a row for each step, and gets an answer for each sequence."""
    series, time = profile["series"]["id"], (profile["series"]["time"] or {}).get("name")
    channels = [column["name"] for column in profile["columns"]]
    needed = [series, *([time] if time else []), *channels]
    frame = columns.named(frame, needed)
    if missing := [name for name in needed if name not in frame.columns]:
        raise InvalidInput(f"It lacks the columns {quoted(missing)}.", "data")
    if time and (frame[time].dtype.kind not in "iufmM" or frame[time].isna().any()):
        raise InvalidInput(f"{quoted(time)} orders the steps, so it needs a number or a date in each row.")
    groups = dict(iter(frame.groupby(series, sort=False, dropna=False, observed=True)))
    ordered = (steps.sort_values(time, kind="stable") if time else steps for steps in groups.values())
    items = [{name: columns.cells(steps[name]) for name in channels} for steps in ordered]
    return Inputs(items, pd.Index(list(groups), name=series))
