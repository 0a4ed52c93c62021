"""A table reads the same however it was saved."""

import csv
import gzip
from datetime import date

import duckdb
import numpy as np
import pytest

from app.errors import Invalid, TooLarge
from tests.support.pictures import zipped
from tests.support.tables import HEADER, as_text, customers, respelled, saved, workbook

ROWS = customers()
TABLE = [HEADER, *ROWS]
TEXT = as_text(TABLE)
NOTHING = type(None)


def european(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def dates(pattern):
    return respelled(TABLE, date, lambda day: day.strftime(pattern))


FORMS = {
    "semicolons": as_text(TABLE, delimiter=";"),
    "tabs": as_text(TABLE, delimiter="\t"),
    "bars": as_text(TABLE, delimiter="|"),
    "separator line": "sep=;\n" + as_text(TABLE, delimiter=";"),
    "decimal commas": as_text(respelled(TABLE, float, european), delimiter=";"),
    "quoted decimal commas": respelled(TABLE, float, european),
    "thousands": respelled(TABLE, float, "{:,}".format),
    "thousands spaces": respelled(TABLE, float, lambda number: european(number).replace(".", "\u202f")),
    "currency": respelled(TABLE, float, lambda number: f"${number:,}" if number > 0 else f"(${-number})"),
    "units": respelled(TABLE, float, "{} kg".format),
    "exponents": respelled(TABLE, float, "{:.8e}".format),
    "windows-1252": TEXT.encode("cp1252"),
    "utf-8 with a mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "decomposed accents": TEXT.replace("ö", "o\u0308", 3),
    "crlf": as_text(TABLE, lineterminator="\r\n"),
    "cr": as_text(TABLE, lineterminator="\r"),
    "all quoted": as_text(TABLE, quoting=csv.QUOTE_ALL),
    "padded": [[f"  {'' if cell is None else cell} " for cell in row] for row in TABLE],
    "titles": "Customers, 2023\nExported:,2024-01-05\n\n" + TEXT,
    "padded titles": [["Customers", *[""] * 7], [""] * 8, *TABLE],
    "group names": [["who", "", "", "", "money", "", "", ""], *TABLE],
    "totals": [
        *TABLE,
        ["Total", "", "", "", "", sum(row[5] for row in ROWS), "", "21"],
        ["Source: the shop"],
    ],
    "empty rows": [*TABLE[:9], [], [" "], [""] * 8, *TABLE[9:], [], [""] * 8],
    "trailing delimiter": [[*row, ""] for row in TABLE],
    "joined files": [*TABLE[:20], HEADER, *TABLE[20:]],
    "capitals": respelled(TABLE, bool, lambda value: str(value).upper()),
    "a slip in a category": TEXT.replace("basic", "Basic.", 1),
    **{f"gaps as {gap}": respelled(TABLE, NOTHING, gap.format) for gap in ("NA", "?", "null", "#N/A", "-")},
    **{
        f"dates as {pattern}": dates(pattern)
        for pattern in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%d-%b-%y")
    },
    "dates with times": dates("%m/%d/%Y 12:00 AM"),
    "dates with zones": dates("%Y-%m-%dT02:00:00+02:00"),
    "gzip": gzip.compress(TEXT.encode()),
    "zip": zipped({"data/churn.csv": TEXT, "README.md": "Hello", "__MACOSX/data/._churn.csv": ""}),
    "xlsx": workbook(TABLE),
    "xlsx with margins": workbook([["Read me"]], [["", "Customers"], [], *(["", *row] for row in TABLE)]),
}


def assert_same(found, expected):
    assert found[1].columns == expected[1].columns
    assert found[1].preview == expected[1].preview
    assert found[0].profile.labels == expected[0].profile.labels
    for name, array in expected[0].arrays.items():
        np.testing.assert_array_equal(found[0].arrays[name], array)


def test_the_clean_table_holds_its_values(read):
    data, report = read(TEXT)
    assert [column.type for column in report.columns] == [
        *("number", "date", "category", "category", "number", "number", "boolean", "category")
    ]
    assert report.preview[4] == dict(zip(HEADER[1:], [str(ROWS[4][1]), *ROWS[4][2:]], strict=True))
    x = data.arrays["x"]
    assert x[:, 0].tolist() == [(row[1] - date(1970, 1, 1)).days for row in ROWS]
    assert np.array(data.profile.columns[1].categories)[x[:, 1].astype(int)].tolist() == [
        row[2] for row in ROWS
    ]
    np.testing.assert_array_equal(x[:, 3:], np.array([row[4:7] for row in ROWS], float))
    assert [data.profile.labels[y] for y in data.arrays["y"]] == [row[7] for row in ROWS]


@pytest.mark.parametrize("form", FORMS)
def test_it_reads_like_the_clean_table(read, form):
    assert_same(read(FORMS[form], target="CHURN "), read(TEXT))


def test_a_row_of_units_without_a_target_is_counted_as_such(read):
    data, report = read([HEADER, ["", "", "", "", "EUR", "EUR", "", ""], *ROWS])
    np.testing.assert_array_equal(data.arrays["x"], read(TEXT)[0].arrays["x"])
    assert report.dropped_rows == 1


def test_parquet_reads_like_the_clean_table(read, tmp_path):
    duckdb.read_csv(str(saved(tmp_path / "t.csv", TEXT))).write_parquet(str(tmp_path / "t.parquet"))
    content = (tmp_path / "t.parquet").read_bytes()
    found, expected = read(content), read(TEXT)
    assert found[1].columns[:-1] == expected[1].columns[:-1]
    np.testing.assert_array_equal(found[0].arrays["x"], expected[0].arrays["x"])
    with pytest.raises(Invalid, match="damaged"):
        read(content[:-20])


@pytest.mark.parametrize("delimiter", [",", ";", " "])
def test_without_a_header_the_first_row_is_data(read, delimiter):
    data, report = read(as_text(respelled(ROWS, NOTHING, "NA".format), delimiter=delimiter))
    np.testing.assert_array_equal(data.arrays["x"], read(TEXT)[0].arrays["x"])
    assert data.profile.target == "column_7"
    assert any("No header" in note for note in report.notes)


@pytest.mark.parametrize("header", [None, ["size", "colour", "label"], ["size", "colour", "b"]])
def test_a_table_of_words_alone(read, header):
    rows = [["sml"[n % 3], "rg"[n % 2], "ab"[n % 5 > 2]] for n in range(30)]
    assert read([header, *rows] if header else rows)[0].profile.rows == 30


@pytest.mark.parametrize(
    "header", ["0,1,2,3", "a,2019,2020,b", "1,2,3,label", "0.5,1.5,2.5,y", "9:00,9:30,10:00,y"]
)
def test_a_header_may_hold_numbers(read, header):
    data, _ = read(header + "\n" + as_text([[n / 7, n % 5, n % 3, n % 2] for n in range(30)]))
    assert (data.profile.rows, data.profile.file_columns) == (30, header.split(","))


@pytest.mark.parametrize(
    "above", ["Author:,Bob\nDate:,2024-01-01\n", "# a, b, c\n", "Sales, 2024\n", "a,b\n\n"]
)
def test_a_title_may_be_as_wide_as_the_table(read, above):
    data, _ = read(above + as_text([["x", "y"], *([n / 7, "pq"[n % 2]] for n in range(30))]))
    assert (data.profile.rows, data.profile.file_columns) == (30, ["x", "y"])


def test_the_header_can_be_dictated(read):
    rows = [[n / 7, n % 5, n % 2] for n in range(30)]
    assert read([[5, 3, 9], *rows], header=True)[0].profile.file_columns == ["5", "3", "9"]
    assert read([[0, 1, 2], *rows], header=False)[0].profile.rows == 31


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("utf-8", ["6 ℃, 41 µm, № 6", "👩‍🎨✅✅", "¿¡§¶"]),
        ("utf-8", ["東京", "Пермь", "서울"]),
        ("utf-8", ["é", "ÅÄÖ", "ß"]),
        ("cp1252", ["5 €", "±3°", "½"]),
        ("cp1252", ["é", "ÅÄÖ", "Œuvre"]),
    ],
)
def test_text_keeps_its_letters(read, encoding, words):
    rows = [["x", "y"], *([n % 7, words[n % 3]] for n in range(30))]
    assert read(as_text(rows).encode(encoding))[0].profile.labels == sorted(words)


def test_another_encoding_can_be_named(read):
    content = as_text([["x", "город"], *([n % 7, ["Пермь", "Омск"][n % 2]] for n in range(30))]).encode(
        "cp1251"
    )
    assert read(content, encoding="cp1251")[0].profile.labels == ["Омск", "Пермь"]
    with pytest.raises(Invalid, match="encoding: The file is not utf-8"):
        read(content, encoding="utf-8")


@pytest.mark.parametrize("form", ["gzip", "zip", "xlsx"])
def test_the_unpacked_size_is_limited(read, monkeypatch, form):
    monkeypatch.setenv("NEATWORK_MAX_UNPACKED_BYTES", "1000")
    with pytest.raises(TooLarge, match="1,000 bytes when unpacked"):
        read(FORMS[form])


def test_a_sheet_can_be_named(read):
    content = workbook(TABLE, TABLE[:21])
    assert read(content)[0].profile.rows == 40
    assert read(content, sheet="21 ROWS")[0].profile.rows == 20
    with pytest.raises(Invalid, match="41 rows, 21 rows"):
        read(content, sheet="Sales")


def test_ambiguous_dates_are_refused_until_settled(read):
    rows = [["day", "y"], *([f"0{n % 9 + 1}/02/2024", n % 2] for n in range(20))]
    with pytest.raises(Invalid, match="Row 2, column 'day': '01/02/2024' could have the day or the month"):
        read(rows)
    assert read(rows, day_first=True)[1].preview[0]["day"] == "2024-02-01"
    assert read(rows, day_first=False)[1].preview[0]["day"] == "2024-01-02"
    beside = [["until", *rows[0]], *([f"{n + 10}/03/2024", *row] for n, row in enumerate(rows[1:]))]
    assert read(beside)[1].preview[0]["day"] == "2024-02-01"


@pytest.mark.parametrize(("mark", "other"), [",.", ".,"])
def test_ambiguous_numbers_are_refused_until_settled(read, mark, other):
    rows = [["x", "y"], *([f"{n % 9 + 1}{mark}250", n % 2] for n in range(20))]
    with pytest.raises(Invalid, match=r"Row 2, column 'x': '1.250' could have decimals or thousands"):
        read(as_text(rows, delimiter=";"))
    assert read(as_text(rows, delimiter=";"), decimal=mark)[1].preview[0]["x"] == 1.25
    assert read(as_text(rows, delimiter=";"), decimal=other)[1].preview[0]["x"] == 1250
    beside = [["z", *rows[0]], *([f"{n}{other}5", *row] for n, row in enumerate(rows[1:]))]
    assert read(as_text(beside, delimiter=";"))[1].preview[0]["x"] == 1250


def changed(row, column, value):
    table = [list(each) for each in TABLE]
    table[row][column] = value
    return table


FAULTS = {
    "The file is empty": b"",
    "no rows under it": as_text([HEADER]),
    "holds no rows": "\n\n  \n",
    "at least 10": TABLE[:6],
    "It has one column": [["y"], *([n % 2] for n in range(20))],
    "Row 8 has 9 cells, and the table has 8": [*TABLE[:7], [*ROWS[0], "more"], *TABLE[7:]],
    "Row 8 has 7 cells, and the table has 8": [*TABLE[:7], ROWS[0][1:], *TABLE[7:]],
    "Row 31 opens a quote": as_text(changed(30, 7, "OPEN"))
    .replace("OPEN", '"no')
    .replace('"Portland, OR"', "P"),
    "Row 4, column 'income': 'about 9' is not a number": changed(3, 5, "about 9"),
    "Row 4, column 'income': '1e300' is too large": changed(3, 5, "1e300"),
    "Row 4, column 'joined': '2023-02-30' is not a date": changed(3, 1, "2023-02-30"),
    "JSON": '[{"a": 1}]',
    "cut short": gzip.compress(TEXT.encode())[:-20],
    "tar archive": gzip.compress(bytes(257) + b"ustar"),
    "damaged": workbook(TABLE)[:-40],
    "not Parquet, xlsx": bytes(range(256)) * 9,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named(read, cause):
    with pytest.raises(Invalid, match=cause):
        read(FAULTS[cause])


def test_the_row_of_a_fault_is_the_spreadsheets(read):
    with pytest.raises(Invalid, match="Row 6, column 'income'"):
        read(workbook([[], [], *changed(3, 5, "about 9")]))
