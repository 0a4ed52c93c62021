"""A file of new graphs, in the format of the upload, as the inputs of a prediction request."""

from pathlib import Path
from typing import Any

import numpy as np

from app.datasets import archives
from app.datasets.options import Options
from app.datasets.profile import Array, Profile
from app.errors import Invalid, quoted
from app.kinds.array_inputs import listed
from app.kinds.graph import checks, node_tables, tu
from app.kinds.table.files.matching import matched
from app.kinds.table.inputs import json_values
from app.kinds.table.values.notation import Notation


def from_file(path: Path, profile: Profile, options: Options) -> list[Any]:
    assert profile.graphs
    if profile.graphs.node_id is not None:
        return [_from_tables(path, profile, profile.graphs.node_id, options)]
    found = {name.lower(): array for name, array in archives.load_npz(path).items()}
    if profile.graphs.level == "graph" and not found:
        return _from_tu(tu.read_files(path))
    if not found.keys() >= {"x", "edge_index"}:
        raise Invalid(f"It needs the arrays 'x' and 'edge_index', and has {quoted(list(found))}.")
    x = checks.features(found["x"])
    edge_index = checks.edge_index(checks.in_two_rows(found["edge_index"]), len(x))
    return [{"x": _shortest_form(x), "edge_index": edge_index.tolist()}]


def _shortest_form(x: Array) -> Any:
    """A request's size is limited, and a graph cannot be sent in parts."""
    if np.count_nonzero(x) > x.size / 4:
        return listed(x)
    return {"shape": list(x.shape), "indices": np.argwhere(x).tolist(), "values": listed(x[x != 0])}


def _from_tables(path: Path, profile: Profile, id_name: str, options: Options) -> dict[str, Any]:
    names = [column.name for column in profile.columns]
    grid, own_id, edge_index = node_tables.read_graph(path, options, [id_name, *names])
    with node_tables.within("nodes.csv"):
        used = matched(grid, [id_name, *names], names, [profile.target]) if names else grid
        notation = Notation(used, options, profile.columns)
        columns = {column.name: json_values(used, column, notation) for column in profile.columns}
    columns[id_name] = grid.columns[own_id].tolist()
    nodes = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return {"nodes": nodes, "edges": grid.columns[own_id][edge_index.T].tolist()}


def _from_tu(files: dict[str, tu.Numbers]) -> list[dict[str, Any]]:
    numbers, graph = tu.node_graphs(files["graph_indicator"])
    edges, given = tu.edges_within(files["A"], numbers[graph]), _node_parts(files, len(graph))
    count, inputs = len(numbers), []
    for nodes, own in zip(_grouped(graph, count), _grouped(graph[edges[:, 0]], count), strict=True):
        item: dict[str, Any] = {part: listed(rows[nodes]) for part, rows in given.items()}
        item = item or {"node_count": len(nodes)}
        inputs.append(item | {"edge_index": np.searchsorted(nodes, edges[own].T).tolist()})
    return inputs


def _node_parts(files: dict[str, tu.Numbers], nodes: int) -> dict[str, Array]:
    parts = {}
    if attributes := files.get("node_attributes"):
        attributes.expect(nodes, "nodes")
        parts["node_attributes"] = checks.features(attributes.rows, attributes.name)
    if labels := files.get("node_labels"):
        labels.expect(nodes, "nodes")
        parts["node_labels"] = tu.node_labels(labels)
    return parts


def _grouped(owners: Array, count: int) -> list[Array]:
    return np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners, minlength=count))[:-1])
