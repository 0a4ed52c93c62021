"""Target encoding: what each value of a column does to the target, as a few numbers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.datasets.association import Levels
from app.datasets.profile import Array

FOLDS = 5
SWEEPS = 3
ROWS_PER_SLOPE = 20


def out_of_fold(features_of: Callable[[Array, Array | slice], Array], trained: Array, folds: Array) -> Array:
    """For every row. A training row's come from the other folds, so that they do not hold its target.

    `features_of` takes the rows to learn from, and then those to describe.
    """
    features = features_of(trained, slice(None))
    for fold in np.unique(folds):
        own, others = trained[folds == fold], trained[folds != fold]
        features[own] = features_of(others, own) if len(others) else 0
    return features


def _shrunk(codes: Array, outcomes: Array, count: int) -> Array:
    """Each value's mean, shrunk as far as it could be chance."""
    levels = Levels.of(codes, outcomes, count)
    signal = levels.counts * levels.between
    means: Array = levels.means * (signal / np.maximum(signal + levels.within, 1e-12))[:, None]
    return means


@dataclass(frozen=True)
class Effects:
    """The columns and a linear model of the numbers are fitted together, so that none is noise to another."""

    codes: list[Array]
    """For each column, each row's value counted from 1. 0 is a gap."""
    numbers: Array
    outcomes: Array
    crosses: int = 0
    """The last so many columns are fitted to what the others leave, or they would take their effects."""

    def tables(self, rows: Array) -> list[Array]:
        """For each column and value: its effects beside the other columns and alone, and its share."""
        centred, tables = self.outcomes[rows] - self.outcomes[rows].mean(0), []
        for every, effect in zip(self.codes, self.fitted(rows)[0], strict=True):
            counts = np.bincount(own := every[rows], minlength=len(effect))
            share = np.log1p(counts * len(self.outcomes) / len(rows))
            tables.append(
                np.column_stack([effect, _shrunk(own, centred, len(effect)), share]).astype("float32")
            )
            tables[-1][0] = 0
        return tables

    def fitted(self, rows: Array) -> tuple[list[Array], Array]:
        """Each column's effects beside the others, and the residuals of these rows."""
        residuals = self.outcomes[rows] - self.outcomes[rows].mean(0)
        numbers = self.numbers[rows, : len(rows) // ROWS_PER_SLOPE]
        inverse = np.linalg.inv(numbers.T @ numbers + np.eye(numbers.shape[1]))
        codes = [each[rows] for each in self.codes]
        effects = [np.zeros((every.max() + 1, residuals.shape[1])) for every in self.codes]
        plain = len(codes) - self.crosses
        for stage in [range(plain)] * SWEEPS + [range(plain, len(codes))]:
            residuals -= numbers @ (inverse @ (numbers.T @ residuals.astype(numbers.dtype)))
            for at in stage:
                residuals += effects[at][codes[at]]
                effects[at] = _shrunk(codes[at], residuals, len(effects[at]))
                residuals -= effects[at][codes[at]]
        return effects, residuals

    def features(self, trained: Array, folds: Array) -> Array:
        def described(learnt: Array, rows: Array | slice) -> Array:
            return looked_up(self.tables(learnt), [each[rows] for each in self.codes])

        return out_of_fold(described, trained, folds)


def looked_up(tables: list[Array], codes: list[Array]) -> Array:
    """A value that none of the fitted rows has may lie past its table's end. It counts as a gap."""
    return np.hstack([table[own * (own < len(table))] for table, own in zip(tables, codes, strict=True)])
