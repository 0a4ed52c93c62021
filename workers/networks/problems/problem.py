"""A data set, split, with preprocessing that its test split has no say in."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from app.datasets.profile import Array, Data
from app.datasets.splits import Splits, folds
from app.evolution.genes import Params
from app.modules.base import Context
from app.modules.layers import Tensor
from app.search.config import Training
from app.targets import quantity
from app.targets.base import Target
from app.targets.classes import Classes
from workers.networks.feed import Augmentation, Feed, RowFeed

KEPT_FEEDS = 4
MOST_FEATURES_WITH_RANGES = 50
ROWS_TO_CALIBRATE = 800


class Problem:
    """Values take three forms: raw, as the user has them; stored, as in `x`; and encoded for a network.

    This class handles rows that are one array each. Other kinds override what differs.
    """

    feed_genes: tuple[str, ...] = ()
    """The training genes that `encode` and `augmentation` read."""

    def __init__(self, data: Data, splits: Splits, training: Training) -> None:
        self.profile, self.arrays, self.splits = data.profile, data.arrays, splits
        self.x, self.y = data.arrays["x"], data.arrays["y"]
        trained = self.y[splits.train]
        self.target: Target = (
            Classes(self.profile.labels, trained, training.class_weights)
            if self.profile.labels
            else quantity.fitted(trained, training.loss or "squared_error")
        )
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

    def outputs(self, network: keras.Model, genes: Params, rows: Array) -> Array:
        """Untraced, which is quicker for a single pass."""
        feed = self.feed(genes)
        pieces = np.array_split(rows, -(-len(rows) // (8 * feed.rows_at_once)))
        return np.concatenate(
            [feed.forward(network, tf.constant(p, tf.int32), None) for p in pieces], dtype="float64"
        )

    def targets(self) -> Array:
        return self.target.encoded(self.y)

    def refit_rows(self) -> Array:
        """What the final trainings learn from, between them."""
        return np.union1d(self.splits.train, self.splits.validation)

    def final_rows(self, fold: int | None) -> Array:
        """What one of them learns from: all but a half of the validation rows, or a quarter of many."""
        if fold is None:
            return self.refit_rows()
        rows, y = self.splits.validation, self.y[self.splits.validation]
        informative = len(y) - np.bincount(y).max() if self.profile.labels else len(y)
        own = folds(Data(self.profile, self.arrays), rows, 4 if informative >= ROWS_TO_CALIBRATE else 2, 0)
        left_out = np.setdiff1d(rows[own == fold % (own.max() + 1)], self.splits.train)
        return np.setdiff1d(self.refit_rows(), left_out)

    def input_training_rows(self) -> Array:
        """The rows of `x` that scales are fitted on."""
        return self.splits.train

    def input_rows(self) -> Array:
        """The rows of `x` whose values the delivered model knows."""
        return self.refit_rows()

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
        described: dict[str, Any] = {"name": "x", "dtype": "float32", "shape": list(self.x.shape[1:])}
        deep = self.profile.white_16_bit
        described["values"] = values + (f"; a 16-bit PNG's values times 255 / {deep}" if deep else "")
        columns = [column.name for column in self.profile.columns]
        known = self.x[self.input_rows()]
        if self.profile.kind == "vector" and known.shape[1] <= MOST_FEATURES_WITH_RANGES:
            described["ranges"] = [value_range(feature) for feature in known.T]
        else:
            described["range"] = [0, white] if white else value_range(known)
        return [described | ({"columns": columns} if columns else {})]

    def raw(self, rows: Array) -> Any:
        """These rows as a user would give them to the delivered model."""
        return tf.cast(self.x[rows], tf.float32)

    def predict(self, model: keras.Model, rows: Array) -> Array:
        pieces = np.array_split(rows, -(-len(rows) * self.x[0].size // 2**18))
        return self.target.from_model(
            np.concatenate([model(self.raw(p)).numpy() for p in pieces if len(p)]).astype("float64")
        )

    @cached_property
    def _stored(self) -> tf.Tensor:
        return tf.constant(self.x if self.x.dtype == np.uint8 else self.x.astype("float32", copy=False))

    def _key(self, genes: Params) -> Hashable:
        return tuple(genes.get(name) for name in self.feed_genes)


def value_range(values: Array) -> list[float] | None:
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    return None if np.isnan(low) else [float(low), float(high)]


def standardised(x: Tensor, mean: Array, deviation: Array) -> Tensor:
    """Along the last axis. A constant feature is only centred."""
    scale = 1 / np.where(deviation > 0, deviation, 1)
    return layers.Rescaling(scale.tolist(), (-mean * scale).tolist())(x)
