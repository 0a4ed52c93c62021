"""A data set, split, with preprocessing that its test split has no say in."""

from collections.abc import Callable, Hashable
from functools import cached_property, partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from app.datasets import novelty
from app.datasets.profile import Array, Data
from app.datasets.splits import Splits, folds
from app.evolution.genes import Params
from app.kinds.feed import Augmentation, Feed, RowFeed
from app.modules.base import Context
from app.modules.layers import Tensor
from app.targets.base import Fitting, Truth
from app.targets.registry import BY_TASK

KEPT_FEEDS = 4
VALUES_AT_ONCE = 2**18
ROWS_TO_CALIBRATE = 800


class Pipeline:
    """Values take three forms: raw, as the user has them; stored, as in `x`; and encoded for a network.

    This class handles rows that are one array each. Other kinds override what differs.
    """

    feed_genes: tuple[str, ...] = ()
    """The training genes that `encode` and `augmentation` read."""

    def __init__(self, data: Data, splits: Splits, fitting: Fitting) -> None:
        self.profile, self.arrays, self.splits = data.profile, data.arrays, splits
        self.x, self.y = data.arrays["x"], data.arrays["y"]
        weights = data.arrays.get("weight")
        self.data, self.truth = (
            data,
            Truth(self.y, None if weights is None else weights / weights[splits.train].mean()),
        )
        self.target = BY_TASK[self.profile.task].fitted(self.profile, self.truth[splits.train], fitting)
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

    def before_output_layers(self, x: Tensor, inputs: Any, genes: Params) -> Tensor:
        """What a user's own output layers cannot do for themselves."""
        return x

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
        rows, (y, classes) = self.splits.validation, self.data.lead
        informative = len(rows) - np.bincount(y[rows]).max() if classes else len(rows)
        own = folds(self.data, rows, 4 if informative >= ROWS_TO_CALIBRATE else 2, 0)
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

    @classmethod
    def runner(cls, model: keras.Model) -> Callable[[Any], Array]:
        """A delivered model as a quick function of `model_inputs`."""
        return partial(in_pieces, traced(model))

    @classmethod
    def warnings(cls, description: dict[str, Any], inputs: Any) -> list[dict[str, Any]]:
        return novelty.warnings(description, inputs)

    def describe_inputs(self) -> list[dict[str, Any]]:
        described = {
            "name": "x",
            "dtype": "float32",
            "shape": list(self.x.shape[1:]),
        } | self.describe_values()
        columns = [column.name for column in self.profile.columns]
        return [described | ({"columns": columns} if columns else {})]

    def describe_values(self) -> dict[str, Any]:
        return {"values": "numbers on the upload's scale", "range": value_range(self.x[self.input_rows()])}

    def raw(self, rows: Array) -> Any:
        """These rows as a user would give them to the delivered model."""
        return tf.cast(self.x[rows], tf.float32)

    def predict(self, model: keras.Model, rows: Array) -> Array:
        pieces = np.array_split(rows, -(-len(rows) * self.x[0].size // VALUES_AT_ONCE))
        return self.target.from_model(
            np.concatenate([model(self.raw(p)).numpy() for p in pieces if len(p)]).astype("float64")
        )

    @cached_property
    def _stored(self) -> tf.Tensor:
        return tf.constant(self.x if self.x.dtype == np.uint8 else self.x.astype("float32", copy=False))

    def _key(self, genes: Params) -> Hashable:
        return tuple(genes.get(name) for name in self.feed_genes)


def signature(model: keras.Model) -> Any:
    """A dict by name, or the one input."""
    return keras.tree.map_structure(lambda x: tf.TensorSpec(x.shape, x.dtype, x.name), model.input)


def traced(model: keras.Model) -> Callable[[Any], Array]:
    function = tf.function(lambda x: model(x, training=False), autograph=False).get_concrete_function(
        signature(model)
    )
    return lambda inputs: np.asarray(function(inputs))


def in_pieces(function: Callable[[Any], Array], inputs: Any) -> Array:
    """For rows that are independent of each other."""
    arrays = tf.nest.flatten(inputs)
    step = max(1, VALUES_AT_ONCE // sum(array[:1].size for array in arrays))
    pieces = (
        tf.nest.pack_sequence_as(inputs, [array[start : start + step] for array in arrays])
        for start in range(0, len(arrays[0]), step)
    )
    return np.concatenate([function(piece) for piece in pieces])


def value_range(values: Array) -> list[float] | None:
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    return None if np.isnan(low) else [float(low), float(high)]


def standardised(x: Tensor, mean: Array, deviation: Array) -> Tensor:
    """Along the last axis. A constant feature is only centred."""
    scale = 1 / np.where(deviation > 0, deviation, 1)
    return layers.Rescaling(scale.tolist(), (-mean * scale).tolist())(x)
