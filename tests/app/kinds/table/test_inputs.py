"""A prediction's inputs come out as the upload's rows did."""

import base64
import json
from datetime import date

import numpy as np
import pytest
from PIL import Image

from app.errors import Invalid
from app.kinds.input_files import inputs_from_file
from tests.support.pictures import class_folders, encoded, npz, zipped
from tests.support.tables import HEADER, as_text, customers, parse_inputs, respelled, saved

ROWS = customers()
ROW = {"joined": "1970-01-11", "plan": "plus", "city": "Köln", "fee": 1.5, "income": 2, "active": True}


def european(rows):
    rows = respelled(rows, date, lambda day: day.strftime("%d/%m/%Y"))
    return as_text(respelled(rows, float, lambda number: str(number).replace(".", ",")), delimiter=";")


@pytest.fixture
def data(read):
    return read(european([HEADER, *ROWS]))[0]


def assert_uploaded(data, inputs, count):
    parsed = parse_inputs(data.profile, json.loads(json.dumps(inputs, allow_nan=False)))
    for at, column in enumerate(data.profile.columns):
        expected = data.arrays["x"][:count, at]
        if column.type == "category":
            expected = np.array(data.profile.columns[at].categories)[expected.astype(int)]
        np.testing.assert_array_equal(parsed[column.name], expected)


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("joined", "02/01/1970", 1),
        ("joined", "01/31/1970", 30),
        ("joined", "1970-01-02T12:00:00Z", 1.5),
        ("fee", "1,250", 1.25),
        ("fee", 1.25, 1.25),
        ("fee", "1.5", 1.5),
        ("fee", None, np.nan),
        ("fee", "N/A", np.nan),
        ("active", "no", 0),
        ("active", 1, 1),
        ("plan", " PLUS", "plus"),
        ("plan", "None", "None"),
        ("plan", "gold", "gold"),
        ("plan", None, ""),
    ],
)
def test_a_value_may_be_spelled_in_many_ways(data, name, value, expected):
    np.testing.assert_array_equal(parse_inputs(data.profile, [ROW | {name: value}])[name], [expected])


def test_columns_come_in_any_order_and_case_with_others_among_them(data):
    loose = {"more": [1]} | {name.upper(): value for name, value in reversed(ROW.items())}
    parsed = parse_inputs(data.profile, [ROW, loose, list(ROW.values())])
    assert parsed["joined"].tolist() == [10] * 3
    assert parsed["city"].tolist() == ["Köln"] * 3


def test_json_values_find_categories_that_were_text(read):
    rows = [[f"0{n % 3}1", ["Y", "N"][n % 2], "MF"[n % 5 > 1], n % 4] for n in range(40)]
    profile = read([["zip", "member", "sex", "y"], *rows])[0].profile
    parsed = parse_inputs(profile, [{"zip": 21, "member": True, "sex": "N"}])
    assert [values[0] for values in parsed.values()] == ["021", "Y", "N"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({name: ROW[name] for name in ROW if name != "fee"}, r"inputs\[1\]: The column 'fee' is missing"),
        (ROW | {"fee": "much"}, r"inputs\[1\].fee: 'much' is not a number"),
        (ROW | {"fee": 10**400}, "fee: 1000"),
        (ROW | {"joined": 19_000}, "joined: 19000 is not a date"),
        (ROW | {"plan": {}}, "plan: {} is not text"),
        (7, "A row is an object"),
    ],
)
def test_a_fault_is_named(data, row, cause):
    with pytest.raises(Invalid, match=cause):
        parse_inputs(data.profile, [ROW, row])


def test_an_ambiguous_date_is_refused_if_the_upload_does_not_settle_it(read):
    with pytest.raises(Invalid, match="2024-01-31"):
        parse_inputs(read([HEADER, *ROWS])[0].profile, [ROW | {"joined": "01/02/2024"}])


@pytest.mark.parametrize("count", [1, 2, 40])
@pytest.mark.parametrize(
    "save",
    [
        european,
        as_text,
        lambda rows: as_text([row[:-1][::-1] for row in rows]),
        lambda rows: as_text(rows[1:]),
        lambda rows: as_text([row[:-1] for row in rows[1:]]),
    ],
    ids=["as uploaded", "plain", "reversed", "no header", "no header or target"],
)
def test_a_file_of_rows(data, tmp_path, save, count):
    path = saved(tmp_path / "new.csv", save([HEADER, *ROWS[:count]]))
    assert_uploaded(data, inputs_from_file(path, data.profile), count)


@pytest.mark.parametrize("rows", [[[3, "red"], [None, None], ["", "blue"]], [[0, "dark red"]]])
def test_no_row_with_gaps_is_lost(read, tmp_path, rows):
    colours = ["red", "blue", "dark red"]
    profile = read([["x", "colour", "y"], *([n % 7, colours[n % 3], n % 2] for n in range(30))])[0].profile
    path = saved(tmp_path / "new.csv", [["id", "x", "colour"], *([n, *row] for n, row in enumerate(rows))])
    assert [row["colour"] for row in inputs_from_file(path, profile)] == [row[1] for row in rows]


def test_a_file_names_its_missing_column(data, tmp_path):
    path = saved(tmp_path / "new.csv", [row[:3] + row[4:] for row in [HEADER, *ROWS]])
    with pytest.raises(Invalid, match=r"new\.csv: The column 'city' is missing"):
        inputs_from_file(path, data.profile)


def test_json_files(data, tmp_path):
    for name, text in {"a.json": [ROW], "b.json": {"inputs": [ROW]}, "c.jsonl": ROW}.items():
        assert inputs_from_file(saved(tmp_path / name, json.dumps(text)), data.profile) == [ROW]


def test_image_files_are_read_as_the_upload_was(read, tmp_path):
    data, _ = read(zipped(class_folders()))
    red = encoded(Image.new("RGB", (30, 30), "red"))
    inputs = [
        *inputs_from_file(saved(tmp_path / "all.zip", zipped(class_folders())), data.profile),
        *inputs_from_file(saved(tmp_path / "red.png", red), data.profile),
        "data:image/png;base64," + base64.b64encode(red).decode(),
    ]
    np.testing.assert_array_equal(
        parse_inputs(data.profile, inputs)["x"], data.arrays["x"][[*range(12), 11, 11]]
    )


def test_image_files_are_put_on_the_arrays_scale(read):
    x, y = np.random.default_rng(0).random((12, 8, 8, 1)), np.arange(12) % 2
    white = base64.b64encode(encoded(Image.new("L", (8, 8), 255))).decode()
    assert (parse_inputs(read(npz(x=x, y=y))[0].profile, [white])["x"] == 1).all()
    with pytest.raises(Invalid, match="scale of their own"):
        parse_inputs(read(npz(x=x - 0.5, y=y))[0].profile, [white])


def test_sequences(read, tmp_path):
    x, y = np.arange(60.0).reshape(12, 5) / 4, np.arange(12) % 2
    profile = read(npz(x=x, y=y), kind="sequence")[0].profile
    for content in (npz(x=x), x.tolist()):
        inputs = inputs_from_file(saved(tmp_path / "new", content), profile)
        np.testing.assert_array_equal(parse_inputs(profile, inputs)["x"], x)
    with pytest.raises(Invalid, match=r"inputs\[0\]: It has the shape \[2\], and the model takes \[5\]"):
        parse_inputs(profile, [[1, 2]])
    with pytest.raises(Invalid, match=r"inputs\[0\]\[1\] is 1e"):
        parse_inputs(profile, [[1, 1e99, 3, 4, 5]])
