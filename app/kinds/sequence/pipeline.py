"""Sequences with or without a feature axis. NaN stands for a gap, and pads the shorter ones."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from app.datasets.profile import Array
from app.evolution.genes import Params
from app.kinds.feed import Augmentation, Noise
from app.kinds.pipeline import Pipeline, in_pieces, standardised, traced
from app.modules.layers import Tensor

MOST_VALUES_FITTED = 2**23
STEPS_AT_ONCE = 2**14


class SequencePipeline(Pipeline):
    feed_genes = ("shift",)

    @classmethod
    def runner(cls, model: keras.Model) -> Callable[[Any], Array]:
        """Random kernels hold hundreds of numbers for each step."""
        return partial(in_pieces, traced(model), most=max(1, STEPS_AT_ONCE // model.input.shape[1]))

    @cached_property
    def feature_statistics(self) -> tuple[Array, Array]:
        rows = self.splits.train
        sample = self.x[rows[:: -(-len(rows) * self.row_values // MOST_VALUES_FITTED)]].astype("float64")
        steps = np.ma.masked_invalid(sample.reshape(len(sample) * self.x.shape[1], -1))
        return steps.mean(0).filled(0), steps.std(0).filled(0)

    def encode(self, stored: Tensor, genes: Params) -> Tensor:
        x = stored if self.x.ndim == 3 else layers.Reshape((self.x.shape[1], 1))(stored)
        return ops.where(ops.isnan(x), 0.0, standardised(x, *self.feature_statistics))

    def augmentation(self, genes: Params) -> Augmentation | None:
        reach = round(self.x.shape[1] * genes.get("shift", 0))
        return partial(_shifted, reach) if reach else None


def _shifted(reach: int, sequences: tf.Tensor, noise: Noise) -> tf.Tensor:
    """Each sequence is moved by up to `reach` steps, repeating its first or last one."""
    count, length = sequences.shape[:2]
    offsets = tf.cast(noise.uniform([count, 1]) * (2 * reach + 1), tf.int32) - reach
    return tf.gather(sequences, tf.clip_by_value(tf.range(length) + offsets, 0, length - 1), batch_dims=1)
