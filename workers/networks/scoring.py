"""A delivered model's scores."""

from typing import Any

import numpy as np

from app.datasets.profile import Array, Data
from app.datasets.splits import groups_of
from app.errors import Invalid
from app.targets import metrics
from app.targets.intervals import Scored
from workers.networks.problems.problem import Problem

PERIODS = 10


def check_scorable(problem: Problem, metric: str) -> None:
    for name in ("validation", "test"):
        if not problem.target.scorable(metric, problem.y[getattr(problem.splits, name)]):
            raise Invalid(
                f"All the {name} rows have the same target, so {metric} cannot be measured on them. Choose "
                "another metric, or upload the data with other rows held out or with `split` set to random."
            )


def interval(problem: Problem, scored: Scored, rows: Array) -> tuple[float, float] | None:
    """Rows of one group, or of one period, succeed and fail together."""
    if "group" in problem.arrays or "time" not in problem.arrays:
        return scored.interval(groups_of(Data(problem.profile, problem.arrays), rows))
    moments = np.unique(problem.arrays["time"][rows], return_inverse=True, equal_nan=False)[1]
    return scored.interval(moments * min(PERIODS, moments.max() + 1) // (moments.max() + 1))


def test_report(
    problem: Problem, predictions: Array, metric: str, decision: dict[str, Any]
) -> dict[str, Any]:
    rows, target = problem.splits.test, problem.target
    y, guess = problem.y[rows], np.broadcast_to(target.constant_guess(), predictions.shape)
    scores: dict[str, Scored] = {
        name: Scored(target, name, y, predictions, decision) for name in metrics.BY_TASK[problem.profile.task]
    }
    return {
        "test": scores[metric].on(),
        "test_interval": interval(problem, scores[metric], rows),
        "baseline": target.measure(metric, y, guess, {}),
        "test_rows": len(y),
        "test_metrics": {name: score for name, each in scores.items() if (score := each.on()) is not None},
        **target.report(y, predictions, decision),
    }
