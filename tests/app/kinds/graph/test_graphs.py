import re

import numpy as np
import pytest

from app.datasets.options import Options
from app.datasets.splits import split
from app.errors import Invalid
from app.kinds import uploads
from app.kinds.input_files import inputs_from_file
from app.kinds.registry import kind_named
from tests.support.graphs import follower_tables, followers, rings_and_paths, zipped
from tests.support.shared import SHARED, needs_shared
from tests.support.tables import parse_inputs

ADJACENCY = "RINGS/RINGS_A.txt"


@pytest.fixture
def read_npz(tmp_path):
    def read(**changes):
        np.savez(
            tmp_path / "graph.npz", **{k: v for k, v in (followers() | changes).items() if v is not None}
        )
        return uploads.read(tmp_path / "graph.npz", Options())

    return read


@pytest.fixture
def read_zip(tmp_path):
    return lambda files, **options: uploads.read(zipped(tmp_path / "graph.zip", files), Options(**options))


def span(start, stop):
    return np.isin(np.arange(120), range(start, stop))


def test_masks_are_the_splits_and_other_nodes_targets_are_never_read(read_npz):
    y = np.where(span(0, 100), followers()["y"], 77)
    data, _ = read_npz(y=y, train_mask=span(0, 20), val_mask=span(20, 50), test_mask=span(50, 100))
    splits = split(data, 0)
    assert (data.profile.kind, data.profile.labels, data.profile.test_rows) == ("graph", [0, 1], 50)
    assert [each.tolist() for each in (splits.train, splits.validation, splits.test)] == [
        [*range(20)],
        [*range(20, 50)],
        [*range(50, 100)],
    ]


def test_nodes_without_a_target_stay_in_the_graph_and_out_of_the_splits(read_npz):
    data, _ = read_npz(y=np.where(span(0, 60), np.linspace(0, 1, 120), np.nan))
    splits = split(data, 0)
    assert (data.profile.task, len(data.arrays["x"])) == ("regression", 120)
    assert sorted([*splits.train, *splits.validation, *splits.test]) == [*range(60)]


def test_edges_keep_their_direction_in_either_layout(read_npz):
    edge_index = followers()["edge_index"]
    for given in (edge_index, edge_index.T.astype(float)):
        data, report = read_npz(edge_index=given)
        np.testing.assert_array_equal(data.arrays["edge_index"], edge_index)
        assert "add_reverse_edges" in " ".join(report.notes)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"edge_index": np.array([[0, 1, 2], [1, 120, 0]])}, r"edge_index\[:, 1\] joins 1 to 120"),
        ({"edge_index": np.array([[0, -1, 2], [1, 1, 0]])}, r"edge_index\[:, 1\] joins -1"),
        ({"edge_index": np.array([[0.5], [1]])}, "joins 0.5"),
        ({"edge_index": np.zeros((3, 3), int)}, "two rows"),
        ({"x": None}, "needs the array 'x'"),
        ({"x": np.full((120, 2), np.inf)}, "not a finite"),
        ({"y": np.arange(7)}, "one value for each of 120 nodes"),
        ({"train_mask": span(0, 50), "test_mask": span(49, 60)}, "index 49 is in test_mask and in another"),
        ({"train_mask": np.arange(120)}, "true or false"),
        ({"train_mask": span(0, 0)}, "0 nodes with a target to train on"),
    ],
)
def test_a_faulty_npz_is_refused_with_the_cause(read_npz, changes, cause):
    with pytest.raises(Invalid, match=cause):
        read_npz(**changes)


def test_tables_use_the_users_ids_and_column_types(read_zip):
    data, _ = read_zip(follower_tables())
    profile = data.profile
    assert {column.name: column.type for column in profile.columns} == {"team": "category", "age": "number"}
    assert (profile.target, profile.labels, profile.rows) == ("mood", ["angry", "calm"], 108)
    np.testing.assert_array_equal(data.arrays["edge_index"], followers()["edge_index"])


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: text.replace("source,target\n", "\n"),
        lambda text: text.replace("source,target", "follows,follower"),
        lambda text: re.sub(r"user (\d+)\n", r"\1.0\n", text).replace("user ", ""),
        lambda text: re.sub(r"(?m)^([^,\n]+),([^,\n]+)$", r"\2,\1", text),
    ],
    ids=["semicolons", "utf-16", "no header", "own header", "ids as floats", "targets first"],
)
def test_tables_as_people_save_them_read_like_clean_ones(read_zip, saved):
    clean, _ = read_zip(follower_tables())
    files = {f"My graph/{name.title()}": saved(text) for name, text in follower_tables().items()}
    data, _ = read_zip(files | {"__MACOSX/My graph/._nodes.csv": "\0"})
    for name, array in clean.arrays.items():
        np.testing.assert_array_equal(data.arrays[name], array)


@pytest.mark.parametrize(("name", "mark"), [(":", ":"), ("tab", "\t"), ("|", "|")])
def test_the_delimiter_applies_to_the_edges_too(tmp_path, read_zip, name, mark):
    files = {
        file: text.replace(",", mark).replace("user ", "a;b;") for file, text in follower_tables().items()
    }
    data, _ = read_zip(files, delimiter=name)
    inputs = inputs_from_file(tmp_path / "graph.zip", data.profile, Options(delimiter=name))
    for arrays in (data.arrays, parse_inputs(data.profile, inputs)):
        np.testing.assert_array_equal(arrays["edge_index"], followers()["edge_index"])


def test_nodes_to_predict_mean_what_they_would_in_an_upload(tmp_path, read_zip):
    rows = [f"n{at},{at * 700},2024-01-{at + 1:02},{at % 2}" for at in range(20)]
    profile = read_zip({"nodes.csv": "\n".join(["id,km,day,y", *rows]), "edges.csv": "n0,n1"})[0].profile

    def parsed(rows, **options):
        path = zipped(tmp_path / "new.zip", {"nodes.csv": f"id;km;day\n{rows}", "edges.csv": "a;b"})
        arrays = parse_inputs(profile, inputs_from_file(path, profile, Options(**options)))
        return arrays["nodes.km"].tolist(), arrays["nodes.day"].tolist()

    plain = parsed("a;12000;2024-02-01\nb;1500.5;2024-02-13")
    assert parsed("a;12.000;01/02/2024\nb;1.500,5;13/02/2024") == plain
    assert parsed("a;12.000;01/02/2024\nb;12.000;01/02/2024", decimal=",", day_first=True) == (
        [12000] * 2,
        plain[1][:1] * 2,
    )
    with pytest.raises(Invalid, match=r"nodes\.csv: .*'far'"):
        parsed("a;1;2024-02-01\nb;far;2024-02-13")


def test_mask_columns_split_the_nodes_and_other_columns_are_optional(read_zip):
    rows = [f"n{at},{at % 2},{at < 12},{int(at >= 16)}" for at in range(20)]
    data, _ = read_zip({"nodes.csv": "\n".join(["name,y,train_mask,test_mask", *rows]), "edges.csv": "n0,n1"})
    splits = split(data, 0)
    assert (splits.test.tolist(), sorted([*splits.train, *splits.validation])) == (
        [16, 17, 18, 19],
        [*range(12)],
    )
    parsed = parse_inputs(data.profile, [{"nodes": [{"name": "a"}, {"name": 7}], "edges": [["7", "a"]]}])
    assert (parsed["x"].tolist(), parsed["edge_index"].tolist()) == ([[1], [1]], [[1], [0]])


@pytest.mark.parametrize(
    ("name", "added", "cause"),
    [
        ("edges.csv", "\nuser 1,nobody\n", "edges.csv: Line 123 names the node 'nobody'"),
        ("edges.csv", "Total,120\n", "Line 122 names the node 'Total'"),
        ("edges.csv", "user 1\n", "Line 122 needs a source and a target"),
        ("nodes.csv", "user 3,red,1,calm\n", "nodes.csv: Line 122 repeats the id 'user 3'"),
        ("nodes.csv", ",red,1,calm\n", "Line 122 has no id"),
    ],
)
def test_a_faulty_table_is_refused_with_its_line(read_zip, name, added, cause):
    files = follower_tables()
    with pytest.raises(Invalid, match=cause):
        read_zip(files | {name: files[name] + added})


def test_half_a_graph_is_refused(read_zip):
    with pytest.raises(Invalid, match=r"needs one edges\.csv"):
        read_zip({"nodes.csv": follower_tables()["nodes.csv"]})
    with pytest.raises(Invalid, match=r"_graph_indicator\.txt"):
        read_zip({ADJACENCY: "1, 2"})


def test_tu_labels_are_classes_and_attributes_are_quantities(read_zip):
    data, _ = read_zip(rings_and_paths())
    assert (data.profile.rows, data.profile.labels, data.profile.graphs.node_labels) == (40, [-1, 1], [5, 9])
    assert data.arrays["x"][:4].tolist() == [[1, 0], [0, 1], [0, 1], [1, 0]]
    assert data.arrays["edge_index"][:, :3].T.tolist() == [[0, 1], [1, 2], [3, 4]]
    data, _ = read_zip(rings_and_paths(), task="regression")
    np.testing.assert_array_equal(data.arrays["y"], np.bincount(data.arrays["graph"]))


def test_each_column_of_tu_node_labels_is_one_hot(tmp_path, read_zip):
    files, name = rings_and_paths(), "RINGS/RINGS_node_labels.txt"
    files[name] = "".join(f"{label}, {at % 3}\n" for at, label in enumerate(files[name].split()))
    data, _ = read_zip(files)
    assert data.arrays["x"][:3].tolist() == [[1, 0, 1, 0, 0], [0, 1, 0, 1, 0], [0, 1, 0, 0, 1]]
    parsed = parse_inputs(data.profile, inputs_from_file(tmp_path / "graph.zip", data.profile))
    np.testing.assert_array_equal(parsed["x"], data.arrays["x"])
    with pytest.raises(Invalid, match="a list of 2 numbers for each node"):
        parse_inputs(data.profile, [{"node_labels": [5, 9], "edge_index": []}])


def test_among_several_columns_of_tu_graph_labels_the_target_is_named(read_zip):
    files = rings_and_paths() | {"RINGS/RINGS_graph_labels.txt": "0, 7\n1, 8\n" * 20}
    assert "graph_labels_0, the first of 2 columns" in " ".join(read_zip(files)[1].notes)
    assert read_zip(files, target="graph_labels_1")[0].profile.labels == [7, 8]


@pytest.mark.parametrize(
    ("renumbered", "filler"),
    [(lambda n: n * 1000, ""), (lambda n: n - 1, ""), (lambda n: 2 * n - 1, "77\n")],
    ids=["a label for each graph", "from 0", "a label for each number"],
)
def test_tu_graph_numbers_may_have_gaps(tmp_path, read_zip, renumbered, filler):
    files, indicator, labels = (
        rings_and_paths(),
        *(f"RINGS/RINGS_graph_{p}.txt" for p in ("indicator", "labels")),
    )
    clean, _ = read_zip(files)
    files[indicator] = "\n".join(str(renumbered(int(number))) for number in files[indicator].split())
    files[labels] = files[labels].replace("\n", f"\n{filler}")
    data, report = read_zip(files)
    assert data.profile == clean.profile
    assert ("without a node (40)" in " ".join(report.notes)) == bool(filler)
    parsed = parse_inputs(data.profile, inputs_from_file(tmp_path / "graph.zip", data.profile))
    for name, array in (*data.arrays.items(), *parsed.items()):
        np.testing.assert_array_equal(array, clean.arrays[name])


def test_tu_nodes_may_come_in_any_order(read_zip):
    files = {
        "S_graph_indicator.txt": "\n".join(map(str, [*range(1, 11)] * 2)),
        "S_node_attributes.txt": "\n".join(map(str, range(20))),
        "S_graph_labels.txt": "0\n1\n" * 5,
        "S_A.txt": "12, 2",
    }
    arrays = read_zip(files)[0].arrays
    assert arrays["x"][arrays["edge_index"][:, 0], 0].tolist() == [11, 1]
    assert arrays["graph"][:4].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("name", "added", "cause"),
    [
        (ADJACENCY, "\n1, 999\n", r"RINGS_A.txt', line 182: it reads 1, 999, and the nodes are 1 to 200"),
        (ADJACENCY, "0, 1\n", "line 181: it reads 0, 1"),
        (ADJACENCY, "1, 4\n", "line 181: it joins a node of graph 1 to one of graph 2"),
        (ADJACENCY, "1, b\n", "line 181: .* is not 2 numbers"),
        ("RINGS/RINGS_node_labels.txt", "5\n", "201 lines, and there are 200 nodes"),
        ("RINGS/RINGS_graph_labels.txt", "1\n", "41 lines, and the nodes are in 40 graphs, numbered 1 to 40"),
        ("OTHER_A.txt", "1, 2", "more than one data set"),
    ],
)
def test_faulty_tu_files_are_refused_with_the_line(read_zip, name, added, cause):
    files = rings_and_paths()
    with pytest.raises(Invalid, match=cause):
        read_zip(files | {name: files.get(name, "") + added})


def test_a_file_to_predict_gives_the_arrays_of_its_upload(tmp_path, read_npz, read_zip):
    for name, read in (("graph.npz", read_npz), ("graph.zip", lambda: read_zip(rings_and_paths()))):
        data, _ = read()
        parsed = parse_inputs(data.profile, inputs_from_file(tmp_path / name, data.profile))
        for array in {"x", "edge_index", "graph"} & data.arrays.keys():
            np.testing.assert_array_equal(parsed[array], data.arrays[array])
    data, _ = read_zip(follower_tables())
    parsed = parse_inputs(data.profile, inputs_from_file(tmp_path / "graph.zip", data.profile))
    np.testing.assert_array_equal(parsed["edge_index"], data.arrays["edge_index"])
    np.testing.assert_array_equal(parsed["nodes.age"], data.arrays["x"][:, 1])


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        ([1, 2], "object with the keys"),
        ({"x": [[1, 2]]}, "object with the keys"),
        ({"x": [[1, 2, 3]], "edge_index": []}, "3 features, and the model takes 2"),
        ({"x": [[1, 2], [3]], "edge_index": []}, "lists of equal length"),
        ({"x": {"shape": [1e9, 2], "indices": [], "values": []}, "edge_index": []}, "shape must be"),
        ({"x": {"shape": [3, 2], "indices": [[0, 2]], "values": [1]}, "edge_index": []}, "not within"),
        ({"x": {"shape": [3, 2], "indices": [[0, 1]], "values": []}, "edge_index": []}, "pair for each"),
        ({"x": [], "edge_index": []}, "one row of features for each node"),
        ({"x": [[1, 2]], "edge_index": [[0], [1]]}, "joins 0 to 1, and the nodes are 0 to 0"),
    ],
)
def test_a_faulty_graph_to_predict_is_named(read_npz, graph, cause):
    with pytest.raises(Invalid, match=cause) as refusal:
        parse_inputs(read_npz()[0].profile, [{"x": [[1, None]], "edge_index": []}, graph])
    assert refusal.value.field == "inputs[1]"


def test_mostly_zero_features_are_sent_sparse(tmp_path, read_npz):
    x = np.diag([np.nan, *range(119)])
    profile = read_npz(x=x)[0].profile
    (graph,) = inputs_from_file(tmp_path / "graph.npz", profile)
    assert graph["x"]["values"] == [None, *range(1, 119)]
    np.testing.assert_array_equal(parse_inputs(profile, [graph])["x"], x)


def test_a_faulty_node_to_predict_is_named(read_zip):
    profile, node = read_zip(follower_tables())[0].profile, {"id": "a", "team": "red", "age": 3}
    with pytest.raises(Invalid, match=r"edges\[0\] names the node 'b'"):
        parse_inputs(profile, [{"nodes": [node], "edges": [["a", "b"]]}])
    with pytest.raises(Invalid) as refusal:
        parse_inputs(profile, [{"nodes": [node | {"age": "old"}], "edges": []}])
    assert refusal.value.field == "inputs[0].nodes[0].age"


def test_default_widths_shrink_as_the_edges_grow(read_npz):
    profile = read_npz()[0].profile
    large = profile.model_copy(update={"graphs": profile.graphs.model_copy(update={"edges": 4_000_000})})
    widest = [
        kind_named(each.kind).preset(each).modules["ResGatedGraphConv"]["out_channels"]["max"]
        for each in (profile, large)
    ]
    assert widest == [64, 8]


@needs_shared
def test_published_data_sets_have_their_published_sizes(read_zip):
    profile = uploads.read(SHARED / "data/cora/cora.npz", Options())[0].profile
    assert (profile.graphs.nodes, profile.graphs.edges, len(profile.labels)) == (2708, 10556, 7)
    profile = read_zip({path.name: path.read_bytes() for path in (SHARED / "data/MUTAG").iterdir()})[
        0
    ].profile
    assert (profile.graphs.nodes, profile.class_counts, profile.shape) == (3371, [63, 125], [7])


def test_the_example_of_a_form_is_a_graph_that_the_model_takes(read_npz, read_zip):
    wide = read_npz(x=np.random.default_rng(0).normal(size=(120, 600)))
    for data, _ in (read_npz(), wide, read_zip(follower_tables()), read_zip(rings_and_paths())):
        example = kind_named("graph").form(data.profile).example
        assert parse_inputs(data.profile, [example])["edge_index"].tolist() == [[0, 1], [1, 0]]
