"""Types, targets, overrides, test files and limits."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.datasets import spelling
from app.datasets.options import Options
from app.datasets.profile import TEST
from app.datasets.splits import split
from app.errors import Invalid, Problem, TooLarge
from app.kinds import uploads
from app.settings import settings
from tests.support.shared import SHARED, needs_shared
from tests.support.tables import HEADER, as_text, customers, read_table, table

TABLE = [HEADER, *customers()]


@pytest.mark.parametrize(
    ("name", "cell", "kind", "reason"),
    [
        ("row", lambda n: n * 7 % 60, "number", "identifier"),
        ("customerId", lambda n: n * 7919 % 10007, "number", "identifier"),
        ("paid", lambda n: n * 7919 % 10007, "number", None),
        ("acct", lambda n: 4 * 10**15 + n * 7919, "number", "identifier"),
        ("seconds", lambda n: 1_700_000_000 + n * 7919, "number", None),
        ("year", lambda n: 1960 + n, "number", None),
        ("code", lambda n: f"A-{n}", "text", "identifier"),
        ("remark", lambda n: f"called {n} times about it", "text", None),
        ("country", lambda n: "NZ", "category", "constant"),
        ("blank", lambda n: "", "text", "empty"),
        ("ticked", lambda n: "x" * (n % 2), "category", None),
        ("zip", lambda n: f"0{n % 5}139", "category", None),
        ("children", lambda n: ["0", "1", "2", "3+"][n % 4], "category", None),
        ("version", lambda n: f"1.{n % 3 + 1}.10", "category", None),
        ("term", lambda n: f"2024_0{n % 3 + 1}", "category", None),
        ("share", lambda n: f"{n % 9}.5%", "number", None),
        ("order_date", lambda n: 45300 + n % 30, "date", None),
        ("created_at", lambda n: 45300 + n % 30, "date", None),
        ("joined", lambda n: 75300 + n % 30, "number", None),
        ("Date", lambda n: 20240101 + n % 30, "date", None),
    ],
)
def test_a_column_is_used_or_left_out_with_a_reason(read, name, cell, kind, reason):
    data, report = read(table(**{name: cell}))
    found = report.columns[1]
    assert (found.type, found.reason, found.used) == (kind, reason, reason is None)
    assert (name in [column.name for column in data.profile.columns]) == found.used
    assert any(f"'{name}' ({reason})" in note for note in report.notes) != found.used


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        (lambda n: n * 1.5, []),
        (lambda n: n * 37 % 1000, []),
        (lambda n: f"${n * 3700:,}.00", []),
        (lambda n: n % 3 + 1.0, [1, 2, 3]),
        (lambda n: ["TRUE", "false"][n % 2], [False, True]),
        (lambda n: ["Yes", "No", "Yes", "No", "yes"][n % 5], ["No", "Yes"]),
        (lambda n: "aA"[n % 2], ["A", "a"]),
        (lambda n: ["007", "010"][n % 2], ["007", "010"]),
        (lambda n: ["None", "Mild"][n % 2], ["Mild", "None"]),
        (lambda n: ["EU", "NA", "SA"][n % 3], ["EU", "NA", "SA"]),
        (lambda n: "+-"[n % 2], ["+", "-"]),
        (lambda n: f"{[36, 60][n % 2]} months", ["36 months", "60 months"]),
    ],
)
def test_the_task_and_the_labels_follow_from_the_target(read, cell, labels):
    profile = read(table(y=cell))[0].profile
    assert (profile.task, profile.rows) == ("classification" if labels else "regression", 60)
    assert repr(profile.labels) == repr(labels)


def test_rows_without_a_target_are_counted(read):
    data, report = read(table(y=lambda n: ["a", "b", "", "N/A", "a", "b"][n % 6]))
    assert (data.profile.rows, report.dropped_rows, data.profile.class_counts) == (40, 20, [20, 20])
    assert data.arrays["x"][2, 0] == 4 * 7 % 13 / 4


@pytest.mark.parametrize("target", ["plan", "Plan", "2", "-6"])
def test_the_target_is_a_name_or_a_position(read, target):
    assert read(TABLE, target=target)[0].profile.target == "plan"


def test_labels_in_the_first_column_are_pointed_out(read):
    notes = read([[n % 2, n / 7, n / 3] for n in range(60)])[1].notes
    assert any("set `target` to 0" in note for note in notes)


def test_overrides(read):
    rows = table(id=lambda n: n, zip=lambda n: 100 + n % 3, size=lambda n: n / 2 if n else "big", no=str)
    types = {"ID": "number", "zip": "category", "size": "number"}
    data, report = read(rows, column_types=types, ignore="no, x", task="regression")
    assert {column.name: column.type for column in data.profile.columns} == {
        name.lower(): kind for name, kind in types.items()
    }
    assert (data.profile.task, data.profile.columns[2].missing) == ("regression", 1)
    assert any("'big' is not a number" in note for note in report.notes)


def test_row_names_without_a_heading_are_an_identifier(read):
    rows = [["", "x", "y"], *([n * 5, n % 7, n % 2] for n in range(30))]
    assert read(rows)[1].columns[0].reason == "identifier"


def test_repeated_names_stay_apart(read):
    rows = [["a", "a", "a_2", "", "y"], *([n % 3, n % 4, n % 5, n % 6, n % 2] for n in range(30))]
    assert read(rows)[0].profile.file_columns == ["a", "a_3", "a_2", "column_3", "y"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "chrun"}, "target: 'chrun' is not a known column. Did you mean 'churn'"),
        ({"target": "8"}, "positions run from 0 to 7"),
        ({"target": "id", "task": "classification"}, "40 classes in 40 rows"),
        ({"task": "regression"}, "Row 2, column 'churn': .* Regression needs numbers"),
        ({"ignore": ["nothing"]}, "ignore: 'nothing'"),
        ({"ignore": ["churn"], "target": "churn"}, "is the target"),
        ({"ignore": HEADER[:-1]}, "No column is left"),
        ({"column_types": {"city": "number"}}, "Row 2, column 'city'"),
        ({"kind": "image"}, "kind: "),
        ({"kind": "sequence"}, "takes numbers, and 'joined' is a date"),
    ],
)
def test_options_that_do_not_fit_are_refused(read, options, cause):
    with pytest.raises(Invalid, match=cause):
        read(TABLE, **options)


def test_a_test_file_replaces_the_test_split_and_changes_no_column(read):
    tests = [[*row[:2], "new", *row[3:7], row[7].upper()] for row in customers(12, seed=2)]
    reordered = [row[::-1] for row in [[name.title() for name in HEADER], *tests]]
    alone, (data, _) = read(TABLE)[0], read(TABLE, as_text(reordered, delimiter=";"))
    assert data.profile.columns == alone.profile.columns
    assert split(data, seed=0).test.tolist() == list(range(40, 52))
    assert [data.profile.labels[y] for y in data.arrays["y"][40:]] == [row[7].lower() for row in tests]
    assert data.arrays["x"][40:, 4].tolist() == [row[5] for row in tests]
    assert np.isnan(data.arrays["x"][40:, 1]).all()
    np.testing.assert_array_equal(read(TABLE, tests)[0].arrays["x"], data.arrays["x"])


def test_a_test_files_fault_names_it(read):
    with pytest.raises(Invalid, match="test_file: The column 'fee' is missing"):
        read(TABLE, [row[:4] + row[5:] for row in TABLE])


@pytest.mark.parametrize(("limit", "enough"), [("MAX_ROWS", 200), ("MAX_COLUMNS", 8)])
def test_limits(read, monkeypatch, limit, enough):
    rows = [HEADER, *customers(200)]
    for value in (enough - 1, 3):
        monkeypatch.setenv(f"NEATWORK_{limit}", str(value))
        settings.cache_clear()
        with pytest.raises(TooLarge, match=limit):
            read(rows)
    monkeypatch.setenv(f"NEATWORK_{limit}", str(enough))
    settings.cache_clear()
    assert read(rows)[0].profile.rows == 200


@given(st.floats(-1e12, 1e12), st.sampled_from(",.' "))
def test_a_number_survives_its_spelling(value, group):
    comma = group == "."
    text = f"{value:,.4f}".translate(str.maketrans(",.", group + ".,"[comma]))
    assert spelling.number(text, comma) == float(f"{value:.4f}")


_CELLS = st.sampled_from(
    ["", "1", "2", "0.5", "1,5", "a", "NA", "true", "1/2/2024", '"', "inf", "5 kg", "Total"]
)


@given(
    st.lists(st.lists(_CELLS, min_size=3, max_size=3), min_size=1, max_size=4), st.lists(_CELLS, max_size=4)
)
def test_any_table_is_read_or_refused(tmp_path, rows, first):
    try:
        data, _ = read_table(tmp_path, [first, *rows * 6])
    except Problem as problem:
        assert problem.cause
    else:
        assert len(data.arrays["x"]) == len(data.arrays["y"]) == data.profile.rows


@needs_shared
@pytest.mark.parametrize(
    ("file", "target", "rows", "inputs", "classes", "gaps"),
    [
        ("adult/adult.csv", None, 32_561, 14, 2, 4262),
        ("california_housing/housing.csv", "median_house_value", 20_640, 9, 0, 207),
        ("letter/letter-recognition.data", "0", 20_000, 16, 26, 0),
        ("mammography/mammography.csv", None, 11_183, 6, 2, 0),
        ("penguins/penguins.csv", "species", 344, 7, 3, 19),
        ("penguins/penguins_raw.csv", "species", 344, 12, 3, 336),
        ("phoneme/phoneme.csv", None, 5404, 5, 2, 0),
        ("titanic/titanic.csv", "survived", 891, 8, 2, 179),
        ("wine_quality/winequality-white.csv", None, 4898, 11, 7, 0),
    ],
)
def test_public_tables(file, target, rows, inputs, classes, gaps):
    data, _ = uploads.read(SHARED / "data" / file, Options(target=target))
    assert (data.arrays["x"].shape, len(data.profile.labels)) == ((rows, inputs), classes)
    assert np.isnan(data.arrays["x"]).sum() == gaps


@needs_shared
def test_the_ucr_format():
    train, test = (SHARED / f"data/gunpoint/GunPoint_{part}.txt" for part in ("TRAIN", "TEST"))
    data, _ = uploads.read(train, Options(kind="sequence"), {TEST: test})
    assert (data.profile.labels, (data.arrays["role"] == TEST).sum()) == ([1, 2], 150)
    np.testing.assert_allclose(
        data.arrays["x"], np.vstack([np.loadtxt(train), np.loadtxt(test)])[:, 1:], 1e-6
    )
