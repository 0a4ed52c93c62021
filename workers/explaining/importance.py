"""Permutation importance: how much worse the model gets on test rows when one column is shuffled.

A count of right answers moves in coarse steps, so the loss is the squared error of the values or
probabilities. It is given as a share of a constant guess's, which makes it the fall in R² or in Brier skill.
"""

from dataclasses import dataclass, field

import numpy as np

from app.datasets.profile import Array, Profile
from app.kinds.columns import Columns, Swaps
from app.kinds.pipeline import Pipeline
from app.targets.base import Json, Target, Truth
from app.targets.registry import traits_of
from workers.explaining.subject import MOST_ROWS, Subject

MOST_SHUFFLES = 10
FEWEST_SWAPS = 16
"""Of a column. With fewer, one that matters could be missed."""
MOST_SWAPS = 30_000
ROUNDS = 2
FIRST_SHARE = 0.4
"""Of the swaps, which all columns share evenly. The second round's go where the estimate is least sure."""


def metric(profile: Profile) -> str:
    return "brier_skill" if traits_of(profile).has_classes else "r2"


def fewest_predictions(columns: Columns, pipeline: Pipeline) -> int:
    """Of rows, for a first look at every column."""
    return len(columns) * (len(pipeline.arrays["x"]) if columns.linked else FEWEST_SWAPS)


def measured(subject: Subject, rows: Array, predictions: Array, allowed: int) -> list[Json]:
    """`rows` are test rows in a random order. About `allowed` further rows are predicted."""
    loss = Loss(subject.pipeline.target, subject.pipeline.truth[rows], predictions)
    estimates = (_of_linked_rows if subject.columns.linked else _of_rows)(subject, rows, loss, allowed)
    found = [
        {"column": column.name, "importance": mean, "deviation": deviation}
        for column, (mean, deviation) in zip(subject.columns.described, estimates, strict=True)
    ]
    return sorted(found, key=lambda each: -each["importance"])


class Loss:
    """On some rows, which are named by their places. Several targets count alike."""

    def __init__(self, target: Target, truth: Truth, predictions: Array) -> None:
        self.target, self.truth = target, truth
        guess = np.broadcast_to(target.constant_guess(), predictions.shape)
        self.spreads = [self._spread(each) for each in self._residuals(truth, guess)]
        self.unshuffled, self.of_the_guess = self._of(truth, predictions), self._of(truth, guess)

    def rises(self, places: Array, predictions: Array) -> Array:
        return np.asarray(self._of(self.truth[places], predictions) - self.unshuffled[places])

    def _of(self, truth: Truth, predictions: Array) -> Array:
        pairs = zip(self._residuals(truth, predictions), self.spreads, strict=True)
        return np.asarray(np.mean([(own**2).sum(1) / spread for own, spread in pairs], axis=0))

    def _residuals(self, truth: Truth, predictions: Array) -> list[Array]:
        return [part.residuals(own.y, values) for part, own, values in self.target.each(truth, predictions)]

    def _spread(self, residuals: Array) -> float:
        """Residuals are on a scale near 1, which serves if the rows all have one target."""
        centred = residuals - np.average(residuals, axis=0, weights=self.truth.weights)
        return self.truth.mean((centred**2).sum(1)) if np.ptp(residuals, axis=0).any() else 1.0


@dataclass(frozen=True)
class Pairs:
    """The places of rows and of their donors, in a random order."""

    places: Array
    donors: Array
    weights: Array

    @classmethod
    def drawn(cls, loss: Loss, allowed: int) -> "Pairs":
        """Rows with an unusual target, such as a rare class, have most to lose, and mislead others most.

        So they stand more often on both sides, and the weights undo that.
        """
        rows, stakes, rng = len(loss.truth), np.sqrt(loss.of_the_guess), np.random.default_rng(0)
        shuffles = np.clip(min(MOST_ROWS, allowed) / rows, 2, MOST_SHUFFLES)
        counts = np.ceil(shuffles / 4 * (1 + stakes / (stakes.mean() or 1))).astype(int)
        drawn = np.repeat(np.arange(rows), counts)
        others = (drawn + rng.integers(1, max(2, rows), len(drawn))) % rows
        places, donors = rng.permutation(np.c_[np.r_[drawn, others], np.r_[others, drawn]]).T
        return cls(places, donors, loss.truth[places].weighed(1 / (counts[places] + counts[donors])))

    def estimate(self, rises: Array) -> tuple[float, float]:
        """The mean and its standard error, from the first so many. Pairs that share a row are dependent."""
        places, donors, weights = (each[: len(rises)] for each in (self.places, self.donors, self.weights))
        mean = float(np.average(rises, weights=weights))
        errors = weights * (rises - mean) / weights.sum()
        by_row = np.bincount(np.r_[places, donors], np.r_[errors, errors])
        return mean, float(np.sqrt(max(by_row @ by_row - errors @ errors, errors @ errors)))


@dataclass
class Shuffled:
    """One column's way through the pairs of a row and its donor."""

    changed: Array
    """The pairs whose cells differ. The others cost no prediction, as nothing changes."""
    pairs: int
    rises: Array = field(default_factory=lambda: np.zeros(0))

    def next(self, count: int) -> Array:
        return self.changed[len(self.rises) :][:count]

    @property
    def left(self) -> int:
        return len(self.changed) - len(self.rises)

    @property
    def doubt(self) -> float:
        return float(np.sqrt(np.mean(self.rises**2))) * len(self.changed) if self.left else 0.0

    def so_far(self) -> Array:
        """The rise of each pair, up to the first that is still unknown."""
        rises = np.zeros(self.changed[len(self.rises)] if self.left else self.pairs)
        rises[self.changed[: len(self.rises)]] = self.rises
        return rises


def _of_rows(subject: Subject, rows: Array, loss: Loss, allowed: int) -> list[tuple[float, float]]:
    pairs = Pairs.drawn(loss, allowed)
    own, donors = rows[pairs.places], rows[pairs.donors]
    columns = [
        Shuffled(_differing(subject.stored[own, ..., at], subject.stored[donors, ..., at]), len(own))
        for at in range(len(subject.columns))
    ]

    def advance(counts: Array) -> None:
        chosen = [column.next(count) for column, count in zip(columns, counts, strict=True)]
        if len(every := np.concatenate(chosen)):
            sizes = list(map(len, chosen))
            swaps = Swaps(own[every], np.repeat(np.arange(len(columns)), sizes), donors[every])
            rises = np.split(loss.rises(pairs.places[every], subject.predict(swaps)), np.cumsum(sizes[:-1]))
            for column, new in zip(columns, rises, strict=True):
                column.rises = np.r_[column.rises, new]

    allowed = min(allowed, max(MOST_SWAPS, 2 * FEWEST_SWAPS * len(columns)))
    share = 1 if sum(column.left for column in columns) <= allowed else FIRST_SHARE / len(columns)
    advance(np.full(len(columns), max(FEWEST_SWAPS, int(allowed * share))))
    advance(_shared_out(allowed - sum(len(column.rises) for column in columns), columns))
    return [pairs.estimate(column.so_far()) for column in columns]


def _differing(cells: Array, others: Array) -> Array:
    same = (cells == others) | (np.isnan(cells) & np.isnan(others))
    return np.flatnonzero(~same.reshape(len(cells), -1).all(1)).astype("int32")


def _shared_out(swaps: int, columns: list[Shuffled]) -> Array:
    """In proportion to their doubts, as in Neyman's allocation. What one cannot use goes to the next."""
    doubts, counts = np.array([column.doubt for column in columns]), np.zeros(len(columns), int)
    for at in np.argsort(-doubts, kind="stable")[: np.count_nonzero(doubts)]:
        counts[at] = min(columns[at].left, max(0, swaps) * doubts[at] / doubts.sum())
        swaps, doubts[at] = swaps - counts[at], 0
    return counts


def _of_linked_rows(subject: Subject, rows: Array, loss: Loss, allowed: int) -> list[tuple[float, float]]:
    """A node's neighbours are shuffled too, so each shuffle takes a prediction of the whole graph."""
    nodes, rng = np.arange(len(subject.stored)), np.random.default_rng(0)
    count = max(1, min(MOST_SHUFFLES, allowed // fewest_predictions(subject.columns, subject.pipeline)))
    orders, places = [rng.permutation(nodes) for _ in range(count)], np.tile(np.arange(len(rows)), count)

    def shuffled(at: int) -> Array:
        return np.concatenate([subject.predict(Swaps.of(at, nodes, order))[rows] for order in orders])

    # No one node is a pair's donor here, so each has a place of its own.
    pairs = Pairs(
        places, len(rows) + np.arange(len(places)), loss.truth[places].weighed(np.ones(len(places)))
    )
    return [pairs.estimate(loss.rises(places, shuffled(at))) for at in range(len(subject.columns))]
