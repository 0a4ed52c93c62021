"""Values as a plain linear model reads them, with nothing learnt from the target."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from app.datasets.profile import Array
from app.targets.linear import Matrix

FARTHEST_OUTLIER = 6.0


def standard_scores(learnt: Array) -> Callable[[Array], Array]:
    """Of each value in a row. A gap becomes the mean, and sets a flag if these rows have gaps there."""
    known = np.ma.masked_invalid(learnt.reshape(len(learnt), -1).astype("float32"), copy=False)
    mean, deviation = known.mean(0, dtype="float64").filled(0), known.std(0, dtype="float64").filled(0)
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0).astype("float32")
    gapped = np.ma.getmaskarray(known).any(0)

    def scores(x: Array) -> Array:
        values = (x.reshape(len(x), -1) - mean.astype("float32")) * scale
        bounded = np.nan_to_num(values).clip(-FARTHEST_OUTLIER, FARTHEST_OUTLIER)
        return np.hstack([bounded, np.isnan(values[:, gapped])], dtype="float32")

    return scores


def one_hot(places: list[Array], sizes: list[int]) -> Matrix:
    """Of several columns, side by side."""
    rows = len(places[0])
    features = (np.column_stack(places) + np.cumsum([0, *sizes[:-1]])).ravel()
    starts = np.arange(rows + 1) * len(places)
    return sparse.csr_array((np.ones(len(features), "float32"), features, starts), (rows, sum(sizes)))


def by_rarity(terms: Matrix, learnt: Array) -> Matrix:
    """TF-IDF, in which a term counts once in a text."""
    counts = np.bincount(terms[learnt].indices, minlength=terms.shape[1])
    weighted = terms @ sparse.diags_array(1 + np.log((1 + len(learnt)) / (1 + counts)))
    lengths = np.sqrt(weighted.power(2).sum(1))
    return sparse.csr_array(sparse.diags_array(1 / np.where(lengths, lengths, 1)) @ weighted, dtype="float32")
