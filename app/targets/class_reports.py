"""What shows how a classifier errs: by class, by its confidence, and by the threshold."""

from collections.abc import Sequence

import numpy as np

from app.datasets.profile import Array, Label
from app.targets.base import Json, Truth

MOST_BINS = 10
ROWS_IN_A_BIN = 15
NEAR_AN_END = 0.05


def by_class(labels: Sequence[Label], truth: Truth, chosen: Array) -> list[Json]:
    weights, width = truth.weighed(np.ones(len(truth))), len(labels)
    hits = np.bincount(chosen, weights * (chosen == truth.y), width)
    answers, sizes = np.bincount(chosen, weights, width), np.bincount(truth.y, weights, width)
    rows = np.bincount(truth.y, minlength=width)
    return [
        {
            "label": label,
            "precision": _share(hits[at], answers[at]),
            "recall": _share(hits[at], sizes[at]),
            "rows": int(rows[at]),
        }
        for at, label in enumerate(labels)
    ]


def calibration_bins(truth: Truth, probabilities: Array) -> list[Json]:
    """Of the second label's probability, or of the likeliest one's among more. Bins are of one size."""
    asked = np.ones(len(truth), int) if probabilities.shape[1] == 2 else probabilities.argmax(1)
    predicted, observed = probabilities[np.arange(len(truth)), asked], truth.y == asked
    count = min(MOST_BINS, max(2, len(truth) // ROWS_IN_A_BIN))
    bins = np.searchsorted(np.quantile(predicted, np.arange(1, count) / count), predicted)
    return [
        {
            "predicted": truth[own].mean(predicted[own]),
            "observed": truth[own].mean(observed[own]),
            "rows": int(own.sum()),
        }
        for own in (bins == each for each in np.unique(bins))
    ]


def thresholds(truth: Truth, second: Array, own: float) -> list[Json]:
    """Every hundredth and the model's `own`; and thousandths at an end that this lies near."""
    thousandths = np.arange(1, 1000)
    near = np.maximum(thousandths / 1000, own) < NEAR_AN_END
    near |= np.minimum(thousandths / 1000, own) > 1 - NEAR_AN_END
    steps = np.union1d(thousandths[near | (thousandths % 10 == 0)] / 1000, [own])
    return [{"threshold": step} | _outcomes(truth, second > step) for step in steps.tolist()]


def _outcomes(truth: Truth, chosen: Array) -> Json:
    actual = truth.y == 1
    hits, answers, size = (truth.weighed(each).sum() for each in (chosen & actual, chosen, actual))
    return {
        "precision": _share(hits, answers),
        "recall": _share(hits, size),
        "true_positives": int((chosen & actual).sum()),
        "false_positives": int((chosen & ~actual).sum()),
        "false_negatives": int((~chosen & actual).sum()),
        "true_negatives": int((~chosen & ~actual).sum()),
    }


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
