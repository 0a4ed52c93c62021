"""Fitted forests as standard Keras layers: tables of nodes, which all trees walk down at once."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import keras
import lightgbm
import numpy as np
import tensorflow as tf
from keras import layers, ops

from app.datasets.profile import Array
from app.keras_internals import called_as
from app.kinds.table.network.lookups import frozen
from app.modules.layers import Tensor
from app.targets.base import Objective
from workers.forests import boosting, trees
from workers.forests.trees import Nodes

TREES_AT_ONCE = 2048
TREES_IN_CACHE = 128
LARGEST_VALUE = 1e30
GAP = 1e37
"""Beyond every threshold."""


@dataclass(frozen=True)
class Forests:
    """The mean of several, as one model. Each has a saved booster for each objective."""

    saved: list[list[str]]
    objectives: Sequence[Objective]
    model: keras.Model

    @classmethod
    def of(
        cls, members: list[list[Array]], objectives: Sequence[Objective], features: int, width: int
    ) -> "Forests":
        saved = [[text.tobytes().decode() for text in member] for member in members]
        boosters = [pair for member in saved for pair in zip(member, objectives, strict=True)]
        nodes = Nodes.joined([trees.read(text, objective.columns) for text, objective in boosters])
        both = _with_gaps_on_either_side(x := keras.Input((features,)))
        groves = [
            _grove(each, features, width, 1 / len(members))(both) for each in nodes.in_groups(TREES_AT_ONCE)
        ]
        return cls(saved, objectives, keras.Model(x, layers.Add()(groves) if len(groves) > 1 else groves[0]))

    def walked_by_lightgbm(self) -> AbstractContextManager[None]:
        """It gives the same outputs far sooner, but only in eager calls."""
        boosters = [[lightgbm.Booster(model_str=text) for text in member] for member in self.saved]
        width = self.model.output_shape[-1]

        def call(x: tf.Tensor, **_: object) -> tf.Tensor:
            values = np.clip(x.numpy(), -LARGEST_VALUE, LARGEST_VALUE)
            raw = [[_raw_scores(booster, values) for booster in member] for member in boosters]
            each = [boosting.side_by_side(scores, self.objectives, width) for scores in raw]
            return tf.constant(np.mean(each, axis=0), tf.float32)

        return called_as(self.model, call)


def _with_gaps_on_either_side(x: Tensor) -> Tensor:
    """Each feature twice, so that a split sends gaps its way by which of the two it reads."""
    gaps, bounded = ops.isnan(x), ops.clip(x, -LARGEST_VALUE, LARGEST_VALUE)
    return layers.Concatenate()([ops.where(gaps, side, bounded) for side in (-GAP, GAP)])


def _grove(nodes: Nodes, features: int, width: int, share: float) -> keras.Model:
    """A model of its own, as are its steps, because an eager call frees the tensors of an inner model."""
    x, roots = keras.Input((2 * features,)), np.flatnonzero(nodes.root).astype("int32")
    at, step = ops.zeros_like(x[:, :1], dtype="int32") + roots, _step(nodes, len(roots), features)
    for _ in range(nodes.depth):
        at = step([x, at])
    total = layers.Dense(width, use_bias=False, kernel_initializer="zeros", trainable=False)
    output = total(_looked_up(nodes.value, at))
    total.set_weights([share * (nodes.column[roots, None] == np.arange(width))])
    return keras.Model(x, output)


def _step(nodes: Nodes, count: int, features: int) -> keras.Model:
    x, at = keras.Input((2 * features,)), keras.Input((count,), dtype="int32")
    read = _looked_up((nodes.feature + features * nodes.gaps_above).astype("int32"), at)
    above = ops.greater(ops.take_along_axis(x, read, axis=1), _looked_up(nodes.threshold, at))
    children = _looked_up(nodes.ahead + np.arange(len(nodes.ahead), dtype="int32"), at)
    return keras.Model([x, at], children + ops.cast(above, "int32"))


def _looked_up(table: Array, at: Tensor) -> Tensor:
    return ops.squeeze(frozen(table[:, None])(at), axis=2)


def _raw_scores(booster: lightgbm.Booster, x: Array) -> Array:
    """A few trees at a time, so that they stay in the processor's cache."""
    rounds = max(1, TREES_IN_CACHE // booster.num_model_per_iteration())
    starts = range(0, booster.current_iteration(), rounds)
    parts = [booster.predict(x, start, rounds, raw_score=True, num_threads=2) for start in starts]
    return np.asarray(np.sum(parts, axis=0))
