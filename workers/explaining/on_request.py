"""A model's whole explanation: what its delivery measured, and the rest from its file and its data set."""

import json
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import structlog

from app.datasets.profile import Array, Profile
from app.kinds.pipeline import Pipeline
from app.kinds.registry import kind_named
from app.search import costs
from app.store import outages
from app.targets.base import Json
from workers.delivered import Delivered
from workers.explaining import effects, importance
from workers.explaining.baseline import Baseline
from workers.explaining.subject import Subject, sample
from workers.lease import describe

SECONDS_FOR_EFFECTS = 8
SECONDS_FOR_IMPORTANCE = 20
LONGEST_IMPORTANCE = 240
"""Very many columns get this long for a first look, within the time that an operation may take."""
SECONDS_FOR_THE_BASELINE = 20
MOST_VALUES_FOR_THE_BASELINE = 2**25
FEWEST_ROWS = 100
NO_THRESHOLDS = (
    "There is no table of thresholds, as this model's predictions of its validation rows were not kept. "
    "A newly trained model has one."
)
TOO_LARGE = "There is no importance, and no effect curve: this model would take too long on so many columns."
log = structlog.get_logger("workers.explaining")


class Explanation:
    """The model and its data are loaded only if they are needed. `pipeline` is None for a deleted upload."""

    def __init__(
        self,
        profile: Profile,
        result: Json,
        model: Callable[[], Delivered],
        pipeline: Callable[[], Pipeline] | None,
    ) -> None:
        self.profile, self.result, self.model, self.load_pipeline = profile, result, model, pipeline
        self.columns, self.notes = kind_named(profile.kind).columns(profile), list[str]()
        self.known = {"importance": result.get("importance"), **(result.get("baselines") or {})}
        self.failed = False

    def completed(self, curves: Json) -> Json:
        """`curves` are those that the delivery stored."""
        self.known |= curves
        missing = [part for part in self._parts() if self.known.get(part[0]) is None]
        if self.load_pipeline:
            for part in missing:
                self._attempt(*part)
        elif missing:
            names = ", ".join(name for _, name, _ in missing)
            self.notes.append(f"The upload was deleted before these were computed from it: {names}.")
        if len(self.profile.labels) == 2 and not curves.get("thresholds"):
            self.notes.append(NO_THRESHOLDS)
        return {
            **{
                field: self.known.get(field)
                for field in ("importance", "effects", "calibration", "thresholds")
            },
            "importance_metric": self.known["importance"] and importance.metric(self.profile),
            "baselines": {"constant": self.result["baseline"], "linear": self.known.get("linear")},
            "notes": self.notes,
        }

    def _parts(self) -> list[tuple[str, str, Callable[[], Any]]]:
        """Those that apply. The effects follow the importance, which picks their columns."""
        columns, has_edges = self.columns, kind_named(self.profile.kind).has_edges
        parts = [
            ("importance", "the columns' importance", self._importance, columns is not None),
            ("effects", "the effect curves", self._effects, columns is not None and columns.plain),
            ("linear", "the linear model's score", self._linear, not has_edges),
            ("calibration", "the calibration", self._calibration, bool(self.profile.labels)),
        ]
        return [(field, name, compute) for field, name, compute, applies in parts if applies]

    def _attempt(self, field: str, name: str, compute: Callable[[], Any]) -> None:
        try:
            self.known[field] = json.loads(json.dumps(compute(), allow_nan=False))
        except Exception as error:
            outages.raise_if_one(error)
            log.exception("explanation failed")
            self.notes.append(f"Computing {name} failed. {describe(error)}")
            self.failed = True

    def _importance(self) -> list[Json] | None:
        assert self.columns is not None
        if importance.fewest_predictions(self.columns, self._pipeline) > self._allowed(LONGEST_IMPORTANCE):
            self.notes.append(TOO_LARGE)
            return None
        allowed = self._allowed(SECONDS_FOR_IMPORTANCE)
        rows = self._test_rows(max(FEWEST_ROWS, allowed / 8))
        return importance.measured(self._subject, rows, self._subject.unchanged(rows), allowed)

    def _effects(self) -> list[Json] | None:
        leading, allowed = self.known["importance"], self._allowed(SECONDS_FOR_EFFECTS)
        return leading and effects.of_leading_columns(self._subject, leading, self._test_rows(), allowed)

    def _linear(self) -> float | None:
        baseline = Baseline(self._pipeline, self.result["metric"])
        values = self.profile.rows * sum(self._pipeline.linear_size() or ())
        share = min(
            SECONDS_FOR_THE_BASELINE / (baseline.seconds() or 1), MOST_VALUES_FOR_THE_BASELINE / values
        )
        if share < 1:
            self.notes.append(f"To save time, the linear model learnt from {share:.0%} of the rows.")
        return baseline.score(min(share, 1))

    def _calibration(self) -> list[Json] | None:
        pipeline, rows = self._pipeline, self._test_rows()
        tested = self._subject.unchanged(rows) if self.columns else pipeline.predict(self.model().model, rows)
        return pipeline.target.calibration_bins(pipeline.truth[rows], tested)

    def _allowed(self, seconds: float) -> int:
        return int(seconds / costs.row_seconds(self.profile, self.result, "file"))

    def _test_rows(self, most: float = math.inf) -> Array:
        rows = self._pipeline.splits.test
        return np.asarray(rows[sample(len(rows), most)])

    @cached_property
    def _pipeline(self) -> Pipeline:
        assert self.load_pipeline
        return self.load_pipeline()

    @cached_property
    def _subject(self) -> Subject:
        assert self.columns is not None
        swapped, model = self.columns.swapper(self._pipeline.data), self.model()
        return Subject(self._pipeline, self.columns, lambda swaps: model.outputs(swapped(swaps)))
