"""Data as a traced graph sees it."""

import math
import sys
from collections.abc import Callable, Hashable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from app.datasets.profile import Array

PHILOX = 1
LARGEST_PRECOMPUTED = 2**25
VALUES_AT_ONCE = 2**17
PIECES_ENCODED_AT_ONCE = 8
VALUES_LOADED_AT_ONCE = 2**22


def in_parts(rows: Array, most: int) -> list[Array]:
    return np.array_split(rows, -(-len(rows) // max(1, most)))


class Noise:
    """Random numbers that depend only on the training's seed, the step and the order of the calls."""

    def __init__(self, key: tf.Tensor, step: tf.Tensor) -> None:
        self.key, self.step, self.calls = key, step, 0
        self.position = tf.cast(step, tf.int64) * tf.constant([0, 2**16], tf.int64)

    def uniform(self, shape: Any) -> tf.Tensor:
        return tf.raw_ops.StatelessRandomUniformV2(shape=shape, **self._stream())

    def dropout_mask(self, shape: tf.Tensor, rate: tf.Tensor) -> tf.Tensor:
        """0, or the factor that keeps the mean. A random float each would cost as much as a dense layer,
        so each value takes one random byte, and the rate is rounded to 256ths."""
        size = tf.reduce_prod(shape)
        words = tf.raw_ops.StatelessRandomUniformFullIntV2(
            shape=[size // 4 + 1], dtype=tf.uint32, **self._stream()
        )
        draws = tf.reshape(tf.reshape(tf.bitcast(words, tf.uint8), [-1])[:size], shape)
        dropped = tf.minimum(tf.round(rate * 256), 255)
        # On whole numbers this is a comparison, but unlike one it runs on vector instructions.
        kept = tf.minimum(tf.nn.relu(tf.cast(draws, tf.float32) + (1 - dropped)), 1)
        return kept * (256 / (256 - dropped))

    def _stream(self) -> dict[str, Any]:
        self.calls += 1
        counter = tf.bitcast(self.position + tf.constant([0, self.calls], tf.int64), tf.uint64)
        return {"key": self.key, "counter": counter, "alg": PHILOX}


class Feed:
    """Runs a network on rows given by number. A row may be a sample, a node or a whole graph."""

    rows_at_once = 1024
    """How many rows are scored in one call."""
    size = 0
    """How many values it holds of its own."""
    rows_loaded_at_once = sys.maxsize

    def __init__(self, targets: Array) -> None:
        self.targets = tf.constant(targets, tf.float32 if targets.dtype.kind == "f" else tf.int32)
        self.programs: dict[Hashable, Any] = {}

    def load(self, rows: Array) -> Array:
        """Makes these rows of the data set ready. Returns their numbers for `forward` and `targets`."""
        return rows

    def forward(self, model: keras.Model, rows: tf.Tensor, noise: Noise | None) -> tf.Tensor:
        """One output for each row. `noise` is given in training, and only then."""
        raise NotImplementedError


Augmentation = Callable[[tf.Tensor, Noise], tf.Tensor]


class RowFeed(Feed):
    """Independent rows of one tensor. Small data is encoded once, and large data batch by batch."""

    def __init__(
        self,
        x: tf.Tensor,
        targets: Array,
        encoder: keras.Model,
        augment: Augmentation | None = None,
        *,
        changing: bool = False,
        precompute: bool = True,
    ) -> None:
        super().__init__(targets)
        width = math.prod(encoder.output_shape[1:])
        self.rows_at_once = max(32, VALUES_AT_ONCE // width)
        self.encoder, self.augment, self._shown = encoder, augment, x
        self.precomputed = precompute and augment is None and width * len(targets) <= LARGEST_PRECOMPUTED
        self.size = width * len(targets) * self.precomputed
        self.x = tf.Variable(self._prepared(x), trainable=False) if changing else self._prepared(x)

    def show(self, x: tf.Tensor) -> None:
        """Other values for the same rows of a `changing` feed. Its traced programs stay valid."""
        if x is not self._shown:
            self.x.assign(self._prepared(x))
            self._shown = x

    def _prepared(self, x: tf.Tensor) -> tf.Tensor:
        """In pieces, as an eager call holds all its intermediate values until it ends."""
        if not self.precomputed:
            return x
        step = PIECES_ENCODED_AT_ONCE * self.rows_at_once
        return tf.concat(
            [self.encoder(tf.cast(x[at : at + step], tf.float32)) for at in range(0, len(x), step)], 0
        )

    def forward(self, model: keras.Model, rows: tf.Tensor, noise: Noise | None) -> tf.Tensor:
        x = tf.gather(self.x, rows)
        if self.augment and noise:
            x = self.augment(x, noise)
        if not self.precomputed:
            x = self.encoder(tf.cast(x, tf.float32))
        return model(x, training=noise is not None)


class PieceFeed(RowFeed):
    """Of data that a slot does not hold. `read` gives some rows, and their targets."""

    def __init__(
        self,
        read: Callable[[Array], tuple[tf.Tensor, Array]],
        encoder: keras.Model,
        augment: Augmentation | None = None,
    ) -> None:
        self.read, (x, targets) = read, read(np.zeros(1, int))
        super().__init__(x, targets, encoder, augment, precompute=False)
        self.x, self.targets = (
            tf.Variable(each, trainable=False, shape=[None, *each.shape[1:]]) for each in (x, self.targets)
        )
        self.size, self.rows_loaded_at_once = (
            VALUES_LOADED_AT_ONCE,
            VALUES_LOADED_AT_ONCE // math.prod(x.shape),
        )

    def load(self, rows: Array) -> Array:
        x, targets = self.read(rows.ravel())
        self.x.assign(x)
        self.targets.assign(tf.constant(targets, self.targets.dtype))
        return np.arange(rows.size).reshape(rows.shape)
