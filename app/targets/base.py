"""What the rest of Neatwork asks of a kind of target. Keras, TensorFlow and SciPy are imported on use."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from app.datasets.profile import Array, Profile, TargetProfile
from app.errors import Invalid
from app.targets.metrics import NEED_VARIETY, Metric

Tensor = Any
Json = dict[str, Any]


@dataclass(frozen=True)
class Truth:
    """Some rows' targets as they are stored, and their sample weights."""

    y: Array
    weights: Array | None = None

    def __getitem__(self, rows: Array | slice) -> "Truth":
        return Truth(self.y[rows], None if self.weights is None else self.weights[rows])

    def __len__(self) -> int:
        return len(self.y)

    def mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weights))

    def weighed(self, values: Array) -> Array:
        """Each row of `values` times its weight."""
        return values if self.weights is None else (values.T * self.weights).T


@dataclass(frozen=True)
class Objective:
    """What one of LightGBM's boosters learns. Its raw scores are these columns of a network's output."""

    settings: Json
    labels: Array
    weights: Array | None
    columns: list[int]


@dataclass(frozen=True)
class Answer:
    """Where a delivered model's output has the number behind an answer: `offset + sign * output[column]`."""

    column: int
    sign: int = 1
    offset: int = 0


class Fitting(Protocol):
    """The settings of a job's training that are fitted to its data."""

    @property
    def loss(self) -> str | None: ...
    @property
    def class_weights(self) -> bool: ...
    @property
    def category_effects(self) -> bool | None: ...
    @property
    def cross_validation(self) -> bool | None: ...
    @property
    def sample_rows(self) -> int | None: ...


@dataclass(frozen=True)
class Traits:
    """What a job's settings may ask of a target, known before any row is read."""

    metrics: list[Metric]
    default_metric: Metric
    has_classes: bool
    has_quantities: bool
    output_widths: tuple[int, ...]
    """That a user's own output layers may end in, the usual one last. Empty if they cannot be used."""


class Target(ABC):
    """Fitted on the training rows. Predictions are probabilities, or numbers in the user's units."""

    width: int
    """Of a network's output."""
    profile: TargetProfile

    @classmethod
    @abstractmethod
    def traits(cls, profile: Any) -> Traits: ...

    @classmethod
    def check_metric(cls, profile: Profile, metric: Metric) -> None:
        if metric not in (allowed := cls.traits(profile).metrics):
            raise Invalid(f"{metric!r} is not for {profile.task}. Allowed: {', '.join(allowed)}.", "metric")

    @classmethod
    @abstractmethod
    def fitted(cls, profile: Any, trained: Truth, fitting: Fitting) -> "Target": ...

    @classmethod
    @abstractmethod
    def answers(cls, delivered: Array, description: Mapping[str, Any]) -> Json:
        """From a stored model's output to the fields of a reply. This needs no data set."""

    @classmethod
    def with_threshold(cls, description: Json, threshold: float) -> Json:
        """The description, with another threshold for `answers`."""
        raise Invalid("It applies to a model with one target of two classes.", "threshold")

    @classmethod
    @abstractmethod
    def answered(cls, delivered: Array, description: Mapping[str, Any], of: Callable[[Answer], Any]) -> Any:
        """For one row of a stored model's output, `of` each target's answer, laid out as `answers` does."""

    def each(self, truth: Truth, predictions: Array) -> Iterator[tuple["Target", Truth, Array]]:
        """The single targets that it is made of, with their parts of these."""
        yield self, truth, predictions

    def with_loss(self, gene: str, trained: Truth) -> "Target":
        """As the gene `loss` asks, where that suits the training rows."""
        return self

    @abstractmethod
    def encoded(self, y: Array) -> Array:
        """As `loss` takes it."""

    @abstractmethod
    def loss(self, outputs: Tensor, encoded: Tensor, smoothing: Tensor) -> Tensor:
        """For each row, in TensorFlow."""

    def row_weights(self, truth: Truth) -> Array | None:
        """In training."""
        return truth.weights

    @abstractmethod
    def outcomes(self, y: Array) -> Array:
        """A few columns of numbers whose means say what a category does to the target."""

    @abstractmethod
    def objectives(self, truth: Truth) -> list[Objective]:
        """The same loss, for a forest."""

    def calibration(self, truth: Truth, outputs: Array, smoothing: float) -> Json:
        """Settings for `predictions` and `head`, fitted on rows that the model did not learn."""
        return {}

    @abstractmethod
    def predictions(self, outputs: Array, smoothing: float, calibration: Json) -> Array:
        """`smoothing` is the label smoothing that trained the model."""

    @abstractmethod
    def residuals(self, y: Array, predictions: Array) -> Array:
        """A few columns on a scale near 1, linear in the predictions. Their squares sum to a proper loss."""

    @abstractmethod
    def validation_loss(self, truth: Truth, predictions: Array) -> float:
        """On the scale of `loss`."""

    @abstractmethod
    def constant_guess(self) -> Array:
        """The prediction that ignores the inputs."""

    def scorable(self, metric: str, truth: Truth) -> bool:
        """Whether the metric means anything on these rows."""
        return metric not in NEED_VARIETY or bool(truth.y.min() < truth.y.max())

    @abstractmethod
    def measure(self, metric: str, truth: Truth, predictions: Array, decision: Json) -> float: ...

    def decision(self, metric: str, truth: Truth, predictions: Array) -> Json:
        """How predictions become answers."""
        return {}

    def with_intervals(self, decision: Json, truth: Truth, predictions: Array) -> Json:
        """A delivered model's decision also says how far off a quantity may be, judged by held-out rows."""
        return decision

    def calibration_bins(self, truth: Truth, predictions: Array) -> list[Json] | None:
        return None

    def thresholds(self, truth: Truth, predictions: Array, decision: Json) -> list[Json] | None:
        return None

    def effective_rows(self, metric: str, truth: Truth) -> float | None:
        """For a metric that is a share, the number of trials that it is as certain as."""
        return None

    @abstractmethod
    def head(self, outputs: Tensor, smoothing: float, calibration: Json) -> Tensor:
        """`predictions` in Keras, in the form of the delivered model's output."""

    @abstractmethod
    def from_model(self, delivered: Array) -> Array:
        """From the delivered model's output to predictions."""

    def describe(self, width: int, decision: Json) -> Json:
        """Fields of the description of a model whose output is this wide. `answers` reads them."""
        named = self.profile.model_dump(include={"task", "target", "labels"})
        return named | {"output": self.output(width)} | decision

    @abstractmethod
    def output(self, width: int) -> str: ...

    def report(self, metric: str, truth: Truth, predictions: Array, decision: Json) -> Json:
        """Fields of a job's result, from the test rows."""
        allowed = [name for name in self.traits(self.profile).metrics if self.scorable(name, truth)]
        guess, scorable = (
            np.broadcast_to(self.constant_guess(), predictions.shape),
            self.scorable(metric, truth),
        )
        return {
            "metric": metric,
            "test": self.measure(metric, truth, predictions, decision) if scorable else None,
            "baseline": self.measure(metric, truth, guess, {}) if scorable else None,
            "test_metrics": {name: self.measure(name, truth, predictions, decision) for name in allowed},
            **self.details(metric, truth, predictions, decision),
        }

    @abstractmethod
    def details(self, metric: str, truth: Truth, predictions: Array, decision: Json) -> Json: ...


def pooled(rows: Sequence[Array], values: Sequence[Array]) -> tuple[Array, Array]:
    """The distinct rows, and for each the mean of the values that it has."""
    distinct, places, counts = np.unique(np.concatenate(rows), return_inverse=True, return_counts=True)
    stacked = np.concatenate(values)
    np.add.at(sums := np.zeros((len(distinct), *stacked.shape[1:])), places, stacked)
    return distinct, (sums.T / counts).T
