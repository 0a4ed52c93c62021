"""A graph of two nodes that a model takes, for a form to start from."""

from typing import Any

from app.datasets.profile import Column, Profile
from app.kinds.arrays import MOST_VALUES_IN_AN_EXAMPLE

EDGE_INDEX = [[0, 1], [1, 0]]


def example(profile: Profile) -> dict[str, Any]:
    assert profile.graphs
    if (id_name := profile.graphs.node_id) is not None:
        cells = {column.name: _cell(column) for column in profile.columns}
        return {"nodes": [{id_name: name} | cells for name in "ab"], "edges": [["a", "b"], ["b", "a"]]}
    shape = [2, profile.shape[0]]
    if shape[0] * shape[1] > MOST_VALUES_IN_AN_EXAMPLE:
        return {"x": {"shape": shape, "indices": [[0, 0]], "values": [1]}, "edge_index": EDGE_INDEX}
    return {"x": [[1] + [0] * (shape[1] - 1)] * 2, "edge_index": EDGE_INDEX}


def _cell(column: Column) -> str | int | None:
    return 0 if column.type == "number" else next(iter(column.categories), None)
