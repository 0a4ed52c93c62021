"""A batch prediction's pieces hold what a direct prediction makes of the same file."""

import gzip
import io
import json
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.datasets.options import Options
from app.errors import Invalid
from app.kinds import input_sizes, json_inputs
from app.kinds.base import File
from app.kinds.input_files import inputs_from_file
from app.kinds.input_pieces import InputPieces
from app.kinds.input_reader import packed, unpacked
from app.kinds.input_sizes import Scale
from app.kinds.registry import kind_named
from tests.support import graphs
from tests.support.pictures import class_folders, npz, zipped
from tests.support.reviews import reviews
from tests.support.tables import HEADER, as_text, customers, parquet, parse_inputs, respelled, saved, workbook

TABLE = [HEADER, *customers()]
ROW = {"joined": "1970-01-11", "plan": "plus", "city": "Köln", "fee": 1.5, "income": 2, "active": True}
X, Y = np.random.default_rng(0).normal(size=(40, 12)).round(3), np.arange(40) % 2
WIDE = [[*(f"t{at}" for at in range(12)), "y"], *np.column_stack([X, Y]).tolist()]
LONG = [["id", "v", "y"], *([f"s{n}", X[n, at], n % 2] for n in range(40) for at in range(3 + n % 5))]
# Only the last row says that the day comes first.
DAYS = [HEADER, *([row[0], f"{1 + 30 * (row[0] == 40):02}/01/2023", *row[2:]] for row in customers())]


def npy(x):
    np.save(content := io.BytesIO(), x)
    return content.getvalue()


FORMS = {
    "csv": (TABLE, {}, "a.csv", TABLE),
    "csv without a header": (TABLE, {}, "a.csv", TABLE[1:]),
    "csv in another locale": (TABLE, {}, "a.csv", as_text(DAYS, delimiter=";").encode("cp1252")),
    "gzip": (TABLE, {}, "a.csv.gz", gzip.compress(as_text(TABLE).encode())),
    "xlsx": (TABLE, {}, "a.xlsx", workbook(TABLE)),
    "json": (TABLE, {}, "a.json", json.dumps({"inputs": [ROW | {"fee": n} for n in range(30)]})),
    "jsonl": (TABLE, {}, "a.JSONL", "\n\n".join(json.dumps(ROW | {"plan": f"{n}"}) for n in range(30))),
    "text": (reviews(200), {}, "a.csv", reviews(30, seed=1)),
    "a table from an array": (WIDE, {}, "a.npy", npy(X)),
    "vectors": (npz(x=X, y=Y), {}, "a.npz", npz(x=np.where(X > 1, np.nan, X))),
    "vectors from a table": (npz(x=X, y=Y), {}, "a.csv", X.tolist()),
    "wide sequences": (WIDE, {"kind": "sequence"}, "a.csv", WIDE),
    "long sequences": (LONG, {"series": "id"}, "a.csv", LONG),
    "images": (zipped(class_folders()), {}, "a.zip", zipped(class_folders())),
    "pixels": (zipped(class_folders()), {}, "a.npy", npy(np.arange(20 * 192).reshape(20, 3, 8, 8) % 256)),
}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(input_sizes, "WORK_OF_A_PIECE", 7 * input_sizes.LEAST_WORK_OF_A_ROW)


def source(path, profile, keep=()):
    return InputPieces(File(path), path.name, profile, Options(), list(keep)).source()


def assert_as_direct(path, profile):
    inputs, pieces = inputs_from_file(path, profile), source(path, profile)
    first = next(pieces.pieces(0))
    done = 0
    for piece in map(unpacked, map(packed, [first, *pieces.pieces(first.inputs)])):
        own = inputs[done : (done := done + piece.inputs)]
        np.testing.assert_equal(piece.parsed, parse_inputs(profile, own))
        assert piece.names.items() >= kind_named(profile.kind).answer_names(profile, own).items()
    assert first.inputs < done == pieces.count() == len(inputs)


@pytest.mark.parametrize(("upload", "options", "name", "content"), FORMS.values(), ids=FORMS)
def test_every_form_gives_the_arrays_of_a_direct_prediction(read, tmp_path, upload, options, name, content):
    assert_as_direct(saved(tmp_path / name, content), read(upload, **options)[0].profile)


def test_parquet_gives_them_with_its_moments_and_durations(read, tmp_path):
    moments = "TIMESTAMP '2024-01-01' + to_milliseconds(n * 37 % 60 * 86123457) AS seen"
    content = parquet(tmp_path, f"{moments}, to_seconds(n * 7 % 13 * 61) AS took, n % 2 AS y")
    assert_as_direct(saved(tmp_path / "a.parquet", content), read(content)[0].profile)


def test_graphs_stay_whole_and_count_by_their_nodes(read, tmp_path):
    rings = graphs.zipped(tmp_path / "rings.zip", graphs.rings_and_paths())
    assert_as_direct(rings, read(rings.read_bytes())[0].profile)
    nodes = graphs.zipped(tmp_path / "nodes.zip", graphs.follower_tables())
    profile = read(nodes.read_bytes())[0].profile
    (piece,) = source(nodes, profile).pieces(0)
    assert piece.names["node"][119:] == ["user 119"]
    sparse = {"x": {"shape": [4e6, 2], "indices": [], "values": []}, "edge_index": []}
    assert Scale.of(profile).answers([*inputs_from_file(nodes, profile), sparse, "junk"]) == 4_000_121
    assert not Scale.of(profile).is_small([sparse], 100)


def test_kept_columns_stay_with_their_rows(read, tmp_path):
    pieces = source(saved(tmp_path / "a.csv", TABLE), read(TABLE)[0].profile, ["id", "plan"]).pieces(0)
    rows = [row for piece in pieces for row in zip(*piece.names.values(), strict=True)]
    assert rows == [(str(row[0]), row[2]) for row in TABLE[1:]]


def test_a_bad_input_is_named_by_its_place_in_the_file(read, tmp_path):
    lines = [json.dumps(ROW | {"fee": "much" if n == 23 else n}) for n in range(30)]
    with pytest.raises(Invalid, match=r"inputs\[23]\.fee: 'much'"):
        list(source(saved(tmp_path / "a.jsonl", "\n".join(lines)), read(TABLE)[0].profile).pieces(0))
    x = np.where(np.arange(40)[:, None] == 23, np.inf, X)
    with pytest.raises(Invalid, match=r"inputs\[23, 0] is inf"):
        list(source(saved(tmp_path / "a.npy", npy(x)), read(npz(x=X, y=Y))[0].profile).pieces(0))
    rows = respelled(TABLE, date, lambda day: "never" if day == TABLE[24][1] else day)
    with pytest.raises(Invalid, match="Row 25, column 'joined'"):
        source(saved(tmp_path / "a.csv", rows), read(TABLE)[0].profile)


VALUES = st.recursive(
    st.none()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(' ,]"[x', max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab", max_size=2), inner, max_size=3),
)


@given(st.lists(VALUES), st.booleans(), st.sampled_from([None, 3]), st.integers(1, 40))
def test_json_is_read_alike_wherever_it_is_cut(tmp_path_factory, inputs, wrapped, indent, at_once):
    text = json.dumps({"inputs": inputs, "more": 1} if wrapped else inputs, indent=indent)
    path = tmp_path_factory.mktemp("json") / "a"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_inputs, "CHARACTERS_AT_ONCE", at_once)
        assert list(json_inputs.read(saved(path, text), ".json", None)) == inputs
        with pytest.raises(Invalid, match="not JSON"):
            list(json_inputs.read(saved(path, text[:-1]), ".json", None))
