"""No row of an upload is lost without proof, and each row of a prediction file gets one answer."""

import json

import pytest

from app.datasets.options import Options
from app.errors import Invalid
from app.kinds.input_files import inputs_from_file
from app.kinds.table.inputs import cells_from_file
from tests.support.tables import as_text, saved, workbook

CARS = [
    ["condition", "km", "age", "price"],
    *([["Good", "Average", "Poor"][n % 3], n * 7919 % 90_000, n % 11, 9000 + n * 37] for n in range(60)),
]
SALES = [[["North", "South"][n // 30], n * 7 % 29 + 1, n * 11 % 35 + 5.25, n * 37 % 500] for n in range(60)]
NAMES = ["region", "quantity", "price", "revenue"]


def sums(rows):
    return [sum(row[at] for row in rows) for at in (1, 2, 3)]


@pytest.fixture
def answer(read, tmp_path):
    def answer(content, upload=CARS, name="new.csv", **options):
        rows = inputs_from_file(saved(tmp_path / name, content), read(upload)[0].profile, Options(**options))
        return [list(row.values()) for row in rows]

    return answer


GOOD, EMPTY = ["Good", 1000, 2], [None] * 3


@pytest.mark.parametrize("save", [as_text, workbook])
@pytest.mark.parametrize(
    "rows",
    [
        [GOOD, ["Poor", 5000, 3], ["Average", 7000, 4]],
        [GOOD, GOOD, GOOD, ["Total", 3000, 6]],
        [["Average", None, None], GOOD, ["Like new", None, None]],
        [EMPTY, GOOD, EMPTY, EMPTY, GOOD],
    ],
)
def test_each_row_is_answered(answer, save, rows):
    assert answer(save([CARS[0][:3], *rows])) == rows
    assert answer(save([["New stock"], [], CARS[0][:3], *rows])) == rows


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("condition,km,age\n,,\n", [EMPTY]),
        (",,\n", [EMPTY]),
        ("condition,km,age\n\nGood,1000,2\n  \n,,\n\n", [GOOD, EMPTY]),
        (",,\nNew,,\nGood,1000,2\n", [EMPTY, ["New", None, None], GOOD]),
        ("Good,,2\n", [["Good", None, 2]]),
        (",1000,2,9000\n", [[None, 1000, 2]]),
        ("condition;km;age\nGood;1000;2\ncondition;km;age\nGood;1000;2\n", [GOOD, GOOD]),
    ],
)
def test_empty_cells_keep_their_places(answer, text, rows):
    assert answer(text) == rows


def test_positions_that_fit_in_two_ways_are_refused(answer):
    with pytest.raises(Invalid, match="Add a header"):
        answer(workbook([[None, *GOOD]]))


def test_kept_cells_line_up_with_the_answers(read, tmp_path):
    path = saved(tmp_path / "new.csv", "id,condition,km,age\na,Good,1,2\n,,,\nb,Average,,\n")
    assert cells_from_file(path, read(CARS)[0].profile, ["id"]) == {"id": ["a", "", "b"]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("condition,km,age\nAverage,tbd,tbd\n" + "Good,1000,2\n" * 8, "Row 2, column 'km'"),
        ("Average,tbd,soon\n" + "Good,1000,2\n" * 8, "Row 1, column 'km'"),
        ("condition,km,age\nGood,1000,2\nPoor\n", "Row 3 has 1 cells"),
        ('condition,km,age\nGood,1000,2\nGood,1,"2\nPoor,1,2\n', "Row 3 opens a quote"),
        ("Good,1000,2\ncondition,km,age\nGood,1000,2\n", "Row 1 holds data"),
        (
            "condition;km;age\nGood;12.000;2\n",
            "Row 2, column 'km': '12.000' could have decimals or thousands",
        ),
        ("condition\tkm\tage\nGood\t12,000\t2\n", "could have decimals or thousands"),
        ("condition,km,km,age\nGood,1,2,3\n", "Two columns are named 'km', and differ in row 2"),
        ("state,miles,years\nGood,1,2\n", "are missing"),
    ],
)
def test_a_row_that_cannot_be_answered_is_named(answer, text, cause):
    with pytest.raises(Invalid, match=cause):
        answer(text)


def test_the_uploads_decimal_mark_holds_only_for_files_like_it(answer):
    upload = [["x", "z", "y"], *([n % 7 + 0.5, n % 5, n % 2] for n in range(30))]
    european = as_text(upload, delimiter=";").replace(".", ",")
    assert answer("x;z\n12.000;1\n", european) == [[12_000, 1]]
    assert answer("x,z\n12.000,1\n", european) == [[12, 1]]
    assert answer("x;z\n12.000;1\n", upload, decimal=",") == [[12_000, 1]]
    for text, uploaded in (("x;z\n12.000;1\n", upload), ('x,z\n"1,250",1\n', european)):
        with pytest.raises(Invalid, match="could have decimals or thousands"):
            answer(text, uploaded)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('colour\ndark red\n\n""\nred, or so\n\n', ["dark red", None, None, "red, or so"]),
        ("dark red\nlight blue\n", ["dark red", "light blue"]),
        ("pink\n", ["pink"]),
    ],
)
def test_a_file_of_one_column(answer, text, values):
    upload = [["colour", "y"], *([["dark red", "light blue", "red"][n % 3], n % 2] for n in range(30))]
    assert answer(text, upload) == [[value] for value in values]


def test_without_names_in_the_upload_a_first_row_is_data(answer):
    words = [["sml"[n % 3], "rg"[n % 2], "ab"[n % 5 > 2]] for n in range(30)]
    assert answer("xl,blue\ns,r\n", words) == [["xl", "blue"], ["s", "r"]]
    assert answer("state,km,age\nGood,1000,2\n", CARS[1:]) == [GOOD]
    with pytest.raises(Invalid, match="Row 1 could be data"):
        answer("0,1,2\nGood,1000,2\n", CARS[1:])


def test_json_lines_are_read_in_any_encoding_and_a_bad_one_is_named(answer):
    line = json.dumps({"condition": "Gut\u2028ö", "km": 1, "age": 2}, ensure_ascii=False)
    assert answer(f"{line}\r\n\r\n{line}".encode("utf-16"), name="a.jsonl") == [["Gut\u2028ö", 1, 2]] * 2
    with pytest.raises(Invalid, match="Line 2 is not JSON"):
        answer(f"{line}\n{{\n", name="a.jsonl")


TOTALS = {
    "unlabelled": [*SALES, ["", "", "", sums(SALES)[2]]],
    "labelled": [*SALES, ["Total (60 items)", *sums(SALES)]],
    "in another language": [*SALES, ["合計", *sums(SALES)]],
    "among numbers": [*SALES, ["", "", "Total:", sums(SALES)[2]]],
    "beside a ratio": [*SALES, ["Total", "", 3.5, sums(SALES)[2]]],
    "with an average": [*SALES, ["Sum", *sums(SALES)], ["Average", *(round(e / 60, 2) for e in sums(SALES))]],
    "unlabelled subtotals": [*SALES[:30], ["", *sums(SALES[:30])], *SALES[30:], ["", *sums(SALES[30:])]],
    "on top": [["All", *sums(SALES)], *SALES],
    "above each group": [
        ["Total", *sums(SALES[:30])],
        *SALES[:30],
        ["Total", *sums(SALES[30:])],
        *SALES[30:],
    ],
    "under a name that recurs": [*SALES, ["North", *sums(SALES)]],
    "after other statistics": [
        *SALES,
        ["Max", 29, 39.25, max(row[3] for row in SALES)],
        ["Total", *sums(SALES)],
    ],
    "subtotals": [
        *SALES[:30],
        ["North Total", *sums(SALES[:30])],
        *SALES[30:],
        ["South Total", *sums(SALES[30:])],
        ["Grand Total", *sums(SALES)],
    ],
}


@pytest.mark.parametrize("save", [as_text, workbook])
@pytest.mark.parametrize("form", TOTALS)
def test_rows_that_add_up_are_left_out(read, save, form):
    data, report = read(save([NAMES, *TOTALS[form]]))
    assert data.arrays["y"].tolist() == [row[3] for row in SALES]
    assert any("Left out as sums" in note for note in report.notes)


def test_a_sum_of_numbers_alone_or_of_rounded_ones(read):
    rows = [[n % 7 + 1, n / 3] for n in range(60)]
    for total in ([234, 590], ["", 590], [234, ""]):
        shown = [[count, f"${amount:,.2f}" if amount != "" else ""] for count, amount in [*rows, total]]
        data, report = read([["x", "y"], *shown])
        assert (data.profile.rows, report.dropped_rows) == (60, 0)


@pytest.mark.parametrize(
    "last", [["Total", 3, 9.5, 80], ["Average", 3, 9.5, 80], ["Mean", "", "", 80], ["", "", "", 80]]
)
def test_a_row_that_does_not_add_up_is_kept(read, last):
    data, report = read([NAMES, *SALES, last])
    assert data.profile.rows == 61
    assert any("Row 62 says 'Total'" in note for note in report.notes) == (last[0] == "Total")
    assert read([NAMES, last, *SALES])[0].profile.rows == 61


def test_one_number_that_adds_up_by_chance_proves_nothing(read):
    rows = [[f"item {n}", n / 7, [1, -1][n % 2]] for n in range(59)]
    assert read([["name", "x", "y"], *rows, ["last", 2.5, 1]])[0].profile.rows == 60


def test_words_under_the_header_are_not_taken_for_units(read):
    with pytest.raises(Invalid, match=r"Row 2, column 'km': 'tbd' .* delete the row"):
        read([CARS[0], ["Fair", "tbd", "tbd", 9000], *CARS[1:]])
    with pytest.raises(Invalid, match="Row 1, column 'column_1': 'tbd'"):
        read([["Good", "tbd", 3, 9000], *CARS[1:]])


def test_held_out_files_lose_rows_by_the_same_rules(read):
    test = [NAMES, *SALES[:9], ["Total", *sums(SALES[:9])]]
    validation = [NAMES, ["North", 1, 2, ""], *SALES[:2], ["Average", 1, 2, 3]]
    data, report = read([NAMES, *SALES], test, validation)
    assert (data.profile.rows, data.profile.test_rows, report.dropped_rows) == (72, 9, 1)
    assert "test_file: Left out as sums or averages of other rows: row 11." in report.notes
    assert "validation_file: Rows without a target were left out (1): row 2." in report.notes
