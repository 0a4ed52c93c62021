"""A file of rows or images as the inputs of a prediction request."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from app.datasets import archives, arrays, categories, columns, formats, grids, images
from app.datasets.cells import Grid
from app.datasets.decoding import decoded
from app.datasets.graphs import input_files as graph_files
from app.datasets.headers import Expected
from app.datasets.matching import matched
from app.datasets.notation import Notation
from app.datasets.options import Options
from app.datasets.profile import Array, Column, Profile
from app.datasets.report import blaming
from app.datasets.table_report import shown_value
from app.errors import Invalid, quoted


def inputs_from_file(path: Path, profile: Profile, options: Options | None = None) -> list[Any]:
    """One JSON value for each row or image, in order. A zip's images are sorted by name."""
    with blaming(path.name):
        if path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
            return _from_json(path, options or Options())
        found = formats.format_of(path)
        if profile.kind == "graph":
            if found != "graph":
                raise Invalid(f"Its format is {found}, and the model takes a graph in the upload's format.")
            return graph_files.from_file(path, profile, options or Options())
        if found in grids.READERS and profile.kind != "image":
            return _from_table(found, path, profile, options or Options())
        if found in ("npz", "npy"):
            return _from_array(_load(found, path), profile)
        if profile.kind != "image" or found not in ("image", "image folders"):
            raise Invalid(f"Its format is {found}, and the model's kind of data is {profile.kind}.")
        if found == "image":
            with path.open("rb") as file:
                return [images.scaled(profile, file, "It").tolist()]
        return [x.tolist() for x in images.zip_to_predict(path, profile, options and options.encoding)]


def cells_from_file(
    path: Path, profile: Profile, names: list[str], options: Options | None = None
) -> dict[str, list[str]]:
    """The text of any of a table's columns, for the same rows as `inputs_from_file`."""
    with blaming(path.name):
        if (found := formats.format_of(path)) not in grids.READERS or profile.kind != "table":
            raise Invalid("Only a table has columns to keep.")
        grid = _grid(found, path, profile, profile.columns, names, options or Options())
    coded = {name: grid.cells(name).coded for name in names}
    return {name: [distinct[code] for code in codes] for name, (distinct, codes) in coded.items()}


def _from_json(path: Path, options: Options) -> list[Any]:
    text, _ = decoded(path.read_bytes(), options.encoding)
    if path.suffix.lower() != ".json":
        lines = enumerate(re.split("\r\n?|\n", text), 1)
        return [_parsed(line, f"Line {number}") for number, line in lines if line.strip()]
    found = _parsed(text, "It")
    found = found.get("inputs", [found]) if isinstance(found, dict) else found
    if not isinstance(found, list):
        raise Invalid("It must hold a list of inputs.")
    return found


def _parsed(text: str, subject: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{subject} is not JSON: {error}.") from error


def _grid(
    found: str, path: Path, profile: Profile, inputs: list[Column], needed: list[str], options: Options
) -> Grid:
    uploaded = profile.file_columns or [column.name for column in inputs]
    grid = grids.READERS[found](path, options, Expected(uploaded, inputs, every_row=True))
    return matched(grid, uploaded, needed, profile.target)


def _from_table(found: str, path: Path, profile: Profile, options: Options) -> list[Any]:
    inputs = profile.columns or [
        Column(name=f"column_{at}", type="number", decimal_shown=False)
        for at in range(int(np.prod(profile.shape)))
    ]
    names = [column.name for column in inputs]
    grid = _grid(found, path, profile, inputs, names, options)
    notation = Notation(grid, options, inputs)
    rows = zip(*(_json_values(grid, column, notation) for column in inputs), strict=True)
    if profile.kind == "table":
        return [dict(zip(names, row, strict=True)) for row in rows]
    return [np.array(row, object).reshape(profile.shape).tolist() for row in rows]


def _json_values(grid: Grid, column: Column, notation: Notation) -> list[Any]:
    cells = grid.cells(column.name)
    if column.type == "category":
        return [text or None for text in categories.found(cells, column)]
    return [shown_value(column, value) for value in columns.further_values(cells, column, notation).tolist()]


def _load(found: str, path: Path) -> Array:
    if found == "npy":
        try:
            return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
        except ValueError as error:
            raise Invalid(f"The array cannot be read: {error}.") from error
    stored = {name.lower(): array for name, array in archives.load_npz(path).items()}
    names = list(stored) if len(stored) == 1 else [name for name in ("x", "x_test") if name in stored]
    if not names:
        raise Invalid(f"It needs the array 'x', and has {quoted(list(stored))}.")
    return stored[names[0]]


def _from_array(x: Array, profile: Profile) -> list[Any]:
    x = x[None] if list(x.shape) == profile.shape else x
    if not x.ndim or not x.size:
        raise Invalid("The array is empty.")
    x = arrays.numeric(arrays.channels_last(x), "vector" if profile.kind == "table" else profile.kind, "x")
    rows: list[Any] = (np.where(np.isnan(x), np.array(None), x) if np.isnan(x).any() else x).tolist()
    return rows
