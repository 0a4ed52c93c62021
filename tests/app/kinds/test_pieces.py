"""Uploads are read in pieces, with the answers that the whole would give."""

import tracemalloc

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from app.datasets import numbering, scratch, texts
from app.datasets.options import Options
from app.datasets.texts import Texts
from app.errors import Invalid, TooLarge
from app.kinds import uploads
from app.kinds.table.files import layout
from app.kinds.table.values import categories
from app.settings import settings
from benchmarks.support import big_table
from tests.support.graphs import follower_tables, followers, rings_and_paths
from tests.support.pictures import class_folders, encoded, npz, zipped
from tests.support.tables import HEADER, customers, table


@pytest.fixture
def in_pieces(monkeypatch):
    def shrink():
        monkeypatch.setattr(layout, "ROWS_AT_ONCE", 7)
        monkeypatch.setattr(texts, "ROWS_IN_A_PIECE", 5)
        monkeypatch.setattr(scratch, "PIECE_BYTES", 100)
        monkeypatch.setattr(scratch, "BAND_BYTES", 100)
        monkeypatch.setattr(categories, "MOST_LISTED", 25)

    return shrink


@given(st.lists(st.lists(st.text("a\0é ,", max_size=2), min_size=1), min_size=1), st.data())
def test_texts_on_disk_read_like_a_list(pieces, data):
    column, whole = Texts(scratch.Scratch()), [text for piece in pieces for text in piece]
    for piece in pieces:
        column.append(piece)
    rows = data.draw(st.lists(st.integers(0, len(whole) - 1)))
    for wanted in (rows, sorted(set(rows))):
        expected, at = [whole[row] for row in wanted], np.array(wanted, int)
        assert column[at].tolist() == column.keep(at).tolist() == [column[row] for row in wanted] == expected
    assert column.filled().tolist() == [text != "" for text in whole]
    assert column.holding("é").tolist() == ["é" in text for text in whole]


@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2.5, -1])] * 3), min_size=1))
def test_equal_rows_get_one_number_in_the_order_of_their_first(rows):
    numbers, x = {}, np.array(rows, float)
    expected = [numbers.setdefault(row, len(numbers)) for row in rows]
    assert (
        numbering.of_columns(x.T).tolist() == numbering.of_rows(x, np.ones(len(x), bool)).tolist() == expected
    )
    assert numbering.firsts(np.array(expected)).tolist() == list(map(expected.index, numbers.values()))


def _with_total(rows):
    return [*rows, ["Total", sum(row[1] for row in rows[1:]), ""]]


_PIXELS = np.random.default_rng(0).integers(0, 256, (20, 8, 8))
UPLOADS = {
    "customers": [HEADER, *customers(60)],
    "a total": _with_total(table(x=lambda n: "abc"[n % 3], amount=lambda n: n * 7 % 31)),
    "a late decimal comma": table(fee=lambda n: "2,5" if n == 58 else f"{n % 9 + 1},{n + 100}"),
    "a late day": table(day=lambda n: f"{25 if n == 58 else n % 12 + 1}/{n % 5 + 1}/2024"),
    "late gaps": table(fee=lambda n: {50: "?", 57: " n/a", 58: "$4"}.get(n, n % 9), y=lambda n: "ab "[n % 3]),
    "ids": table(key=lambda n: f"k{n * 7919:x}", remark=lambda n: f"this is remark {n}"),
    "many categories": table(shop=lambda n: f"shop {'abcdefghijklmnopqrstuvwxyz+-'[n % 28]}"),
    "visits": table(visit=lambda n: f"S{n // 3:02}_{n % 3}", y=lambda n: n // 3 % 2),
    "copies": npz(x=np.concatenate([_PIXELS] * 2), y=np.eye(3)[np.arange(40) % 20 % 3]),
    "splits": npz(x=_PIXELS[:, 0] / 2, y=[np.nan, *range(19)], x_test=_PIXELS[:, 1], y_test=range(20)),
}


@pytest.mark.parametrize("content", UPLOADS.values(), ids=UPLOADS)
def test_the_size_of_the_pieces_changes_nothing(read, in_pieces, content):
    whole, report = read(content)
    in_pieces()
    data, same_report = read(content)
    assert (data.profile, same_report) == (whole.profile, report)
    assert data.arrays.keys() == whole.arrays.keys()
    for name, array in whole.arrays.items():
        np.testing.assert_array_equal(np.asarray(data.arrays[name]), np.asarray(array))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (table(fee=lambda n: "oops" if n == 58 else n / 7), "Row 60, column 'fee': 'oops' is not a number"),
        (npz(x=np.where(np.arange(60) == 58, np.inf, 1)[:, None], y=range(60)), r"x\[58, 0\] is inf"),
    ],
    ids=["table", "array"],
)
def test_a_fault_in_a_late_piece_is_named(read, in_pieces, content, cause):
    in_pieces()
    with pytest.raises(Invalid, match=cause):
        read(content)


@pytest.mark.parametrize("name", ["table.csv", "table.parquet"])
def test_a_tables_cells_are_never_all_in_memory(tmp_path, home, monkeypatch, name):
    """As text, a row takes 200 bytes, and as float64 160."""
    monkeypatch.setattr(layout, "ROWS_AT_ONCE", 200)
    monkeypatch.setattr("app.datasets.decoding.BLOCK_BYTES", 2**14)
    peaks = []
    for rows in (1000, 4000, 12_000):  # The first pays for imports.
        big_table.write(tmp_path / name, rows)
        tracemalloc.start()
        data, _ = uploads.read(tmp_path / name, Options())
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[2] - peaks[1]) / 8000 < 150
    expected = big_table.piece(0, 12_000)
    for at in (0, 7, 11, 13):
        np.testing.assert_array_equal(data.arrays["x"][:, at], expected.iloc[:, at].astype(float))


@pytest.mark.parametrize(
    ("given", "kept"), [("u1", "u1"), (">i2", "i2"), ("f2", "f2"), ("?", "u1"), ("i8", "f4")]
)
def test_an_array_keeps_a_type_that_is_narrower_than_float32(read, given, kept):
    x = (_PIXELS[:, 0] % 5).astype(given)
    stored = read(npz(x=x, y=np.arange(20) % 2))[0].arrays["x"]
    assert (stored.dtype, stored.tolist()) == (kept, x.tolist())


@pytest.mark.skipif(not psutil.LINUX, reason="counts resident pages of files")
def test_an_array_that_was_read_is_not_in_memory(tmp_path, home):
    x = np.random.default_rng(0).integers(0, 256, (20_000, 4000), "uint8")
    np.savez(tmp_path / "bytes.npz", x=x, y=np.arange(len(x)) % 2)
    before = psutil.Process().memory_info().rss
    data, _ = uploads.read(tmp_path / "bytes.npz", Options())
    assert psutil.Process().memory_info().rss - before < x.nbytes / 2
    assert np.array_equal(data.arrays["x"], x)


_LONG = [["id", "a", "y"], *([min(n, 900), n % 7, min(n, 900) % 2] for n in range(1800))]
TOO_LARGE = {
    "a line of 1,500,000 characters": ("a," * 750_000, {}),
    "9,000 rows": ([["x", "y"], *([n % 7, n % 2] for n in range(9000))], {}),
    "the 2,000 different texts of column 'a'": (
        [["a", "y"], *([f"k{n // 2}", n % 2] for n in range(4000))],
        {},
    ),
    "bytes of a workbook's texts": (
        zipped({"xl/workbook.xml": "", "xl/sharedStrings.xml": " " * 200_000}),
        {},
    ),
    "901 sequences of up to 900 steps": (_LONG, {"series": "id"}),
    r"the array 'y' of shape \(2000, 20\)": (npz(x=np.eye(2000, 2), y=np.ones((2000, 20))), {}),
    "an image of 300 x 200 pixels": (
        zipped(class_folders() | {"red/big.png": encoded(Image.new("RGB", (300, 200)))}),
        {},
    ),
    "612 files": (zipped(class_folders() | {f"{n}.txt": "" for n in range(600)}), {}),
    "20,000 edges": (npz(**followers() | {"edge_index": np.zeros((2, 20_000), int)}), {}),
    "20,001 edges": (zipped(follower_tables() | {"edges.csv": "user 1,user 2\n" * 20_000}), {}),
    "lines of nodes and edges": (zipped(rings_and_paths(800)), {}),
}


@pytest.mark.parametrize("subject", TOO_LARGE)
def test_what_must_be_held_whole_is_refused_with_the_numbers(read, monkeypatch, subject):
    monkeypatch.setattr("app.datasets.limits.IDLE_MEGABYTES", settings().reader_megabytes - 1)
    content, options = TOO_LARGE[subject]
    numbers = r"needs about 1,5\d\d MB of memory, and the limit is 1,500 MB \(NEATWORK_READER_MEGABYTES\)"
    with pytest.raises(TooLarge, match=f"{subject}.* {numbers}"):
        read(content, **options)
