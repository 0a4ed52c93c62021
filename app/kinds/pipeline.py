"""A data set, split, with preprocessing that its test split has no say in."""

import math
from collections.abc import Callable, Hashable
from functools import cached_property, partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from app.datasets import novelty
from app.datasets.profile import FULL_SIZE, Array, Data
from app.datasets.splits import Fold, Splits, cross_validation_folds, folds, sampled
from app.evolution.genes import Params
from app.kinds import plain_features
from app.kinds.feed import VALUES_LOADED_AT_ONCE, Augmentation, Feed, PieceFeed, RowFeed, in_parts
from app.modules.base import Context
from app.modules.layers import Tensor, pooled
from app.targets.base import Fitting, Target, Truth
from app.targets.linear import Matrix
from app.targets.registry import BY_TASK

MOST_BYTES_HELD = 2**27
"""Of a data set's stored form, in one tensor. More is read from disk, a piece at a time."""
VALUES_FOR_AN_ENCODING = 2**21
KEPT_FEEDS = 12
KEPT_VALUES = 2**26
VALUES_AT_ONCE = 2**18
ROWS_IN_AN_EAGER_CALL = 8192
ROWS_AT_ONCE = 1024
"""A forest holds several numbers for each row and tree."""


class Pipeline:
    """Values take three forms: raw, as the user has them; stored, as in `x`; and encoded for a network.

    This class handles rows that are one array each. Other kinds override what differs.
    """

    feed_genes: tuple[str, ...] = ()
    """The training genes that `encode` and `augmentation` read."""

    values_at_once = VALUES_AT_ONCE
    rows_at_once = ROWS_IN_AN_EAGER_CALL
    """Both in one eager call of a delivered model."""

    def __init__(self, data: Data, splits: Splits, fitting: Fitting) -> None:
        self.profile, self.arrays, self.splits = data.profile, data.arrays, splits
        self.x, self.y = data.arrays["x"], data.arrays["y"]
        weights = data.arrays.get("weight")
        self.data, self.truth = (
            data,
            Truth(self.y, None if weights is None else weights / weights[splits.train].mean()),
        )
        self.sample = sampled(data, splits.train, fitting.sample_rows or len(self.y))
        """The training rows that encodings are fitted on, and that screenings learn from."""
        self.test_rows_of_the_upload = splits.test
        self.is_large = len(self.y) > (fitting.sample_rows or len(self.y))
        self.target = BY_TASK[self.profile.task].fitted(self.profile, self.truth[splits.train], fitting)
        self.fitting, self._targets = fitting, {"auto": self.target}
        self._feeds: dict[Hashable, Feed] = {}
        self._encoders: dict[Hashable, keras.Model] = {}
        self.extractors: dict[str, Any] = {}
        """Probes keep their features here."""

    @property
    def raw_x(self) -> Array:
        """Every row as the delivered model takes it."""
        return self.arrays.get(FULL_SIZE, self.x)

    @property
    def row_values(self) -> int:
        """Of the stored form."""
        return math.prod(self.x.shape[1:])

    def target_for(self, genes: Params) -> Target:
        if (loss := genes.get("loss", "auto")) not in self._targets:
            self._targets[loss] = self.target.with_loss(loss, self.truth[self.splits.train])
        return self._targets[loss]

    def encode(self, stored: Any, genes: Params) -> Any:
        """Keras layers from stored values to a network's inputs. The delivered model holds the same."""
        raise NotImplementedError

    def tree_features(self, stored: Tensor, genes: Params) -> Tensor:
        """The same for a forest, which needs no scales and takes gaps as they are."""
        return stored

    def tree_matrix(self, genes: Params, rows: Array, fold: int = 0) -> Array:
        return np.asarray(self.tree_features(self.stored_rows(rows, fold), genes))

    def linear_features(self, learnt: Array) -> Callable[[Array], list[Matrix]]:
        """From rows to what a plain linear model reads, with the scales of those that it learns."""
        scores = plain_features.standard_scores(self.x[learnt])
        return lambda rows: [scores(self.x[rows])]

    def linear_size(self) -> tuple[float, float] | None:
        """About how many dense and how many sparse values that gives for a row, if the kind has them."""
        return self.row_values, 0

    def stored(self, fold: int) -> tf.Tensor:
        """Every row, as this fold's models see it. Only for data that `is_held`."""
        return self._stored

    def stored_rows(self, rows: Array, fold: int = 0) -> tf.Tensor:
        return tf.cast(
            tf.gather(self.stored(fold), rows) if self.is_held else _tensor(self.x[rows]), tf.float32
        )

    @cached_property
    def is_held(self) -> bool:
        small = math.prod(self.x.shape) * _held_type(self.x).itemsize <= MOST_BYTES_HELD
        return small or bool(self.fitting.cross_validation)

    def augmentation(self, genes: Params) -> Augmentation | None:
        return None

    def network_inputs(self, genes: Params) -> tuple[Any, Tensor, Context]:
        """A network's inputs, the tensor that enters its first module, and what else modules may read."""
        x = keras.Input(self.encoder(genes).output_shape[1:])
        return x, x, Context()

    def pool(self, x: Tensor, inputs: Any, genes: Params) -> Tensor:
        """One vector for each row, from the last module's output."""
        return pooled(x, genes)

    def before_output_layers(self, x: Tensor, inputs: Any, genes: Params) -> Tensor:
        """What a user's own output layers cannot do for themselves."""
        return x

    def encoder(self, genes: Params) -> keras.Model:
        if (key := self.feed_key(genes)) not in self._encoders:
            policy = keras.config.dtype_policy()
            keras.config.set_dtype_policy("float32")
            stored = keras.Input(self.x.shape[1:])
            self._encoders[key] = keras.Model(stored, self.encode(stored, genes))
            keras.config.set_dtype_policy(policy)
        return self._encoders[key]

    def feed(self, genes: Params, fold: int = 0) -> Feed:
        key = self.feed_key(genes), self.target_for(genes)
        self._feeds[key] = self._feeds.pop(key) if key in self._feeds else self.make_feed(genes)
        while len(self._feeds) > KEPT_FEEDS or sum(feed.size for feed in self._feeds.values()) > KEPT_VALUES:
            del self._feeds[next(iter(self._feeds))]
        return self._feeds[key]

    def drop_feeds(self) -> None:
        self._feeds.clear()
        vars(self).pop("_stored", None)

    def make_feed(self, genes: Params) -> Feed:
        encoder, augmentation, target = self.encoder(genes), self.augmentation(genes), self.target_for(genes)
        if self.is_held:
            return RowFeed(
                self._stored, self.targets(genes), encoder, augmentation, precompute=not self.is_large
            )
        return PieceFeed(
            lambda rows: (_tensor(self.x[rows]), target.encoded(self.y[rows])), encoder, augmentation
        )

    @cached_property
    def row_weights(self) -> Array | None:
        return self.target.row_weights(self.truth)

    def targets(self, genes: Params) -> Array:
        return self.target_for(genes).encoded(self.y)

    @cached_property
    def folds(self) -> list[Fold]:
        """Of each trial in the search."""
        if self.fitting.cross_validation:
            return cross_validation_folds(self.data, self.splits)
        return [Fold(self.splits.train, self.splits.validation, self.splits.validation)]

    @cached_property
    def scored_rows(self) -> Array:
        return np.sort(np.concatenate([fold.scored for fold in self.folds]))

    def refit_rows(self) -> Array:
        """What the final trainings learn from, between them."""
        return np.flatnonzero(self._marked(self.splits.train) | self._marked(self.splits.validation))

    def _marked(self, rows: Array) -> Array:
        marked = np.zeros(len(self.y), bool)
        marked[rows] = True
        return marked

    def final_fold(self, half: int | None) -> Fold:
        """One of them learns from all but this half of the validation rows."""
        rows, learnt = self.splits.validation, self._marked(self.refit_rows())
        if half is not None:
            own = folds(self.data, rows, 2, 0)
            learnt &= ~self._marked(rows[own == half % (own.max() + 1)]) | self._marked(self.splits.train)
        held_out = rows[~learnt[rows]]
        return Fold(np.flatnonzero(learnt), held_out, held_out if len(held_out) else rows)

    def input_training_rows(self) -> Array:
        """The rows of `x` that scales are fitted on."""
        return self.sample

    def encoding_rows(self) -> Array:
        """Fewer of those, if the data is large. Many candidates fit an encoding of their own."""
        rows = self.input_training_rows()
        step = -(-len(rows) * self.x.shape[1] // VALUES_FOR_AN_ENCODING)
        return rows[:: step if self.is_large else 1]

    def input_rows(self) -> Array:
        """The rows of `x` whose values the delivered model knows."""
        return self.sample if self.is_large else self.refit_rows()

    def raw_inputs(self) -> tuple[Any, Any]:
        """The delivered model's inputs, and the same values in their stored form."""
        x = keras.Input(self.raw_x.shape[1:], name="x")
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
            "shape": list(self.raw_x.shape[1:]),
        } | self.describe_values()
        columns = [column.name for column in self.profile.columns]
        return [described | ({"columns": columns} if columns else {})]

    def describe_values(self) -> dict[str, Any]:
        return {"values": "numbers on the upload's scale", "range": self.value_range(self.input_rows())}

    def value_range(self, rows: Array) -> list[float] | None:
        ranges = (
            value_range(self.x[each]) for each in in_parts(rows, VALUES_LOADED_AT_ONCE // self.row_values)
        )
        return value_range(np.array([each or [np.nan] * 2 for each in ranges]))

    def raw(self, rows: Array) -> Any:
        """These rows as a user would give them to the delivered model."""
        return tf.cast(self.raw_x[rows], tf.float32)

    def pieces(self, rows: Array) -> list[Array]:
        """Each is small enough for one eager call."""
        return in_parts(rows, min(self.rows_at_once, self.values_at_once // self.row_values))

    def predict(self, model: keras.Model, rows: Array) -> Array:
        outputs = [model(self.raw(each)).numpy() for each in self.pieces(rows)]
        return self.target.from_model(np.concatenate(outputs).astype("float64"))

    @cached_property
    def _stored(self) -> tf.Tensor:
        x = np.empty(self.x.shape, _held_type(self.x))
        for rows in in_parts(np.arange(len(x)), VALUES_LOADED_AT_ONCE // self.row_values):
            x[rows] = self.x[rows]
        # A GPU cannot gather bytes, and would send them all back at each step.
        with tf.device("/CPU:0" if self.x.dtype == np.uint8 else None):
            return tf.constant(x)

    def feed_key(self, genes: Params) -> Hashable:
        return tuple(genes.get(name) for name in self.feed_genes)


def _held_type(x: Array) -> np.dtype[Any]:
    return np.dtype("uint8" if x.dtype == np.uint8 else "float32")


def _tensor(x: Array) -> tf.Tensor:
    return tf.constant(x.astype(_held_type(x), copy=False))


def signature(model: keras.Model) -> Any:
    """A dict by name, or the one input."""
    return keras.tree.map_structure(lambda x: tf.TensorSpec(x.shape, x.dtype, x.name), model.input)


def traced(model: keras.Model) -> Callable[[Any], Array]:
    function = tf.function(lambda x: model(x, training=False), autograph=False).get_concrete_function(
        signature(model)
    )
    return lambda inputs: np.asarray(function(inputs))


def in_pieces(function: Callable[[Any], Array], inputs: Any, most: int = ROWS_AT_ONCE) -> Array:
    """For rows that are independent of each other."""
    arrays = tf.nest.flatten(inputs)
    step = max(1, min(most, VALUES_AT_ONCE // sum(array[:1].size for array in arrays)))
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
