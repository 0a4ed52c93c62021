"""What training and delivery ask of a target. Keras and TensorFlow are imported on use."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.datasets.profile import Array

Tensor = Any
Json = dict[str, Any]


@dataclass(frozen=True)
class HeldOut:
    """One network's outputs for rows that it did not learn."""

    rows: Array
    outputs: Array
    smoothing: float
    """The label smoothing that trained it."""


class Target(ABC):
    """Fitted on the training rows. `y` is as stored, predictions are probabilities or the user's units."""

    width: int
    """Of a network's output."""

    @abstractmethod
    def encoded(self, y: Array) -> Array:
        """As `loss` takes it."""

    @abstractmethod
    def loss(self, outputs: Tensor, encoded: Tensor, smoothing: Tensor) -> Tensor:
        """For each row, in TensorFlow."""

    def row_weights(self, y: Array) -> Array | None:
        return None

    @abstractmethod
    def outcomes(self, y: Array) -> Array:
        """A few columns of numbers whose means say what a category does to the target."""

    @abstractmethod
    def predictions(self, outputs: Array, smoothing: float) -> Array:
        """Of one network."""

    @abstractmethod
    def errors(self, y: Array, predictions: Array) -> Array:
        """For each row, on a scale near 1. The error of a mean of networks is the mean of theirs."""

    @abstractmethod
    def validation_loss(self, y: Array, predictions: Array) -> float:
        """On the scale of `loss`."""

    @abstractmethod
    def constant_guess(self) -> Array:
        """The prediction that ignores the inputs."""

    @abstractmethod
    def scorable(self, metric: str, y: Array) -> bool:
        """Whether the metric means anything on rows with these targets."""

    @abstractmethod
    def measure(self, metric: str, y: Array, predictions: Array, decision: Json) -> float: ...

    def decision(self, metric: str, y: Array, predictions: Array) -> Json:
        """How predictions become answers, as fields of the model's description."""
        return {}

    def effective_rows(self, metric: str, y: Array) -> float | None:
        """For a metric that is a share, the number of trials that it is as certain as."""
        return None

    @abstractmethod
    def calibrated(self, y: Array, networks: Sequence[HeldOut]) -> tuple[Json, Array, Array]:
        """The settings for `head`; and the held-out rows, with the predictions that these settings give."""

    @abstractmethod
    def head(self, outputs: Sequence[Tensor], smoothings: Sequence[float], calibration: Json) -> Tensor:
        """Keras layers from the networks' outputs to the delivered model's."""

    @abstractmethod
    def from_model(self, delivered: Array) -> Array:
        """From the delivered model's output to predictions."""

    @abstractmethod
    def report(self, y: Array, predictions: Array, decision: Mapping[str, Any]) -> Json:
        """Fields of a job's result."""


def pooled(rows: Sequence[Array], values: Sequence[Array]) -> tuple[Array, Array]:
    """The distinct rows, and for each the mean of the values that it has."""
    distinct, places, counts = np.unique(np.concatenate(rows), return_inverse=True, return_counts=True)
    stacked = np.concatenate(values)
    np.add.at(sums := np.zeros((len(distinct), *stacked.shape[1:])), places, stacked)
    return distinct, (sums.T / counts).T
