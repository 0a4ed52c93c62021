"""A value means the same in every format, in uploads and in predictions."""

import json
import tempfile
import time as clock
from datetime import date, time, timedelta
from unittest.mock import Mock

import numpy as np
import pytest

from app.datasets import dates, times
from app.datasets.decoding import decoded
from app.datasets.profile import Column
from app.datasets.texts import Texts
from app.errors import Invalid
from app.kinds.input_files import inputs_from_file
from app.kinds.table.values import centuries
from app.kinds.table.values.cells import Cells
from tests.support.pictures import zipped
from tests.support.tables import as_text, parquet, parse_inputs, saved, table, workbook

PERCENT = {"B": "0%"}
MONEY = table(x=lambda n: f"${1000 + n * 37.25:,.2f}", share=lambda n: f"{n % 30}%")
MONEY_SHEET = workbook(table(x=lambda n: 1000 + n * 37.25, share=lambda n: n % 30 / 100), formats=PERCENT)


@pytest.fixture
def predicted(tmp_path):
    def predicted(profile, content):
        inputs = json.loads(json.dumps(inputs_from_file(saved(tmp_path / "new", content), profile)))
        return {name: values.tolist() for name, values in parse_inputs(profile, inputs).items()}

    return predicted


def released(profile):
    """With only the fields of a column that release 0.1.0 stored."""
    fields = {"name", "type", "day_first", "numbered", "decimal_comma", "unit", "categories"}
    columns = [Column(**each.model_dump(include=fields)) for each in profile.columns]
    return profile.model_copy(update={"columns": columns})


@pytest.mark.parametrize("upload", [MONEY, MONEY_SHEET], ids=["csv", "xlsx"])
@pytest.mark.parametrize("new", [MONEY, MONEY_SHEET], ids=["csv", "xlsx"])
def test_thirty_percent_is_thirty(read, predicted, upload, new):
    data, _ = read(upload)
    expected = {"x": [1000 + n * 37.25 for n in range(60)], "share": [n % 30 for n in range(60)]}
    assert np.asarray(data.arrays["x"]).T.tolist() == list(expected.values())
    assert predicted(data.profile, new) == expected


def test_a_percentage_that_may_be_a_fraction_is_refused(read, predicted):
    plain = read(table(share=lambda n: n % 30 / 100))[0].profile
    with pytest.raises(Invalid, match="Row 2, column 'share': '0%' is not a number"):
        predicted(plain, MONEY_SHEET)
    assert predicted(released(plain), MONEY_SHEET)["share"] == [n % 30 / 100 for n in range(60)]
    with pytest.raises(Invalid, match=r"Row 9, column 'share': '0\.07' may be a fraction"):
        read(workbook(table(share=lambda n: n / 100), formats=PERCENT | {"B9": "General"}))


def test_a_workbook_whose_formats_are_unknown_gives_no_percentages(read, predicted):
    def cell(value):
        kind = "string" if isinstance(value, str) else "float"
        attribute = "office:string-value" if kind == "string" else "office:value"
        return f'<table:table-cell office:value-type="{kind}" {attribute}="{value}"></table:table-cell>'

    rows = table(share=lambda n: n % 30 / 100)
    sheet = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    ods = zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f'<doc><table:table table:name="s">{sheet}</table:table></doc>',
        }
    )
    data, report = read(ods)
    np.testing.assert_array_equal(data.arrays["x"], read(rows)[0].arrays["x"])
    assert any("only from xlsx" in note for note in report.notes)
    with pytest.raises(Invalid, match=r"Row 3, column 'share': '0\.01' may be a fraction"):
        predicted(read(MONEY)[0].profile, ods)


def test_a_percent_sign_that_is_only_text_scales_nothing(read):
    data, _ = read(workbook(table(share=lambda n: n % 30), formats={"B": '0"%"'}))
    assert data.arrays["x"][29, 1] == 29


def test_stored_numbers_are_not_guessed_at(read, predicted, tmp_path):
    rows = table(x=lambda n: f"{n % 9 + 1},125", z=lambda n: f"{n},5")
    profile = read(as_text(rows, delimiter=";"))[0].profile
    sheet = workbook([["x", "z"], [1.125, "2,5"]])
    for content in (sheet, parquet(tmp_path, "1.125::DOUBLE AS x, '2,5' AS z", 1)):
        assert predicted(profile, content) == {"x": [1.125], "z": [2.5]}


def test_parquet_keeps_its_types(read, tmp_path):
    select = (
        "['3.1', '3.2', '7'][n % 3 + 1] AS code, ['NA', 'west', NULL][n % 3 + 1] AS region,"
        " '2024-01-1' || n % 9 AS day, (n * 1.7)::VARCHAR AS amount, 123456789012345671 + n % 3 AS y"
    )
    profile = read(parquet(tmp_path, select))[0].profile
    assert [each.categories or each.type for each in profile.columns] == [
        *(["3.1", "3.2", "7"], ["NA", "west"], "date", "number")
    ]
    assert profile.labels == [str(123456789012345671 + n) for n in range(3)]


def test_a_workbook_keeps_codes_that_it_stores_as_text_or_shows_padded(read):
    rows = table(zip=lambda n: 2139 + n % 2, y=lambda n: ["1.1", "1.2", "2.1"][n % 3])
    profile = read(workbook(rows, formats={"B": "00000"}))[0].profile
    assert (profile.columns[1].categories, profile.labels) == (["02139", "02140"], ["1.1", "1.2", "2.1"])


def test_lists_and_structs_become_columns(read, predicted, tmp_path):
    select = "n % 2 AS y, {'w': n % 5, 'in': {'tag': 'ab'[n % 2 + 1]}} AS box, [n / 4, n % 7] AS v"
    profile = read(parquet(tmp_path, select), target="y")[0].profile
    expected = {"box.w": [3], "box.in.tag": ["b"], "v[0]": [0.5], "v[1]": [2]}
    nested = {"box": {"w": 3, "in": {"tag": "b"}}, "v": [0.5, 2]}
    for row in (nested, {name: values[0] for name, values in expected.items()}):
        assert {name: list(each) for name, each in parse_inputs(profile, [row]).items()} == expected
    assert np.isnan(parse_inputs(profile, [nested | {"v": None}])["v[1]"]).all()
    box = "{'w': 3, 'in': {'tag': 'b'}} AS box"
    assert predicted(profile, parquet(tmp_path, f"{box}, [0.5, 2] AS v", 1)) == expected
    with pytest.raises(Invalid, match=r"inputs\[0\]: The list 'v' has more items"):
        parse_inputs(profile, [nested | {"v": [1, 2, 3]}])
    with pytest.raises(Invalid, match="Row 2, column 'v': the list has 3 items, not 2"):
        predicted(profile, parquet(tmp_path, f"{box}, range(n + 2) AS v", 2))


def test_the_index_of_pandas_is_not_the_target(read, tmp_path):
    select = "n * 7 % 13 / 3 AS x, 'ab'[n % 2 + 1] AS y"
    profile = read(parquet(tmp_path, f"{select}, n % 15 AS __index_level_0__"))[0].profile
    assert (profile.target, [each.name for each in profile.columns]) == ("y", ["x"])
    columns = [{"field_name": "took", "numpy_type": "timedelta64[ns]"}]
    notes = {"index_columns": ["day"], "columns": columns}
    select = f"n * 60000000000 AS took, {select}, DATE '2024-01-01' + n::INT AS day"
    data, _ = read(parquet(tmp_path, select, pandas=notes))
    assert data.profile.file_columns == ["day", "took", "x", "y"]
    assert (data.profile.columns[1].type, data.arrays["x"][2, 1]) == ("time", 120)


def test_merged_cells_give_each_row_its_value(read, predicted):
    rows = table(region=lambda n: ["North", "South", "East"][n // 20])
    content = workbook(rows, merges=["B2:B21", "B22:B41", "B42:B61"])
    data, _ = read(content)
    np.testing.assert_array_equal(data.arrays["x"], read(rows)[0].arrays["x"])
    assert predicted(data.profile, content)["region"] == [row[1] for row in rows[1:]]


@pytest.mark.parametrize(
    ("upper", "lower", "merges", "names"),
    [
        ("a,Size,,y", ",w,h,", "A1:A2 B1:C1 D1:D2", "a,w,h,y"),
        ("a,Size,,y", ",w,h,", "", "a,w,h,y"),
        ("Left,,Right,", "a,b,c,y", "A1:B1 C1:D1", "a,b,c,y"),
        ("Left,,Right,", "a,b,a,y", "A1:B1 C1:D1", "Left a,b,Right a,y"),
        ("a,Sales,,y", ",2023,2024,", "A1:A2 B1:C1 D1:D2", "a,2023,2024,y"),
        ("Report,,,", "a,b,c,y", "A1:D1", "a,b,c,y"),
    ],
)
def test_a_header_of_two_rows(read, predicted, upper, lower, merges, names):
    rows = [[n % 3, n % 4, n % 5, n % 2] for n in range(30)]
    content = workbook([upper.split(","), lower.split(","), *rows], merges=merges.split())
    profile = read(content)[0].profile
    assert (profile.file_columns, profile.rows) == (names.split(","), 30)
    assert list(predicted(profile, content).values()) == np.array(rows).T[:3].tolist()


@pytest.mark.parametrize("stray", [{"Z1048576": " "}, {"XFD1048576": " "}, {"XFD5": "x", "Z99999": "x"}])
def test_a_stray_cell_costs_nothing(read, predicted, stray):
    content, start = workbook(table(), cells=stray), clock.process_time()
    profile = read(content)[0].profile
    assert clock.process_time() - start < 5
    assert profile.rows == len(predicted(profile, content)["x"]) == 60


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("born", range(1940, 2000)),
        ("born", range(1920, 1936)),
        ("since", range(1925, 2006)),
        ("since", range(1930, 2027, 3)),
        ("since", range(1931, 1940)),
        ("sold", range(2015, 2027)),
        ("ends", range(2024, 2032)),
        ("ends", range(1995, 2045)),
        ("expiry", range(2030, 2036)),
    ],
)
def test_a_year_is_in_the_future_only_on_evidence(name, years):
    last = centuries.last_year(name, {year % 100 for year in years}, now=2026)
    assert [dates.in_century(year % 100, last) for year in years] == list(years)


def test_a_short_year_that_may_come_first_is_refused(read):
    with pytest.raises(Invalid, match="'20-01-01' could have the day or the year first"):
        read(table(day=lambda n: f"{20 + n % 5}-{n % 12 + 1:02}-{n % 28 + 1:02}"))


def test_later_predictions_find_room_in_the_century():
    assert dates.in_century(31, centuries.last_year("sold", set(range(15, 27)), now=2026)) == 2031
    assert dates.in_century(31, centuries.last_year("born", set(range(60, 99)), now=2026)) == 1931


@pytest.mark.parametrize("pattern", ["%m/%d/%y", "%d-%b-%y"])
def test_predictions_keep_the_uploads_century(read, predicted, pattern):
    data, report = read(table(born=lambda n: date(1940 + n, 6, 28).strftime(pattern)))
    assert report.preview[0]["born"] == "1940-06-28"
    assert any("from 1940 to 1999" in note for note in report.notes)
    in_1946, in_2046 = ((date(year, 6, 28) - date(1970, 1, 1)).days for year in (1946, 2046))
    assert predicted(data.profile, "x,born\n1,6/28/46\n")["born"] == [in_1946]
    assert parse_inputs(data.profile, [[1, "6/28/46"]])["born"] == [in_1946]
    assert parse_inputs(released(data.profile), [[1, "6/28/46"]])["born"] == [in_2046]


@pytest.mark.parametrize(
    ("words", "types", "kept"),
    [
        ("NA EU APAC", {}, True),
        ("NA EMEA LATAM", {}, True),
        ("Na Ca K", {}, True),
        ("NA Europe Asia", {"c": "category", "y": "category"}, True),
        ("NA male female", {}, False),
        ("NA YES NO", {}, False),
    ],
)
def test_na_is_a_category_among_codes(read, predicted, words, types, kept):
    words = words.split()
    data, report = read(table(c=lambda n: words[n // 20], y=lambda n: words[n % 3]), column_types=types)
    assert (words[0] in data.profile.labels, report.dropped_rows) == (kept, 0 if kept else 20)
    assert data.profile.columns[1].gaps == ([] if kept else ["NA"])
    assert predicted(data.profile, f"x,c\nNA,{words[0]}\n")["c"] == [words[0] if kept else ""]


@pytest.mark.parametrize("save", [as_text, workbook])
@pytest.mark.parametrize(
    "labels",
    [
        ["123456789012345671", "123456789012345672", "123456789012345699"],
        ["3.1", "3.10", "3.9"],
        ["3.10", "3.11", "3.9"],
        ["+1", "-1"],
        ["1.50", "2.50"],
        ["1E3", "2E3"],
        ["1,000", "2,000"],
        ["09:00", "12:00"],
        ["10%", "20%"],
    ],
)
def test_labels_stay_as_written(read, save, labels):
    content = save(table(y=lambda n: labels[n % len(labels)]))
    data, _ = read(content, content, decimal=".")
    assert [data.profile.labels[y] for y in data.arrays["y"]] == labels * (120 // len(labels))


@pytest.mark.parametrize(
    ("words", "labels"),
    [
        ("True False 1 0", [False, True]),
        ("TRUE no Y 0.0", [False, True]),
        ("Yes No Y N 1 0", ["No", "Yes"]),
        ("1 0 " * 29 + "true false", [False, True]),
    ],
)
def test_mixed_booleans_are_two_values(read, words, labels):
    words = words.split()
    data, _ = read(table(c=lambda n: words[n % len(words)], y=lambda n: words[n % len(words)]))
    assert (data.profile.labels, data.profile.columns[1].distinct) == (labels, 2)
    assert data.arrays["y"].tolist() == [1, 0] * 30


def test_true_is_one_in_every_format(read, predicted):
    profile = read(table(c=lambda n: n % 3 % 2))[0].profile
    assert predicted(profile, workbook([["x", "c"], [1, True], [1, 0]]))["c"] == [1, 0]
    assert parse_inputs(profile, [[1, True], [1, "false"]])["c"].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        *[("09:30", 34_200), ("9:30:15.5", 34_215.5), ("9:30 PM", 77_400), ("12am", 0)],
        *[("09:30:00+02", 27_000), ("36:15:00", 130_500), ("-0:30", -1800), ("3:45.2", 225.2)],
        *[("1 day, 2:00:00", 93_600), ("0 days 01:00:00", 3600), ("-1 day, 23:00:00", -3600)],
        *[("PT1H30M", 5400), ("1h 30m", 5400), ("2d 1h", 176_400), ("1 hour 5 seconds", 3605)],
        *[("9:75", None), ("13:00 PM", None), ("930", None), ("P1M", None)],
    ],
)
def test_times_are_seconds(text, seconds):
    assert times.seconds(text) == seconds


@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet"])
def test_times_and_durations_are_inputs(read, predicted, tmp_path, form):
    rows = table(start=lambda n: time(n % 24, n), took=lambda n: timedelta(minutes=n * 47))
    select = "n * 7 % 13 / 4 AS x, make_time(n % 24, n, 0) AS start, to_minutes(n * 47) AS took, n % 2 AS y"
    forms = {"csv": rows, "xlsx": workbook(rows), "parquet": parquet(tmp_path, select)}
    data, report = read(forms[form])
    expected = {"start": [n % 24 * 3600 + n * 60 for n in range(60)], "took": [n * 2820 for n in range(60)]}
    assert [(each.type, each.clock) for each in data.profile.columns[1:]] == [("time", True), ("time", False)]
    assert np.asarray(data.arrays["x"]).T[1:].tolist() == list(expected.values())
    assert report.preview[1]["start"] == "01:01:00"
    for content in forms.values():
        assert predicted(data.profile, content).items() >= expected.items()


def test_a_stopwatchs_minutes_are_not_hours(read):
    data, _ = read(table(took=lambda n: f"{n}:30" if n % 2 else f"1:{n:02}:00"))
    assert data.arrays["x"][58:, 1].tolist() == [7080, 3570]
    assert parse_inputs(data.profile, [[1, "10:00"]])["took"] == [600]


@pytest.mark.parametrize("name", ["y", "Y", "y.1"])
def test_a_copy_of_the_target_is_left_out(read, name):
    rows = [["y", "x", name], *([n % 2, n % 7, n % 2 * 1.0] for n in range(30))]
    for options in ({}, {"target": "y"}):
        data, report = read(rows, **options)
        assert (data.profile.target, [each.name for each in data.profile.columns]) == ("y", ["x"])
        assert any("copy of the target" in note for note in report.notes)


def test_another_column_with_the_targets_name_is_pointed_out(read):
    data, report = read([["y", "x", "y"], *([n % 2, n % 7, n % 3] for n in range(30))], target="y")
    assert [each.name for each in data.profile.columns] == ["x", "y_2"]
    assert any("'y_2' is named like the target" in note for note in report.notes)


@pytest.mark.parametrize(
    ("name", "frequencies", "task"),
    [
        ("claims", [770, 190, 33, 6, 1], "regression"),
        ("y", [905, 90, 5], "regression"),
        ("goals", [50, 150, 220, 225, 170, 100, 50, 20, 8, 0, 1], "regression"),
        ("n_visits", [0, 30, 30, 30], "regression"),
        ("fault_type", [770, 190, 33, 6, 1], "classification"),
        ("rating", [10, 50, 300, 100, 10], "classification"),
        ("y", [0, 300, 100, 30, 5], "classification"),
        ("y", [700, 200, 100], "classification"),
        ("y", [800, 20, 150, 5, 60], "classification"),
        ("claims", [990, 10], "classification"),
    ],
)
def test_counts_are_a_quantity(read, name, frequencies, task):
    values = np.random.default_rng(0).permutation(np.repeat(range(len(frequencies)), frequencies))
    rows = [["x", name], *([n / 7, value] for n, value in enumerate(values))]
    data, report = read(rows)
    assert data.profile.task == task
    assert any("set `task`" in note for note in report.notes) == (task == "regression")
    assert read(rows, task="classification")[0].profile.labels


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text", ["Ü,Ö\n", "€,b\n1,÷\n", "é", "µ", "a,b\n" + "1,2\n" * 3_000_000 + "3,é\n"], ids=len
)
def test_text_is_decoded_wherever_its_accents_are(text, encoding):
    assert decoded(text.encode(encoding))[0] == text


@pytest.mark.parametrize("odd", ["-nan", "١٢"])
def test_a_cell_is_a_number_whatever_else_is_in_its_piece(odd):
    column = Column(name="x", type="number")
    alone, beside_money = (
        Cells("x", Texts.of([odd, other]), np.arange(2), np.zeros(2, "uint8")).values(column)
        for other in ("4", "$4")
    )
    np.testing.assert_array_equal(alone, beside_money)


def test_messy_columns_share_one_open_file(read, monkeypatch):
    opened = Mock(wraps=tempfile.TemporaryFile)
    monkeypatch.setattr(tempfile, "TemporaryFile", opened)
    rows = [[f"job no{n}{at}" if n % 3 == 0 else "head cook" for at in range(40)] for n in range(100)]
    lines = [[*(f"job {at}" for at in range(40)), "y"], *([*row, "ab"[n % 2]] for n, row in enumerate(rows))]
    profile = read("\n".join(map(",".join, lines)).encode())[0].profile
    assert sum(column.messy for column in profile.columns) == 40 > opened.call_count
