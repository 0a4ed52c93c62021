"""The metrics that a job can optimise, and which way each one points."""

from typing import Literal

from app.datasets.profile import Task

Metric = Literal["accuracy", "balanced_accuracy", "macro_f1", "roc_auc", "log_loss", "r2", "rmse", "mae"]

BY_TASK: dict[Task, list[Metric]] = {
    "classification": ["accuracy", "balanced_accuracy", "macro_f1", "roc_auc", "log_loss"],
    "regression": ["r2", "rmse", "mae"],
}
"""The first of each list is the default."""


def direction(metric: str) -> int:
    """A metric's value is its fitness. Fitness times direction is a score, where higher is better."""
    return -1 if metric in ("log_loss", "rmse", "mae") else 1
