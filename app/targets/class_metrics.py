"""Metrics of classes. scikit-learn's input checks take longer than a small network's epoch."""

from collections.abc import Callable

import numpy as np

from app.datasets.profile import Array


def balanced_accuracy(truth: Array, chosen: Array) -> float:
    """`truth` has a column for each class, and holds weights, which may be shared between them."""
    hits, _, sizes = _tallies(truth, chosen)
    return float(np.mean(hits[sizes > 0] / sizes[sizes > 0]))


def macro_f1(truth: Array, chosen: Array) -> float:
    hits, answers, sizes = _tallies(truth, chosen)
    seen = answers + sizes > 0
    return float(np.mean(2 * hits[seen] / (answers + sizes)[seen]))


def accuracy(truth: Array, chosen: Array) -> float:
    return float(truth[np.arange(len(chosen)), chosen].sum() / truth.sum())


def _tallies(truth: Array, chosen: Array) -> tuple[Array, Array, Array]:
    classes = truth.shape[1]
    hits = np.bincount(chosen, truth[np.arange(len(chosen)), chosen], classes)
    return hits, np.bincount(chosen, truth.sum(1), classes), truth.sum(0)


def _curve(positive: Array, scores: Array, weights: Array | None) -> tuple[Array, Array]:
    """The true and false positives at each distinct threshold, from the highest down."""
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.diff(scores[order], append=np.nan))
    sizes = np.ones(len(order)) if weights is None else weights[order]
    return np.cumsum(sizes * positive[order])[ends], np.cumsum(sizes * ~positive[order])[ends]


def roc_auc(positive: Array, scores: Array, weights: Array | None) -> float:
    true, false = _curve(positive, scores, weights)
    return float(np.trapezoid(np.r_[0, true], np.r_[0, false]) / (true[-1] * false[-1]))


def average_precision(positive: Array, scores: Array, weights: Array | None) -> float:
    true, false = _curve(positive, scores, weights)
    return float(np.diff(true, prepend=0) @ (true / (true + false)) / true[-1])


OF_DECISIONS: dict[str, Callable[[Array, Array], float]] = {
    "accuracy": accuracy,
    "balanced_accuracy": balanced_accuracy,
    "macro_f1": macro_f1,
}
OF_RANKINGS = {"roc_auc": roc_auc, "average_precision": average_precision}
