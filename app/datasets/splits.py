"""Seeded splits and folds that keep a group's rows together, and follow time where there is one."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from app.datasets.profile import (
    EVERY,
    FOLDS,
    FREE,
    HELD_OUT_SHARE,
    MOST_VALIDATION_ROWS,
    TEST,
    TRAIN,
    VALIDATION,
    Array,
    Data,
)

MOST_STRATA = 200


@dataclass(frozen=True)
class Splits:
    train: Array
    validation: Array
    test: Array


@dataclass(frozen=True)
class Fold:
    learnt: Array
    held_out: Array
    scored: Array
    """The held-out rows; or the validation split, if it learns all of that."""


def cross_validation_folds(data: Data, splits: Splits) -> list[Fold]:
    """The validation split is the first."""
    own, every = folds(data, splits.train, FOLDS - 1, 0), np.union1d(splits.train, splits.validation)
    parts = [splits.validation, *(splits.train[own == number] for number in np.unique(own))]
    return [Fold(np.setdiff1d(every, part), part, part) for part in parts]


def split(data: Data, seed: int) -> Splits:
    """Keep the roles that the data set gives, and draw the splits that it lacks from the other rows."""
    rows = len(data.arrays["y"])
    role = data.arrays.get("role", np.full(rows, FREE, "int8")).astype("int8")
    rng = np.random.default_rng(seed)
    missing = [wanted for wanted in (TEST, VALIDATION) if not np.isin(role, (wanted, EVERY)).any()]
    for place, wanted in enumerate(missing):
        pool = np.flatnonzero(np.isin(role, (FREE, TRAIN)))
        most = (data.profile.most_test_rows or rows) if wanted == TEST else MOST_VALIDATION_ROWS
        count = min(max(1, round(len(pool) * HELD_OUT_SHARE)), most)
        later_splits = len(missing) - place
        if data.profile.split is None:
            chosen = _as_in_schema_0001(data.arrays["y"][pool], count, bool(data.profile.labels), rng)
        elif "time" in data.arrays:
            chosen = _latest(data, pool, count, later_splits, rng)
        else:
            chosen = drawn(data, pool, count, later_splits, rng)
        role[pool[chosen]] = wanted
    role[role == FREE] = TRAIN
    return Splits(*(np.flatnonzero(np.isin(role, (own, EVERY))) for own in (TRAIN, VALIDATION, TEST)))


def folds(data: Data, rows: Array, count: int, seed: int) -> Array:
    """Each row's fold, stratified by the target. There are fewer folds if there are fewer groups."""
    groups = groups_of(data, rows)
    strata = _strata(data, rows, groups)
    fold = np.zeros(len(strata), int)
    for number, own in enumerate(_parts(strata, count, seed)):
        fold[own] = number
    by_row: Array = fold[groups]
    return by_row


def _parts(strata: Array, count: int, seed: int) -> Iterator[Array]:
    if (count := min(count, len(strata))) <= 1:
        yield np.arange(len(strata))
        return
    splitter = StratifiedKFold if np.bincount(strata).max() >= count else KFold
    parts = splitter(count, shuffle=True, random_state=seed).split(strata, strata)
    with warnings.catch_warnings(action="ignore"):  # Of classes with fewer rows than there are folds.
        first = next(parts)
    yield from (held_out for _, held_out in chain([first], parts))


def sampled(data: Data, rows: Array, count: int) -> Array:
    """So many of the rows, in order. A class that a draw misses displaces a row of the commonest."""
    if count >= len(rows):
        return rows
    chosen, (y, classes) = rows[np.random.default_rng(0).choice(len(rows), count, replace=False)], data.lead
    lacking = rows[~np.isin(y[rows], y[chosen])] if classes else rows[:0]
    if len(added := lacking[np.unique(y[lacking], return_index=True)[1]]):
        common = np.flatnonzero(y[chosen] == np.bincount(y[chosen]).argmax())[1:][: len(added)]
        chosen[common] = added[: len(common)]
    return np.sort(chosen)


def groups_of(data: Data, rows: Array) -> Array:
    """Numbered from 0. A row is a group of its own unless the data set says otherwise."""
    if "group" not in data.arrays:
        return np.arange(len(rows))
    return np.unique(data.arrays["group"][rows], return_inverse=True)[1]


def _strata(data: Data, rows: Array, groups: Array) -> Array:
    """For each group its rarest class, or the quantile of its mean."""
    (y, classes), count = data.lead, groups.max() + 1
    y = y[rows]
    if classes:
        rarity = np.argsort(np.argsort(-np.bincount(y), kind="stable"))
        np.maximum.at(strata := np.zeros(count, int), groups, rarity[y])
        return strata
    ranks = np.argsort(np.argsort(np.bincount(groups, y) / np.bincount(groups), kind="stable"))
    quantiles: Array = ranks * min(max(1, count // 5), MOST_STRATA) // count
    return quantiles


def drawn(data: Data, pool: Array, count: int, later_splits: int, rng: np.random.Generator) -> Array:
    """One fold. Each class stays in training, and is held out too if it has a group for every split."""
    groups = groups_of(data, pool)
    strata = _strata(data, pool, groups)
    chosen = np.zeros(len(strata), bool)
    chosen[next(_parts(strata, max(2, round(len(pool) / count)), int(rng.integers(2**32))))] = True
    strata *= data.lead[1]
    sizes, taken = np.bincount(strata), np.bincount(strata, chosen)
    lacking, emptied = (taken == 0) & (sizes > later_splits), (taken == sizes) & (sizes > 0)
    for stratum in np.flatnonzero(lacking | emptied):
        chosen[rng.choice(np.flatnonzero(strata == stratum))] = lacking[stratum]
    if not chosen.any():
        chosen[rng.integers(len(chosen))] = True
    by_row: Array = chosen[groups]
    return by_row


def _latest(data: Data, pool: Array, count: int, later_splits: int, rng: np.random.Generator) -> Array:
    """Whole moments, or else whole groups by when they begin. A row without a time counts as the oldest."""
    times = np.nan_to_num(data.arrays["time"][pool], nan=-np.inf)
    groups = groups_of(data, pool) if "group" in data.arrays else np.unique(times, return_inverse=True)[1]
    np.minimum.at(starts := np.full(groups.max() + 1, np.inf), groups, times)
    latest_first = np.lexsort((rng.random(len(starts)), -starts))
    rows_taken = np.cumsum(np.bincount(groups)[latest_first])[:-later_splits]
    return np.isin(groups, latest_first[: np.abs(rows_taken - count).argmin() + 1])


def _as_in_schema_0001(y: Array, count: int, classes: bool, rng: np.random.Generator) -> Array:
    """A job stores only its seed. Drawn otherwise, one from then would be tested on rows that it learnt."""
    shuffled = rng.permutation(len(y))
    ordered = shuffled[np.argsort(y[shuffled], kind="stable")]
    spare = np.delete(ordered, np.unique(y[ordered], return_index=True)[1]) if classes else ordered
    if not len(spare):
        spare = ordered
    count = min(count, len(spare))
    chosen: Array = spare[((np.arange(count) + rng.random()) * len(spare) / count).astype(int)]
    return chosen
