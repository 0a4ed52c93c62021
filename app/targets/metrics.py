"""The metrics that a job can optimise, and which way each one points."""

from typing import Literal

from app.datasets.profile import Profile, Task
from app.errors import Invalid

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
]

BY_TASK: dict[Task, list[Metric]] = {
    "classification": [
        "accuracy",
        "balanced_accuracy",
        "macro_f1",
        "roc_auc",
        "average_precision",
        "log_loss",
    ],
    "regression": ["r2", "rmse", "mae"],
}
NEED_VARIETY = ("balanced_accuracy", "macro_f1", "roc_auc", "average_precision", "r2")
"""These mean nothing on rows that all have the same target."""
SPLITS = 3
RARE = 0.2
"""Of the size that a class would have if all were equal."""


def direction(metric: str) -> int:
    """A metric's value is its fitness. Fitness times direction is a score, where higher is better."""
    return -1 if metric in ("log_loss", "rmse", "mae") else 1


def has_rare_class(counts: list[int], fewest: int = SPLITS) -> bool:
    return any(fewest <= count < RARE * sum(counts) / len(counts) for count in counts)


def chosen(wanted: Metric | None, profile: Profile) -> Metric:
    """The metric that a job asks for, if its data allows it; else the default."""
    allowed, counts = BY_TASK[profile.task], profile.class_counts
    varied = not counts or sum(count >= SPLITS for count in counts) > 1
    if wanted is None:
        if varied and has_rare_class(counts):
            return "balanced_accuracy" if len(counts) == 2 else "macro_f1"
        return allowed[0]
    if wanted not in allowed:
        raise Invalid(f"{wanted!r} is not for {profile.task}. Allowed: {', '.join(allowed)}.", "metric")
    if wanted in NEED_VARIETY and not varied:
        raise Invalid(f"{wanted} needs two classes with {SPLITS} rows each, one for each split.", "metric")
    return wanted
