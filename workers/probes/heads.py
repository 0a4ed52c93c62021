"""Probes in a delivered model. Those that read the same features share them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from app.datasets.profile import Array
from app.evolution.state import Genome
from app.keras_internals import called_as, producer
from app.kinds.pipeline import Pipeline
from app.modules.layers import Tensor, with_weights
from app.modules.probes import TUNABLE_BLOCKS
from workers.assignment import Bag
from workers.probes import features
from workers.probes.extractor import Costly, Extractor
from workers.probes.tuning import Trunk


class Heads:
    def __init__(self, pipeline: Pipeline, inputs: Any, stored: Tensor) -> None:
        self.pipeline, self.inputs, self.stored = pipeline, inputs, stored
        self._features: dict[str, tuple[Extractor, Tensor]] = {}

    def outputs(self, genome: Genome, bag: Bag) -> Tensor:
        if isinstance(trunk := features.of(self.pipeline, genome)[0][0], Trunk):
            return self._tuned(trunk, bag)
        return self._linear(genome, bag)

    def _tuned(self, trunk: Trunk, bag: Bag) -> Tensor:
        outputs = []
        for weights in bag.members:
            (top := trunk.top(TUNABLE_BLOCKS, weights[-2:])).set_weights(weights)
            outputs.append(top(self._of(trunk)))
        return layers.Average()(outputs) if outputs[1:] else outputs[0]

    def _linear(self, genome: Genome, bag: Bag) -> Tensor:
        """The mean of linear models is one too."""
        *kernels, bias = (np.mean(each, axis=0) for each in zip(*bag.members, strict=True))
        parts: list[Tensor] = []
        for (extractor, _), kernel in zip(features.of(self.pipeline, genome), kernels, strict=True):
            dense = layers.Dense(len(bias), use_bias=not parts, kernel_initializer="zeros")
            parts.append(with_weights(dense, self._of(extractor), [kernel, *[bias] * (not parts)]))
        return layers.Add()(parts) if parts[1:] else parts[0]

    def _of(self, extractor: Extractor) -> Tensor:
        if extractor.name not in self._features:
            self._features[extractor.name] = extractor, extractor.layers(self.inputs, self.stored)
        return self._features[extractor.name][1]

    @property
    def costly(self) -> dict[Costly, keras.Model]:
        return {each: producer(x) for each, x in self._features.values() if isinstance(each, Costly)}

    @contextmanager
    def answering_from_storage(self, rows: Array) -> Iterator[dict[str, Tensor]]:
        """For one eager call on these rows, whose costly features the search has computed already.

        It yields the inputs that the model takes beside the pipeline's.
        """
        with ExitStack() as stack:
            for each, model in self.costly.items():
                outputs = tf.constant(each.outputs(rows))
                stack.enter_context(called_as(model, lambda *_, outputs=outputs, **__: outputs))
            yield {name: x for each in self.costly for name, x in each.further_inputs(rows).items()}

    def described(self) -> dict[str, Any]:
        return {name: value for each in self.costly for name, value in each.described().items()}
