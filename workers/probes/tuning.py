"""Fine-tuning a backbone's last blocks on the others' outputs, from a linear probe (Kumar et al., 2022)."""

import math
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from app.datasets.profile import Array
from app.evolution.genes import Params
from app.evolution.state import Optimizer
from app.kinds.feed import Feed, Noise
from app.kinds.pipeline import Pipeline
from app.modules.layers import Tensor, through, with_weights
from app.modules.probes import TUNABLE_BLOCKS
from app.search.trial import Trial
from app.targets import linear
from workers.assignment import Assignment, Bag, check_sizes
from workers.networks import anatomy, fitting
from workers.networks.assembly import Network
from workers.probes.backbones import Backbone
from workers.probes.extractor import Extractor
from workers.published import backbones

PROBE_STEPS = 50
BATCH_SIZE = 16
ADAM = {"beta_1": 0.9, "beta_2": 0.99, "epsilon": 1e-7}


def extractors(pipeline: Pipeline, genes: Params) -> list[tuple[Extractor, float]]:
    return [(Trunk(pipeline, genes["backbone"], genes["side"]), 1)]


class Trunk(Backbone):
    """A backbone without its last blocks. A stored row ends with the whole one's features, for the probe."""

    def __init__(self, pipeline: Pipeline, network: str, side: int) -> None:
        super().__init__(pipeline, network, side)
        self.name = f"trunk of {self.name}"

    @property
    def key(self) -> object:
        return super().key, TUNABLE_BLOCKS

    def _cut(self) -> tuple[list[Any], list[Any], int]:
        blocks, unit = backbones.blocks(self.network)
        at = max(1, len(blocks) - 1 - TUNABLE_BLOCKS)
        return blocks[:at], blocks[at:], unit

    def _trunk_and_rest(self) -> tuple[keras.Model, list[Any]]:
        (lower, upper, unit), x = self._cut(), keras.Input(self.pipeline.raw_x.shape[1:])
        return keras.Model(x, through(self.prepared(x, unit), lower)), upper

    def model(self) -> keras.Model:
        trunk, rest = self._trunk_and_rest()
        both = [layers.Flatten()(trunk.output), through(trunk.output, rest)]
        return keras.Model(trunk.input, keras.ops.cast(layers.Concatenate()(both), "float16"))

    def layers(self, inputs: Any, stored: Tensor) -> Tensor:
        trunk, _ = self._trunk_and_rest()
        return trunk(inputs)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        trunk, _ = self._trunk_and_rest()
        return tuple(trunk.output_shape[1:])

    def outputs(self, rows: Array) -> Array:
        return self.matrix(0)[rows, : math.prod(self.shape)].astype("float32").reshape(-1, *self.shape)

    def top(self, tuned: int, head: list[Array]) -> keras.Model:
        """The other blocks, of which the last so many learn, and a dense layer."""
        blocks, x = self._cut()[1], keras.Input(self.shape)
        if frozen := blocks[: -tuned - 1]:
            keras.Model(x, y := through(x, frozen)).trainable = False
        features = through(y if frozen else x, blocks[len(frozen) :])
        return keras.Model(x, with_weights(layers.Dense(len(head[1])), features, head))


class _Outputs(Feed):
    """The trunk's stay in NumPy, as a tensor would be a second copy."""

    rows_at_once = BATCH_SIZE

    def __init__(self, trunk: Trunk, targets: Array) -> None:
        super().__init__(targets)
        self.trunk = trunk

    def forward(self, model: keras.Model, rows: tf.Tensor, noise: Noise | None) -> tf.Tensor:
        x = tf.numpy_function(self.trunk.outputs, [rows], tf.float32)
        return model(tf.ensure_shape(x, [rows.shape[0], *self.trunk.shape]), training=noise is not None)


def fit(assignment: Assignment, trial: Trial, trunk: Trunk) -> tuple[Bag, float]:
    genome, config, genes = assignment.genome, assignment.config, assignment.genes
    optimizer = Optimizer(class_name="Adam", config=ADAM | {"learning_rate": genes["learning_rate"]})
    blueprint = genome.blueprint.replace(optimizer=optimizer, hyperparameters={"schedule": "cosine"})
    as_a_network = replace(
        assignment,
        genome=genome.replace(blueprint=blueprint),
        config=config.replace(training=config.training.replace(batch_size=BATCH_SIZE)),
        order=assignment.order.replace(most_flops=None),
    )
    feed = _Outputs(trunk, assignment.pipeline.targets(genes))
    return fitting.fit(as_a_network, trial, lambda at: _network(assignment, trunk, at), feed)


def _network(assignment: Assignment, trunk: Trunk, at: int) -> Network:
    model = trunk.top(assignment.genes["blocks"], _probe(assignment, trunk, assignment.folds[at].learnt))
    check_sizes(assignment.config, "It", {"parameters": (parameters := model.count_params())})
    shown = [
        anatomy.layer_of(trunk.name, math.prod(trunk.shape), 0, trunk.flops),
        anatomy.layer_of("its last blocks, and Dense", assignment.target.width, parameters, 0),
    ]
    diagram = anatomy.of_whole_model(assignment.genome, assignment.pipeline.profile.shape, shown)
    return Network(model, parameters, trunk.flops, diagram)


def _probe(assignment: Assignment, trunk: Trunk, rows: Array) -> list[Array]:
    """A dense layer's weights. A random one would send gradients that spoil the blocks."""
    target, x = assignment.target, trunk.matrix(0)[rows, math.prod(trunk.shape) :].astype("float32")
    centre, factors = trunk.scaling(x, rows, assignment.genes)
    blocks = [((x - centre) * factors).astype("float32"), np.ones((len(x), 1), "float32")]
    slope = linear.slope_of(target.objectives(assignment.pipeline.truth), rows, "log")
    *_, weights = islice(linear.descent(blocks, slope, target.width, assignment.genes["l2"]), PROBE_STEPS)
    kernel = weights[:-1] * factors[:, None]
    return [kernel, weights[-1] - centre @ kernel]
