"""One number for each row."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from app.datasets.profile import Array, TargetProfile
from app.errors import Invalid
from app.targets import conformal
from app.targets.base import Answer, Fitting, Json, Objective, Target, Tensor, Traits, Truth

MOST_RESIDUALS = 500
POWERS = {"poisson": 1.0, "tweedie": 1.5, "gamma": 2.0}
LEAST_VARIATION = 0.25
"""As a share of the mean. With less, a logarithm is all but linear, and its range too small to learn."""
FARTHEST_GROWTH = 3.0
"""An exponential output soon runs away, so it ends at this many times the largest value in training."""


def _fitting_loss(y: Array) -> str:
    """Where values pile up near zero and trail off, errors grow with size: more so, the longer the tail."""
    if y.min() < 0 or y.std() < 0.5 * y.mean() or np.mean((y - y.mean()) ** 3) <= 0.5 * y.std() ** 3:
        return "squared_error"
    if y.std() < 1.5 * y.mean() or (not (y % 1).any() and np.median(y[y > 0]) < 100):
        return "poisson"
    return "gamma" if y.min() > 0 else "tweedie"


class Quantity(Target):
    """Networks learn its standard score, by the squared error."""

    width = 1

    def __init__(self, profile: TargetProfile, trained: Truth) -> None:
        self.profile, self.mean = profile, trained.mean(trained.y)
        self.deviation = math.sqrt(trained.mean((trained.y - self.mean) ** 2)) or 1.0
        self.boosting: Json = {"objective": "l2"}
        self.never_negative = bool(trained.y.min() >= 0)

    @classmethod
    def traits(cls, profile: TargetProfile) -> Traits:
        return Traits(["r2", "rmse", "mae"], "r2", False, True, (1,))

    @classmethod
    def fitted(cls, profile: TargetProfile, trained: Truth, fitting: Fitting) -> "Quantity":
        loss = _fitting_loss(trained.y) if fitting.loss == "auto" else fitting.loss
        return Amount(profile, trained, loss) if loss in POWERS else Quantity(profile, trained)

    @classmethod
    def answers(cls, delivered: Array, description: Mapping[str, Any]) -> Json:
        values, intervals = delivered[:, 0], description.get("intervals")
        ends = {"intervals": conformal.bounds(intervals, values).tolist()} if intervals else {}
        return {"predictions": values.tolist()} | ends

    @classmethod
    def answered(cls, delivered: Array, description: Mapping[str, Any], of: Callable[[Answer], Any]) -> Any:
        return of(Answer(0))

    def with_loss(self, gene: str, trained: Truth) -> "Quantity":
        y = trained.y
        if gene == "squared_error" or y.min() < 0 or y.std() <= LEAST_VARIATION * y.mean():
            return Quantity(self.profile, trained)
        if gene == "gamma":
            return Amount(self.profile, trained, "gamma" if y.min() > 0 else "tweedie")
        return Amount(self.profile, trained, loss if (loss := _fitting_loss(y)) in POWERS else "poisson")

    def encoded(self, y: Array) -> Array:
        return (y - self.mean) / self.deviation

    def loss(self, outputs: Tensor, encoded: Tensor, smoothing: Tensor) -> Tensor:
        import tensorflow as tf

        return tf.math.squared_difference(tf.squeeze(outputs, 1), encoded)

    def outcomes(self, y: Array) -> Array:
        return self.encoded(y)[:, None]

    def objectives(self, truth: Truth) -> list[Objective]:
        return [Objective(self.boosting, self.encoded(truth.y), truth.weights, [0])]

    def predictions(self, outputs: Array, smoothing: float, calibration: Json) -> Array:
        values: Array = outputs[:, 0] * self.deviation + self.mean
        return np.maximum(values, 0) if self.never_negative else values

    def residuals(self, y: Array, predictions: Array) -> Array:
        differences: Array = (predictions - y) / self.deviation
        return differences[:, None]

    def validation_loss(self, truth: Truth, predictions: Array) -> float:
        return truth.mean(self.residuals(truth.y, predictions)[:, 0] ** 2)

    def constant_guess(self) -> Array:
        return np.array(self.mean)

    def measure(self, metric: str, truth: Truth, predictions: Array, decision: Json) -> float:
        y = truth.y
        if metric == "mae":
            return truth.mean(np.abs(y - predictions))
        error = truth.mean((y - predictions) ** 2)
        return math.sqrt(error) if metric == "rmse" else 1 - error / truth.mean((y - truth.mean(y)) ** 2)

    def with_intervals(self, decision: Json, truth: Truth, predictions: Array) -> Json:
        intervals = conformal.fitted(truth, predictions, never_negative=self.never_negative)
        return decision | {"intervals": intervals}

    def head(self, outputs: Tensor, smoothing: float, calibration: Json) -> Tensor:
        from keras import layers

        # Rescaling rounds its arguments to float32 even when it computes in float64.
        coarse = float(np.float32(self.mean))
        x = layers.Rescaling(self.deviation, self.mean - coarse, dtype="float64")(outputs)
        x = layers.Rescaling(1.0, coarse, dtype="float64")(x)
        return layers.Activation("relu", dtype="float64")(x) if self.never_negative else x

    def from_model(self, delivered: Array) -> Array:
        return delivered[:, 0]

    def output(self, width: int) -> str:
        return "value"

    def details(self, metric: str, truth: Truth, predictions: Array, decision: Json) -> Json:
        y = truth.y
        shown = np.linspace(0, len(y) - 1, min(len(y), MOST_RESIDUALS)).astype(int)
        found: Json = {"residuals": {"actual": y[shown].tolist(), "predicted": predictions[shown].tolist()}}
        if intervals := decision.get("intervals"):
            low, high = conformal.bounds(intervals, predictions).T
            found["interval_coverage"] = truth.mean((low <= y) & (y <= high))
        return found


class Amount(Quantity):
    """A count or an amount. Networks learn the logarithm of its expected value, by a Tweedie deviance."""

    def __init__(self, profile: TargetProfile, truth: Truth, loss: str) -> None:
        super().__init__(profile, truth)
        trained = truth.y
        if trained.min() < 0 or not (trained.min() if loss == "gamma" else trained.max()):
            raise Invalid(f"The loss {loss} does not fit a target of {trained.min():g}.", "training.loss")
        # LightGBM's own guard against a wild step halves every step. A bound on the step does not.
        self.boosting = {
            "objective": loss,
            "metric": "l2",
            "poisson_max_delta_step": 0.01,
            "max_delta_step": 3,
        }
        self.power, self.highest = POWERS[loss], float(np.log(FARTHEST_GROWTH * trained.max() / self.mean))

    def encoded(self, y: Array) -> Array:
        return np.maximum(y, 0) / self.mean

    def loss(self, outputs: Tensor, encoded: Tensor, smoothing: Tensor) -> Tensor:
        import tensorflow as tf

        def exp(x: Tensor) -> Tensor:
            """Linear far beyond the data, so that one wild step does not end the training."""
            bend = self.highest if self.power == 1 else 15.0
            return tf.exp(tf.minimum(x, bend)) * (1 + tf.nn.relu(x - bend))

        return self._deviance(tf.squeeze(outputs, 1), encoded, exp)

    def _deviance(self, logs: Any, y: Any, exp: Any) -> Any:
        """Half of it, without the terms that depend on `y` alone."""

        def integral(power: float) -> Any:
            return (exp(power * logs) - 1) / power if power else logs

        return integral(2 - self.power) - y * integral(1 - self.power) + 1

    def outcomes(self, y: Array) -> Array:
        return np.log(self.encoded(y) + 0.1)[:, None]

    def predictions(self, outputs: Array, smoothing: float, calibration: Json) -> Array:
        values: Array = self.mean * np.exp(np.minimum(outputs[:, 0], self.highest))
        return values

    def validation_loss(self, truth: Truth, predictions: Array) -> float:
        logs = np.log(np.maximum(predictions / self.mean, 1e-15))
        return truth.mean(self._deviance(logs, self.encoded(truth.y), np.exp))

    def head(self, outputs: Tensor, smoothing: float, calibration: Json) -> Tensor:
        from keras import layers, ops

        return layers.Rescaling(self.mean, dtype="float64")(ops.exp(ops.minimum(outputs, self.highest)))
