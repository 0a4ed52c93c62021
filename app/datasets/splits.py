"""Seeded, stratified splits."""

from dataclasses import dataclass

import numpy as np

from app.datasets.profile import EVERY, FREE, TEST, TRAIN, VALIDATION, Array, Data

TEST_SHARE = 0.2
VALIDATION_SHARE = 0.2
MOST_VALIDATION_ROWS = 10_000


@dataclass(frozen=True)
class Splits:
    train: Array
    validation: Array
    test: Array


def split(data: Data, seed: int) -> Splits:
    """Keep the roles that the data set gives, and draw the splits that it lacks from the other rows."""
    y = data.arrays["y"]
    role = data.arrays.get("role", np.full(len(y), FREE)).copy()
    rng = np.random.default_rng(seed)
    for wanted, share, most in (
        (TEST, TEST_SHARE, len(y)),
        (VALIDATION, VALIDATION_SHARE, MOST_VALIDATION_ROWS),
    ):
        if not np.isin(role, (wanted, EVERY)).any():
            pool = np.flatnonzero(np.isin(role, (FREE, TRAIN)))
            count = min(max(1, round(len(pool) * share)), most)
            role[pool[_stratified(y[pool], count, bool(data.profile.labels), rng)]] = wanted
    role[role == FREE] = TRAIN
    return Splits(*(np.flatnonzero(np.isin(role, (own, EVERY))) for own in (TRAIN, VALIDATION, TEST)))


def _stratified(y: Array, count: int, classes: bool, rng: np.random.Generator) -> Array:
    """Evenly spaced rows in the order of the target. One row of each class is always left behind."""
    shuffled = rng.permutation(len(y))
    ordered = shuffled[np.argsort(y[shuffled], kind="stable")]
    spare = np.delete(ordered, np.unique(y[ordered], return_index=True)[1]) if classes else ordered
    if not len(spare):
        spare = ordered
    count = min(count, len(spare))
    chosen: Array = spare[((np.arange(count) + rng.random()) * len(spare) / count).astype(int)]
    return chosen
