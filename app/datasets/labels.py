"""Inferring the task from a target's values, and encoding its labels."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.datasets import spelling
from app.datasets.profile import Array, Label, LearningTask, TargetProfile
from app.errors import Invalid, quoted

MOST_CLASSES = 1000
MOST_TARGETS = 200
MOST_CODED_CLASSES = 20
ROWS_PER_CLASS = 5
LARGEST_NUMBER = float(np.finfo("float32").max)
_CLASS_NAME = re.compile(
    r"\b(class|label|type|kind|category|cat|code|group|cluster|segment|status|state|stage|grade|level"
    r"|rating|star|score|quality|rank|tier|severity|priority)(e?s)?\b"
)
_COUNT_NAME = re.compile(r"^(n|num|number of) | count$|^count$")


@dataclass(frozen=True)
class Encoded:
    task: LearningTask
    y: Array
    labels: list[Label]
    class_counts: list[int]

    @property
    def fields(self) -> dict[str, Any]:
        """The target's part of a `Profile`."""
        return {"task": self.task, "labels": self.labels, "class_counts": self.class_counts}


def encode(values: Array, task: LearningTask | None = None, *, test_rows: int = 0) -> Encoded:
    """`values` are numbers, booleans or text, with none missing.

    The last `test_rows` have no say in the task. Labels that only they hold come last, so that the model
    is scored on them, as mistakes.
    """
    values = _checked(values)
    own = values[: len(values) - test_rows]
    if (own == own[0]).all():
        raise Invalid(f"Every row has the value {quoted(own[:1].tolist()[0])}: nothing to learn.", "target")
    if (task := task or infer_task(own)) == "regression":
        if values.dtype.kind not in "biuf":
            raise Invalid(f"Regression needs numbers, and the target holds {quoted(str(own[0]))}.", "task")
        return Encoded(task, values.astype("float64"), [], [])
    labels = _distinct(own)
    check_classes(len(labels), len(own))
    labels = np.concatenate([labels, np.setdiff1d(_distinct(values[len(own) :]), labels)])
    check_classes(len(labels), None)
    y = _positions(values, labels)
    return Encoded(
        task, y, (labels.astype("int64") if _whole(labels) else labels).tolist(), np.bincount(y).tolist()
    )


def _distinct(values: Array) -> Array:
    """NumPy sorts Python's strings slowly."""
    return np.array(sorted(set(values)), object) if values.dtype == object else np.unique(values)


def _positions(values: Array, labels: Array) -> Array:
    if values.dtype == object:
        return np.fromiter(map({label: at for at, label in enumerate(labels)}.get, values), "int64")
    order = np.argsort(labels)
    return np.asarray(order[np.searchsorted(labels[order], values)])


def together(targets: dict[str, Encoded]) -> tuple[Array, dict[str, Any]]:
    """`y`, and the fields of a `Profile`, for one target or several."""
    if len(targets) == 1:
        [(name, only)] = targets.items()
        return only.y, only.fields | {"target": name}
    if len(targets) > MOST_TARGETS:
        raise Invalid(f"It names {len(targets):,} targets, and the most is {MOST_TARGETS}.", "target")
    task = "multilabel" if all(len(each.labels) == 2 for each in targets.values()) else "multitarget"
    profiles = [TargetProfile(target=name, **each.fields) for name, each in targets.items()]
    return np.column_stack([each.y for each in targets.values()]).astype("float64"), {
        "task": task,
        "targets": profiles,
    }


def encode_each(
    values: dict[str, Array], tasks: dict[str, LearningTask | None], test_rows: int
) -> dict[str, Encoded]:
    """Among several targets, an error names its own."""
    encoded = {}
    for name, own in values.items():
        try:
            encoded[name] = encode(own, tasks[name], test_rows=test_rows)
        except Invalid as error:
            raise Invalid(f"{quoted(name)}: " * (len(values) > 1) + error.cause, error.field) from error
    return encoded


def infer_task(values: Array) -> LearningTask:
    """Whole numbers are classes when there are few of them, or when they count up from 0 or 1 evenly."""
    if values.dtype.kind not in "iuf":
        return "classification"
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) == 2:
        return "classification"
    if not (values.dtype.kind != "f" or _whole(distinct)) or len(values) < 2 * len(distinct):
        return "regression"
    few = len(distinct) <= MOST_CODED_CLASSES and len(values) >= ROWS_PER_CLASS * len(distinct)
    numbered = distinct[0] in (0, 1) and int(distinct[-1]) - int(distinct[0]) == len(distinct) - 1
    even = counts.max() <= 1.5 * counts.min() and len(distinct) <= MOST_CLASSES
    return "classification" if few or (numbered and even) else "regression"


def are_counts(values: Array, name: str) -> bool:
    """Whole numbers from 0 that get rarer as they grow. Class codes can look alike, so the name has a say."""
    if not _whole(values) or values.min() < 0 or values.max() > MOST_CLASSES:
        return False
    counts = np.bincount(values.astype(int))
    words = spelling.words_of(name)
    if np.count_nonzero(counts) < 3:
        return False
    if _COUNT_NAME.search(words):
        return True
    tail = counts[counts.argmax() :]
    falls = (np.diff(tail) <= 2 * np.sqrt(tail[1:] + tail[:-1])).all()  # But for chance.
    thin = len(tail) > 2 and tail[-1] <= tail[0] / (50 if len(counts) == 3 else 8)
    if words in ("y", "target", "outcome"):
        thin = thin and tail[-1] <= len(values) / 200
    return bool(counts[0] and falls and thin and not _CLASS_NAME.search(words))


def _whole(values: Array) -> bool:
    return values.dtype.kind == "f" and bool(((values % 1 == 0) & (np.abs(values) <= 2.0**53)).all())


def plain(values: Array) -> Array:
    """As numbers, booleans or text."""
    if values.dtype.kind == "S":
        return np.char.decode(values, "utf-8", "replace")
    if values.dtype.kind not in "biufUO":
        raise Invalid(f"It needs numbers, booleans or text, and has the type {values.dtype}.", "target")
    return values


def _checked(values: Array) -> Array:
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1 or not len(values):
        raise Invalid(f"It needs one value for each row, and has the shape {values.shape}.", "target")
    if (values := plain(values)).dtype.kind != "f":
        return values
    values = values.astype("float64")
    if len(bad := np.flatnonzero(~(np.abs(values) <= LARGEST_NUMBER))):
        raise Invalid(f"The value at index {bad[0]} is {values[bad[0]]}, not a finite float32.", "target")
    return values


def check_classes(classes: int, rows: int | None) -> None:
    advice = "Name another target, or set `task` to regression if it is a quantity."
    if classes > MOST_CLASSES:
        raise Invalid(f"It has {classes:,} classes, and the most is {MOST_CLASSES:,}. {advice}", "target")
    if rows and classes > rows / 2:
        raise Invalid(f"It has {classes:,} classes in {rows:,} rows: too few rows each. {advice}", "target")
