"""Metrics of classes. scikit-learn's input checks take longer than a small network's epoch."""

from collections.abc import Callable
from typing import Any

import numpy as np

from app.datasets.profile import Array


def balanced_accuracy(truth: Array, chosen: Array) -> float:
    """`truth` has a column for each class, and may be shared between them."""
    hits, _, sizes = _tallies(truth, chosen)
    return float(np.mean(hits[sizes > 0] / sizes[sizes > 0]))


def macro_f1(truth: Array, chosen: Array) -> float:
    hits, answers, sizes = _tallies(truth, chosen)
    seen = answers + sizes > 0
    return float(np.mean(2 * hits[seen] / (answers + sizes)[seen]))


def accuracy(truth: Array, chosen: Array) -> float:
    return float(truth[np.arange(len(chosen)), chosen].mean())


def _tallies(truth: Array, chosen: Array) -> tuple[Array, Array, Array]:
    classes = truth.shape[1]
    hits = np.bincount(chosen, truth[np.arange(len(chosen)), chosen], classes)
    return hits, np.bincount(chosen, minlength=classes), truth.sum(0)


def _curve(positive: Array, scores: Array) -> tuple[Array, Array]:
    """The true and false positives at each distinct threshold, from the highest down."""
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.diff(scores[order], append=np.nan))
    true = np.cumsum(positive[order])[ends]
    return true, ends + 1 - true


def roc_auc(positive: Array, scores: Array) -> float:
    true, false = _curve(positive, scores)
    return float(np.trapezoid(np.r_[0, true], np.r_[0, false]) / (true[-1] * false[-1]))


def average_precision(positive: Array, scores: Array) -> float:
    true, false = _curve(positive, scores)
    return float(np.diff(true, prepend=0) @ (true / (true + false)) / true[-1])


def log_loss(y: Array, probabilities: Array) -> float:
    return float(-np.mean(np.log(np.maximum(probabilities[np.arange(len(y)), y], 1e-15))))


OF_DECISIONS: dict[str, Callable[[Array, Array], Any]] = {
    "accuracy": accuracy,
    "balanced_accuracy": balanced_accuracy,
    "macro_f1": macro_f1,
}
OF_RANKINGS = {"roc_auc": roc_auc, "average_precision": average_precision}
