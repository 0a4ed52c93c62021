"""Splitting new data so that no score comes from rows that an earlier job learnt."""

import hashlib
import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from app.datasets import spelling
from app.datasets.profile import FREE, TEST, TRAIN, VALIDATION, Array, Data, Profile
from app.datasets.splits import drawn, groups_of, split

LEARNT_BEFORE = "learnt_before"
"""In the data of a job that inherited weights, the fingerprints of the rows that those learnt."""
VALUES_AT_ONCE = 2**22
LEAST_SHARE = 0.5
"""Of a held-out split's usual size."""


@dataclass(frozen=True)
class History:
    """Fingerprints of rows."""

    learnt: Array
    """By the earlier job's trainings and its search, or by the weights that it inherited itself."""
    tested: Array
    columns: list[str] | None = None
    """Those of a table that the fingerprints are of. None for whole rows."""

    @classmethod
    def of(cls, data: Data, seed: int, later: Profile) -> "History | None":
        """None if its rows cannot be recognised in the later data. A graph is not its row of `x`."""
        columns = sorted(name for name, _ in _typed(data.profile) & _typed(later)) or None
        if later.graphs or not (columns or have_the_same_inputs(data.profile, later)):
            return None
        prints, splits = fingerprints(data, columns), split(data, seed)
        learnt = [prints[splits.train], prints[splits.validation], data.arrays.get(LEARNT_BEFORE, prints[:0])]
        return cls(np.concatenate(learnt), prints[splits.test], columns)


def _typed(profile: Profile) -> set[tuple[str, str]]:
    """A table's columns go by name. Any other kind's go by position."""
    return {(each.name, each.type) for each in profile.columns if profile.kind == "table"}


def have_the_same_inputs(earlier: Profile, later: Profile) -> bool:
    forms = [
        (each.shape, each.shrink, _typed(each) or [c.name for c in each.columns]) for each in (earlier, later)
    ]
    return forms[0] == forms[1]


def fingerprints(data: Data, columns: list[str] | None) -> Array:
    """Of each row's inputs, and of how many like it came before: so copies are matched one to one."""
    places, texts = {each.name: at for at, each in enumerate(data.profile.columns)}, data.texts()

    def hashed(rows: slice) -> pd.Series:
        parts = (
            [_cells(data, texts, rows, places[name]) for name in columns]
            if columns
            else [list(map(_digest, x[rows]))]
        )
        return pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(parts))), index=False)

    step = max(1, VALUES_AT_ONCE // math.prod((x := data.arrays["x"]).shape[1:]))
    rows = pd.concat([hashed(slice(at, at + step)) for at in range(0, len(x), step)], ignore_index=True)
    counted = pd.DataFrame({"row": rows, "copy": rows.groupby(rows).cumcount()})
    return np.asarray(pd.util.hash_pandas_object(counted, index=False))


def _canonical(numbers: Array) -> Array:
    """NaN has many bit patterns, and an upload may be stored in either precision."""
    return np.asarray(np.nan_to_num(numbers.astype("float32"), nan=np.inf))


def _digest(row: Array) -> int:
    return int.from_bytes(hashlib.blake2b(_canonical(row).tobytes(), digest_size=7).digest())


def _cells(data: Data, texts: dict[int, Array], rows: slice, at: int) -> Array:
    """Text stands in `x` as positions, which differ from one upload to the next."""
    column, stored = data.profile.columns[at], data.arrays["x"][rows, at]
    if column.type == "text":
        return texts[at][rows]
    if column.type == "category":
        names = np.array([*map(spelling.folded, column.categories), ""], object)
        return np.take(names, np.nan_to_num(stored, nan=-1).astype(int))
    return _canonical(stored)


def roles(data: Data, seed: int, history: History, *, validation_too: bool) -> Array | None:
    """Each row's role, with no learnt row in the test split, or in either. None if too few others remain."""
    prints, usual = fingerprints(data, history.columns), split(data, seed)
    given = data.arrays.get("role", np.full(len(prints), FREE))
    learnt, role = _with_their_groups(data, np.isin(prints, history.learnt)), given.copy()
    test = np.isin(np.arange(len(role)), usual.test)
    if not (given == TEST).any() and "time" not in data.arrays:
        test |= _with_their_groups(data, np.isin(prints, history.tested)) & np.isin(given, (FREE, TRAIN))
    role[test & ~learnt] = TEST
    if (learnt & (given == TEST)).any() or not _suffices(data, role == TEST, usual.test):
        return None
    if not validation_too:
        return role
    if not (given == VALIDATION).any():
        role[_validation_rows(data, seed, role, learnt, len(usual.validation))] = VALIDATION
    validation = role == VALIDATION
    return role if _suffices(data, validation, usual.validation) and not (validation & learnt).any() else None


def _validation_rows(data: Data, seed: int, role: Array, learnt: Array, count: int) -> Array:
    """By time, they stay the latest before the test. Else they are drawn from the rows that are new."""
    if "time" in data.arrays:
        usual = split(replace(data, arrays=data.arrays | {"role": role}), seed).validation
        return usual[~learnt[usual]]
    pool = np.flatnonzero(np.isin(role, (FREE, TRAIN)) & ~learnt)
    return pool[drawn(data, pool, count, 1, np.random.default_rng(seed))] if len(pool) > 1 else pool[:0]


def _with_their_groups(data: Data, chosen: Array) -> Array:
    groups = groups_of(data, np.arange(len(chosen)))
    return np.isin(groups, groups[chosen])


def _suffices(data: Data, chosen: Array, usual: Array) -> bool:
    y, classes = data.lead
    return bool(chosen.sum() >= LEAST_SHARE * len(usual) and (not classes or set(y[usual]) <= set(y[chosen])))
