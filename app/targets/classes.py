"""One label for each row."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from app.datasets import association
from app.datasets.profile import Array, Profile, TargetProfile
from app.errors import Invalid
from app.targets import class_metrics, class_reports
from app.targets.base import Answer, Fitting, Json, Objective, Target, Tensor, Traits, Truth
from app.targets.calibration import MOST_VALUES_FITTED, Calibration, softmax
from app.targets.metrics import NEED_VARIETY, Metric

METRICS: list[Metric] = [
    "accuracy",
    "balanced_accuracy",
    "macro_f1",
    "roc_auc",
    "average_precision",
    "log_loss",
]
SPLITS = 3
RARE = 0.2
"""Of the size that a class would have if all were equal."""
MOST_CONFUSED_CLASSES = 200
RARITY_POWERS = np.linspace(0, 1.2, 13)
ROWS_TO_TRUST = 30


class Classes(Target):
    def __init__(self, profile: TargetProfile, trained: Truth, weighted: bool) -> None:
        self.profile, self.width = profile, len(profile.labels)
        self.counts = np.bincount(trained.y, minlength=self.width)
        self.shares = np.bincount(trained.y, trained.weights, self.width) / len(trained)
        self.prior = np.where(self.counts, self.shares, 1 / len(trained))
        self.class_weights = 1 / (self.width * self.prior) if weighted else None
        log_weights = np.zeros(self.width) if self.class_weights is None else np.log(self.class_weights)
        self.uncalibrated = Calibration(log_weights, np.log(self.prior))

    @classmethod
    def traits(cls, profile: TargetProfile) -> Traits:
        counts, classes = profile.class_counts, len(profile.labels)
        default: Metric = "accuracy"
        if _fill_every_split(counts) and _has_rare_class(counts, SPLITS):
            default = "balanced_accuracy" if len(counts) == 2 else "macro_f1"
        return Traits(METRICS, default, True, False, (1, 2) if classes == 2 else (classes,))

    @classmethod
    def check_metric(cls, profile: Profile, metric: Metric) -> None:
        super().check_metric(profile, metric)
        if metric in NEED_VARIETY and not _fill_every_split(profile.class_counts):
            raise Invalid(
                f"{metric} needs two classes with {SPLITS} rows each, one for each split.", "metric"
            )

    @classmethod
    def fitted(cls, profile: TargetProfile, trained: Truth, fitting: Fitting) -> "Classes":
        return cls(profile, trained, fitting.class_weights)

    @classmethod
    def answers(cls, delivered: Array, description: Mapping[str, Any]) -> Json:
        probabilities, labels = _both_classes(delivered), description["labels"]
        predictions = [labels[position] for position in decided(probabilities, description)]
        return {"predictions": predictions, "probabilities": probabilities.tolist(), "labels": labels}

    @classmethod
    def with_threshold(cls, description: Json, threshold: float) -> Json:
        if len(description["labels"]) != 2:
            return super().with_threshold(description, threshold)
        return description | {"decision_weights": [threshold, 1 - threshold], "threshold": threshold}

    @classmethod
    def answered(cls, delivered: Array, description: Mapping[str, Any], of: Callable[[Answer], Any]) -> Any:
        chosen = int(decided(_both_classes(delivered[None]), description)[0])
        return of(Answer(chosen) if len(delivered) > 1 else Answer(0) if chosen else Answer(0, -1, 1))

    def encoded(self, y: Array) -> Array:
        return y

    def loss(self, outputs: Tensor, encoded: Tensor, smoothing: Tensor) -> Tensor:
        return cross_entropy(outputs, encoded, smoothing)

    def row_weights(self, truth: Truth) -> Array | None:
        return truth.weights if self.class_weights is None else truth.weighed(self.class_weights[truth.y])

    def outcomes(self, y: Array) -> Array:
        return association.indicators(y, self.counts)

    def objectives(self, truth: Truth) -> list[Objective]:
        if self.width == 2:
            return [Objective({"objective": "binary"}, truth.y, self.row_weights(truth), [1])]
        settings = {"objective": "multiclass", "num_class": self.width}
        return [Objective(settings, truth.y, self.row_weights(truth), list(range(self.width)))]

    def calibration(self, truth: Truth, outputs: Array, smoothing: float) -> Json:
        return self.uncalibrated.fitted(truth, outputs, smoothing).settings

    def predictions(self, outputs: Array, smoothing: float, calibration: Json) -> Array:
        return softmax(replace(self.uncalibrated, **calibration).logits(outputs, smoothing))

    def residuals(self, y: Array, predictions: Array) -> Array:
        differences: Array = predictions - (y[:, None] == np.arange(self.width))
        return differences[:, 1:] if self.width == 2 else differences * 0.5**0.5

    def validation_loss(self, truth: Truth, predictions: Array) -> float:
        return -truth.mean(np.log(np.maximum(predictions[np.arange(len(truth)), truth.y], 1e-15)))

    def constant_guess(self) -> Array:
        return self.shares

    def measure(self, metric: str, truth: Truth, predictions: Array, decision: Json) -> float:
        if of_decisions := class_metrics.OF_DECISIONS.get(metric):
            return of_decisions(self._indicators(truth), decided(predictions, decision))
        if of_rankings := class_metrics.OF_RANKINGS.get(metric):
            ranked = [self.counts[::-1].argmin() ^ 1] if self.width == 2 else np.unique(truth.y)
            return float(
                np.mean([of_rankings(truth.y == c, predictions[:, c], truth.weights) for c in ranked])
            )
        loss = self.validation_loss(truth, predictions)
        if metric == "skill":
            return 1 - loss / self.validation_loss(truth, np.broadcast_to(self.prior, predictions.shape))
        return loss

    def decision(self, metric: str, truth: Truth, predictions: Array) -> Json:
        """Each class is favoured by a power of its rarity.

        A few rows of a class would put the threshold anywhere, so their probabilities then count for more
        than their labels.
        """
        weights = np.ones(self.width)
        if aim := self._aim(metric):
            step = -(-predictions.size // MOST_VALUES_FITTED)
            p, truth = predictions[::step], truth[::step]
            trust = (others := len(p) - np.bincount(truth.y).max()) / (others + ROWS_TO_TRUST)
            expected = trust * self._indicators(truth) + (1 - trust) * truth.weighed(p)
            score = class_metrics.OF_DECISIONS[aim]
            options = [(self.prior.max() / self.prior) ** power for power in RARITY_POWERS]
            weights = max(options, key=lambda option: score(expected, (p * option).argmax(1)))
        threshold = {"threshold": weights[0] / weights.sum()} if self.width == 2 else {}
        return {"decision_weights": weights.tolist()} | threshold

    def _aim(self, metric: str) -> str | None:
        """The metric that the labels are chosen for, unless they are simply the likeliest."""
        if metric == "roc_auc":
            return "balanced_accuracy" if _has_rare_class(self.counts.tolist(), 1) else None
        aim = "macro_f1" if metric == "average_precision" else metric
        return aim if aim in ("balanced_accuracy", "macro_f1") else None

    def _indicators(self, truth: Truth) -> Array:
        return truth.weighed(truth.y[:, None] == np.arange(self.width))

    def calibration_bins(self, truth: Truth, predictions: Array) -> list[Json]:
        return class_reports.calibration_bins(truth, predictions)

    def thresholds(self, truth: Truth, predictions: Array, decision: Json) -> list[Json] | None:
        if self.width != 2:
            return None
        return class_reports.thresholds(truth, predictions[:, 1], decision["threshold"])

    def effective_rows(self, metric: str, truth: Truth) -> float | None:
        if metric == "accuracy":
            return len(truth)
        sizes = np.unique(truth.y, return_counts=True)[1]
        return None if metric == "log_loss" else float(len(sizes) ** 2 / (1 / sizes).sum())

    def head(self, outputs: Tensor, smoothing: float, calibration: Json) -> Tensor:
        from keras import layers

        logits = replace(self.uncalibrated, **calibration).layers(outputs, smoothing)
        probabilities = layers.Activation("softmax")(logits)
        return probabilities[:, 1:] if outputs.shape[-1] == 1 else probabilities

    def from_model(self, delivered: Array) -> Array:
        return _both_classes(delivered)

    def output(self, width: int) -> str:
        return "probabilities" if width > 1 else "probability of the second label"

    def details(self, metric: str, truth: Truth, predictions: Array, decision: Json) -> Json:
        chosen = decided(predictions, decision)
        classes = {"classes": class_reports.by_class(self.profile.labels, truth, chosen)}
        if self.width > MOST_CONFUSED_CLASSES:
            return classes
        np.add.at(counts := np.zeros((self.width, self.width), int), (truth.y, chosen), 1)
        confusion = {"labels": self.profile.labels, "counts": counts.tolist()}
        return classes | {"confusion_matrix": confusion, "threshold": decision.get("threshold")}


def _has_rare_class(counts: list[int], fewest: int) -> bool:
    return any(fewest <= count < RARE * sum(counts) / len(counts) for count in counts)


def _fill_every_split(counts: list[int]) -> bool:
    """Whether two classes do. A built-in data set lists no counts."""
    return not counts or sum(count >= SPLITS for count in counts) > 1


def _both_classes(delivered: Array) -> Array:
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
    return _softmax_loss()(
        logits, tf.one_hot(tf.cast(y, tf.int32), width, 1 - smoothing + smoothing / width, smoothing / width)
    )


@cache
def _softmax_loss() -> Any:
    """`tf.nn`'s gradient also computes terms for the labels and for second derivatives."""
    import tensorflow as tf

    def loss(logits: Tensor, labels: Tensor) -> Any:
        losses, slope = tf.raw_ops.SoftmaxCrossEntropyWithLogits(features=logits, labels=labels)
        return losses, lambda upstream: (slope * tf.expand_dims(upstream, 1), None)

    return tf.custom_gradient(loss)
