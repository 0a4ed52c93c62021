import random

import numpy as np
import pytest

from app.errors import Invalid
from app.kinds.input_files import inputs_from_file
from app.kinds.registry import kind_named
from tests.support.pictures import npz
from tests.support.tables import parse_inputs, read_table, saved

HEADER = ["patient", "day", "pulse", "ward", "dose", "outcome"]
LONG = {"series": "patient", "time": "day"}


def visits(patients=range(12)):
    """Patient n has 3 + n % 4 steps. They are shuffled, and only the last names the outcome."""
    rows = [
        [
            f"P{n}",
            f"2024-01-{step + 1:02}",
            60 + n + step,
            f"W{n % 3}",
            step / 2,
            "ab"[n % 2] * (step == 2 + n % 4),
        ]
        for n in patients
        for step in range(3 + n % 4)
    ]
    return [HEADER, *random.Random(0).sample(rows, len(rows))]


def test_a_long_table_gives_padded_sequences_in_order_of_time(tmp_path):
    data, report = read_table(tmp_path, visits(), test=visits([20, 21]), **LONG)
    profile, x = data.profile, data.arrays["x"]
    assert (profile.kind, profile.shape, profile.rows, profile.test_rows) == ("sequence", [6, 2], 14, 2)
    for steps, label in zip(x, data.arrays["y"], strict=True):
        n = int(steps[0, 0]) - 60
        assert steps[: 3 + n % 4].tolist() == [[60 + n + at, at / 2] for at in range(3 + n % 4)]
        assert np.isnan(steps[3 + n % 4 :]).all() and profile.labels[label] == "ab"[n % 2]
    assert [each.reason for each in report.columns] == [
        "series",
        "series",
        None,
        "not a number",
        None,
        "target",
    ]


def test_sequences_of_one_group_stay_together(tmp_path):
    data, _ = read_table(tmp_path, visits(), group="ward", **LONG)
    assert data.profile.split.group == "ward"
    assert len(set(zip(data.arrays["group"], data.arrays["x"][:, 0, 0] % 3, strict=True))) == 3


def test_a_long_file_to_predict_is_read_as_the_upload_was(tmp_path):
    data, _ = read_table(tmp_path, visits(), **LONG)
    inputs = inputs_from_file(saved(tmp_path / "new.csv", [row[-2::-1] for row in visits()]), data.profile)
    np.testing.assert_array_equal(parse_inputs(data.profile, inputs)["x"], data.arrays["x"])
    names = kind_named("sequence").answer_names(data.profile, inputs)
    assert names == {"patient": [f"P{pulse - 60:.0f}" for pulse in data.arrays["x"][:, 0, 0]]}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["P0", "2024-02-01", 1, "W0", 1, "b"], "column 'outcome': 'b' differs from 'a' in row"),
        (["P0", "", 1, "W0", 1, ""], "each step needs a time"),
        (["", "2024-02-01", 1, "W0", 1, ""], "names no sequence"),
    ],
)
def test_a_row_that_fits_no_sequence_is_named(tmp_path, row, message):
    with pytest.raises(Invalid, match=f"Row 56.*{message}"):
        read_table(tmp_path, [*visits(), row], **LONG)


@pytest.mark.parametrize("form", ["npz", "table"])
def test_a_model_of_unequal_lengths_takes_any_up_to_the_longest(tmp_path, form):
    x, y = np.random.default_rng(0).normal(size=(12, 5)), np.arange(12) % 2
    x[::2, 3:] = np.nan
    rows = [
        [*("" if np.isnan(each) else each for each in row), "ab"[label]]
        for row, label in zip(x, y, strict=True)
    ]
    profile = read_table(tmp_path, npz(x=x, y=y) if form == "npz" else rows, kind="sequence")[0].profile
    np.testing.assert_array_equal(
        parse_inputs(profile, [[1, None, 2]])["x"], [[1, np.nan, 2, np.nan, np.nan]]
    )
    with pytest.raises(Invalid, match="6 steps, and the upload's longest sequence had 5"):
        parse_inputs(profile, [[0] * 6])


def test_a_model_of_one_length_refuses_another(tmp_path):
    content = npz(x=np.random.default_rng(0).normal(size=(12, 5)), y=np.arange(12) % 2)
    with pytest.raises(Invalid, match=r"the model takes \[5\]"):
        parse_inputs(read_table(tmp_path, content, kind="sequence")[0].profile, [[1, 2]])
