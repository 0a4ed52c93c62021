"""Feature crosses: pairs of columns whose values, taken together, say more than each does."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from keras import ops

from app.datasets.profile import Array
from app.kinds.table.network import lookups
from app.kinds.table.network.effects import Effects
from app.kinds.table.network.number_encoding import columns
from app.modules.layers import Tensor

MOST_CROSSES = 32
"""For one outcome. Each further outcome gives a cross more features."""
MOST_COLUMNS = 20
MOST_ROWS = 30_000
STRIDE = 2.0**26
"""More than any column has values, and small enough for keys to be exact in float64."""
FEWEST_COMBINATIONS = 100
"""A model finds out about fewer by itself."""
LEAST_EVIDENCE = 4.0
"""In standard deviations."""


@dataclass(frozen=True)
class Cross:
    """Its columns are positions among those that have effects. A value is its place, and 0 is a gap."""

    first: int
    second: int
    keys: Array
    """Of the combinations that the model knows, sorted."""

    def places(self, codes: list[Array]) -> Array:
        return lookups.places_among(self.keys, _keys(codes[self.first], codes[self.second]))


def found(alone: Effects, trained: Array, known: Array) -> list[Cross]:
    """None, unless one explains what the columns alone leave on the trained rows."""
    rows = trained[:: -(-len(trained) // MOST_ROWS)]
    crosses = []
    for pair in _interacting([own[rows] for own in alone.codes], alone.fitted(rows)[1]):
        first, second = (alone.codes[at][known] for at in pair)
        crosses.append(Cross(*pair, np.unique(_keys(first, second)[(first > 0) & (second > 0)])))
    return crosses


def appended(crosses: list[Cross], places: Tensor) -> Tensor:
    """The same places in Keras layers, after those of the columns."""
    if not crosses:
        return places
    pairs = np.array([(each.first, each.second) for each in crosses])
    first, second = (ops.cast(columns(places, own), "float64") for own in pairs.T)
    crossed = lookups.of_numbers(_keys(first, second), [each.keys for each in crosses])
    return ops.concatenate([places, ops.cast(crossed, places.dtype)], axis=1)


def _keys(first: Array | Tensor, second: Array | Tensor) -> Tensor:
    return first * STRIDE + second


def _interacting(codes: list[Array], residuals: Array) -> list[tuple[int, int]]:
    """Where one pair clearly matters, many that cannot show it alone do so together."""
    counts, evidence = [len(np.unique(own)) for own in codes], {}
    for first, second in combinations(np.argsort(counts, kind="stable")[::-1][:MOST_COLUMNS].tolist(), 2):
        filled = (codes[first] > 0) & (codes[second] > 0)
        distinct, cells = np.unique(_keys(codes[first], codes[second])[filled], return_inverse=True)
        # If one column nearly determines the other, their cross is only a copy of it.
        if len(distinct) > max(FEWEST_COMBINATIONS, 1.2 * counts[first]):
            evidence[first, second] = _agreement(cells, residuals[filled])
    if max(evidence.values(), default=0) <= LEAST_EVIDENCE:
        return []
    # To pick among the unclear by their evidence would flatter the scores on these rows.
    chosen = sorted(evidence, key=lambda pair: evidence[pair] <= LEAST_EVIDENCE)
    return sorted(chosen[: MOST_CROSSES // residuals.shape[1]], key=lambda pair: -evidence[pair])


def _agreement(cells: Array, residuals: Array) -> float:
    """The sum of products between rows of one cell, in standard deviations of what random signs give."""

    def over_pairs(values: Array) -> float:
        return float((np.bincount(cells, values) ** 2).sum() - values @ values)

    products = sum(map(over_pairs, residuals.T))
    variance = 2 * over_pairs((residuals**2).sum(1))
    return products / variance**0.5 if variance > 1e-12 else 0.0
