"""Features of sequences, from fixed dilated convolutions: after MiniRocket and MultiRocket.

See Dempster, Schmidt and Webb, 2021, and Tan, Dempster, Bergmeir and Webb, 2022.
"""

import hashlib

import keras
import numpy as np
from keras import layers, ops

from app.datasets.profile import Array
from app.evolution.genes import Params
from app.kinds.pipeline import Pipeline
from app.kinds.sequence.designs import TAPS, kernel_seconds
from app.modules.layers import Tensor, with_weights
from workers.probes.extractor import Costly, Extractor

MOST_DILATIONS = 16
MOST_CHANNELS_IN_A_KERNEL = 9
MOST_EXAMPLES = 256
WINDOWS_FOR_A_SPREAD = 64
RESPONSES_AT_ONCE = 2**22
RAMP = 1e-3
"""Of a response's spread. A step would flip with each runtime's rounding, as thresholds are responses."""


def extractors(pipeline: Pipeline, genes: Params) -> list[tuple[Extractor, float]]:
    weights = {False: 1, True: genes["differences"]}
    return [(RandomKernels(pipeline, genes["kernels"], each), weight) for each, weight in weights.items()]


class RandomKernels(Costly):
    def __init__(self, pipeline: Pipeline, count: int, differences: bool) -> None:
        self.pipeline, self.count, self.differences = pipeline, count, differences
        steps, channels = (*pipeline.x.shape[1:], 1)[:2]
        self.name = f"{count:,} kernels on the {'differences' if differences else 'values'}"
        self.parameters, self.flops = count * (TAPS * channels + 1), 2 * count * TAPS * channels * steps
        self.row_seconds = count * kernel_seconds(pipeline.profile)
        self.rows_at_once = max(1, RESPONSES_AT_ONCE // (steps * count))

    @property
    def key(self) -> object:
        return self.name, hashlib.sha256(self.pipeline.splits.train.tobytes()).hexdigest()

    def model(self) -> keras.Model:
        rng, train = np.random.default_rng(self.differences), self.pipeline.splits.train
        raw = keras.Input(self.pipeline.x.shape[1:])
        x, present = self._series(raw)
        examples, filled = map(
            np.asarray, self._series(self.pipeline.raw(rng.permutation(train)[:MOST_EXAMPLES]))
        )
        shares = (present / ops.maximum(ops.sum(present, axis=1, keepdims=True), 1))[:, None]
        spread = np.geomspace(1, max(1, (x.shape[1] - 1) / (TAPS - 1)), MOST_DILATIONS).astype(int)
        banks = [
            _bank(x.shape[1:], int(dilation), _drawn(examples, filled, dilation, count, rng))
            for dilation, count in zip(
                *np.unique(np.resize(spread, self.count), return_counts=True), strict=True
            )
        ]
        return keras.Model(
            raw, layers.Flatten()(ops.concatenate([bank([x, shares]) for bank in banks], axis=2))
        )

    def scaling(self, learnt: Array, rows: Array, genes: Params) -> tuple[Array, Array]:
        often, far = np.split(learnt.var(0), 2)
        factors = np.array([1, genes["excess"]]) / np.sqrt([often.sum() or 1, far.sum() or 1])
        return learnt.mean(0), np.repeat(factors / np.hypot(1, genes["excess"]), self.count)

    def _series(self, raw: Tensor) -> tuple[Tensor, Tensor]:
        """What is convolved; and 1 for each step that is there, 0 for padding."""
        x = self.pipeline.encode(raw, {})
        present = 1 - ops.min(ops.cast(ops.isnan(layers.Reshape(tuple(x.shape[1:]))(raw)), "float32"), axis=2)
        if not self.differences or x.shape[1] < 2:
            return x, present
        present = present[:, 1:] * present[:, :-1]
        return (x[:, 1:] - x[:, :-1]) * present[..., None], present


def _drawn(x: Array, present: Array, dilation: int, count: int, rng: np.random.Generator) -> list[Array]:
    """A convolution's weights. A kernel sums to 0, and its threshold is its response at some random step."""
    taps = np.where(rng.random((TAPS, count)).argsort(0) < TAPS // 3, 2, -1)
    kernels = taps[:, None] * _channel_subsets(x.shape[2], count, rng)
    padded = np.pad(x, [(0, 0), (TAPS // 2 * dilation,) * 2, (0, 0)])
    rows, steps = np.nonzero(present if present.any() else 1 - present)
    chosen = rng.integers(len(rows), size=max(count, WINDOWS_FOR_A_SPREAD))
    windows = padded[rows[chosen, None], steps[chosen, None] + np.arange(TAPS) * dilation]
    spread = np.tensordot(windows[:WINDOWS_FOR_A_SPREAD], kernels).std(0)
    scale = 1 / (RAMP * np.where(spread > RAMP, spread, 1))
    return [kernels * scale, -np.einsum("ktc,tck->k", windows[:count], kernels) * scale]


def _channel_subsets(channels: int, count: int, rng: np.random.Generator) -> Array:
    """For each channel, whether each kernel reads it. Small subsets are the likelier."""
    sizes = (min(channels, MOST_CHANNELS_IN_A_KERNEL) + 1) ** rng.random(count)
    return np.asarray(rng.random((channels, count)).argsort(0) < sizes.astype(int))


def _bank(shape: tuple[int, ...], dilation: int, weights: list[Array]) -> keras.Model:
    """How often and how far each response is above its threshold.

    It is a model of its own, as an eager call holds all of one model's intermediate values until it ends.
    """
    x, shares = keras.Input(shape), keras.Input((1, shape[0]))
    convolution = layers.Conv1D(
        len(weights[1]),
        TAPS,
        padding="same",
        dilation_rate=dilation,
        activation="relu",
        kernel_initializer="zeros",
    )
    excess = with_weights(convolution, x, weights)
    pooled = [ops.matmul(shares, ops.minimum(excess, 1)), ops.matmul(shares, excess) * RAMP]
    return keras.Model([x, shares], ops.concatenate(pooled, axis=1))
