"""The delivered model: raw inputs, preprocessing, and a weighted mean of calibrated models."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from app.datasets.profile import Array
from app.evolution.genes import Params
from app.evolution.state import Genome
from app.keras_internals import called_as, producer, sources
from app.kinds.columns import Columns, Swaps
from app.kinds.feed import in_parts
from app.kinds.pipeline import Pipeline
from app.modules.base import ModuleType
from app.modules.layers import Tensor
from app.search.config import JobConfig
from app.search.trial import probe, training_genes, whole_model
from app.targets.base import Json, pooled
from app.targets.intervals import Scored
from workers.assignment import Bag
from workers.forests.walking import Forests
from workers.networks.assembly import assemble
from workers.probes.heads import Heads
from workers.probes.texts import Sentences

VALUES_IN_AN_EAGER_CALL = 2**25


@dataclass(frozen=True)
class Part:
    genome: Genome
    bag: Bag
    votes: int = 1


class Ensemble:
    def __init__(
        self, pipeline: Pipeline, config: JobConfig, types: Mapping[str, ModuleType], parts: list[Part]
    ) -> None:
        self.pipeline, self.types = pipeline, types
        # Weights are float32 however they were trained, and runtimes disagree on half-precision arithmetic.
        self.config = config.replace(training=config.training.replace(dtype="float32"))
        self._forests: list[Forests] = []
        self._networks, self._encoded, self._held_out = 0, dict[Any, Tensor](), list[tuple[Array, Array]]()
        inputs, self._stored = pipeline.raw_inputs()
        self.probes = Heads(pipeline, inputs, self._stored)
        output = _mean([head for part in parts for head in [self._head(part)] * part.votes])
        _yield_names_to(inputs, output)
        self.model = keras.Model(inputs, output, name="neatwork")

    @contextmanager
    def quickened(self) -> Iterator[None]:
        """For eager calls. Loading the forests takes time, so inner blocks leave that to the outermost."""
        forests, self._forests = self._forests, []
        try:
            with ExitStack() as stack:
                for each in forests:
                    stack.enter_context(each.walked_by_lightgbm())
                yield
        finally:
            self._forests = forests

    def predict(self, rows: Array) -> Array:
        with self.quickened():
            if self.probes.costly:
                return np.concatenate(list(map(self._predict_from_storage, self.pipeline.pieces(rows))))
            parts = in_parts(rows, self._rows_at_once)
            return np.concatenate([self.pipeline.predict(self.model, part) for part in parts])

    @cached_property
    def _rows_at_once(self) -> int:
        """An eager call holds the outputs of all its operations until it ends. A graph is not divided.

        This grows with the members. What happens inside one of them is bounded by `Pipeline.pieces`.
        """
        if self.pipeline.profile.graphs:
            return sys.maxsize
        outputs = keras.tree.flatten([operation.output for operation in self.model.operations])
        return VALUES_IN_AN_EAGER_CALL // sum(math.prod(size or 1 for size in x.shape[1:]) for x in outputs)

    def _predict_from_storage(self, piece: Array) -> Array:
        with self.probes.answering_from_storage(piece) as further:
            return self.pipeline.predict(lambda x: self.model(x | further if further else x), piece)

    def runner(self, columns: Columns, description: Json) -> Callable[[Swaps], Array]:
        """The model's output, by eager calls. Texts have the vectors that the search computed."""
        swapped, described = columns.swapper(self.pipeline.data), {"inputs": description["inputs"]}
        encoders = {each: model for each, model in self.probes.costly.items() if isinstance(each, Sentences)}

        def run(swaps: Swaps) -> Array:
            inputs = tf.nest.map_structure(tf.constant, self.pipeline.model_inputs(described, swapped(swaps)))
            with self.quickened(), ExitStack() as stack:
                for each, model in encoders.items():
                    vectors = tf.constant(_swapped_vectors(each, swaps))
                    stack.enter_context(called_as(model, lambda *_, vectors=vectors, **__: vectors))
                    inputs |= dict.fromkeys(each.inputs.values(), tf.zeros((len(swaps), 1), tf.int32))
                return np.asarray(self.model(inputs))

        return lambda swaps: np.concatenate(
            [run(swaps[part]) for part in in_parts(np.arange(len(swaps)), self._rows_at_once)]
        )

    @cached_property
    def validation(self) -> tuple[Array, Scored]:
        """Rows, each predicted by the members that did not learn it; or by the model, if they all did."""
        pipeline, metric = self.pipeline, self.config.metric
        known = pooled(*zip(*self._held_out, strict=True)) if self._held_out else None
        if not (known and pipeline.target.scorable(metric, pipeline.truth[known[0]])):
            known = pipeline.scored_rows, self.predict(pipeline.scored_rows)
        rows, predictions = known
        decision = pipeline.target.decision(metric, truth := pipeline.truth[rows], predictions)
        decision = pipeline.target.with_intervals(decision, truth, predictions)
        return rows, Scored(pipeline.target, metric, truth, predictions, decision)

    def _head(self, part: Part) -> Tensor:
        genes, bag, calibration = training_genes(part.genome), part.bag, {}
        target, smoothing = self.pipeline.target_for(genes), genes.get("label_smoothing", 0)
        if len(bag.rows):
            calibration = target.calibration(self.pipeline.truth[bag.rows], bag.outputs, smoothing)
            predictions = target.predictions(bag.outputs, smoothing, calibration)
            self._held_out += [(bag.rows, predictions)] * part.votes
        return target.head(self._outputs(part, genes), smoothing, calibration)

    def _outputs(self, part: Part, genes: Params) -> Tensor:
        if probe(part.genome):
            return self.probes.outputs(part.genome, part.bag)
        return (self._forest if whole_model(part.genome) else self._network)(part, genes)

    def _network(self, part: Part, genes: Params) -> Tensor:
        if (key := self.pipeline.feed_key(genes)) not in self._encoded:
            self._encoded[key] = self.pipeline.encode(self._stored, genes)
        outputs = []
        for weights in part.bag.members:
            network = assemble(self.pipeline, part.genome, self.config, self.types).model
            network.set_weights(weights)
            self._networks += 1
            network.name = f"network_{self._networks}"
            outputs.append(network(self._encoded[key]))
        return _mean(outputs)

    def _forest(self, part: Part, genes: Params) -> Tensor:
        target, x = self.pipeline.target_for(genes), self.pipeline.tree_features(self._stored, genes)
        forests = Forests.of(
            part.bag.members, target.objectives(self.pipeline.truth), x.shape[1], target.width
        )
        self._forests.append(forests)
        forests.model.name = f"forest_{len(self._forests)}"
        return forests.model(x)


def _swapped_vectors(sentences: Sentences, swaps: Swaps) -> Array:
    by_column = zip(
        sentences.inputs, np.split(sentences.matrix(0), len(sentences.inputs), axis=1), strict=True
    )
    return np.hstack([vectors[swaps.sources(at)] for at, vectors in by_column])


def _mean(tensors: list[Tensor]) -> Tensor:
    """A tensor that stands several times weighs more. Unlike a factor, that is exact in float64."""
    return layers.Average(dtype=tensors[0].dtype)(tensors) if len(set(map(id, tensors))) > 1 else tensors[0]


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
