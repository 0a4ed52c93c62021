"""Images of one size, with or without a channel axis."""

from functools import cached_property, partial
from typing import Any

import tensorflow as tf
from keras import layers

from app.datasets.profile import Array
from app.evolution.genes import Params
from app.kinds.feed import Augmentation, Noise
from app.kinds.pipeline import Pipeline, standardised
from app.modules.layers import Tensor

MOST_VALUES_FITTED = 2**23
EPOCHS_TO_FULL_SHIFT = 25


class ImagePipeline(Pipeline):
    feed_genes = ("flip_flag", "shift")

    @cached_property
    def channel_statistics(self) -> tuple[Array, Array]:
        rows = self.splits.train
        sample = self.x[rows[:: -(-len(rows) * self.row_values // MOST_VALUES_FITTED)]].astype("float64")
        pixels = sample.reshape(-1, self.x.shape[3] if self.x.ndim == 4 else 1)
        return pixels.mean(0), pixels.std(0)

    def encode(self, stored: Tensor, genes: Params) -> Tensor:
        x = stored if self.x.ndim == 4 else layers.Reshape((*self.x.shape[1:], 1))(stored)
        return standardised(x, *self.channel_statistics)

    def raw_inputs(self) -> tuple[Any, Any]:
        x, _ = super().raw_inputs()
        if self.profile.shrink == 1:
            return x, x
        with_channels = layers.Reshape((*x.shape[1:], 1)[:3])(x)
        return x, layers.Reshape(self.x.shape[1:])(
            layers.AveragePooling2D(self.profile.shrink)(with_channels)
        )

    def describe_values(self) -> dict[str, Any]:
        if not (white := self.profile.white):
            return super().describe_values()
        values = f"pixels, from 0 for black to {white:g} for white"
        if deep := self.profile.white_16_bit:
            values += f"; a 16-bit PNG's values times 255 / {deep}"
        values += "; resized to fit, and centred on black" * self.profile.padded
        return {"values": values, "range": [0, white]}

    def augmentation(self, genes: Params) -> Augmentation | None:
        flip, shift = genes.get("flip_flag", False), genes.get("shift", 0)
        return partial(_augmented, flip, shift, len(self.splits.train)) if flip or shift else None


def _augmented(flip: bool, shift: float, rows: int, images: tf.Tensor, noise: Noise) -> tf.Tensor:
    """Each image is moved by up to `shift` of its size, repeating its edge, and mirrored half the time.

    Shifts pay only once the images have been seen often, so they grow over the first epochs. At full
    strength from the start, a short screening would select against them.
    """
    epoch = tf.cast(noise.step, tf.float32) * (images.shape[0] / rows)
    strength = shift * tf.minimum(epoch / EPOCHS_TO_FULL_SHIFT, 1)
    draws = noise.uniform([3, images.shape[0], 1])
    for axis in (1, 2):
        side = images.shape[axis]
        offsets = tf.cast(tf.round((2 * draws[axis] - 1) * side * strength), tf.int32)
        positions = tf.clip_by_value(tf.range(side) + offsets, 0, side - 1)
        if flip and axis == 2:
            positions = tf.where(draws[0] < 0.5, side - 1 - positions, positions)
        images = tf.gather(images, positions, axis=axis, batch_dims=1)
    return images
