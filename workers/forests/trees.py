"""Trees as one table of nodes, from the text in which LightGBM saves them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from app.datasets.profile import Array

NUMBERS_PER_NODE = 4
LARGEST_THRESHOLD = 1e35
"""LightGBM parts gaps from all numbers by an infinite one."""
_GAPS_GO_LEFT, _KNOWS_GAPS = 2, 8


@dataclass(frozen=True)
class Nodes:
    """Tree after tree, each from its root. A row goes `ahead`, or one node further if above the threshold.

    A leaf leads nowhere, and nothing is above its threshold.
    """

    root: Array
    feature: Array
    gaps_above: Array
    threshold: Array
    ahead: Array
    value: Array
    column: Array
    """Of the output, to which the tree adds its leaf's value."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))

    def in_groups(self, trees: int) -> list[Self]:
        cuts = np.flatnonzero(self.root)[trees::trees]
        columns = [np.split(getattr(self, each.name), cuts) for each in fields(self)]
        return [type(self)(*group) for group in zip(*columns, strict=True)]

    @property
    def depth(self) -> int:
        level, depth = np.flatnonzero(self.root), 0
        while len(splits := level[self.ahead[level] > 0]):
            level, depth = np.r_[(first := splits + self.ahead[splits]), first + 1], depth + 1
        return depth


def sizes(model: str) -> Array:
    """How many nodes each tree has."""
    counts: Array = 2 * _field(model, "num_leaves", int) - 1
    return counts


def read(model: str, columns: Sequence[int]) -> Nodes:
    """LightGBM numbers splits from 0 up and leaves from -1 down. Split s leads to nodes 2s + 1 and 2s + 2."""
    counts = sizes(model)
    tree = np.repeat(np.arange(len(counts)), counts)
    place = np.arange(len(tree)) - _starts(counts)[tree]
    origin = np.where(counts[tree] > 1, 0, -1)
    origin[place > 0] = np.column_stack(
        [_field(model, f"{side}_child", int) for side in ("left", "right")]
    ).ravel()
    splits = origin >= 0
    split, leaf = (
        (origin + _starts(counts // 2)[tree])[splits],
        (~origin + _starts(counts // 2 + 1)[tree])[~splits],
    )
    flags, threshold = _field(model, "decision_type", int)[split], _field(model, "threshold", float)[split]

    def spread(values: Array, where: Array, otherwise: float, dtype: str) -> Array:
        every = np.full(len(tree), otherwise, dtype)
        every[where] = values
        return every

    # A column that had no gaps in training reads one as 0.
    gaps_above = np.where(flags & _KNOWS_GAPS, (flags & _GAPS_GO_LEFT) == 0, threshold < 0)
    return Nodes(
        root=place == 0,
        feature=spread(_field(model, "split_feature", int)[split], splits, 0, "int32"),
        gaps_above=spread(gaps_above, splits, 0, "bool"),
        threshold=spread(_rounded_down(threshold), splits, float(np.finfo("float32").max), "float32"),
        ahead=np.where(splits, 2 * origin + 1 - place, 0).astype("int32"),
        value=spread(_field(model, "leaf_value", float)[leaf], ~splits, 0, "float32"),
        column=np.array(columns)[tree % len(columns)],
    )


def _field(model: str, name: str, kind: type) -> Array:
    """Every tree's values, end to end."""
    return np.array(" ".join(re.findall(f"\n{name}=(.*)", model)).split(), kind)


def _starts(counts: Array) -> Array:
    starts: Array = np.cumsum(counts) - counts
    return starts


def _rounded_down(thresholds: Array) -> Array:
    """A float32 is above the result just if it is above the threshold."""
    exact = np.clip(thresholds, -LARGEST_THRESHOLD, LARGEST_THRESHOLD)
    near = exact.astype("float32")
    return np.where(near > exact, np.nextafter(near, np.float32(-np.inf)), near)
