"""Carrying a trained network over to new data, whose encoded features are others.

New rows move a table's bins, and change which categories get a feature. So a dense layer that reads the
features is fitted by least squares, to give from the new ones what it gave from the old.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy.stats import sem

from app.datasets.profile import Array
from app.evolution.genes import Params
from app.evolution.state import Genome
from app.kinds.pipeline import Pipeline
from app.modules.base import ModuleType
from app.search.config import JobConfig
from workers.assignment import Bag
from workers.networks.assembly import assemble

ROWS = 4096
MOST_FEATURES = ROWS
RIDGE = 1e-4
CLEAR_LEAD = 3
"""In standard errors."""


class Transfer:
    def __init__(
        self, earlier: Pipeline, pipeline: Pipeline, config: JobConfig, types: Mapping[str, ModuleType]
    ) -> None:
        self.pipelines, self.config, self.types = (earlier, pipeline), config, types

    def weights(self, genome: Genome, trained: list[Array]) -> list[Array]:
        """Raises `ValueError` if they do not fit the genome's network on the new data."""
        old, new = (assemble(each, genome, self.config, self.types).model for each in self.pipelines)
        old.set_weights(trained)
        if len(new.input_shape) == 2 and new.input_shape[1] <= MOST_FEATURES:
            self._carry_over(old, new, genome.blueprint.hyperparameters)
        else:  # Images and sequences are only scaled, so their features stay what they were.
            new.set_weights(trained)
        return list(new.get_weights())

    def knows_the_validation_rows(self, genome: Genome, weights: list[Array], bag: Bag) -> bool:
        """Whether it does clearly better on them than it did on those of `bag`, which it had not learnt.

        Then they are likely its own training rows, edited: with an age counted on, or an image saved anew.
        """
        (earlier, pipeline), genes = self.pipelines, genome.blueprint.hyperparameters
        rows = np.random.default_rng(0).permutation(pipeline.splits.validation)[:ROWS]
        if min(len(rows), len(bag.rows)) < 2:
            return False
        network, encoder = assemble(pipeline, genome, self.config, self.types).model, pipeline.encoder(genes)
        network.set_weights(weights)
        pieces = (pipeline.stored_rows(each) for each in pipeline.pieces(rows))
        outputs = np.concatenate([network(encoder(each)) for each in pieces]).astype("float64")
        before, now = _errors(earlier, genes, bag.rows, bag.outputs), _errors(pipeline, genes, rows, outputs)
        return bool(before.mean() - now.mean() > CLEAR_LEAD * np.hypot(sem(before), sem(now)))

    def _carry_over(self, old: keras.Model, new: keras.Model, genes: Params) -> None:
        for before, variable in zip(old.weights, new.weights, strict=True):
            if before.shape == variable.shape:
                variable.assign(before)
        x_old, x_new = (each.encoder(genes)(x) for each, x in zip(self.pipelines, self._stored, strict=True))
        for place, (before, layer) in enumerate(zip(_dense(old), _dense(new), strict=True)):
            if not place or before.kernel.shape != layer.kernel.shape:
                sources = _at(new, layer.input, x_new)
                _refit(layer, sources, _at(old, before.input, x_old) @ before.kernel.numpy())

    @cached_property
    def _stored(self) -> tuple[Any, Any]:
        """The same training rows, as each pipeline stores them."""
        earlier, pipeline = self.pipelines
        rows = np.random.default_rng(0).permutation(pipeline.splits.train)[:ROWS]
        as_earlier = keras.Model(*earlier.raw_inputs())
        pieces = [as_earlier(pipeline.raw(piece)) for piece in pipeline.pieces(rows)]
        return tf.concat(pieces, 0), pipeline.stored_rows(rows)


def _errors(pipeline: Pipeline, genes: Params, rows: Array, outputs: Array) -> Array:
    """Of each row. Not squared, as a few outliers would then hide any difference."""
    target = pipeline.target_for(genes)
    predictions = target.predictions(outputs, genes.get("label_smoothing", 0), {})
    return np.asarray(np.linalg.norm(target.residuals(pipeline.y[rows], predictions), axis=1))


def _dense(model: keras.Model) -> list[Any]:
    return [each for each in model.layers if isinstance(each, keras.layers.Dense)]


def _at(model: keras.Model, tensor: Any, x: Any) -> Array:
    return np.asarray(x if tensor is model.input else keras.Model(model.input, tensor)(x), "float32")


def _refit(layer: Any, sources: Array, products: Array) -> None:
    mean = sources.mean(0)
    centred = sources - mean
    gram = (centred.T @ centred).astype("float64") + RIDGE * len(sources) * np.eye(len(mean))
    kernel = np.linalg.solve(gram, centred.T @ products)
    layer.kernel.assign(kernel)
    if layer.use_bias:
        layer.bias.assign_add(products.mean(0) - mean @ kernel)
