"""Which categories get a feature of their own."""

import numpy as np

from app.datasets.profile import Array

MOST_VALUES_OF_A_CATEGORY = 256
MOST_ONE_HOT_FEATURES = 1024
FEW_CATEGORIES = 20
ROWS_FOR_A_FEATURE = 30
"""Beside a rarer value's own feature, its out-of-fold effect would tell a network the fold's targets."""


def chosen(counts: dict[int, Array], effects: bool) -> tuple[dict[int, Array], list[int]]:
    """The categories that get a feature, the commonest first; and the columns that need effects too."""
    ranked = {at: np.argsort(-own, kind="stable")[:MOST_VALUES_OF_A_CATEGORY] for at, own in counts.items()}
    every = np.sort(np.concatenate([[], *(counts[at][own] for at, own in ranked.items())]))[::-1]
    crowded_out = max(every[MOST_ONE_HOT_FEATURES:], default=0)
    found = {}
    for at, own in ranked.items():
        few = np.count_nonzero(counts[at]) <= FEW_CATEGORIES
        fewest = max(crowded_out + 1, (1 if few else ROWS_FOR_A_FEATURE) if effects else 2)
        found[at] = own[: max(1, (counts[at][own] >= fewest).sum())]
    return found, [at for at in found if effects and np.count_nonzero(counts[at]) > len(found[at])]
