"""How a column's values go with the target."""

import re
from dataclasses import dataclass

import numpy as np

from app.datasets.profile import FEW_VALUES, Array

MOST_OUTCOMES = 8
FEWEST_CODES = 8
LARGEST_CODE = 2**48
_ENTITY_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|mrn)|[psuc]id|id[\W_].*"
    r"|(patient|subject|participant|person|user|customer|client|account|household|student|employee|speaker"
    r"|driver|case|animal|store|shop|site|station|school|firm|company|ticker|device|machine|sensor|sku)"
    r"[\W_]*(id|no\.?|nr|num|number|name|code)?)|.*[a-z]I[dD]"
)


def names_an_entity(name: str) -> bool:
    return bool(_ENTITY_NAME.fullmatch(name))


def outcomes(y: Array, classes: bool) -> Array:
    """The target as a few columns of numbers: its rank, or which of the commonest classes a row has."""
    if not classes:
        return (np.searchsorted(np.sort(y), y) / len(y))[:, None]
    return _marks(y, np.bincount(y))


def indicators(y: Array, counts: Array) -> Array:
    return _marks(y, counts).astype("float64")


def _marks(y: Array, counts: Array) -> Array:
    commonest = np.argsort(-counts, kind="stable")[: min(max(1, (counts > 0).sum() - 1), MOST_OUTCOMES)]
    found: Array = y[:, None] == commonest
    return found


@dataclass(frozen=True)
class Levels:
    """A one-way analysis of variance: the outcomes at each of a column's values."""

    counts: Array
    means: Array
    within: float
    """The variance among rows of one level."""
    between: float
    """The variance of the levels' true means: that of their observed ones, less what chance explains."""

    @classmethod
    def of(cls, codes: Array, outcomes: Array, levels: int = 0) -> "Levels":
        counts = np.bincount(codes, minlength=levels)
        sums = np.column_stack([np.bincount(codes, column, levels) for column in outcomes.T])
        means, rows, seen = sums / np.maximum(counts, 1)[:, None], len(codes), np.count_nonzero(counts)
        explained = float(counts @ ((means - outcomes.mean(0)) ** 2).sum(1))
        total = float(sum(column.var() for column in outcomes.T) * rows)
        within = max(total - explained, 0) / (rows - seen) if rows > seen else total / rows
        spread = rows - float((counts**2).sum()) / rows
        return cls(counts, means, within, max(explained - (seen - 1) * within, 0) / spread if spread else 0)

    @property
    def explained_share(self) -> float:
        return self.between / (self.between + self.within) if self.between else 0.0


def are_codes(name: str, values: Array, outcomes: Array) -> bool:
    """Whole numbers that repeat, and whose neighbours differ in the target about as much as any two do."""
    known = ~np.isnan(values)
    values = values[known]
    if (values != np.floor(values)).any() or (np.abs(values) >= LARGEST_CODE).any():
        return False
    distinct, codes = np.unique(values, return_inverse=True)
    if not FEWEST_CODES <= len(distinct) <= len(values) / 2:
        return False
    if names_an_entity(name):
        return True
    levels = Levels.of(codes, outcomes[known])
    weights = 1 / (1 / levels.counts[1:] + 1 / levels.counts[:-1])
    excess = weights @ (np.diff(levels.means, axis=0) ** 2).sum(1) - len(weights) * levels.within
    significant = excess > 4 * np.sqrt(3 * len(weights)) * levels.within
    # Among few values, a steep quantity's neighbours differ a lot too.
    roughness = 0.8 if len(distinct) <= FEW_VALUES else 0.4
    return bool(significant and excess / weights.sum() / 2 > roughness * levels.between)


def disagreement(first: Array, second: Array, y: Array) -> tuple[int, float]:
    """How many of these pairs of rows differ in the target, and how many would by chance."""
    shares = np.unique(y, return_counts=True)[1] / len(y)
    return int((y[first] != y[second]).sum()), len(first) * float(1 - shares @ shares)


def gives_away(values: Array, y: Array, classes: bool) -> bool:
    """Whether rows that are next to each other by this column, gaps included, nearly share their target.

    The rows must be shuffled.
    """
    order = np.argsort(values, kind="stable")
    if not classes:
        ranks = outcomes(y, classes)[order, 0]
        return bool(np.mean(np.diff(ranks) ** 2) < 0.02 * 2 * ranks.var())
    if _marks_a_class(np.isnan(values), y) or _marks_a_class(~np.isnan(values), y):
        return True
    observed, expected = disagreement(order[1:], order[:-1], y)
    borders = len(np.unique(y)) - 1
    return expected > 10 * borders and observed - borders <= 0.05 * expected


def _marks_a_class(marked: Array, y: Array) -> bool:
    """Whether the marked rows are most of one class and next to nothing else, beyond any chance."""
    if not marked.any():
        return False
    counts = np.bincount(y[marked])
    hits, size = int(counts.max()), int((y == counts.argmax()).sum())
    return hits >= 0.99 * counts.sum() and hits >= size / 2 and (size / len(y)) ** hits < 1e-6
