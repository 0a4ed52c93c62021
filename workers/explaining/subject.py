"""A delivered model beside its data set."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.datasets.profile import Array
from app.kinds.columns import Columns, Swaps
from app.kinds.pipeline import Pipeline

MOST_ROWS = 5000


@dataclass(frozen=True)
class Subject:
    pipeline: Pipeline
    columns: Columns
    run: Callable[[Swaps], Array]
    """The model's output for as many rows as fit in one call."""

    def predict(self, swaps: Swaps) -> Array:
        """Variants of a row go in together, so that an encoder reads their common text once."""
        order = np.argsort(swaps.rows, kind="stable")
        pieces = [order] if self.columns.linked else self.pipeline.pieces(order)
        outputs = np.concatenate([self.run(swaps[piece]) for piece in pieces])
        return self.pipeline.target.from_model(outputs[np.argsort(order)].astype("float64"))

    def unchanged(self, rows: Array) -> Array:
        if self.columns.linked:
            return np.asarray(self.predict(Swaps.none(np.arange(len(self.stored))))[rows])
        return self.predict(Swaps.none(rows))

    @property
    def stored(self) -> Array:
        return self.pipeline.arrays["x"]


def sample(rows: int, most: float = MOST_ROWS) -> Array:
    """Places among so many rows, in a random order."""
    return np.random.default_rng(0).permutation(rows)[: int(min(most, MOST_ROWS))]
