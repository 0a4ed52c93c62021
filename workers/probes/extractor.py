"""Frozen layers that give a vector of features for each row."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import keras
import numpy as np

from app.datasets.profile import Array
from app.evolution.genes import Params
from app.kinds.pipeline import Pipeline, traced
from app.modules.layers import Tensor
from app.targets.linear import Matrix
from workers.probes.chunks import Chunks


class Extractor(ABC):
    pipeline: Pipeline
    name: str
    """Shown in a candidate's diagram. Among a pipeline's extractors, it says which features these are."""
    parameters = 0
    flops = 0
    pretrained = False
    """A job's limits do not count those that are."""

    @abstractmethod
    def matrix(self, fold: int) -> Matrix:
        """For every row of the data set."""

    @abstractmethod
    def layers(self, inputs: Any, stored: Tensor) -> Tensor:
        """The same in a delivered model. It may add to `inputs`."""

    def scaling(self, learnt: Matrix, rows: Array, genes: Params) -> tuple[Array | None, Array]:
        """Each feature's centre, unless they are sparse, and its factor: a row then has a length near 1."""
        return learnt.mean(0), np.full(learnt.shape[1], 1 / np.sqrt(learnt.var(0).sum() or 1))


class Costly(Extractor):
    """Its features are computed once, in chunks that all slots and all jobs on the data set share."""

    row_seconds: float
    """A guess, for one core."""
    rows_at_once = 16

    @property
    @abstractmethod
    def key(self) -> object:
        """All that the features depend on, the data set apart."""

    @property
    def order(self) -> Array:
        """In which the rows are computed."""
        return np.arange(len(self.pipeline.y))

    @abstractmethod
    def model(self) -> keras.Model:
        """Built anew, as it may be large."""

    @cached_property
    def chunks(self) -> Chunks:
        return Chunks(self.pipeline.data.id, self.key, self.order, self.row_seconds, self._runner)

    def matrix(self, fold: int) -> Array:
        return self.chunks.matrix()

    def outputs(self, rows: Array) -> Array:
        """What `layers` would give."""
        return self.matrix(0)[rows]

    def _runner(self) -> Callable[[Array], Array]:
        run, step = traced(self.model()), self.rows_at_once
        return lambda rows: np.vstack(
            [run(self.values(rows[at : at + step])) for at in range(0, len(rows), step)]
        )

    def values(self, rows: Array) -> Any:
        """The model's inputs."""
        return self.pipeline.raw(rows)

    def further_inputs(self, rows: Array) -> dict[str, Tensor]:
        """Those that `layers` adds to a delivered model."""
        return {}

    def described(self) -> dict[str, Any]:
        """What the delivered model's description must say of those."""
        return {}

    def sources(self, inputs: Any) -> Any:
        """What the model is called on in a delivered one."""
        return inputs

    def layers(self, inputs: Any, stored: Tensor) -> Tensor:
        return self.model()(self.sources(inputs))
