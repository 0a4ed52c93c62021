"""Whole graphs in the TU text format (Morris et al., 2020), where nodes and graphs count from 1."""

import zipfile
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from app.datasets import archives, decoding, labels, limits
from app.datasets.options import Options
from app.datasets.profile import FREE, Array, Data, Graphs, Profile
from app.datasets.report import Report
from app.errors import Invalid, quoted, unknown
from app.kinds.base import only_target
from app.kinds.graph import checks, node_task

BYTES_FOR_A_LINE = 120
BYTES_FOR_A_CHARACTER = 8
PARTS = ("A", "graph_indicator", "graph_labels", "graph_attributes", "node_labels", "node_attributes")


@dataclass(frozen=True)
class Numbers:
    """A file with a row of numbers on each line."""

    name: str
    rows: Array
    lines: Array

    def refusal(self, row: int, cause: str) -> Invalid:
        return Invalid(f"{self.name}, line {self.lines[row]}: {cause}")

    def expect(self, count: int, things: str) -> None:
        if len(self.rows) != count:
            raise Invalid(f"{self.name} has {len(self.rows):,} lines, and there are {count:,} {things}.")

    def whole(self, columns: int, low: int, high: int, things: str) -> Array:
        if self.rows.size and self.rows.shape[1] != columns:
            raise self.refusal(0, f"it has {self.rows.shape[1]} numbers, not {columns}.")
        if (row := checks.first_outside(self.rows, low, high)) is not None:
            shown = ", ".join(f"{value:.15g}" for value in self.rows[row])
            raise self.refusal(row, f"it reads {shown}, and the {things} are {low} to {high}.")
        return self.rows.astype("int64").reshape(-1, columns)


def read(path: Path, options: Options) -> tuple[Data, Report]:
    files = read_files(path)
    notes: list[str] = []
    numbers, graph = node_graphs(files["graph_indicator"])
    target_name, target = _target(files, numbers, options, notes)
    edges = edges_within(files["A"], numbers[graph])
    x, known = _features(files, len(graph))
    graphs = Graphs(
        level="graph",
        nodes=len(x),
        edges=len(edges),
        add_reverse_edges=options.add_reverse_edges,
        node_labels=known[0] if known else [],
        further_node_labels=known[1:],
        node_attributes=files["node_attributes"].rows.shape[1] if "node_attributes" in files else 0,
    )
    profile = Profile(
        kind="graph",
        rows=len(target.y),
        shape=[x.shape[1]],
        target=target_name,
        graphs=graphs,
        **target.fields,
    )
    order = np.argsort(graph, kind="stable")
    arrays = {"x": x[order], "graph": graph[order], "edge_index": np.argsort(order)[edges.T].astype("int32")}
    data = Data(profile, arrays | {"y": target.y, "role": np.full(len(target.y), FREE)})
    return data, Report(notes=notes + node_task.direction_notes(data) + _unread_notes(path))


def _unread_notes(path: Path) -> list[str]:
    with archives.open_zip(path) as archive:
        unread = any(
            name.endswith(("_edge_labels.txt", "_edge_attributes.txt")) for name in archive.namelist()
        )
    return ["The edges' labels and attributes are not used."] * unread


def read_files(path: Path) -> dict[str, Numbers]:
    with archives.open_zip(path) as archive:
        names = archives.member_names(archive)
        members = {part: name for part in PARTS if (name := _member(names, part))}
        _check_memory(archive, list(members.values()))
        files = {part: _numbers(archive, name) for part, name in members.items()}
    if missing := [part for part in PARTS[:2] if part not in files]:
        raise Invalid(f"The TU format needs a file whose name ends in _{missing[0]}.txt.")
    return files


def _check_memory(archive: zipfile.ZipFile, members: list[str]) -> None:
    size, lines = sum(archive.getinfo(name).file_size for name in members), 0
    for name in members:
        with archive.open(name) as file:
            lines += sum(block.count(b"\n") for block in iter(partial(file.read, decoding.BLOCK_BYTES), b""))
    needed = lines * BYTES_FOR_A_LINE + size * BYTES_FOR_A_CHARACTER
    limits.check_memory(needed, f"{lines:,} lines of nodes and edges")


def _member(names: list[str], part: str) -> str | None:
    found = [name for name in names if name.lower().endswith(f"_{part.lower()}.txt")]
    if len(found) > 1:
        raise Invalid(f"The zip holds more than one data set: {quoted(found)}. Send one at a time.")
    return found[0] if found else None


def _numbers(archive: zipfile.ZipFile, member: str) -> Numbers:
    name = quoted(archives.member_path(member).name)
    try:
        text, _ = decoding.decoded(archive.read(member))
    except Invalid as error:
        raise Invalid(f"{name} is not text.") from error
    every = text.replace(",", " ").splitlines()
    lines = np.flatnonzero([bool(line.strip()) for line in every]) + 1
    try:
        rows = np.loadtxt(every, ndmin=2, comments=None) if len(lines) else np.zeros((0, 1))
    except ValueError as error:
        width = len(every[lines[0] - 1].split())
        line = next((line for line in lines if not _holds(every[line - 1], width)), lines[0])
        raise Invalid(f"{name}, line {line}: {quoted(every[line - 1])} is not {width} numbers.") from error
    return Numbers(name, rows, lines)


def _holds(line: str, count: int) -> bool:
    with suppress(ValueError):
        return len([float(word) for word in line.split()]) == count
    return False


def _target(
    files: dict[str, Numbers], numbers: Array, options: Options, notes: list[str]
) -> tuple[str, labels.Encoded]:
    """Labels are classes and attributes are quantities. Several attributes are told apart by position."""
    columns: dict[str, tuple[str, int]] = {}
    parts = ["graph_labels", "graph_attributes"]
    for part in parts[::-1] if options.task == "regression" else parts:
        width = files[part].rows.shape[1] if part in files else 0
        columns |= {part if width == 1 else f"{part}_{at}": (part, at) for at in range(width)}
    if not columns:
        raise Invalid(
            "The TU format needs a file whose name ends in _graph_labels.txt or _graph_attributes.txt."
        )
    if (name := only_target(options) or next(iter(columns))) not in columns:
        raise unknown("target", name, columns, "target")
    part, column = columns[name]
    if not options.target and (width := files[part].rows.shape[1]) > 1:
        notes.append(f"The target is {name}, the first of {width} columns; `target` changes that.")
    own = _graph_lines(files[part], numbers, notes)
    values = own.rows[:, column]
    if len(values) < node_task.FEWEST_TARGETS:
        raise Invalid(
            f"It has {len(values)} graphs. Splitting them takes at least {node_task.FEWEST_TARGETS}."
        )
    if (gaps := ~np.isfinite(values)).any():
        raise own.refusal(int(gaps.argmax()), "every graph needs a finite target.")
    return name, labels.encode(values, options.task or ("regression" if part == "graph_attributes" else None))


def _graph_lines(file: Numbers, numbers: Array, notes: list[str]) -> Numbers:
    """Where graph numbers have gaps, the file either skips them too, or has graph n on its line n."""
    lines, graphs = len(file.rows), len(numbers)
    if lines == graphs:
        return file
    if not (numbers[0] >= 1 and graphs < numbers[-1] <= lines):
        raise Invalid(
            f"{file.name} has {lines:,} lines, and the nodes are in {graphs:,} graphs, "
            f"numbered {numbers[0]} to {numbers[-1]}."
        )
    empty = np.setdiff1d(np.arange(1, lines + 1), numbers).tolist()
    notes.append(f"Left out, as graphs without a node ({len(empty):,}): {quoted(empty)}.")
    return Numbers(file.name, file.rows[numbers - 1], file.lines[numbers - 1])


def node_graphs(indicator: Numbers) -> tuple[Array, Array]:
    """The graphs' numbers in rising order, and for each node its graph's position among them."""
    if not len(indicator.rows):
        raise Invalid(f"{indicator.name} is empty.")
    return np.unique(indicator.whole(1, 0, 2**53, "possible graph numbers")[:, 0], return_inverse=True)


def edges_within(adjacency: Numbers, graph: Array) -> Array:
    """`graph` holds each node's graph number, as the file gives it."""
    edges = adjacency.whole(2, 1, len(graph), "nodes") - 1
    if (crossing := graph[edges[:, 0]] != graph[edges[:, 1]]).any():
        first, second = graph[edges[row := int(crossing.argmax())]]
        raise adjacency.refusal(row, f"it joins a node of graph {first} to one of graph {second}.")
    return edges


def node_labels(file: Numbers) -> Array:
    return file.whole(file.rows.shape[1], -(2**31), 2**31, "possible labels")


def _features(files: dict[str, Numbers], nodes: int) -> tuple[Array, list[list[int]]]:
    """The attributes, then each column of labels one-hot. With neither, every node has the one feature 1."""
    parts, known = [], []
    if attributes := files.get("node_attributes"):
        attributes.expect(nodes, "nodes")
        parts.append(checks.features(attributes.rows, attributes.name))
    if labels := files.get("node_labels"):
        labels.expect(nodes, "nodes")
        values = node_labels(labels)
        known = [np.unique(column).tolist() for column in values.T]
        checks.check_size(nodes, sum(map(len, known)))
        parts.append(checks.one_hot(values, known))
    return checks.features(np.hstack(parts) if parts else np.ones(nodes)), known
