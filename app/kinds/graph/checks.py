"""What uploads and prediction requests both ask of a graph's arrays."""

import numpy as np

from app.datasets import limits
from app.datasets.profile import Array
from app.errors import Invalid

BYTES_FOR_A_NODE = 100
BYTES_FOR_A_FEATURE = 14
BYTES_FOR_AN_EDGE = 100


def features(x: Array, subject: str = "x") -> Array:
    """One float32 row for each node. NaN is a gap."""
    if x.dtype.kind not in "biuf":
        raise Invalid(f"{subject} must hold numbers, and has the type {x.dtype}.")
    x = x[:, None] if x.ndim == 1 else x
    if x.ndim != 2 or not x.size:
        raise Invalid(f"{subject} needs one row of features for each node, and has the shape {x.shape}.")
    check_size(*x.shape)
    with np.errstate(over="ignore"):
        values = x.astype("float32", copy=False)
    if (infinite := np.isinf(values)).any():
        row, column = np.argwhere(infinite)[0]
        raise Invalid(f"{subject}[{row}, {column}] is {x[row, column]}, which is not a finite float32.")
    return values


def check_size(nodes: int, width: int) -> None:
    limits.check("max_rows", nodes, "The list of nodes")
    limits.check("max_columns", width, "Each node")
    limits.check("max_unpacked_bytes", 4 * nodes * width)
    limits.check_memory(
        nodes * (BYTES_FOR_A_NODE + width * BYTES_FOR_A_FEATURE), f"{nodes:,} nodes of {width:,} features"
    )


def check_edges(count: int) -> None:
    limits.check_memory(count * BYTES_FOR_AN_EDGE, f"{count:,} edges")


def in_two_rows(given: Array) -> Array:
    """Files often hold a (source, target) row for each edge instead."""
    return given.T if given.ndim == 2 and given.shape[1] == 2 and len(given) != 2 else given


def edge_index(given: Array, nodes: int) -> Array:
    """Sources in row 0 and targets in row 1, as positions among the nodes."""
    if not given.size:
        return np.zeros((2, 0), "int32")
    if given.ndim != 2 or len(given) != 2 or given.dtype.kind not in "iuf":
        raise Invalid(
            "edge_index needs two rows of whole numbers, the sources and the targets, "
            f"and has the shape {given.shape} and the type {given.dtype}."
        )
    check_edges(given.shape[1])
    if (edge := first_outside(given.T, 0, nodes - 1)) is not None:
        source, target = given[:, edge].tolist()
        raise Invalid(
            f"edge_index[:, {edge}] joins {source:.15g} to {target:.15g}, and the nodes are 0 to {nodes - 1}."
        )
    return given.astype("int32")


def first_outside(rows: Array, low: int, high: int | Array) -> int | None:
    """The first row with anything but a whole number from `low` to `high`."""
    inside = ((rows >= low) & (rows <= high) & (rows == np.floor(rows))).all(1)
    return None if inside.all() else int(inside.argmin())


def one_hot(labels: Array, known: list[list[int]]) -> Array:
    """Each column of labels in turn. An unknown label is all zeros."""
    blocks = [column[:, None] == np.array(own, "int64") for column, own in zip(labels.T, known, strict=True)]
    return np.hstack(blocks, dtype="float32")
