"""What is explained as a model is delivered: what needs its held-out predictions, and what fits the time."""

import json
from collections.abc import Callable
from dataclasses import dataclass

import structlog

from app.datasets.profile import Array
from app.kinds.registry import kind_named
from app.targets.base import Json
from workers.contributions import typical_values
from workers.ensemble import Ensemble
from workers.explaining import costs, importance
from workers.explaining.baseline import Baseline
from workers.explaining.subject import Subject, sample

MOST_FOR_THE_BASELINE = 0.6
log = structlog.get_logger("workers.explaining")


@dataclass(frozen=True)
class Explained:
    result: Json
    description: Json
    curves: Json


def explain(ensemble: Ensemble, tested: Array, result: Json, seconds: float) -> Explained:
    """`tested` are the test rows' predictions. What would take over `seconds` is left for a request."""
    pipeline, (_, validation) = ensemble.pipeline, ensemble.validation
    baseline, fields = Baseline(pipeline, ensemble.config.metric), dict[str, object]()
    needed = baseline.seconds()
    if needed is not None and needed <= MOST_FOR_THE_BASELINE * seconds:
        fields, seconds = _attempt(lambda: {"linear": baseline.score()}), seconds - needed
    curves = _attempt(
        lambda: {
            "calibration": pipeline.target.calibration_bins(pipeline.truth[pipeline.splits.test], tested),
            "thresholds": pipeline.target.thresholds(
                validation.truth, validation.predictions, validation.decision
            ),
        }
    )
    return Explained(
        {"baselines": {"constant": result["baseline"], "linear": None} | fields}
        | _attempt(lambda: _importance(ensemble, tested, result, seconds)),
        _attempt(lambda: _typical_values(ensemble)),
        curves,
    )


def _attempt(fields: Callable[[], Json]) -> Json:
    """A failure to explain must not cost the model, nor may a NaN, which PostgreSQL would refuse."""
    try:
        return dict(json.loads(json.dumps(fields(), allow_nan=False)))
    except Exception:
        log.exception("explanation failed")
        return {}


def _importance(ensemble: Ensemble, tested: Array, result: Json, seconds: float) -> Json:
    pipeline, profile = ensemble.pipeline, ensemble.pipeline.profile
    if (columns := kind_named(profile.kind).columns(profile)) is None:
        return {}
    allowed = int(seconds / costs.row_seconds(profile, result, "delivery"))
    subject = Subject(pipeline, columns, ensemble.runner(columns))
    if allowed < importance.fewest_predictions(subject):
        return {}
    places = sample(len(tested))
    with ensemble.quickened():
        measured = importance.measured(subject, pipeline.splits.test[places], tested[places], allowed)
    return {"importance": measured, "importance_metric": importance.metric(profile)}


def _typical_values(ensemble: Ensemble) -> Json:
    pipeline, profile = ensemble.pipeline, ensemble.pipeline.profile
    if (columns := kind_named(profile.kind).columns(profile)) is None or not columns.plain:
        return {}
    return {"typical_values": typical_values(columns, pipeline.arrays["x"], pipeline.input_rows())}
