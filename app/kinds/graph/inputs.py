"""New graphs in a prediction request, joined into one graph without edges between them."""

from typing import Any

import numpy as np

from app.datasets.profile import Array, Graphs, Profile
from app.errors import Invalid, quoted
from app.kinds.graph import checks
from app.kinds.graph.node_tables import node_key, node_positions
from app.kinds.table import inputs as table_inputs
from app.kinds.table.files.matching import find_columns

COLUMN_PREFIX = "nodes."
MOST_NODES = 2**22
MOST_FEATURE_VALUES = 2**27


def parse(profile: Profile, inputs: list[Any]) -> dict[str, Array]:
    """`edge_index`, `graph`, and either `x` or an array for each column of nodes.csv."""
    features, edges, sizes, total = [], [], [], 0
    for at, item in enumerate(inputs):
        try:
            own, edge_index = _graph(profile, item)
        except Invalid as error:
            field = (error.field or "").replace("inputs", ".nodes", 1)
            raise Invalid(error.cause, f"inputs[{at}]{field}") from error
        features.append(own)
        edges.append(edge_index)
        sizes.append(len(next(iter(own.values()))))
        if (total := total + sizes[-1]) > (most := _most_nodes(profile)):
            raise Invalid(f"Send at most {most:,} nodes at a time.", "inputs")
    starts = np.cumsum([0, *sizes[:-1]])
    return {name: np.concatenate([own[name] for own in features]) for name in features[0]} | {
        "edge_index": np.hstack(
            [own.astype("int64") + start for own, start in zip(edges, starts, strict=True)]
        ),
        "graph": np.repeat(np.arange(len(sizes)), sizes),
    }


def _most_nodes(profile: Profile) -> int:
    """A short request can stand for many features: sparse ones, or labels that become one-hot."""
    return min(MOST_NODES, MOST_FEATURE_VALUES // profile.shape[0])


def _graph(profile: Profile, item: Any) -> tuple[dict[str, Array], Array]:
    assert profile.graphs
    if profile.graphs.node_id is not None:
        _check_keys(item, ("nodes", "edges"))
        return _named_graph(profile, profile.graphs.node_id, item["nodes"], item["edges"])
    parts = [name for name in ("node_attributes", "node_labels") if getattr(profile.graphs, name)]
    if profile.graphs.level == "graph" and not (isinstance(item, dict) and "x" in item):
        _check_keys(item, (*(parts or ["node_count"]), "edge_index"))
        x = _tu_features(profile.graphs, item, _most_nodes(profile))
    else:
        _check_keys(item, ("x", "edge_index"))
        x = checks.features(
            _dense(item["x"], profile) if isinstance(item["x"], dict) else _numbers(item, "x")
        )
    if x.shape[1] != profile.shape[0]:
        raise Invalid(f"Each node has {x.shape[1]} features, and the model takes {profile.shape[0]}.")
    return {"x": x}, checks.edge_index(_numbers(item, "edge_index"), len(x))


def _check_keys(item: Any, keys: tuple[str, ...], subject: str = "A graph") -> None:
    if not isinstance(item, dict) or item.keys() != set(keys):
        found = list(item) if isinstance(item, dict) else item
        raise Invalid(f"{subject} is an object with the keys {list(keys)}, not {quoted(found)}.")


def _numbers(item: dict[str, Any], key: str) -> Array:
    try:
        return np.array(item[key], "float64")
    except (ValueError, TypeError, OverflowError):
        raise Invalid(f"{key} must be numbers, in lists of equal length.") from None


def _dense(sparse: dict[str, Any], profile: Profile) -> Array:
    keys = ("shape", "indices", "values")
    _check_keys(sparse, keys, "A sparse x")
    (shape, indices, values), most = (_numbers(sparse, key) for key in keys), _most_nodes(profile)
    if (
        shape.shape != (2,)
        or shape[1] != profile.shape[0]
        or checks.first_outside(shape[:1, None], 1, most) == 0
    ):
        raise Invalid(f"shape must be [nodes, {profile.shape[0]}], with 1 to {most:,} nodes.")
    if values.ndim != 1 or (indices.shape != (len(values), 2) and indices.size + values.size):
        raise Invalid("indices needs a [node, feature] pair for each of the values.")
    indices = indices.reshape(-1, 2)
    if (outside := checks.first_outside(indices, 0, shape - 1)) is not None:
        raise Invalid(f"indices[{outside}] is not within the shape.")
    x = np.zeros(shape.astype(int), "float32")
    with np.errstate(over="ignore"):
        x[tuple(indices.astype(int).T)] = values
    return x


def _tu_features(graphs: Graphs, item: dict[str, Any], most: int) -> Array:
    if "node_count" in item:
        if type(count := item["node_count"]) is not int or not 1 <= count <= most:
            raise Invalid(f"node_count must be a whole number from 1 to {most:,}.")
        return np.ones((count, 1), "float32")
    parts = []
    if graphs.node_attributes:
        parts.append(checks.features(_numbers(item, "node_attributes"), "node_attributes"))
    if graphs.node_labels:
        labels, known = _numbers(item, "node_labels"), [graphs.node_labels, *graphs.further_node_labels]
        labels = labels[:, None] if labels.ndim == 1 else labels
        if labels.shape[1:] != (len(known),) or not len(labels) or (parts and len(labels) != len(parts[0])):
            each = "one number" if len(known) == 1 else f"a list of {len(known)} numbers"
            raise Invalid(f"node_labels needs {each} for each node.")
        if len(labels) > most:
            raise Invalid(f"Send at most {most:,} nodes at a time.")
        parts.append(checks.one_hot(labels, known))
    return np.hstack(parts)


def _named_graph(profile: Profile, id_name: str, nodes: Any, edges: Any) -> tuple[dict[str, Array], Array]:
    if not (isinstance(nodes, list) and nodes and all(isinstance(node, dict) for node in nodes)):
        raise Invalid(f"nodes must be a list of objects, each with {quoted(id_name)} and its columns.")
    if not isinstance(edges, list):
        raise Invalid("edges must be a list of [source, target] pairs.")
    positions = node_positions(
        (f"nodes[{at}]", node[find_columns(node, [id_name])[id_name]]) for at, node in enumerate(nodes)
    )
    edge_index = np.array([_ends(edge, f"edges[{at}]", positions) for at, edge in enumerate(edges)], "int32")
    columns = (
        {COLUMN_PREFIX + name: each for name, each in table_inputs.parse(profile, nodes).items()}
        if profile.columns
        else {}
    )
    return columns or {"x": np.ones((len(nodes), 1), "float32")}, edge_index.reshape(-1, 2).T


def _ends(edge: Any, place: str, positions: dict[str, int]) -> list[int]:
    if isinstance(edge, dict) and edge.keys() >= {"source", "target"}:
        edge = [edge["source"], edge["target"]]
    if not isinstance(edge, list) or len(edge) != 2:
        raise Invalid(f"{place} must be a [source, target] pair, and is {quoted(edge)}.")
    if strangers := [end for end in edge if node_key(end) not in positions]:
        raise Invalid(f"{place} names the node {quoted(strangers[0])}, which is not among the nodes.")
    return [positions[node_key(end)] for end in edge]
