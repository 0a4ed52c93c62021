"""The splits of a warm start."""

import numpy as np
import pytest

from app.datasets import succession
from app.datasets.profile import FREE, TEST, Column, Data, Profile, Split
from app.datasets.splits import split
from app.datasets.succession import LEARNT_BEFORE, History

PLANS = np.array(["basic", "gold", "free"])


def table(ids, plans=PLANS, **arrays):
    """Each row follows from its id. `plans` are the categories in this upload's order."""
    ids = np.asarray(ids)
    positions = [list(plans).index(name) for name in PLANS[ids % 3]]
    columns = [Column(name="id", type="number"), Column(name="plan", type="category", categories=list(plans))]
    profile = Profile(
        kind="table",
        task="classification",
        labels=[0, 1],
        rows=len(ids),
        shape=[2],
        columns=columns,
        split=Split(method="random", reason=""),
    )
    return Data(profile, {"x": np.column_stack([ids, positions]).astype(float), "y": ids % 2} | arrays)


def ids(data, seed=0):
    return {name: set(data.arrays["x"][rows, 0]) for name, rows in vars(split(data, seed)).items()}


def after(earlier, data, *, validation_too=True):
    history = History.of(earlier, 0, data.profile)
    roles = succession.roles(data, 0, history, validation_too=validation_too)
    arrays = data.arrays | {"role": roles, LEARNT_BEFORE: history.learnt}
    return None if roles is None else Data(data.profile, arrays)


@pytest.mark.parametrize("new", [range(1500), range(1000, 2000), range(500, 1500)])
def test_no_held_out_row_was_learnt_before_however_the_file_is_ordered(new):
    earlier = table(range(1000))
    now, before = (
        ids(after(earlier, table(np.random.default_rng(0).permutation(new), PLANS[::-1]))),
        ids(earlier),
    )
    assert not (now["test"] | now["validation"]) & (before["train"] | before["validation"])
    assert len(now["test"]) == pytest.approx(0.2 * len(new), rel=0.2)
    assert len(now["validation"]) > 0.08 * len(new)
    assert set.union(*now.values()) == set(new)


def test_columns_are_matched_by_name_and_others_may_come():
    earlier, data = table(range(1000)), table(range(1050))
    columns = [Column(name="new", type="number"), *data.profile.columns[::-1]]
    x = np.column_stack([np.random.default_rng(0).random(1050), data.arrays["x"][:, ::-1]])
    wider = Data(data.profile.model_copy(update={"columns": columns, "shape": [3]}), data.arrays | {"x": x})

    roles = [after(earlier, each, validation_too=False).arrays["role"] for each in (data, wider)]
    assert np.array_equal(*roles)
    assert not succession.have_the_same_inputs(earlier.profile, wider.profile)


def test_with_few_new_rows_only_the_test_is_kept_apart():
    earlier, data = table(range(1000)), table(range(1050))
    assert after(earlier, data) is None
    test = ids(after(earlier, data, validation_too=False))["test"]
    assert ids(earlier)["test"] <= test <= ids(earlier)["test"] | set(range(1000, 1050))


def test_rows_that_a_grandparent_learnt_stay_out():
    first = table(range(1000))
    third = ids(after(after(first, table(range(1000, 2000))), table(range(4000))))
    assert not (third["test"] | third["validation"]) & ids(first)["train"]


def test_a_split_by_time_stays_in_order_and_groups_stay_whole():
    def timed(count):
        return table(range(count), time=np.arange(count, dtype=float))

    now = ids(after(timed(1000), timed(1200)))
    assert max(now["train"]) < min(now["validation"]) <= max(now["validation"]) < min(now["test"])
    assert min(now["validation"]) == 800

    def grouped(count):
        return table(range(count), group=np.arange(count) % 500)

    now, before = ids(after(grouped(500), grouped(1000), validation_too=False)), ids(grouped(500))
    assert {each % 500 for each in now["test"]} == before["test"]


def test_the_users_own_test_rows_are_never_changed():
    def with_test(rows):
        return table(rows, role=np.where(np.arange(len(rows)) < len(rows) - 100, FREE, TEST))

    assert ids(after(table(range(1000)), with_test(range(2000))))["test"] == set(range(1900, 2000))
    assert after(table(range(1000)), with_test(range(1999, -1, -1)), validation_too=False) is None


def test_rows_that_recur_by_chance_keep_their_share_of_the_test():
    def few_kinds(seed):
        return table(np.random.default_rng(seed).geometric(0.3, 4000))

    data = after(few_kinds(1), few_kinds(2), validation_too=False)
    values, test = data.arrays["x"][:, 0], split(data, 0).test
    assert np.mean(values[test] == 1) == pytest.approx(np.mean(values == 1), abs=0.04)
