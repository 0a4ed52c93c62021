"""Features of images, from a pretrained network."""

import math
from functools import cached_property

import keras
import numpy as np
from keras import layers

from app.evolution.genes import Params
from app.kinds.pipeline import Pipeline, standardised
from app.modules.layers import Tensor, through
from app.modules.published import CATALOG
from workers.probes.extractor import Costly, Extractor
from workers.published import backbones

MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
"""Of ImageNet's channels, where white is 1."""
PIXELS_AT_ONCE = 2**17


def extractors(pipeline: Pipeline, genes: Params) -> list[tuple[Extractor, float]]:
    return [(Backbone(pipeline, genes["backbone"], genes["side"]), 1)]


class Backbone(Costly):
    pretrained = True

    def __init__(self, pipeline: Pipeline, network: str, side: int) -> None:
        """The images keep their shape, and get about as many pixels as a square of this `side`."""
        self.pipeline, self.network, self.side, self.published = pipeline, network, side, CATALOG[network]
        self.name = f"{network} at {side} pixels"
        self.flops, self.row_seconds = side**2 * self.published.flops, side**2 * self.published.seconds
        self.rows_at_once = max(1, PIXELS_AT_ONCE // side**2)

    @property
    def key(self) -> object:
        return self.published.revision, self.side, self._range

    @cached_property
    def _range(self) -> list[float]:
        """From black to white."""
        pipeline, white = self.pipeline, self.pipeline.profile.white
        return [0, white] if white else pipeline.value_range(pipeline.splits.train) or [0, 1]

    def model(self) -> keras.Model:
        (blocks, unit), x = backbones.blocks(self.network), keras.Input(self.pipeline.raw_x.shape[1:])
        return keras.Model(x, through(self.prepared(x, unit), blocks))

    def prepared(self, x: Tensor, unit: int) -> Tensor:
        """In RGB, standardised, and with sides that are multiples of `unit`."""
        height, width, channels = (*x.shape[1:], 1)[:3]
        scale = self.side / math.sqrt(height * width)
        x = layers.Reshape((height, width, channels))(x)
        # ONNX cannot resize with antialiasing.
        if (factor := min(int(1 / scale), height, width)) > 1:
            x = layers.AveragePooling2D(factor)(x)
        x = layers.Resizing(
            *(max(1, round(each * scale / unit)) * unit for each in (height, width)), "bicubic"
        )(x)
        if channels != 3:
            x = x[..., :3] if channels > 3 else layers.Concatenate()([x[..., :1]] * 3)
        black, white = self._range
        return standardised(x, black + MEAN * (white - black), DEVIATION * (white - black))
