"""A data set, split, with preprocessing fitted on its training split alone."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from scipy.special import expit, softmax

from app.datasets.profile import Array, Data
from app.datasets.splits import Splits
from app.evolution.genes import Params
from app.modules.base import Context
from app.modules.layers import Tensor
from workers.networks.feed import Augmentation, Feed, RowFeed

KEPT_FEEDS = 4


class Problem:
    """Values take three forms: raw, as the user has them; stored, as in `x`; and encoded for a network.

    This class handles rows that are one array each. Other kinds override what differs.
    """

    feed_genes: tuple[str, ...] = ()
    """The training genes that `encode` and `augmentation` read."""

    def __init__(self, data: Data, splits: Splits) -> None:
        self.profile, self.arrays, self.splits = data.profile, data.arrays, splits
        self.x, self.y = data.arrays["x"], data.arrays["y"]
        trained = self.y[splits.train]
        self.target_mean, self.target_scale = float(trained.mean()), float(trained.std()) or 1.0
        self._feeds: dict[Hashable, Feed] = {}
        self._encoders: dict[Hashable, keras.Model] = {}

    def encode(self, stored: Any, genes: Params) -> Any:
        """Keras layers from stored values to a network's inputs. The delivered model holds the same."""
        raise NotImplementedError

    def augmentation(self, genes: Params) -> Augmentation | None:
        return None

    def network_inputs(self, genes: Params) -> tuple[Any, Tensor, Context]:
        """A network's inputs, the tensor that enters its first module, and what else modules may read."""
        x = keras.Input(self.encoder(genes).output_shape[1:])
        return x, x, Context()

    def pool(self, x: Tensor, inputs: Any, genes: Params) -> Tensor:
        """One vector for each row, from the last module's output."""
        rank, how = len(x.shape) - 2, genes.get("pooling", "flatten")
        if rank == 0:
            return x
        return (
            layers.Flatten()(x)
            if how == "flatten"
            else getattr(layers, f"Global{how.title()}Pooling{rank}D")()(x)
        )

    def encoder(self, genes: Params) -> keras.Model:
        if (key := self._key(genes)) not in self._encoders:
            policy = keras.config.dtype_policy()
            keras.config.set_dtype_policy("float32")
            stored = keras.Input(self.x.shape[1:])
            self._encoders[key] = keras.Model(stored, self.encode(stored, genes))
            keras.config.set_dtype_policy(policy)
        return self._encoders[key]

    def feed(self, genes: Params) -> Feed:
        key = self._key(genes)
        self._feeds[key] = self._feeds.pop(key) if key in self._feeds else self.make_feed(genes)
        if len(self._feeds) > KEPT_FEEDS:
            del self._feeds[next(iter(self._feeds))]
        return self._feeds[key]

    def make_feed(self, genes: Params) -> Feed:
        return RowFeed(self._stored, self.targets(), self.encoder(genes), self.augmentation(genes))

    def targets(self) -> Array:
        return self.y if self.profile.labels else (self.y - self.target_mean) / self.target_scale

    def refit_rows(self) -> Array:
        """What a final training learns from."""
        return np.union1d(self.splits.train, self.splits.validation)

    def class_weights(self) -> Array | None:
        if not (classes := len(self.profile.labels)):
            return None
        counts = np.bincount(self.y[self.splits.train], minlength=classes)
        weights: Array = counts.sum() / (classes * np.maximum(counts, 1))
        return weights

    def predictions(self, outputs: Array) -> Array:
        """From a network's outputs to class probabilities, or to numbers in the target's units."""
        if not self.profile.labels:
            return outputs[:, 0] * self.target_scale + self.target_mean
        return self.tidied(expit(outputs) if outputs.shape[1] == 1 else softmax(outputs, axis=1))

    def tidied(self, delivered: Array) -> Array:
        """From a delivered model's outputs to a column for each class, or to one number for each row."""
        if not self.profile.labels:
            return delivered[:, 0]
        return np.hstack([1 - delivered, delivered]) if delivered.shape[1] == 1 else delivered

    def raw_inputs(self) -> tuple[Any, Any]:
        """The delivered model's inputs, and the same values in their stored form."""
        x = keras.Input(self.x.shape[1:], name="x")
        return x, x

    @classmethod
    def model_inputs(cls, description: dict[str, Any], parsed: dict[str, Array]) -> Any:
        """The delivered model's inputs for a prediction request. This needs no data set."""
        return parsed["x"].astype("float32")

    def describe_inputs(self) -> list[dict[str, Any]]:
        white = self.profile.white if self.profile.kind == "image" else None
        values = (
            f"pixels, from 0 for black to {white:g} for white" if white else "numbers on the upload's scale"
        )
        described = {"name": "x", "dtype": "float32", "shape": list(self.x.shape[1:]), "values": values}
        columns = [column.name for column in self.profile.columns]
        return [described | ({"columns": columns} if columns else {})]

    def raw(self, rows: Array) -> Any:
        """These rows as a user would give them to the delivered model."""
        return tf.cast(self.x[rows], tf.float32)

    def predict(self, model: keras.Model, rows: Array) -> Array:
        pieces = np.array_split(rows, -(-len(rows) * self.x[0].size // 2**18))
        return self.tidied(
            np.concatenate([model(self.raw(p)).numpy() for p in pieces if len(p)]).astype("float64")
        )

    @cached_property
    def _stored(self) -> tf.Tensor:
        return tf.constant(self.x if self.x.dtype == np.uint8 else self.x.astype("float32", copy=False))

    def _key(self, genes: Params) -> Hashable:
        return tuple(genes.get(name) for name in self.feed_genes)


def standardised(x: Tensor, mean: Array, deviation: Array) -> Tensor:
    """Along the last axis. A constant feature is only centred."""
    scale = 1 / np.where(deviation > 0, deviation, 1)
    return layers.Rescaling(scale.tolist(), (-mean * scale).tolist())(x)
