"""The one training path: many steps in one traced `tf.while_loop`, over rows that a feed holds in tensors.

Tracing costs more than training a small network. So for plain dense networks the widths, rates and
weights are run-time inputs, and one trace serves every network of the same structure.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from app.datasets.profile import Array
from app.evolution.state import Optimizer
from app.keras_internals import is_shared, replace_variable, sources
from app.kinds.feed import Feed, Noise, in_parts
from app.targets.classes import cross_entropy
from workers.networks import shortcuts, updates

ELASTIC_LAYERS = (
    *(layers.InputLayer, layers.Dense, layers.Dropout, layers.Activation, layers.Concatenate),
    *(layers.Add, layers.Average, layers.Multiply, layers.Maximum, layers.Minimum, layers.Rescaling),
)
KEPT_PROGRAMS = 60
FLOAT16_LOSS_SCALE = 256.0


@dataclass(frozen=True)
class Recipe:
    optimizer: Optimizer
    seed: int
    row_weights: Array | None = None
    label_smoothing: float = 0.0
    loss: Callable[[tf.Tensor, tf.Tensor, tf.Tensor], tf.Tensor] = cross_entropy
    """The same for all that train on one feed."""


class Program:
    """Owns the model that it is made from: its layers and variables are changed."""

    def __init__(self, model: keras.Model, feed: Feed, recipe: Recipe, elastic: bool) -> None:
        self.model, self.feed, self.row_losses = model, feed, recipe.loss
        self.row_weights, self.scale = recipe.row_weights, _loss_scale(model)
        self.noise: Noise | None = None
        self.dropout_rates: tf.Tensor = None
        for position, layer in enumerate(_dropouts(model)):
            layer.call = partial(self._dropout, position)
        shortcuts.install(model)
        if elastic:
            for weight in model.weights:
                replace_variable(weight, tf.Variable(weight.value, shape=[None] * len(weight.shape)))
        self.variables = [weight.value for weight in model.weights]
        update = updates.FusedUpdate if updates.is_fused(recipe.optimizer) else updates.KerasUpdate
        self.update: updates.FusedUpdate | updates.KerasUpdate = update(
            recipe.optimizer, model.trainable_weights
        )
        self.inputs = _inputs(model, recipe)
        self._executor = _executor(model)
        self.traced: dict[int, Any] = {}
        self._infer = _trace(lambda rows: feed.forward(model, rows, None), tf.TensorSpec([None], tf.int32))

    def load(self, model: keras.Model, recipe: Recipe) -> None:
        """Start afresh as another network of the same structure."""
        for variable, weight in zip(self.variables, model.weights, strict=True):
            variable.assign(weight.value)
        self.update.reset()
        self.inputs, self.row_weights = _inputs(model, recipe), recipe.row_weights

    def train(self, batches: Array, rates: Array, first_step: int) -> Array:
        """One step for each row of `batches`, at its learning rate. Returns each step's loss."""
        steps = max(1, self.feed.rows_loaded_at_once // batches.shape[1])
        return np.concatenate(
            [
                self._train(batches[at : at + steps], rates[at : at + steps], first_step + at)
                for at in range(0, len(batches), steps)
            ]
        )

    def _train(self, batches: Array, rates: Array, first_step: int) -> Array:
        weights = batches[:0] if self.row_weights is None else self.row_weights[batches]
        floats = (tf.constant(each.astype("float32")) for each in (weights, rates))
        arguments = tf.constant(self.feed.load(batches), tf.int32), *floats, tf.constant(first_step)
        with tf.experimental.function_executor_type(self._executor):
            losses: Array = self._traced(batches.shape[1])(*arguments, *self.inputs).numpy()
        return losses

    def _traced(self, size: int) -> Any:
        if size not in self.traced:
            specs = [
                tf.TensorSpec([None, size], tf.int32),
                tf.TensorSpec([None, size]),
                tf.TensorSpec([None]),
                tf.TensorSpec([], tf.int32),
            ]
            self.traced[size] = _trace(self._loop, *specs, *map(tf.TensorSpec.from_tensor, self.inputs))
        return self.traced[size]

    def outputs(self, rows: Array) -> Array:
        outputs = [
            self._infer(tf.constant(piece, tf.int32)).numpy()
            for loaded in map(self.feed.load, in_parts(rows, self.feed.rows_loaded_at_once))
            for piece in in_parts(loaded, self.feed.rows_at_once)
        ]
        return np.concatenate(outputs).astype("float64")

    def weights(self) -> list[Array]:
        return [variable.numpy() for variable in self.variables]

    def _loop(
        self,
        batches: tf.Tensor,
        row_weights: tf.Tensor,
        rates: tf.Tensor,
        first_step: tf.Tensor,
        *inputs: tf.Tensor,
    ) -> tf.Tensor:
        numbers, dropout_rates, key = inputs
        smoothing, *optimizer_rates = tf.unstack(numbers)
        self.dropout_rates = tf.unstack(dropout_rates)

        def step(index: tf.Tensor, losses: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
            rows, self.noise = tf.gather(batches, index), Noise(key, first_step + index)
            with tf.GradientTape() as tape:
                weights = None if self.row_weights is None else tf.gather(row_weights, index)
                loss = self._loss(rows, smoothing, weights)
                scaled = loss * self.scale if self.scale != 1 else loss
            gradients = tape.gradient(scaled, [weight.value for weight in self.model.trainable_weights])
            self.update(
                [self._unscaled(gradient) for gradient in gradients],
                tf.gather(rates, index),
                first_step + index,
                dict(zip(updates.RATES, optimizer_rates, strict=True)),
            )
            return index + 1, losses.write(index, loss)

        count = tf.shape(batches)[0]
        start = (0, tf.TensorArray(tf.float32, count, element_shape=[]))
        return tf.while_loop(lambda index, _: index < count, step, start, parallel_iterations=1)[1].stack()

    def _loss(self, rows: tf.Tensor, smoothing: tf.Tensor, weights: tf.Tensor | None) -> tf.Tensor:
        outputs = tf.cast(self.feed.forward(self.model, rows, self.noise), tf.float32)
        outputs.set_shape([rows.shape[0], self.model.output_shape[-1]])
        losses = self.row_losses(outputs, tf.gather(self.feed.targets, rows), smoothing)
        loss = tf.reduce_mean(losses if weights is None else losses * weights)
        return sum(self.model.losses, loss)

    def _unscaled(self, gradient: Any) -> Any:
        if gradient is None:
            return None
        gradient = tf.convert_to_tensor(gradient)
        if self.scale == 1:
            return gradient
        return tf.where(tf.math.is_finite(gradient), gradient / self.scale, 0.0)

    def _dropout(self, position: int, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not training or self.noise is None:
            return inputs
        mask = self.noise.dropout_mask(tf.shape(inputs), self.dropout_rates[position])
        return inputs * tf.cast(mask, inputs.dtype)


def _trace(function: Any, *specs: tf.TensorSpec) -> Any:
    return tf.function(function, autograph=False).get_concrete_function(*specs)


def _executor(model: keras.Model) -> str:
    """A dense network's operations are so small that scheduling them is a fifth of its training."""
    flat = [len(x.shape) for x in model.inputs] == [2]
    return "SINGLE_THREADED_EXECUTOR" if flat and not tf.config.list_logical_devices("GPU") else ""


def _dropouts(model: keras.Model) -> list[Any]:
    return [layer for layer in model.layers if type(layer) is layers.Dropout and layer.noise_shape is None]


def _loss_scale(model: keras.Model) -> float:
    return FLOAT16_LOSS_SCALE if any(layer.compute_dtype == "float16" for layer in model.layers) else 1.0


def _inputs(model: keras.Model, recipe: Recipe) -> list[tf.Tensor]:
    numbers = [recipe.label_smoothing, *(recipe.optimizer.config.get(name, 0) for name in updates.RATES)]
    floats = (numbers, [layer.rate for layer in _dropouts(model)])
    return [*(tf.constant(values, tf.float32) for values in floats), tf.constant([recipe.seed], tf.uint64)]


def _structure(model: keras.Model, recipe: Recipe) -> tuple[Any, ...] | None:
    """What an elastic trace depends on, or None if the network needs a trace of its own."""
    if not updates.is_fused(recipe.optimizer) or not all(map(_is_elastic, model.operations)):
        return None
    position = {id(layer.output): index for index, layer in enumerate(model.operations)}
    wiring = tuple(
        (
            type(layer),
            layer.compute_dtype,
            *(getattr(layer, name, None) for name in ("activation", "use_bias", "axis")),
            repr((layer.scale, layer.offset)) if type(layer) is layers.Rescaling else None,
            *(position[id(source)] for source in sources(layer.output)),
        )
        for layer in model.operations
    )
    return wiring, model.output_shape, updates.structure(recipe.optimizer), recipe.row_weights is None


def _is_elastic(layer: Any) -> bool:
    known = type(layer) in ELASTIC_LAYERS or shortcuts.is_scaling(layer)
    if not known or is_shared(layer) or not layer.trainable:
        return False
    special = ("kernel_regularizer", "bias_regularizer", "activity_regularizer", "noise_shape")
    own_rules = any(weight.constraint is not None for weight in layer.weights)
    return not own_rules and not any(getattr(layer, name, None) for name in special)


def program_for(model: keras.Model, feed: Feed, recipe: Recipe, earlier: Program | None = None) -> Program:
    """`earlier` trained a network of the same genome on the same feed."""
    if earlier and updates.is_fused(recipe.optimizer):
        earlier.load(model, recipe)
        return earlier
    if (structure := _structure(model, recipe)) is None:
        return Program(model, feed, recipe, elastic=False)
    program: Program | None = feed.programs.pop(structure, None)
    if program:
        program.load(model, recipe)
    feed.programs[structure] = program = program or Program(model, feed, recipe, elastic=True)
    if len(feed.programs) > KEPT_PROGRAMS:
        del feed.programs[next(iter(feed.programs))]
    return program
