"""Effect curves, or partial dependence: the mean prediction when every row is given one value of a column."""

from collections.abc import Iterator

import numpy as np

from app.datasets.profile import Array
from app.kinds.columns import Swaps
from app.targets.base import Json
from workers.explaining.subject import Subject

MOST_COLUMNS = 6
MOST_VALUES = 16
MOST_CURVES = 8
FEWEST_ROWS, MOST_ROWS = 20, 200
LEVELS = np.linspace(0.02, 0.98, MOST_VALUES)
"""Beyond these quantiles, too few rows bear a curve out."""


def of_leading_columns(subject: Subject, importance: list[Json], rows: Array, allowed: int) -> list[Json]:
    """`rows` are in a random order. About `allowed` rows are predicted."""
    columns, leading = subject.columns, _leading(subject, importance)
    listed = {each["column"] for each in subject.pipeline.describe_inputs() if "vocabulary" in each}
    types = ["category" if column.name in listed else column.type for column in columns.described]
    donors = {at: _donors(subject, at, types[at]) for at in leading}
    count = np.clip(allowed // max(1, sum(map(len, donors.values()))), FEWEST_ROWS, MOST_ROWS)
    rows, effects = rows[:count], []
    for at, own in donors.items():
        if len(own) > 1:
            swaps = Swaps.of(at, np.tile(rows, len(own)), np.repeat(own, len(rows)))
            values = [columns.shown(at, cell) for cell in columns.from_stored(at, subject.stored[own, at])]
            curves = _curves(subject, rows, subject.predict(swaps))
            name = columns.described[at].name
            effects.append({"column": name, "type": types[at], "values": values, "curves": curves})
    return effects


def _leading(subject: Subject, importance: list[Json]) -> list[int]:
    """Free text has no values to go through."""
    places = {column.name: at for at, column in enumerate(subject.columns.described) if column.type != "text"}
    return [places[each["column"]] for each in importance if each["column"] in places][:MOST_COLUMNS]


def _donors(subject: Subject, at: int, kind: str) -> Array:
    """A row for each value of the curve: the commonest categories or codes, or numbers in rising order."""
    rows = subject.pipeline.input_rows()
    rows = rows[~np.isnan(subject.stored[rows, at])]
    values, firsts, counts = np.unique(subject.stored[rows, at], return_index=True, return_counts=True)
    if kind == "category":
        return np.asarray(rows[firsts[np.argsort(-counts, kind="stable")[:MOST_VALUES]]])
    if len(values) > MOST_VALUES:
        # No value weighs more than a step, so that a column of mostly zeros still gets a curve.
        weights = np.minimum(counts, len(rows) / MOST_VALUES)
        firsts = firsts[np.unique(np.searchsorted(np.cumsum(weights) / weights.sum(), LEVELS))]
    return np.asarray(rows[firsts])


def _curves(subject: Subject, rows: Array, predictions: Array) -> list[Json]:
    """Of many classes or targets, those that move most."""
    truth = subject.pipeline.truth[rows]
    by_value = predictions.reshape(-1, len(rows), *predictions.shape[1:])
    curves = list(_labelled(subject, np.average(by_value, axis=1, weights=truth.weights)))
    kept = sorted(np.argsort([-movement for *_, movement in curves], kind="stable")[:MOST_CURVES])
    return [{"label": curves[at][0], "means": curves[at][1].tolist()} for at in kept]


def _labelled(subject: Subject, means: Array) -> Iterator[tuple[object, Array, float]]:
    """Each curve with its label, and with how far it moves on a scale near 1."""
    target, any_truth = subject.pipeline.target, subject.pipeline.truth[np.zeros(len(means), int)]
    for part, truth, own in target.each(any_truth, means):
        name, labels = part.profile.target, part.profile.labels
        if not labels:
            yield name or "prediction", own, float(np.ptp(part.residuals(truth.y, own)))
        for at in [1] if len(labels) == 2 else range(len(labels)):
            yield labels[at] if part is target else f"{name}: {labels[at]}", own[:, at], np.ptp(own[:, at])
