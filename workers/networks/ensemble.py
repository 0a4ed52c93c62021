"""The delivered model: raw inputs, preprocessing, the trained networks, and the target's calibrated head."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import layers

from app.datasets.profile import Array
from app.evolution.state import Genome
from app.keras_internals import producer, sources
from app.kinds.pipeline import Pipeline
from app.modules.base import ModuleType
from app.modules.layers import Tensor
from app.search.config import JobConfig
from app.targets.base import HeldOut
from app.targets.intervals import Scored
from workers.networks.assembly import assemble, smoothing


@dataclass(frozen=True)
class Trained:
    genome: Genome
    weights: list[Array]
    held_out: Array
    """The validation rows that it did not learn."""


@dataclass(frozen=True)
class Ensemble:
    model: keras.Model
    parameters: int
    """Of the networks."""
    decision: dict[str, Any]
    validation: Scored | None
    """Each row is predicted by the networks that did not learn it. None if they all learnt every row."""
    validation_rows: Array


def deliverable(
    pipeline: Pipeline, config: JobConfig, types: Mapping[str, ModuleType], members: list[Trained]
) -> Ensemble:
    # The weights are float32 however they were trained, and runtimes disagree on half-precision arithmetic.
    config = config.replace(training=config.training.replace(dtype="float32"))
    inputs, stored = pipeline.raw_inputs()
    outputs, encoded, held_out, parameters = [], {}, [], 0
    for number, member in enumerate(members, 1):
        network = assemble(pipeline, member.genome, config, types).model
        network.set_weights(member.weights)
        network.name, parameters = f"network_{number}", parameters + network.count_params()
        genes = member.genome.blueprint.hyperparameters
        if (key := tuple(genes.get(name) for name in pipeline.feed_genes)) not in encoded:
            encoded[key] = pipeline.encode(stored, genes)
        outputs.append(network(encoded[key]))
        if len(rows := member.held_out):
            held_out.append(HeldOut(rows, pipeline.outputs(network, genes, rows), smoothing(member.genome)))
    calibration, validation, rows = _calibrated(
        pipeline, config.metric, held_out if len(held_out) == len(members) else []
    )
    output = pipeline.target.head(outputs, [smoothing(member.genome) for member in members], calibration)
    _yield_names_to(inputs, output)
    model = keras.Model(inputs, output, name="neatwork")
    if validation:
        return Ensemble(model, parameters, validation.decision, validation, rows)
    rows = pipeline.splits.validation
    decision = pipeline.target.decision(config.metric, pipeline.truth[rows], pipeline.predict(model, rows))
    return Ensemble(model, parameters, decision, None, rows)


def _calibrated(
    pipeline: Pipeline, metric: str, held_out: list[HeldOut]
) -> tuple[dict[str, Any], Scored | None, Array]:
    if not held_out:
        return {}, None, np.zeros(0, int)
    calibration, rows, predictions = pipeline.target.calibrated(pipeline.truth, held_out)
    decision = pipeline.target.decision(metric, pipeline.truth[rows], predictions)
    return calibration, Scored(pipeline.target, metric, pipeline.truth[rows], predictions, decision), rows


def _yield_names_to(inputs: Any, output: Tensor) -> None:
    """Keras wants unique names, and a column may be called `average` or `stack`, as an operation is."""
    reserved = {x.name for x in keras.tree.flatten(inputs)}
    pending, seen = [output], set()
    while pending:
        tensor = pending.pop()
        operation = producer(tensor)
        if id(tensor) not in seen and not isinstance(operation, layers.InputLayer):
            seen.add(id(tensor))
            pending += sources(tensor)
            while operation.name in reserved:
                operation.name += "_"
