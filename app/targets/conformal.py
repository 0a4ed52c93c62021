"""Prediction intervals, by conformal prediction from the errors on rows that a model did not learn."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from app.datasets.profile import Array
from app.targets.base import Json, Truth

COVERAGE = 0.9
MOST_BINS = 10
ROWS_IN_A_BIN = 60
LEAST_SCALE = 1e-3
"""As a share of the mean error."""


def fitted(truth: Truth, predictions: Array, *, never_negative: bool) -> Json | None:
    """Each error is divided by the usual one at its prediction. None if the rows are too few to promise."""
    if (rank := math.ceil(round((len(truth) + 1) * (1 + COVERAGE) / 2, 6))) > len(truth):
        return None
    errors = truth.y - predictions
    knots, scales = _usual_errors(truth, predictions, np.abs(errors))
    relative = errors / np.interp(predictions, knots, scales)
    below, above = (
        np.quantile(side * relative, rank / len(truth), weights=truth.weights, method="inverted_cdf")
        for side in (-1, 1)
    )
    return {
        "coverage": COVERAGE,
        "predictions": knots.tolist(),
        "below": (max(below, 0) * scales).tolist(),
        "above": (max(above, 0) * scales).tolist(),
        "lowest": 0 if never_negative else None,
        "whole": not (truth.y % 1).any(),
    }


def bounds(intervals: Mapping[str, Any], predictions: Array) -> Array:
    """A low and a high end for each prediction. A count's are rounded, or they could just miss its zeros."""
    below, above = (
        np.interp(predictions, intervals["predictions"], intervals[s]) for s in ("below", "above")
    )
    low, high = predictions - below, predictions + above
    if intervals["whole"]:
        low, high = np.minimum(low.round(), predictions), np.maximum(high.round(), predictions)
    ends: Array = np.column_stack([low, high]) + 0.0  # Rounding can leave a negative zero.
    return ends if intervals["lowest"] is None else np.maximum(ends, intervals["lowest"])


def _usual_errors(truth: Truth, predictions: Array, sizes: Array) -> tuple[Array, Array]:
    """The mean prediction and error in bins of equally many rows."""
    count = min(MOST_BINS, max(1, len(truth) // ROWS_IN_A_BIN))
    bins = np.searchsorted(np.quantile(predictions, np.arange(1, count) / count), predictions)
    members = [bins == each for each in np.unique(bins)]
    knots, scales = (np.array([truth[own].mean(of[own]) for own in members]) for of in (predictions, sizes))
    return _continued(knots, np.maximum(scales, LEAST_SCALE * truth.mean(sizes) or 1e-30), predictions.max())


def _continued(knots: Array, scales: Array, largest: float) -> tuple[Array, Array]:
    """The last bin of an amount holds its whole tail. Errors go on growing there, at most in proportion."""
    if len(knots) < 2 or knots[0] < 0 or largest <= knots[-1]:
        return knots, scales
    earlier = (len(knots) - 1) // 2
    slope = np.clip((scales[-1] - scales[earlier]) / (knots[-1] - knots[earlier]), 0, scales[-1] / knots[-1])
    return np.r_[knots, largest], np.r_[scales, scales[-1] + slope * (largest - knots[-1])]
