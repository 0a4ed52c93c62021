"""One graph with a target for some of its nodes, whichever file it came from."""

from typing import Any

import numpy as np

from app.datasets import labels
from app.datasets.options import Options
from app.datasets.profile import FREE, TEST, TRAIN, UNUSED, VALIDATION, Array, Data, Graphs, Profile
from app.errors import Invalid

MASKS = {"train_mask": TRAIN, "val_mask": VALIDATION, "test_mask": TEST}
FEWEST_TARGETS = 10


def roles(masks: dict[str, Array], labelled: Array) -> Array:
    """Where there is a training mask, a node in no mask only passes messages: its target is never read."""
    role = np.full(len(labelled), UNUSED if "train_mask" in masks else FREE)
    taken = np.zeros(len(labelled), bool)
    for name, mask in masks.items():
        if (shared := mask & taken).any():
            raise Invalid(f"The node at index {shared.argmax()} is in {name} and in another mask.")
        role[mask], taken = MASKS[name], taken | mask
    return np.where(labelled, role, UNUSED)


def assemble(
    arrays: dict[str, Array], values: Array, options: Options, node_id: str | None = None, **fields: Any
) -> Data:
    """`arrays` hold `x`, `edge_index` and `role`. `fields` go to the profile."""
    role, (nodes, width) = arrays["role"], arrays["x"].shape
    own, test = np.flatnonzero(~np.isin(role, (TEST, UNUSED))), np.flatnonzero(role == TEST)
    trained = int(np.isin(role, (FREE, TRAIN)).sum())
    if trained < (fewest := 2 if len(test) and (role == VALIDATION).any() else FEWEST_TARGETS):
        raise Invalid(f"It has {trained} nodes with a target to train on, and needs at least {fewest}.")
    used = np.concatenate([own, test])
    target = labels.encode(values[used], options.task, test_rows=len(test))
    y = np.zeros(nodes, target.y.dtype)
    y[used] = target.y
    graphs = Graphs(
        level="node",
        nodes=nodes,
        edges=arrays["edge_index"].shape[1],
        add_reverse_edges=options.add_reverse_edges,
        node_id=node_id,
    )
    profile = Profile(
        kind="graph",
        rows=len(used),
        shape=[width],
        graphs=graphs,
        test_rows=len(test),
        **target.fields,
        **fields,
    )
    return Data(profile, arrays | {"y": y})


def notes(data: Data) -> list[str]:
    unused = int((data.arrays["role"] == UNUSED).sum())
    note = f"{unused:,} nodes have no target, or are in no mask. They only pass messages."
    return [note] * bool(unused) + direction_notes(data)


def direction_notes(data: Data) -> list[str]:
    graphs, (sources, ends) = data.profile.graphs, data.arrays["edge_index"].astype("int64")
    if graphs is None or not len(sources):
        return ["There are no edges, so each node is judged by its own features."]
    one_way = int((~np.isin(ends * graphs.nodes + sources, sources * graphs.nodes + ends)).sum())
    if graphs.add_reverse_edges:
        return [f"{one_way:,} reverse edges are added, as they will be for a new graph."]
    note = f"{one_way:,} edges pass messages one way only. If they are undirected, set `add_reverse_edges`."
    return [note] * bool(one_way)
