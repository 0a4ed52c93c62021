"""The metrics that a job can optimise, and which way each one points."""

from typing import Literal

Metric = Literal[
    "accuracy",
    "balanced_accuracy",
    "macro_f1",
    "roc_auc",
    "average_precision",
    "log_loss",
    "r2",
    "rmse",
    "mae",
    "skill",
    "fitness",
]
"""`fitness` is whatever an external evaluator tells."""

OF_DECISIONS = ("accuracy", "balanced_accuracy", "macro_f1")
NEED_VARIETY = ("balanced_accuracy", "macro_f1", "roc_auc", "average_precision", "r2", "skill")
"""These mean nothing on rows that all have the same target."""


def direction(metric: str) -> int:
    """A metric's value is its fitness. Fitness times direction is a score, where higher is better."""
    return -1 if metric in ("log_loss", "rmse", "mae") else 1
