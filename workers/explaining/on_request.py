"""A model's whole explanation: what its delivery measured, and the rest from its file and its data set."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from app.datasets.profile import Array, Profile
from app.kinds.pipeline import Pipeline
from app.kinds.registry import kind_named
from app.targets.base import Json
from workers.delivered import Delivered
from workers.explaining import costs, effects, importance
from workers.explaining.baseline import Baseline
from workers.explaining.subject import Subject, sample

SECONDS_FOR_EFFECTS = 8
SECONDS_FOR_IMPORTANCE = 20
SECONDS_FOR_THE_BASELINE = 20
FEWEST_ROWS = 100
NAMES = {
    "importance": "the columns' importance",
    "effects": "the effect curves",
    "linear": "the linear model's score",
    "calibration": "the calibration",
}
NO_THRESHOLDS = (
    "There is no table of thresholds, as this model's predictions of its validation rows were not kept. "
    "A newly trained model has one."
)


class Explanation:
    """`pipeline` is None once the upload is deleted. The model is loaded only if it is needed."""

    def __init__(
        self, profile: Profile, result: Json, pipeline: Pipeline | None, model: Callable[[], Delivered]
    ) -> None:
        self.profile, self.result, self.pipeline, self.model = profile, result, pipeline, model
        self.columns, self.notes = kind_named(profile.kind).columns(profile), list[str]()

    def completed(self, curves: Json) -> Json:
        """`curves` are those that the delivery stored."""
        known = {
            **curves,
            **(self.result.get("baselines") or {}),
            "importance": self.result.get("importance"),
        }
        missing = [name for name in self._applicable() if known.get(name) is None]
        if self.pipeline is not None:
            for name in missing:
                known[name] = getattr(self, f"_{name}")(self.pipeline, known)
        elif missing:
            lacked = ", ".join(NAMES[name] for name in missing)
            self.notes.append(f"The upload was deleted before these were computed from it: {lacked}.")
        if len(self.profile.labels) == 2 and not known.get("thresholds"):
            self.notes.append(NO_THRESHOLDS)
        return {name: known.get(name) for name in ("importance", "effects", "calibration", "thresholds")} | {
            "importance_metric": known["importance"] and importance.metric(self.profile),
            "baselines": {"constant": self.result["baseline"], "linear": known.get("linear")},
            "notes": self.notes,
        }

    def _applicable(self) -> list[str]:
        """Effects follow the importance, which picks their columns."""
        applies = {
            "importance": self.columns is not None,
            "effects": self.columns is not None and self.columns.plain,
            "linear": not kind_named(self.profile.kind).has_edges,
            "calibration": bool(self.profile.labels),
        }
        return [name for name in applies if applies[name]]

    def _importance(self, pipeline: Pipeline, known: Json) -> list[Json]:
        allowed = self._allowed(SECONDS_FOR_IMPORTANCE)
        rows = _test_rows(pipeline, max(FEWEST_ROWS, allowed / 8))
        return importance.measured(self._subject, rows, self._subject.unchanged(rows), allowed)

    def _effects(self, pipeline: Pipeline, known: Json) -> list[Json]:
        rows, allowed = _test_rows(pipeline, effects.MOST_ROWS), self._allowed(SECONDS_FOR_EFFECTS)
        return effects.of_leading_columns(self._subject, known["importance"], rows, allowed)

    def _linear(self, pipeline: Pipeline, known: Json) -> float | None:
        baseline = Baseline(pipeline, self.result["metric"])
        if (share := min(1, SECONDS_FOR_THE_BASELINE / (baseline.seconds() or 1))) < 1:
            self.notes.append(f"To save time, the linear model learnt from {share:.0%} of the rows.")
        return baseline.score(share)

    def _calibration(self, pipeline: Pipeline, known: Json) -> list[Json] | None:
        rows = _test_rows(pipeline, float("inf"))
        tested = self._subject.unchanged(rows) if self.columns else pipeline.predict(self.model().model, rows)
        return pipeline.target.calibration_bins(pipeline.truth[rows], tested)

    def _allowed(self, seconds: float) -> int:
        return int(seconds / costs.row_seconds(self.profile, self.result, "file"))

    @cached_property
    def _subject(self) -> Subject:
        assert self.pipeline is not None and self.columns is not None
        swapped, model = self.columns.swapper(self.pipeline.data), self.model()
        return Subject(self.pipeline, self.columns, lambda swaps: model.outputs(swapped(swaps)))


def _test_rows(pipeline: Pipeline, most: float) -> Array:
    return np.asarray(pipeline.splits.test[sample(len(pipeline.splits.test), most)])
