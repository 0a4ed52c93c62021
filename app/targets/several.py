"""Several targets in one model. Each has a stretch of a network's output, and all count alike."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import accumulate, pairwise
from statistics import fmean
from typing import Any

import numpy as np

from app.datasets.association import MOST_OUTCOMES
from app.datasets.profile import Array, Profile
from app.targets.base import Answer, Fitting, Json, Objective, Target, Tensor, Traits, Truth
from app.targets.classes import Classes
from app.targets.metrics import Metric
from app.targets.quantity import Quantity

PARTS: dict[str, type[Target]] = {"classification": Classes, "regression": Quantity}


class Several(Target):
    """A target of two classes takes one output. Predictions are those of the parts, side by side."""

    profile: Profile

    def __init__(self, profile: Profile, parts: list[Target]) -> None:
        self.profile, self.parts = profile, parts
        widths = [1 if part.width == 2 else part.width for part in parts]
        self.width, self.outputs = sum(widths), _stretches(widths)
        self.predicted = _stretches([part.width for part in parts])

    @classmethod
    def traits(cls, profile: Profile) -> Traits:
        each = [PARTS[target.task].traits(target) for target in profile.targets]
        shared = [name for name in each[0].metrics if all(name in own.metrics for own in each)]
        defaults = {own.default_metric for own in each}
        default: Metric = "skill" if not shared else defaults.pop() if len(defaults) == 1 else "macro_f1"
        has_classes, has_quantities = any(e.has_classes for e in each), any(e.has_quantities for e in each)
        return Traits(shared or ["skill"], default, has_classes, has_quantities, output_widths=())

    @classmethod
    def fitted(cls, profile: Profile, trained: Truth, fitting: Fitting) -> "Several":
        own = [_column(trained, at, bool(target.labels)) for at, target in enumerate(profile.targets)]
        pairs = zip(profile.targets, own, strict=True)
        return cls(profile, [PARTS[target.task].fitted(target, truth, fitting) for target, truth in pairs])

    @classmethod
    def answers(cls, delivered: Array, description: Mapping[str, Any]) -> Json:
        found = {
            each["target"]: PARTS[each["task"]].answers(delivered[:, slice(*each["columns"])], each)
            for each in description["targets"]
        }

        def by_row(field: str) -> list[Json] | None:
            columns = {name: own[field] for name, own in found.items() if field in own}
            return [
                dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
            ] or None

        labels = {name: own["labels"] for name, own in found.items() if "labels" in own}
        return {
            "predictions": by_row("predictions"),
            "probabilities": by_row("probabilities"),
            "labels": labels or None,
            "intervals": by_row("intervals"),
        }

    @classmethod
    def answered(cls, delivered: Array, description: Mapping[str, Any], of: Callable[[Answer], Any]) -> Any:
        def part(each: Json) -> Any:
            start, stop = each["columns"]
            return PARTS[each["task"]].answered(
                delivered[start:stop], each, lambda own: of(replace(own, column=start + own.column))
            )

        return {each["target"]: part(each) for each in description["targets"]}

    def each(self, truth: Truth, predictions: Array) -> Iterator[tuple[Target, Truth, Array]]:
        for at, (part, stretch) in enumerate(zip(self.parts, self.predicted, strict=True)):
            own = predictions[:, stretch] if part.width > 1 else predictions[:, stretch.start]
            yield part, self._truth(truth, at), own

    def _truth(self, truth: Truth, at: int) -> Truth:
        return _column(truth, at, bool(self.parts[at].profile.labels))

    def with_loss(self, gene: str, trained: Truth) -> "Several":
        parts = [part.with_loss(gene, self._truth(trained, at)) for at, part in enumerate(self.parts)]
        return self if parts == self.parts else type(self)(self.profile, parts)

    def encoded(self, y: Array) -> Array:
        columns = [part.encoded(self._truth(Truth(y), at).y) for at, part in enumerate(self.parts)]
        return np.column_stack(columns).astype("float64")

    def loss(self, outputs: Tensor, encoded: Tensor, smoothing: Tensor) -> Tensor:
        import tensorflow as tf

        triples = zip(self.parts, self.outputs, tf.unstack(encoded, axis=1), strict=True)
        return tf.add_n([part.loss(outputs[:, own], y, smoothing) for part, own, y in triples]) / len(
            self.parts
        )

    def outcomes(self, y: Array) -> Array:
        columns = [part.outcomes(self._truth(Truth(y), at).y) for at, part in enumerate(self.parts)]
        most = max(1, MOST_OUTCOMES // len(columns))
        return np.hstack([each[:, :most] for each in columns])[:, : 2 * MOST_OUTCOMES]

    def objectives(self, truth: Truth) -> list[Objective]:
        return [
            replace(objective, columns=list(range(own.start, own.stop)))
            for at, (part, own) in enumerate(zip(self.parts, self.outputs, strict=True))
            for objective in part.objectives(self._truth(truth, at))
        ]

    def calibration(self, truth: Truth, outputs: Array, smoothing: float) -> Json:
        pairs = enumerate(zip(self.parts, self.outputs, strict=True))
        fits = [
            part.calibration(self._truth(truth, at), outputs[:, own], smoothing) for at, (part, own) in pairs
        ]
        return {"targets": fits}

    def predictions(self, outputs: Array, smoothing: float, calibration: Json) -> Array:
        pairs = enumerate(zip(self.parts, self.outputs, strict=True))
        return np.column_stack(
            [
                part.predictions(outputs[:, own], smoothing, _share(calibration, at))
                for at, (part, own) in pairs
            ]
        )

    def residuals(self, y: Array, predictions: Array) -> Array:
        each = [part.residuals(truth.y, own) for part, truth, own in self.each(Truth(y), predictions)]
        scaled: Array = np.hstack(each) / np.sqrt(len(each))
        return scaled

    def validation_loss(self, truth: Truth, predictions: Array) -> float:
        return fmean(
            part.validation_loss(own_truth, own) for part, own_truth, own in self.each(truth, predictions)
        )

    def constant_guess(self) -> Array:
        return np.hstack([part.constant_guess() for part in self.parts])

    def scorable(self, metric: str, truth: Truth) -> bool:
        return any(part.scorable(metric, self._truth(truth, at)) for at, part in enumerate(self.parts))

    def measure(self, metric: str, truth: Truth, predictions: Array, decision: Json) -> float:
        """The mean over the targets that these rows can score."""
        return fmean(
            part.measure(metric, own_truth, own, _share(decision, at))
            for at, (part, own_truth, own) in enumerate(self.each(truth, predictions))
            if part.scorable(metric, own_truth)
        )

    def decision(self, metric: str, truth: Truth, predictions: Array) -> Json:
        each = self.each(truth, predictions)
        return {
            "targets": [part.decision(_own(metric, part), own_truth, own) for part, own_truth, own in each]
        }

    def with_intervals(self, decision: Json, truth: Truth, predictions: Array) -> Json:
        each = enumerate(self.each(truth, predictions))
        return {"targets": [part.with_intervals(_share(decision, at), y, own) for at, (part, y, own) in each]}

    def head(self, outputs: Tensor, smoothing: float, calibration: Json) -> Tensor:
        from keras import layers

        heads = [
            part.head(outputs[:, own], smoothing, _share(calibration, at))
            for at, (part, own) in enumerate(zip(self.parts, self.outputs, strict=True))
        ]
        return layers.Concatenate(dtype=max(each.dtype for each in heads))(heads)

    def from_model(self, delivered: Array) -> Array:
        pairs = zip(self.parts, self.outputs, strict=True)
        return np.column_stack([part.from_model(delivered[:, own]) for part, own in pairs])

    def describe(self, width: int, decision: Json) -> Json:
        targets = [
            part.describe(own.stop - own.start, _share(decision, at)) | {"columns": [own.start, own.stop]}
            for at, (part, own) in enumerate(zip(self.parts, self.outputs, strict=True))
        ]
        return super().describe(width, {"targets": targets})

    def output(self, width: int) -> str:
        return "outputs of the targets, side by side"

    def details(self, metric: str, truth: Truth, predictions: Array, decision: Json) -> Json:
        reports = [
            {"target": part.profile.target}
            | part.report(_own(metric, part), own_truth, own, _share(decision, at))
            for at, (part, own_truth, own) in enumerate(self.each(truth, predictions))
        ]
        return {"targets": reports}


class MultiLabel(Several):
    """Targets that each have two classes: a row has a label or not."""

    @classmethod
    def traits(cls, profile: Profile) -> Traits:
        return replace(super().traits(profile), default_metric="roc_auc")

    def loss(self, outputs: Tensor, encoded: Tensor, smoothing: Tensor) -> Tensor:
        """The same as part by part, in one operation."""
        import tensorflow as tf

        soft = encoded * (1 - smoothing) + smoothing / 2
        return tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(soft, outputs), axis=1)

    def output(self, width: int) -> str:
        return "probability of each target's second label"


def _stretches(widths: list[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]


def _column(truth: Truth, at: int, classes: bool) -> Truth:
    return Truth(truth.y[:, at].astype(int if classes else float), truth.weights)


def _own(metric: str, part: Target) -> str:
    """Where the targets share no metric, each is decided and reported by its usual one."""
    return part.traits(part.profile).default_metric if metric == "skill" else metric


def _share(settings: Json, at: int) -> Json:
    """One part's, of a decision or a calibration."""
    own: Json = settings["targets"][at] if settings else {}
    return own
