"""Data in memory as the files and fields of an upload: Parquet for a table, and .npz for arrays."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from neatwork.data import columns
from neatwork.data.arrays import Array, frame_or_array, is_ragged
from neatwork.errors import InvalidInput
from neatwork.replies import Json, as_list
from neatwork.words import quoted

NAMING = ("target", "weight", "group", "time", "series")
WEIGHTS = "sample_weight"
TAKEN_IN_NPZ = ("x", WEIGHTS, "file", "allow_pickle")


def pack(stem: Path, data: Any, y: Any, fields: Json) -> tuple[Path, Json]:
    """The file, and the fields with what the data's types say."""
    x = frame_or_array(data)
    if not x.size:
        raise InvalidInput(f"It is empty: its shape is {x.shape}.", "data")
    if isinstance(x, pd.DataFrame):
        return _table(stem.with_suffix(".parquet"), x, y, fields)
    kind = {"kind": "sequence"} if is_ragged(data) else {}
    return _arrays(stem.with_suffix(".npz"), x, y, kind | fields)


def _table(path: Path, frame: pd.DataFrame, y: Any, fields: Json) -> tuple[Path, Json]:
    values = {} if y is None else {"target": _labelled(y, fields.get("target"))}
    values |= {field: fields[field] for field in ("weight", "group") if _are_values(fields.get(field))}
    fields = _with_names({field: value for field, value in fields.items() if field not in values})
    frame = columns.named(frame, _listed(fields, NAMING))
    for field, own in values.items():
        _check_length(len(own), len(frame), "y" if field == "target" else field)
        added = _further_columns(own, field, frame)
        frame = pd.concat([frame, added], axis="columns")
        fields[field] = list(added.columns) if field == "target" else added.columns[0]
    columns.check_distinct(list(frame.columns))
    simple = pd.DataFrame({name: columns.simplified(column) for name, column in frame.items()})
    with duckdb.connect() as database:
        database.from_df(simple).write_parquet(str(path))
    targets = _listed(fields, ["target"]) or [frame.columns[-1]]
    name = f"DataFrame for {', '.join(targets)}"[:200]
    return path, {"name": name} | _with_categories(frame, targets, fields)


def _are_values(option: Any) -> bool:
    """And not a column's label, which may be a tuple."""
    return pd.api.types.is_list_like(option) and not isinstance(option, tuple)


def _with_names(fields: Json) -> Json:
    def names(option: Any) -> Any:
        return list(map(columns.name_of, option)) if _are_values(option) else columns.name_of(option)

    types = {columns.name_of(label): kind for label, kind in fields.get("column_types", {}).items()}
    renamed = {field: names(fields[field]) for field in (*NAMING, "ignore") if field in fields}
    return fields | renamed | {"column_types": types}


def _listed(fields: Json, which: Iterable[str]) -> list[str]:
    options = [fields[field] for field in which if field in fields]
    return [name for option in options for name in ([option] if isinstance(option, str) else option)]


def _labelled(y: Any, target: Any) -> Any:
    """A DataFrame if its columns have names: those in `target`, or else its own."""
    if not pd.api.types.is_list_like(y):
        raise InvalidInput(f"It must be the targets' values. For a column, write target={quoted(y)}.", "y")
    if target is None:
        return pd.DataFrame(y) if getattr(y, "name", None) is not None else y
    frame, names = pd.DataFrame(y), target if _are_values(target) else [target]
    if len(names) != frame.shape[1]:
        raise InvalidInput(f"It has {frame.shape[1]} columns, and the targets are {quoted(names)}.", "y")
    return frame.set_axis(list(map(columns.name_of, names)), axis="columns")


def _further_columns(values: Any, field: str, frame: pd.DataFrame) -> pd.DataFrame:
    """Rows are matched by position, as scikit-learn does."""
    if isinstance(values, pd.DataFrame):
        added = columns.named(values, [])
        for name in added.columns.intersection(frame.columns):
            raise InvalidInput(f"{quoted(name)} is among the inputs too. Drop or rename one.", field)
        return added
    added = pd.DataFrame(values)
    taken = {name.lower() for name in frame.columns}
    while field in taken:
        field += "_"
    names = [field] if added.shape[1] == 1 else [f"{field}[{at}]" for at in range(added.shape[1])]
    return added.set_axis(names, axis="columns").reset_index(drop=True)


def _with_categories(frame: pd.DataFrame, targets: list[str], fields: Json) -> Json:
    """A column in `column_types` is always an input, so those with another role are not listed."""
    categorical = [name for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.CategoricalDtype)]
    others = {name.lower() for name in [*targets, *_listed(fields, (*NAMING, "ignore"))]}
    declared = {name: "category" for name in categorical if str(name).lower() not in others}
    task = {"task": "classification"} if set(targets) <= set(categorical) else {}
    return task | fields | {"column_types": declared | fields["column_types"]}


def _arrays(path: Path, x: Array, y: Any, fields: Json) -> tuple[Path, Json]:
    if not pd.api.types.is_list_like(y):
        raise InvalidInput("An array needs its targets too, as in run(x, y).", "y")
    _check_length(len(y), len(x), "y")
    arrays = _named_targets(y, fields.get("target"))
    fields = fields | {"target": list(arrays)}
    if _are_values(fields.get("weight")):
        arrays[WEIGHTS], fields = np.asarray(fields["weight"], "float64"), fields | {"weight": WEIGHTS}
    if isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        fields = {"task": "classification"} | fields
    np.savez(path, x=x, allow_pickle=False, **arrays)
    return path, {"name": f"Array of shape {x.shape}"} | fields


def _named_targets(y: Any, target: Any) -> dict[str, Array]:
    names = as_list(target)
    if len(names) < 2 and not (isinstance(y, pd.DataFrame) and y.shape[1] > 1):
        targets = {str(names[0]) if names else "y": _targets(y)}
    else:
        targets = {columns.name_of(label): _targets(own) for label, own in _labelled(y, target).items()}
    for name in targets:
        if name.lower() in TAKEN_IN_NPZ:
            raise InvalidInput(f"Beside an array, a target cannot be named {quoted(name)}.", "y")
    return targets


def _targets(y: Any) -> Array:
    """In an .npz file, a gap is NaN among numbers and empty among texts."""
    if np.ndim(y) > 1:
        return np.asarray(np.asarray(y).tolist())
    values = columns.cells(pd.Series(y))
    gap = "" if any(isinstance(value, str) for value in values) else np.nan
    return np.array([gap if value is None else value for value in values])


def _check_length(length: int, rows: int, field: str) -> None:
    if length != rows:
        raise InvalidInput(f"It has {length:,} values, and the data has {rows:,} rows.", field)
