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
from neatwork.replies import Json
from neatwork.words import quoted

NAMING = ("target", "weight", "group", "time", "series")


def pack(stem: Path, data: Any, y: Any, fields: Json) -> tuple[Path, Json]:
    """The file, and the fields with what the data's types say."""
    x = frame_or_array(data)
    if not x.size:
        raise InvalidInput(f"It is empty: its shape is {x.shape}.", "data")
    if y is not None and "target" in fields:
        raise InvalidInput("Give the name of the target's column or its values, y, but not both.", "target")
    if isinstance(x, pd.DataFrame):
        return _table(stem.with_suffix(".parquet"), x, y, fields)
    return _arrays(
        stem.with_suffix(".npz"), x, y, {"kind": "sequence"} | fields if is_ragged(data) else fields
    )


def _table(path: Path, frame: pd.DataFrame, y: Any, fields: Json) -> tuple[Path, Json]:
    values = {"target": y} if y is not None else {}
    values |= {field: fields[field] for field in ("weight", "group") if _are_values(fields.get(field))}
    fields = _with_names({field: value for field, value in fields.items() if field not in values})
    frame = columns.named(frame, _listed(fields, NAMING))
    for field, own in values.items():
        added = _further_columns(own, field, frame)
        frame = pd.concat([frame, added], axis="columns")
        fields[field] = list(added.columns) if field == "target" else added.columns[0]
    columns.check_distinct(list(frame.columns))
    simple = pd.DataFrame({name: columns.simplified(column) for name, column in frame.items()})
    with duckdb.connect() as database:
        database.from_df(simple).write_parquet(str(path))
    return path, _with_categories(frame, fields)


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


def _further_columns(values: Any, field: str, frame: pd.DataFrame) -> pd.DataFrame:
    """Rows are matched by position, as scikit-learn does."""
    added = pd.DataFrame(values if hasattr(values, "shape") else list(values))
    _check_length(len(added), len(frame), "y" if field == "target" else field)
    label = values.name if isinstance(values, pd.Series) else None
    if field == "target" and (isinstance(values, pd.DataFrame) or label is not None):
        added = columns.named(added, [])
        for name in added.columns.intersection(frame.columns):
            raise InvalidInput(f"The target, {quoted(name)}, is among the inputs too. Drop it there.", "y")
        return added
    taken = {name.lower() for name in frame.columns}
    while field in taken:
        field += "_"
    names = [field] if added.shape[1] == 1 else [f"{field}[{at}]" for at in range(added.shape[1])]
    return added.set_axis(names, axis="columns").reset_index(drop=True)


def _with_categories(frame: pd.DataFrame, fields: Json) -> Json:
    """A column in `column_types` is always an input, so those with another role are not listed."""
    targets = _listed(fields, ["target"]) or [frame.columns[-1]]
    categorical = [name for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.CategoricalDtype)]
    others = {name.lower() for name in [*targets, *_listed(fields, (*NAMING, "ignore"))]}
    declared = {name: "category" for name in categorical if str(name).lower() not in others}
    task = {"task": "classification"} if set(targets) <= set(categorical) else {}
    return task | fields | {"column_types": declared | fields["column_types"]}


def _arrays(path: Path, x: Array, y: Any, fields: Json) -> tuple[Path, Json]:
    if y is None:
        raise InvalidInput("An array needs its targets too, as in run(x, y).", "y")
    _check_length(len(y), len(x), "y")
    arrays = {"x": x, "y": _targets(y)}
    if _are_values(fields.get("weight")):
        arrays["weight"], fields = np.asarray(fields["weight"], "float64"), fields | {"weight": "weight"}
    if isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        fields = {"task": "classification"} | fields
    np.savez(path, allow_pickle=False, **arrays)
    return path, fields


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
