"""A node task from an .npz file, with the arrays named as in PyTorch Geometric."""

from pathlib import Path

import numpy as np

from app.datasets import archives
from app.datasets.options import Options
from app.datasets.profile import Array, Data
from app.datasets.report import Report
from app.errors import Invalid, quoted
from app.kinds.base import only_target
from app.kinds.graph import checks, node_task


def read(path: Path, options: Options) -> tuple[Data, Report]:
    found = {name.lower(): array for name, array in archives.load_npz(path).items()}
    target = (only_target(options) or "y").lower()
    if missing := [name for name in ("x", "edge_index", target) if name not in found]:
        raise Invalid(f"A graph needs the array {quoted(missing[0])}. The file has {quoted(list(found))}.")
    x = checks.features(found["x"])
    values = _one_for_each(found[target], len(x), target)
    masks = {name: _mask(found[name], len(x), name) for name in node_task.MASKS if name in found}
    arrays = {
        "x": x,
        "edge_index": checks.edge_index(checks.in_two_rows(found["edge_index"]), len(x)),
        "role": node_task.roles(masks, _labelled(values)),
    }
    data = node_task.assemble(arrays, values, options, target=target)
    notes = node_task.notes(data)
    if -1 in data.profile.labels and 0 in data.profile.labels:
        notes.append("-1 is read as a class. If it means unlabelled, use NaN or give a train_mask.")
    if unread := sorted(found.keys() - {"x", "edge_index", target, *masks}):
        notes.append(f"These arrays are not used: {quoted(unread)}.")
    return data, Report(notes=notes)


def _one_for_each(values: Array, nodes: int, name: str) -> Array:
    if values.shape not in ((nodes,), (nodes, 1)):
        raise Invalid(
            f"{name} needs one value for each of {nodes:,} nodes, and has the shape {values.shape}."
        )
    return values.ravel()


def _mask(values: Array, nodes: int, name: str) -> Array:
    values = _one_for_each(values, nodes, name)
    if values.dtype.kind not in "biuf" or not np.isin(values, (0, 1)).all():
        raise Invalid(f"{name} must hold true or false for each node.")
    return values.astype(bool)


def _labelled(values: Array) -> Array:
    if values.dtype.kind in "SU":
        return np.char.str_len(values) > 0
    return ~np.isnan(values) if values.dtype.kind == "f" else np.ones(len(values), bool)
