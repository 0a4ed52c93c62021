"""What is explained as a model is delivered: what needs its held-out predictions, and what fits the time."""

import json
from collections.abc import Callable

import structlog

from app.datasets.profile import Array
from app.kinds.registry import kind_named
from app.search import costs
from app.targets.base import Json
from workers.contributions import typical_values
from workers.ensemble import Ensemble
from workers.explaining import importance
from workers.explaining.baseline import Baseline
from workers.explaining.subject import Subject, sample

MOST_FOR_THE_BASELINE = 0.75
log = structlog.get_logger("workers.explaining")


class Explainer:
    """`tested` are the test rows' predictions. A part that fails is left out."""

    def __init__(self, ensemble: Ensemble, tested: Array, result: Json, description: Json) -> None:
        self.ensemble, self.tested, self.result, self.description = ensemble, tested, result, description
        self.pipeline, self.profile = ensemble.pipeline, ensemble.pipeline.profile
        self.columns = kind_named(self.profile.kind).columns(self.profile)

    def for_the_result(self, seconds: float) -> Json:
        """What would take longer is left for a request. The importance comes first."""
        baseline = _attempt(lambda: self._baseline(seconds))
        baselines = {"constant": self.result["baseline"], "linear": baseline.get("linear")}
        return {"baselines": baselines} | _attempt(
            lambda: self._importance(seconds - baseline.get("took", 0))
        )

    def for_the_description(self) -> Json:
        if (columns := self.columns) is None or not columns.plain:
            return {}
        stored, rows = self.pipeline.arrays["x"], self.pipeline.input_rows()
        return _attempt(lambda: {"typical_values": typical_values(columns, stored, rows)})

    def curves(self) -> Json:
        target, truth = self.pipeline.target, self.pipeline.truth[self.pipeline.splits.test]
        _, held_out = self.ensemble.validation
        return _attempt(
            lambda: {
                "calibration": target.calibration_bins(truth, self.tested),
                "thresholds": target.thresholds(held_out.truth, held_out.predictions, held_out.decision),
            }
        )

    def _baseline(self, seconds: float) -> Json:
        baseline, least = Baseline(self.pipeline, self.result["metric"]), self._least_for_importance
        spare = min(MOST_FOR_THE_BASELINE * seconds, seconds - least) if 0 < least <= seconds else seconds
        if (needed := baseline.seconds()) is None or needed > spare:
            return {}
        return {"linear": baseline.score(), "took": needed}

    def _importance(self, seconds: float) -> Json:
        if self.columns is None or seconds < self._least_for_importance:
            return {}
        subject = Subject(self.pipeline, self.columns, self.ensemble.runner(self.columns, self.description))
        allowed = int((seconds - importance.ROUNDS * costs.call_seconds(self.result)) / self._row_seconds)
        places = sample(len(self.tested))
        measured = importance.measured(
            subject, self.pipeline.splits.test[places], self.tested[places], allowed
        )
        return {"importance": measured, "importance_metric": importance.metric(self.profile)}

    @property
    def _row_seconds(self) -> float:
        return costs.row_seconds(self.profile, self.result, "delivery")

    @property
    def _least_for_importance(self) -> float:
        if self.columns is None:
            return 0
        calls = len(self.columns) if self.columns.linked else 1
        rows = importance.fewest_predictions(self.columns, self.pipeline)
        return calls * costs.call_seconds(self.result) + rows * self._row_seconds


def _attempt(fields: Callable[[], Json]) -> Json:
    """A failure to explain must not cost the model, nor may a NaN, which PostgreSQL would refuse."""
    try:
        return dict(json.loads(json.dumps(fields(), allow_nan=False)))
    except Exception:
        log.exception("explanation failed")
        return {}
