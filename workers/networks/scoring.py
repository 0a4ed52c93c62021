"""Metrics. Predictions are class probabilities, or numbers in the target's units."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import metrics as sklearn_metrics

from app.datasets.profile import Array
from app.search import metrics
from workers.networks.problems.problem import Problem

MOST_RESIDUALS = 500
MOST_CONFUSED_CLASSES = 200


def _balanced_accuracy(y: Array, probabilities: Array) -> Any:
    hits, counts = np.bincount(y, probabilities.argmax(1) == y), np.bincount(y)
    return np.mean(hits[counts > 0] / counts[counts > 0])


def _roc_auc(y: Array, probabilities: Array) -> Any:
    """One class against the rest, averaged over the classes that the split holds."""
    present = np.unique(y)
    if len(present) < 2:
        return 0.5
    return np.mean([sklearn_metrics.roc_auc_score(y == label, probabilities[:, label]) for label in present])


def _r2(y: Array, predicted: Array) -> Any:
    error = np.mean((y - predicted) ** 2)
    return 1 - error / y.var() if y.var() else float(error == 0)


# scikit-learn's input checks take longer than a small network's epoch, so the common metrics skip them.
_METRICS: dict[str, Callable[[Array, Array], Any]] = {
    "accuracy": lambda y, p: np.mean(p.argmax(1) == y),
    "balanced_accuracy": _balanced_accuracy,
    "macro_f1": lambda y, p: sklearn_metrics.f1_score(y, p.argmax(1), average="macro", zero_division=0),
    "roc_auc": _roc_auc,
    "log_loss": lambda y, p: -np.mean(np.log(np.maximum(p[np.arange(len(y)), y], 1e-15))),
    "r2": _r2,
    "rmse": lambda y, p: np.sqrt(np.mean((y - p) ** 2)),
    "mae": lambda y, p: np.mean(np.abs(y - p)),
}


def measure(metric: str, y: Array, predictions: Array) -> float:
    return float(_METRICS[metric](y, predictions))


def loss(problem: Problem, rows: Array, predictions: Array) -> float:
    """On the scale of the training loss."""
    if problem.profile.labels:
        return measure("log_loss", problem.y[rows], predictions)
    return (measure("rmse", problem.y[rows], predictions) / problem.target_scale) ** 2


def test_report(problem: Problem, predictions: Array, metric: str) -> dict[str, Any]:
    y, trained = problem.y[problem.splits.test], problem.y[problem.splits.train]
    classes = len(problem.profile.labels)
    prior = np.bincount(trained, minlength=classes) / len(trained) if classes else trained.mean()
    return {
        "test": measure(metric, y, predictions),
        "baseline": measure(metric, y, np.broadcast_to(prior, predictions.shape)),
        "test_rows": len(y),
        "test_metrics": {
            name: measure(name, y, predictions) for name in metrics.BY_TASK[problem.profile.task]
        },
        **(_confusion(problem, y, predictions) if classes else _residuals(y, predictions)),
    }


def _confusion(problem: Problem, y: Array, probabilities: Array) -> dict[str, Any]:
    labels = problem.profile.labels
    if len(labels) > MOST_CONFUSED_CLASSES:
        return {}
    counts = np.zeros((len(labels), len(labels)), int)
    np.add.at(counts, (y, probabilities.argmax(1)), 1)
    return {"confusion_matrix": {"labels": labels, "counts": counts.tolist()}}


def _residuals(y: Array, predicted: Array) -> dict[str, Any]:
    shown = np.linspace(0, len(y) - 1, min(len(y), MOST_RESIDUALS)).astype(int)
    return {"residuals": {"actual": y[shown].tolist(), "predicted": predicted[shown].tolist()}}
