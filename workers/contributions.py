"""What each column adds to one prediction: sampled Shapley values (Štrumbelj and Kononenko, 2014).

A walk starts from a typical row, and gives it the input's cells one by one. Each step's change is that
column's. So a walk's changes sum to the input's prediction less the typical row's, and so does their mean.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from app.datasets.profile import Array
from app.errors import TooLarge
from app.kinds.columns import Columns
from app.targets.base import Json

TYPICAL_VALUES = 12
STEPS_OF_AN_INPUT = 600
"""Each is a prediction. Very many columns need more, as there are at least two walks."""
MOST_INPUTS = 100
MOST_EFFECTS = 300_000
"""In a reply, which has one for each input, column and target."""
MOST_VALUES_SORTED = 2**20

Predict = Callable[[list[Array]], Array]
"""From cells to the model's output."""


def typical_values(columns: Columns, stored: Array, rows: Array) -> Json:
    """Evenly spaced among each column's sorted values, so that they make up none of the user's rows."""
    rows = np.random.default_rng(0).permutation(rows)[: MOST_VALUES_SORTED // len(columns)]
    ranks, typical = _evenly(_starts(len(columns)), len(rows)), {}
    for at, column in enumerate(columns.described):
        cells = columns.from_stored(at, np.sort(stored[rows, at])[ranks]).tolist()
        typical[column.name] = [None if cell == "" or cell != cell else cell for cell in cells]
    return typical


def _starts(columns: int) -> int:
    """How many typical rows there are. Each begins two walks."""
    return max(1, min(TYPICAL_VALUES, STEPS_OF_AN_INPUT // (2 * columns)))


def _evenly(count: int, among: int) -> Array:
    return ((np.arange(count) + 0.5) * among / count).astype(int)


class Walks:
    """They are the same for every input, so that an explanation does not depend on the rest of a request."""

    def __init__(self, columns: Columns, description: Mapping[str, Any]) -> None:
        rng, known = np.random.default_rng(0), description.get("typical_values") or {}
        count, self.columns = _starts(len(columns)), columns
        # An earlier release's model has none. It reads a gap as the mean, or as no category.
        typical = [known.get(column.name, [None]) for column in columns.described]
        self.starts = [
            np.repeat(rng.permutation(columns.from_json(at, own)[_evenly(count, len(own))]), 2)
            for at, own in enumerate(typical)
        ]
        forwards = rng.permuted(np.tile(np.arange(len(columns)), (count, 1)), axis=1)
        self.turns = np.stack([forwards, len(columns) - 1 - forwards], axis=1).reshape(-1, len(columns))
        """For each walk, the step that changes each column. Every second walk goes back the first's way."""

    def check_count(self, inputs: int, targets: int) -> None:
        affordable = MOST_INPUTS * STEPS_OF_AN_INPUT // self.turns.size
        most = max(1, min(MOST_INPUTS, affordable, MOST_EFFECTS // (len(self.columns) * targets)))
        if inputs > most:
            raise TooLarge(f"Send at most {most} at a time with `explain`, not {inputs:,}.", "inputs")

    def effects(self, predict: Predict, row: list[Any]) -> tuple[Array, Array]:
        """On each of the model's outputs, by column; and the typical rows' mean output."""
        walks, width = self.turns.shape
        pairs = list(zip(row, self.starts, strict=True))
        differs = np.column_stack([(own != cell) & ((own == own) | (cell == cell)) for cell, own in pairs])
        # Where a step changes no cell, the output stays as it was.
        needed = np.ones((walks, width + 1), bool)
        np.put_along_axis(needed[:, 1:], self.turns, differs, axis=1)
        walk, done = np.nonzero(needed)
        cells = [own[walk] for _, own in pairs]
        for at, cell in enumerate(row):
            cells[at][self.turns[walk, at] < done] = cell
        outputs = predict(cells).astype("float64")[np.cumsum(needed) - 1].reshape(walks, width + 1, -1)
        changes = np.take_along_axis(np.diff(outputs, axis=1), self.turns[:, :, None], axis=1)
        return changes.mean(0), outputs[:, 0].mean(0)

    def listed(self, row: list[Any], effects: Array) -> list[Json]:
        return [
            {
                "column": self.columns.described[at].name,
                "value": self.columns.shown(at, row[at]),
                "effect": float(effects[at]) + 0.0,
            }
            for at in np.argsort(-np.abs(effects), kind="stable")
        ]
