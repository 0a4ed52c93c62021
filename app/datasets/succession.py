"""Splitting new data so that no score comes from rows that an earlier job learnt."""

import hashlib
import json
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from app.datasets.profile import FREE, TEST, TRAIN, VALIDATION, Array, Data, Profile
from app.datasets.splits import drawn, groups_of, split

LEARNT_BEFORE = "learnt_before"
"""In the data of a job that inherited weights, the fingerprints of the rows that those learnt."""
LEAST_SHARE = 0.5
"""Of a held-out split's usual size."""


@dataclass(frozen=True)
class History:
    """Fingerprints of rows."""

    learnt: Array
    """By the earlier job's trainings and its search, or by the weights that it inherited itself."""
    tested: Array

    @classmethod
    def of(cls, data: Data, seed: int) -> "History":
        prints, splits = fingerprints(data), split(data, seed)
        before = data.arrays.get(LEARNT_BEFORE, prints[:0])
        return cls(
            np.concatenate([prints[splits.train], prints[splits.validation], before]), prints[splits.test]
        )


def are_comparable(earlier: Profile, data: Profile) -> bool:
    """Whether a row of one can be recognised in the other. A graph is not its row of `x`."""
    forms = [(each.shape, [(c.name, c.type) for c in each.columns], each.shrink) for each in (earlier, data)]
    return forms[0] == forms[1] and not data.graphs


def fingerprints(data: Data) -> Array:
    """Of each row's inputs, and of how many like it came before: so copies are matched one to one."""
    x, columns = data.arrays["x"], data.profile.columns if data.profile.kind == "table" else []
    written = {
        at: _texts(data, at) for at, column in enumerate(columns) if column.type in ("category", "text")
    }
    numbers = np.delete(x, list(written), axis=1) if written else x
    table = pd.DataFrame(
        {"numbers": list(map(_digest, numbers))} | {str(at): own for at, own in written.items()}
    )
    rows = pd.util.hash_pandas_object(table, index=False)
    counted = pd.DataFrame({"row": rows, "copy": rows.groupby(rows).cumcount()})
    return np.asarray(pd.util.hash_pandas_object(counted, index=False))


def _digest(numbers: Array) -> int:
    canonical = np.nan_to_num(numbers.astype("float32"), nan=np.inf)
    return int.from_bytes(hashlib.blake2b(canonical.tobytes(), digest_size=7).digest())


def _texts(data: Data, at: int) -> Array:
    """The positions in `x` differ from one upload to the next."""
    if (column := data.profile.columns[at]).type == "text":
        return np.array(json.loads(data.arrays[f"texts_{at}"].tobytes()), object)
    positions = np.nan_to_num(data.arrays["x"][:, at], nan=-1).astype(int)
    return np.take(np.array([*column.categories, ""], object), positions)


def roles(data: Data, seed: int, history: History, *, validation_too: bool) -> Array | None:
    """Each row's role, with no learnt row in the test split, or in either. None if too few others remain."""
    prints, usual = fingerprints(data), split(data, seed)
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
