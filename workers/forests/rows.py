"""The rows that a forest learns from, as LightGBM's data sets."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import lightgbm

from app.datasets.profile import Array
from app.datasets.splits import sampled
from app.evolution.genes import Params
from app.kinds.feed import VALUES_LOADED_AT_ONCE
from app.targets.base import Objective
from workers.assignment import Assignment

FIRST_ROWS = 2**16
VALUES_FOR_BINS = 2**22
SECONDS_FOR_FIRST_ROWS = 3
"""A few hundred rounds take so long."""
MOST_BYTES = 2**29
BYTES_OF_A_BIN, BYTES_OF_A_LABEL, BYTES_OF_AN_OUTPUT = 1.6, 24, 24
"""For each row. LightGBM copies the bins of the rows that it bags."""


class Rows:
    """Of one fold. A longer trial takes more of them; once it has them all, it learns more slowly."""

    def __init__(self, assignment: Assignment, at: int, objectives: Sequence[Objective]) -> None:
        self.assignment, self.at, self.fold = assignment, at, assignment.folds[at]
        self.scored = self.matrix(self.fold.scored)
        self.features, pipeline = self.scored.shape[1], assignment.pipeline
        length = max(1.0, assignment.order.epochs / assignment.config.training.epochs)
        first = count = len(self.fold.learnt)
        if assignment.samples:
            first = min(first, FIRST_ROWS, len(pipeline.sample) if pipeline.is_large else first)
        self.settings: Params = {}
        if first < count:
            self.settings = {"bin_construct_sample_cnt": VALUES_FOR_BINS // self.features}
            length = min(length, (assignment.order.seconds or math.inf) / SECONDS_FOR_FIRST_ROWS)
            count = max(first, min(count, int(first * length), self._fitting(objectives)))
        self.learnt = sampled(pipeline.data, self.fold.learnt, count)
        self.first = sampled(pipeline.data, self.learnt, first)
        self.spare_length = max(1.0, length * first / count)

    def _fitting(self, objectives: Sequence[Objective]) -> int:
        of_a_booster = BYTES_OF_A_BIN * self.features + BYTES_OF_A_LABEL
        return int(
            MOST_BYTES / (len(objectives) * of_a_booster + BYTES_OF_AN_OUTPUT * self.assignment.target.width)
        )

    def matrix(self, rows: Array) -> Array:
        self.assignment.check()
        return self.assignment.pipeline.tree_matrix(self.assignment.genes, rows, self.at)

    @cached_property
    def _first_matrix(self) -> Array:
        return self.matrix(self.first)

    def datasets(self, objective: Objective, settings: Params) -> tuple[lightgbm.Dataset, lightgbm.Dataset]:
        """To learn and to score. The first rows settle the bins, so that the others need never be held."""

        def dataset(x: Any, rows: Array, reference: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
            weights = None if objective.weights is None else objective.weights[rows]
            return lightgbm.Dataset(x, objective.labels[rows], reference, weights, params=settings)

        learnt = dataset(self._first_matrix, self.first)
        if len(self.learnt) > len(self.first):
            learnt = dataset(_Pieces(self), self.learnt, learnt)
        return learnt, dataset(self.scored, self.fold.scored, learnt)


class _Pieces(lightgbm.Sequence):
    def __init__(self, rows: Rows) -> None:
        self.rows, self.batch_size = rows, max(1, VALUES_LOADED_AT_ONCE // rows.features)

    def __len__(self) -> int:
        return len(self.rows.learnt)

    def __getitem__(self, places: Any) -> Array:
        return self.rows.matrix(self.rows.learnt[places])
