"""A delivered model's scores."""

from typing import Any

import numpy as np

from app.datasets.profile import Array
from app.datasets.splits import groups_of
from app.errors import Invalid
from app.kinds.pipeline import Pipeline
from app.targets.intervals import Scored

PERIODS = 10


def check_scorable(pipeline: Pipeline, metric: str) -> None:
    for name in ("validation", "test"):
        if not pipeline.target.scorable(metric, pipeline.truth[getattr(pipeline.splits, name)]):
            raise Invalid(
                f"All the {name} rows have the same target, so {metric} cannot be measured on them. Choose "
                "another metric, or upload the data with other rows held out or with `split` set to random."
            )


def interval(pipeline: Pipeline, scored: Scored, rows: Array) -> tuple[float, float] | None:
    """Rows of one group, or of one period, succeed and fail together."""
    if "group" in pipeline.arrays or "time" not in pipeline.arrays:
        return scored.interval(groups_of(pipeline.data, rows))
    moments = np.unique(pipeline.arrays["time"][rows], return_inverse=True, equal_nan=False)[1]
    return scored.interval(moments * min(PERIODS, moments.max() + 1) // (moments.max() + 1))


def test_report(
    pipeline: Pipeline, predictions: Array, metric: str, decision: dict[str, Any]
) -> dict[str, Any]:
    rows = pipeline.splits.test
    scored = Scored(pipeline.target, metric, pipeline.truth[rows], predictions, decision)
    report = pipeline.target.report(metric, scored.truth, predictions, decision)
    return report | {"test_interval": interval(pipeline, scored, rows), "test_rows": len(rows)}
