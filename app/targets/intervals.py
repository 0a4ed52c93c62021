"""How far a score could be from its value on all such data."""

import math
from dataclasses import dataclass

import numpy as np

from app.datasets.profile import Array
from app.targets.base import Json, Target, Truth

DRAWS = 200
MOST_VALUES_DRAWN = 40_000
FEWEST_GROUPS_DRAWN = 500
Z = 1.96


@dataclass(frozen=True)
class Scored:
    target: Target
    metric: str
    truth: Truth
    predictions: Array
    decision: Json

    def on(self, rows: Array | slice = slice(None)) -> float | None:
        if not self.target.scorable(self.metric, truth := self.truth[rows]):
            return None
        return self.target.measure(self.metric, truth, self.predictions[rows], self.decision)

    def interval(self, groups: Array) -> tuple[float, float] | None:
        """95%, by a bootstrap of whole groups, which are numbered from 0. None for a single group."""
        count = int(groups.max()) + 1
        if (score := self.on()) is None or count < 2:
            return None
        order, sizes, rng = np.argsort(groups), np.bincount(groups), np.random.default_rng(0)
        drawn = min(count, max(FEWEST_GROUPS_DRAWN, count * MOST_VALUES_DRAWN // self.predictions.size))
        starts, thinning = np.cumsum(sizes) - sizes, -(-len(groups) * drawn // (count * MOST_VALUES_DRAWN))
        scores = []
        for _ in range(DRAWS):
            chosen = rng.integers(count, size=drawn)
            taken = -(-sizes[chosen] // thinning)
            within = np.arange(taken.sum()) - np.repeat(np.cumsum(taken) - taken, taken)
            scores.append(self.on(order[np.repeat(starts[chosen], taken) + within * thinning]))
        deviations = (
            np.quantile([each for each in scores if each is not None] or [score], [0.025, 0.975]) - score
        )
        low, high = score + deviations * math.sqrt(drawn / (count - 1))
        if trials := self.target.effective_rows(self.metric, self.truth):
            # A bootstrap sees no doubt in a perfect score.
            least, most = _wilson(score, trials * (count / len(groups) if score in (0, 1) else 1))
            low, high = max(min(low, least), 0), min(max(high, most), 1)
        return float(min(low, score)), float(max(min(high, 1) if self.metric == "r2" else high, score))


def _wilson(share: float, trials: float) -> tuple[float, float]:
    middle, reach = (
        share + Z**2 / (2 * trials),
        Z * math.sqrt(share * (1 - share) / trials + (Z / trials / 2) ** 2),
    )
    return (middle - reach) / (1 + Z**2 / trials), (middle + reach) / (1 + Z**2 / trials)
