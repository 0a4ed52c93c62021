"""A node task from nodes.csv and edges.csv, with the user's own node ids."""

import re
import shutil
import tempfile
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np

from app.datasets import archives, decoding, limits, spelling
from app.datasets.options import Options
from app.datasets.profile import Array, Column, Data
from app.datasets.report import Report
from app.errors import Invalid, quoted
from app.kinds.graph import checks, node_task
from app.kinds.table import tables
from app.kinds.table.files import delimited
from app.kinds.table.files.headers import Expected
from app.kinds.table.values.cells import Grid, Row

BYTES_FOR_AN_ID = 200
ID_NAMES = ("id", "node_id", "node id", "nodeid", "node")
END_NAMES = (("source", "target"), ("src", "dst"), ("from", "to"), ("source_id", "target_id"))
_WHOLE_FLOAT = re.compile(r"(-?[0-9]+)\.0")


def read(path: Path, options: Options) -> tuple[Data, Report]:
    grid, id_name, edge_index = read_graph(path, options)
    with within("nodes.csv"):
        masks = {name.lower(): _mask(grid, name) for name in grid.columns if name.lower() in node_task.MASKS}
        structure = [name for name in grid.columns if name == id_name or name.lower() in masks]
        if len(structure) == len(grid.columns):
            raise Invalid("It needs a column for the target beside the ids; set `delimiter`.")
        as_table = options.model_copy(update={"ignore": [*structure, *options.ignore]})
        table = tables.read_partly_labelled(grid, as_table)
    values = np.zeros(len(grid.lines), table.targets.dtype)
    values[table.labelled] = table.targets
    arrays = table.arrays or {"x": np.ones((len(values), 1), "float32")}
    arrays |= {"edge_index": edge_index, "role": node_task.roles(masks, table.labelled)}
    data = node_task.assemble(arrays, values, options, id_name, target=table.target, columns=table.columns)
    table.report.notes += [f"The nodes' ids are the column {quoted(id_name)}.", *node_task.notes(data)]
    return data, table.report


def read_graph(path: Path, options: Options, expected: Sequence[str] = ()) -> tuple[Grid, str, Array]:
    """The nodes' cells, the name of their ids' column, and the edges as positions among the nodes.

    For a file to predict, `expected` are the upload's column of ids and then the columns that are used.
    """
    with _member(path, "nodes.csv") as file:
        headed = options.model_copy(update={"header": options.header is not False})
        grid = delimited.read(file, headed, Expected(expected) if expected else None)
        named = {name.lower(): name for name in grid.columns}
        wanted = (expected[0].lower(), *ID_NAMES) if expected else ID_NAMES
        id_name = next((named[name] for name in wanted if name in named), next(iter(grid.columns)))
        size = len(grid.lines) * BYTES_FOR_AN_ID + grid.columns[id_name].size
        limits.check_memory(size, f"the ids of {len(grid.lines):,} nodes")
        positions = node_positions(
            (f"Line {line}", text) for line, text in zip(grid.lines, grid.columns[id_name], strict=True)
        )
    with _member(path, "edges.csv") as file:
        with file.open("rb") as edges:
            checks.check_edges(decoding.survey(edges, options.encoding).lines)
        return grid, id_name, _edge_index(delimited.rows(file, options), positions)


def node_key(given: object) -> str:
    """7, "7" and "7.0" are one node: pandas writes whole numbers as floats in a column with gaps."""
    text = spelling.tidy(str(given))
    return whole[1] if (whole := _WHOLE_FLOAT.fullmatch(text)) else text


def node_positions(ids: Iterable[tuple[str, object]]) -> dict[str, int]:
    """Each id comes with its place, for an error."""
    positions: dict[str, int] = {}
    for place, given in ids:
        if given is None or not (key := node_key(given)):
            raise Invalid(f"{place} has no id.")
        if key in positions:
            raise Invalid(f"{place} repeats the id {quoted(key)}.")
        positions[key] = len(positions)
    return positions


def _edge_index(rows: Iterator[Row], positions: dict[str, int]) -> Array:
    filled = (row for row in rows if any(map(str.strip, row[1])))
    if (first := next(filled, None)) is None:
        return np.zeros((2, 0), "int32")
    columns = _header(first[1], positions)
    ends = array("i")
    for line, cells in filled if columns else chain([first], filled):
        for column in columns or (0, 1):
            if column >= len(cells):
                raise Invalid(f"Line {line} needs a source and a target, and reads {quoted(cells)}.")
            if (node := positions.get(cells[column], positions.get(node_key(cells[column])))) is None:
                raise Invalid(
                    f"Line {line} names the node {quoted(cells[column])}, which is not in nodes.csv."
                )
            ends.append(node)
    return np.array(ends, "int32").reshape(-1, 2).T


def _header(cells: list[str], positions: dict[str, int]) -> tuple[int, int] | None:
    """The columns of the sources and the targets, if these cells are a header."""
    keys = [node_key(cell) for cell in cells]
    names = [key.lower() for key in keys]
    for source, target in END_NAMES:
        if source in names and target in names:
            return names.index(source), names.index(target)
    start = int(len(keys) > 2 and not keys[0])
    if start or not any(key in positions or spelling.is_value(key) for key in keys[:2]):
        return start, start + 1
    return None


def _mask(grid: Grid, name: str) -> Array:
    cells = grid.cells(name)
    parsed = cells.parse(Column(name=name, type="boolean"))
    numbers = cells.parse(Column(name=name, type="number")).values
    values = np.where(np.isin(numbers, (0, 1)), numbers, parsed.values)
    if (wrong := parsed.failed & np.isnan(values)).any():
        raise Invalid(f"{cells.place(int(wrong.argmax()))} is not true or false.")
    mask: Array = values == 1
    return mask


@contextmanager
def _member(path: Path, name: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        with archives.open_zip(path) as archive:
            members = archives.member_names(archive)
            found = [each for each in members if archives.member_path(each).name.lower() == name]
            if len(found) != 1:
                raise Invalid(f"The zip needs one {name}, and holds {quoted(members)}.")
            with archive.open(found[0]) as packed, Path(folder, name).open("wb") as file:
                shutil.copyfileobj(packed, file)
        with within(name):
            yield Path(folder, name)


@contextmanager
def within(name: str) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        raise Invalid(f"{name}: {error.cause}", error.field) from error
