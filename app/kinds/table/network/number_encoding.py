"""Numbers as a network's features."""

import numpy as np
from keras import initializers, layers, ops

from app.datasets.profile import Array
from app.evolution.genes import Params
from app.kinds.pipeline import standardised
from app.modules.layers import Tensor

FARTHEST_OUTLIER = 6.0
SCALES_PACE = 6.0
"""Learnt scales move this many times as fast as other weights."""
MOST_ROWS_FITTED = 100_000
MOST_DERIVED_BINS = 384


class NumberEncoding:
    """Standard scores with gaps filled by the mean, flags for the gaps, and piecewise-linear bins."""

    def __init__(self, trained: Array) -> None:
        values = np.ma.masked_invalid(trained.astype("float64"))
        self.mean, self.deviation = values.mean(0).filled(0), values.std(0).filled(0)
        self.gapped = np.flatnonzero(np.ma.getmaskarray(values).any(0))
        sample = values[:: -(-len(values) // MOST_ROWS_FITTED)]
        self.scores = ((sample - self.mean) / np.where(self.deviation > 0, self.deviation, 1)).filled(0)

    def encode(self, x: Tensor, genes: Params, derived: int = 0) -> list[Tensor]:
        """The last `derived` columns are not the table's own, and may be many. They share a few bins."""
        missing = ops.isnan(x)
        scores = ops.where(missing, 0.0, standardised(x, self.mean, self.deviation))
        scaled = self._compressed(scores) if genes.get("scaling") == "robust" else scores
        parts = [ops.clip(scaled, -FARTHEST_OUTLIER, FARTHEST_OUTLIER)]
        if len(self.gapped):
            parts.append(columns(ops.cast(missing, "float32"), self.gapped))
        bins = np.full(len(self.mean), genes.get("numeric_bins", 0))
        if derived:
            bins[-derived:] = min(bins[-1], MOST_DERIVED_BINS // derived)
        return parts + self._binned(scores, bins)

    def _compressed(self, scores: Tensor) -> Tensor:
        """Linear near the median and logarithmic far from it, so a long tail leaves room for the rest."""
        median = np.median(self.scores, axis=0)
        spread = np.abs(self.scores - median).mean(0) / 2
        known = np.arcsinh((self.scores - median) / np.where(spread > 0, spread, 1))
        return standardised(ops.arcsinh(standardised(scores, median, spread)), known.mean(0), known.std(0))

    def _binned(self, scores: Tensor, bins: Array) -> list[Tensor]:
        """One feature for each stretch between two quantiles: flat below and above it, linear within."""
        every = {column: _edges(self.scores[:, column], bins[column]) for column in np.flatnonzero(bins)}
        edges = {column: own for column, own in every.items() if len(own) > 2}
        if not edges:
            return []
        sources = np.concatenate([np.full(len(own) - 1, column) for column, own in edges.items()])
        starts = np.concatenate([own[:-1] for own in edges.values()])
        widths = np.concatenate([np.diff(own) for own in edges.values()])
        return [ops.clip(standardised(columns(scores, sources), starts + widths / 2, widths), -0.5, 0.5)]


def _edges(values: Array, bins: int) -> Array:
    """Quantiles in which no value weighs more than a bin, so a column of mostly zeros is still resolved."""
    distinct, counts = np.unique(values.round(5), return_counts=True)
    if len(distinct) <= bins + 1:
        return distinct
    weights = counts.astype("float64")
    for _ in range(5):
        weights = np.minimum(weights, weights.sum() / bins)
    levels = np.linspace(0, 1, bins + 1)
    edges: Array = np.unique(np.quantile(distinct, levels, weights=weights, method="inverted_cdf"))
    return edges


def with_learnt_scales(x: Tensor) -> Tensor:
    """A factor for each feature, with which a network can turn useless ones down."""
    start = initializers.Constant(1 / SCALES_PACE)
    return layers.Rescaling(SCALES_PACE)(
        layers.EinsumDense("ab,b->ab", x.shape[1:], kernel_initializer=start)(x)
    )


def columns(x: Tensor, positions: Array) -> Tensor:
    """TensorFlow copies whole rows three times as fast as single values, which pays where they repeat."""
    if len(chosen := np.asarray(positions, "int32")) <= 2 * x.shape[1]:
        return ops.take(x, chosen, axis=1)
    return ops.transpose(ops.take(ops.transpose(x), chosen, axis=0))


def joined(parts: list[Tensor]) -> Tensor:
    return layers.Concatenate()(parts) if len(parts) > 1 else parts[0]
