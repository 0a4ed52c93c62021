import io
import struct
import zipfile
import zlib
from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from app.errors import Invalid
from benchmarks import fuzz
from benchmarks.support import specimens
from benchmarks.support.mutations import members_of, png_of
from tests.support.graphs import rings_and_paths
from tests.support.pictures import class_folders, npz, zipped
from tests.support.tables import as_text, saved, table, workbook

ARRAYS = members_of(npz(x=np.eye(12), y=["a", "b"] * 6))


@pytest.fixture(scope="module")
def every(tmp_path_factory):
    return specimens.by_reader(tmp_path_factory.mktemp("specimens"))


def test_mutated_files_are_read_or_refused(every, tmp_path, home):
    for reader, own in every.items():
        sound = {fuzz.outcome(each, saved(tmp_path / "case", each.content), None) for each in own}
        found = dict(fuzz.fuzz(reader, own, range(30), tmp_path))
        assert (reader, sound) == (reader, {fuzz.READ})
        assert (reader, set(found.values()) - {fuzz.READ}) == (reader, {fuzz.REFUSED})


def test_the_fuzzer_tells_a_crash_and_a_hang(every, tmp_path, monkeypatch):
    monkeypatch.setattr(fuzz, "MOST_CPU_SECONDS", 0.05)

    def outcome(read):
        return fuzz.outcome(replace(every["npz"][0], read=read), tmp_path, None)

    assert outcome(lambda *_: 1 / 0).startswith("ZeroDivisionError")
    assert outcome(lambda *_: any(False for _ in iter(int, 1))).startswith("Hang")


def _before_its_start(content):
    """The directory claims to lie further on than it does, so the first member lies before the file."""
    (offset,) = struct.unpack("<I", content[-6:-2])
    return content[:-6] + struct.pack("<I", offset + 9) + content[-2:]


def _garbled(members, method):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    start = 30 + len(next(iter(members))) + 4
    return content.getvalue()[:start] + b"\xff" * 8 + content.getvalue()[start + 8 :]


def _with_another_name_inside(members):
    content = bytearray(zipped(members))
    content[7], content[30] = 8, 0xFF  # The member's own header says that this is UTF-8.
    return bytes(content)


@pytest.mark.parametrize(
    "members",
    [ARRAYS, class_folders(), rings_and_paths(), {"a.csv": as_text(table())}],
    ids=["arrays", "images", "graphs", "table"],
)
@pytest.mark.parametrize(
    "damage",
    [
        lambda members: _before_its_start(zipped(members)),
        lambda members: _garbled(members, zipfile.ZIP_BZIP2),
        lambda members: _garbled(members, zipfile.ZIP_LZMA),
        _with_another_name_inside,
    ],
    ids=["offset", "bzip2", "lzma", "name"],
)
def test_a_damaged_zip_is_called_damaged(read, members, damage):
    with pytest.raises(Invalid, match="damaged"):
        read(damage(members))


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("x.npy", b"(12, 12)", b"((12, 12", "'x' cannot be read"),
        ("x.npy", b"(12, 12)", b"(-1, 12)", "'x' cannot have the shape"),
        ("x.npy", b"'descr'", b"[1,2,3]", "'x' cannot be read"),
        ("y.npy", b"b\0\0\0", b"b\0\0\xff", "'y' holds text that is not Unicode"),
        ("y.npy", b"b\0\0\0", b"b\xd8\0\0", "'y' holds text that is not Unicode"),
    ],
)
def test_a_damaged_array_is_named(read, name, old, new, cause):
    with pytest.raises(Invalid, match=cause):
        read(zipped(ARRAYS | {name: ARRAYS[name].replace(old, new)}))


@pytest.mark.parametrize(
    ("written", "shown"),
    [("9999-12-31 23:59:59.999999", "9999-12-31T23:59:59.999000"), ("0001-01-01T00:00+02:00", "0001-01-01")],
)
def test_a_date_at_the_calendars_end_is_shown(read, written, shown):
    _, report = read(table(until=lambda n: f"2024-01-{n % 9 + 1:02}" if n else written))
    assert report.preview[0]["until"] == shown


def test_the_targets_of_two_splits_may_have_any_types(read):
    arrays = {"x": np.eye(12), "x_test": np.eye(12)}
    data, _ = read(npz(**arrays, y=["é", "b"] * 6, y_test=["é".encode(), b"b"] * 6))
    assert data.profile.class_counts == [12, 12]
    with pytest.raises(Invalid, match="has the type datetime64"):
        read(npz(**arrays, y=[0.5, 1] * 6, y_test=np.zeros(12, "M8[D]")))


@pytest.mark.parametrize(
    ("depth", "colour", "late_chunk"),
    [(8, 3, b"tEXt"), (16, 0, b"iCCP"), (16, 2, b"gAMA")],
    ids=["no palette", "empty profile", "empty gamma"],
)
def test_a_damaged_image_is_named(read, depth, colour, late_chunk):
    header = b"IHDR" + struct.pack(">IIBBBBB", 1, 1, depth, colour, 0, 0, 0)
    image = png_of([header, b"IDAT" + zlib.compress(bytes(7)), late_chunk, b"IEND"])
    with pytest.raises(Invalid, match=r"'blue/!\.png' is a damaged image: \w"):
        read(zipped(class_folders() | {"blue/!.png": image}))


def test_a_sheets_row_cannot_claim_any_number(read):
    members, sheet = members_of(workbook(table())), "xl/worksheets/sheet1.xml"
    members[sheet] = members[sheet].replace(b'<row r="61"', b'<row r="999999999999"')
    with pytest.raises(Invalid, match="past row 5,000,000"):
        read(zipped(members))


def test_only_an_encoding_that_gives_text_is_followed(read):
    with pytest.raises(ValidationError, match="not a known text encoding"):
        read(zipped(class_folders()), encoding="idna")
    with pytest.raises(Invalid, match="not utf-7 text"):
        read(table(a=lambda _: "+2AA-"), encoding="utf-7")
