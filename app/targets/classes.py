"""One label for each row."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from app.datasets import association
from app.datasets.profile import Array, Label
from app.targets import class_metrics, metrics
from app.targets.base import HeldOut, Json, Target, Tensor
from app.targets.calibration import MOST_VALUES_FITTED, Calibration

MOST_CONFUSED_CLASSES = 200
RARITY_POWERS = np.linspace(0, 1.2, 13)
ROWS_TO_TRUST = 30


class Classes(Target):
    def __init__(self, labels: list[Label], trained: Array, weighted: bool) -> None:
        self.labels, self.width = labels, len(labels)
        self.counts = np.bincount(trained, minlength=self.width)
        self.prior = np.maximum(self.counts, 1) / len(trained)
        self.class_weights = 1 / (self.width * self.prior) if weighted else None
        log_weights = np.zeros(self.width) if self.class_weights is None else np.log(self.class_weights)
        self.uncalibrated = Calibration(log_weights, np.log(self.prior))

    def encoded(self, y: Array) -> Array:
        return y

    def loss(self, outputs: Tensor, encoded: Tensor, smoothing: Tensor) -> Tensor:
        return cross_entropy(outputs, encoded, smoothing)

    def row_weights(self, y: Array) -> Array | None:
        return None if self.class_weights is None else self.class_weights[y]

    def outcomes(self, y: Array) -> Array:
        return association.indicators(y, self.counts)

    def predictions(self, outputs: Array, smoothing: float) -> Array:
        return self.uncalibrated.probabilities(self.uncalibrated.evidence(outputs, smoothing))

    def errors(self, y: Array, predictions: Array) -> Array:
        return 1 - predictions[np.arange(len(y)), y]

    def validation_loss(self, y: Array, predictions: Array) -> float:
        return class_metrics.log_loss(y, predictions)

    def constant_guess(self) -> Array:
        shares: Array = self.counts / self.counts.sum()
        return shares

    def scorable(self, metric: str, y: Array) -> bool:
        return metric not in metrics.NEED_VARIETY or bool(y.min() < y.max())

    def measure(self, metric: str, y: Array, predictions: Array, decision: Json) -> float:
        if metric in class_metrics.OF_DECISIONS:
            return float(class_metrics.OF_DECISIONS[metric](self._truth(y), decided(predictions, decision)))
        if metric in class_metrics.OF_RANKINGS:
            ranked = [self.counts[::-1].argmin() ^ 1] if self.width == 2 else np.unique(y)
            return float(
                np.mean([class_metrics.OF_RANKINGS[metric](y == c, predictions[:, c]) for c in ranked])
            )
        return class_metrics.log_loss(y, predictions)

    def decision(self, metric: str, y: Array, predictions: Array) -> Json:
        """Each class is favoured by a power of its rarity.

        A few rows of a class would put the threshold anywhere, so their probabilities then count for more
        than their labels.
        """
        weights = np.ones(self.width)
        if aim := self._aim(metric):
            step = -(-predictions.size // MOST_VALUES_FITTED)
            p, truth = predictions[::step], self._truth(y[::step])
            trust = (others := len(p) - truth.sum(0).max()) / (others + ROWS_TO_TRUST)
            expected, score = trust * truth + (1 - trust) * p, class_metrics.OF_DECISIONS[aim]
            options = [(self.prior.max() / self.prior) ** power for power in RARITY_POWERS]
            weights = max(options, key=lambda option: score(expected, (p * option).argmax(1)))
        threshold = {"threshold": weights[0] / weights.sum()} if self.width == 2 else {}
        return {"decision_weights": weights.tolist()} | threshold

    def _aim(self, metric: str) -> str | None:
        """The metric that the labels are chosen for, unless they are simply the likeliest."""
        if metric == "roc_auc":
            return "balanced_accuracy" if metrics.has_rare_class(self.counts.tolist(), fewest=1) else None
        aim = "macro_f1" if metric == "average_precision" else metric
        return aim if aim in ("balanced_accuracy", "macro_f1") else None

    def _truth(self, y: Array) -> Array:
        truth: Array = y[:, None] == np.arange(self.width)
        return truth

    def effective_rows(self, metric: str, y: Array) -> float | None:
        if metric == "accuracy":
            return len(y)
        sizes = np.unique(y, return_counts=True)[1]
        return None if metric == "log_loss" else float(len(sizes) ** 2 / (1 / sizes).sum())

    def calibrated(self, y: Array, networks: Sequence[HeldOut]) -> tuple[Json, Array, Array]:
        fitted = self.uncalibrated.fitted(y, networks)
        rows, evidence = fitted.pooled_evidence(networks)
        settings = {name: getattr(fitted, name) for name in ("softness", "sharpness", "prior_power")}
        return settings, rows, fitted.probabilities(evidence)

    def head(self, outputs: Sequence[Tensor], smoothings: Sequence[float], calibration: Json) -> Tensor:
        probabilities = replace(self.uncalibrated, **calibration).layers(outputs, smoothings)
        return probabilities[:, 1:] if outputs[0].shape[-1] == 1 else probabilities

    def from_model(self, delivered: Array) -> Array:
        return both_classes(delivered)

    def report(self, y: Array, predictions: Array, decision: Mapping[str, Any]) -> Json:
        if self.width > MOST_CONFUSED_CLASSES:
            return {}
        np.add.at(counts := np.zeros((self.width, self.width), int), (y, decided(predictions, decision)), 1)
        confusion = {"labels": self.labels, "counts": counts.tolist()}
        return {"confusion_matrix": confusion, "threshold": decision.get("threshold")}


def both_classes(delivered: Array) -> Array:
    return np.hstack([1 - delivered, delivered]) if delivered.shape[1] == 1 else delivered


def decided(probabilities: Array, description: Mapping[str, Any]) -> Array:
    """Positions among the labels."""
    chosen: Array = (probabilities * description.get("decision_weights", 1)).argmax(1)
    return chosen


def cross_entropy(logits: Tensor, y: Tensor, smoothing: Tensor) -> Tensor:
    import tensorflow as tf

    if (width := logits.shape[-1]) == 1:
        soft = tf.cast(y, tf.float32) * (1 - smoothing) + smoothing / 2
        return tf.nn.sigmoid_cross_entropy_with_logits(soft, tf.squeeze(logits, 1))
    return _softmax_loss()(logits, tf.one_hot(y, width, 1 - smoothing + smoothing / width, smoothing / width))


@cache
def _softmax_loss() -> Any:
    """`tf.nn`'s gradient also computes terms for the labels and for second derivatives."""
    import tensorflow as tf

    def loss(logits: Tensor, labels: Tensor) -> Any:
        losses, slope = tf.raw_ops.SoftmaxCrossEntropyWithLogits(features=logits, labels=labels)
        return losses, lambda upstream: (slope * tf.expand_dims(upstream, 1), None)

    return tf.custom_gradient(loss)
