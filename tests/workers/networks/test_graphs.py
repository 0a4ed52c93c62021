import keras
import numpy as np
import onnxruntime
import pytest
import tensorflow as tf

from app.datasets.options import Options
from app.datasets.splits import split
from app.errors import Invalid
from app.evolution.graph import INPUT, OUTPUT, Graph
from app.kinds import uploads
from app.kinds.graph.pipeline import GraphPipeline, with_reverse_edges
from app.modules.layers import ADD
from app.search.config import JobConfig, Training
from app.search.trial import Order
from tests.support.graphs import follower_tables, followers, rings_and_paths, zipped
from tests.support.networks import DEFAULTS, TYPES, chain, unscored, untrained
from workers.assignment import Assignment
from workers.ensemble import Ensemble
from workers.evaluation import evaluate
from workers.networks import export, onnx_export
from workers.networks.assembly import assemble

CONFIG = JobConfig(metric="accuracy", training=Training(batch_size=128))
CONVOLUTION = ("ResGatedGraphConv", {"out_channels": 8, "activation": "tanh", "dropout_flag": False})
DENSE = ("DenseBlock", {"units": 16, "normalization": "none", "dropout_rate": 0})


def pipeline_from(path, **options):
    data, _ = uploads.read(path, Options(**options))
    return GraphPipeline(data, split(data, 0), DEFAULTS)


@pytest.fixture
def node_pipeline(tmp_path):
    def make(**changes):
        np.savez(tmp_path / "graph.npz", **followers() | changes)
        return pipeline_from(tmp_path / "graph.npz")

    return make


@pytest.fixture
def rings(tmp_path):
    return zipped(tmp_path / "rings.zip", rings_and_paths())


def trained(pipeline, genome, epochs, config=CONFIG):
    order = Order(number=1, candidate=1, rung="screening", epochs=epochs)
    outcome, bag = evaluate(Assignment(pipeline, config, TYPES, genome, order))
    assert outcome.error is None
    return outcome, bag.members[0]


def words():
    x = np.zeros((120, 100))
    x[np.arange(120), np.random.default_rng(0).integers(100, size=120)] = np.arange(1, 121)
    return x


def test_only_a_graph_module_learns_from_neighbours(node_pipeline):
    pipeline = node_pipeline()
    assert trained(pipeline, chain(CONVOLUTION), 60)[0].fitness == 1
    assert trained(pipeline, chain(DENSE), 60)[0].fitness < 0.8


def test_sparse_features_train_as_dense_ones_do(node_pipeline):
    sparse, dense = node_pipeline(x=words()), node_pipeline(x=words())
    dense.feed({}).sparse_x = None
    assert sparse.feed({}).sparse_x is not None
    for genome in (chain(CONVOLUTION), chain(DENSE)):
        for ours, plain in zip(trained(sparse, genome, 3)[1], trained(dense, genome, 3)[1], strict=True):
            np.testing.assert_allclose(ours, plain, atol=1e-4)


def test_training_with_dropout_repeats_and_never_sees_held_out_targets(node_pipeline):
    masks = {
        name: np.arange(120) % 3 == at for at, name in enumerate(["train_mask", "val_mask", "test_mask"])
    }
    genome, y = chain(CONVOLUTION, input_dropout=0.5, edge_dropout=0.5, propagation=2), followers()["y"]
    first = node_pipeline(x=words(), **masks)
    second = node_pipeline(x=words(), y=np.where(masks["train_mask"], y, 1 - y), **masks)
    np.testing.assert_equal(trained(first, genome, 3)[1], trained(second, genome, 3)[1])
    np.testing.assert_array_equal(first.refit_rows(), first.splits.train)


def test_graph_and_dense_modules_merge_with_downsampling_in_half_precision(node_pipeline):
    genome = chain(
        DENSE, CONVOLUTION, ("ResGatedGraphConv", {"aggregation": "max", "merge_method": ADD}), propagation=1
    )
    links = dict.fromkeys([(INPUT, 3), (INPUT, 4), (3, OUTPUT), (4, OUTPUT)], True)
    graph = Graph.of({INPUT: None, 3: 1, 4: 2, OUTPUT: 3}, links)
    genome = genome.replace(blueprint=genome.blueprint.replace(graph=graph))
    outcome, _ = trained(node_pipeline(), genome, 2, CONFIG.replace(training=Training(dtype="float16")))
    merging = next(node for node in outcome.network["nodes"] if node["id"] == OUTPUT)
    assert [(each["class_name"], each["output_shape"]) for each in merging["layers"][:2]] == [
        ("Dense", [8]),
        ("Add", [8]),
    ]


@pytest.mark.parametrize("readout", ["sum", "mean", "max"])
def test_a_graphs_output_is_the_same_in_any_batch_and_in_the_delivered_model(rings, readout):
    pipeline, genome = (
        pipeline_from(rings, add_reverse_edges=True),
        chain(CONVOLUTION, readout=readout, head_units=4),
    )
    network, rows = assemble(pipeline, genome, CONFIG, TYPES).model, np.array([7, 2, 39, 2, 0])
    batched = pipeline.feed({}).forward(network, tf.constant(rows, tf.int32), None).numpy()
    delivered = Ensemble(pipeline, CONFIG, TYPES, [unscored(genome, network.get_weights())]).model
    alone = np.concatenate([pipeline.predict(delivered, rows[at : at + 1]) for at in range(len(rows))])
    np.testing.assert_allclose(pipeline.target.predictions(batched, 0, {}), alone, atol=1e-5)
    np.testing.assert_allclose(pipeline.predict(delivered, rows), alone, atol=1e-5)


def test_only_missing_reverse_edges_are_added():
    edges = tf.constant([[0, 1], [1, 0], [2, 2], [70_000, 1]], tf.int64)
    assert with_reverse_edges(edges).numpy().tolist() == [*edges.numpy().tolist(), [1, 70_000]]
    assert with_reverse_edges(edges[:0]).shape == (0, 2)


def test_keras_and_onnx_files_need_no_custom_layer(rings, tmp_path):
    pipeline = pipeline_from(rings)
    model = untrained(
        pipeline, chain(CONVOLUTION, ("ResGatedGraphConv", {"aggregation": "max"}), readout="mean")
    )
    description = export.describe(pipeline, model, {})
    inputs = {
        "x": np.eye(2, dtype="float32")[[0, 1, 1]],
        "edge_index": np.array([[0], [1]]),
        "graph": np.array([0, 0, 1]),
    }
    export.save_keras(model, description, pipeline.splits.test, tmp_path / "model.keras")
    onnx_export.save_onnx(model, description, tmp_path / "model.onnx")
    assert description["custom_layers"] == []
    np.testing.assert_allclose(keras.saving.load_model(tmp_path / "model.keras")(inputs), model(inputs))
    found = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, inputs)[0]
    np.testing.assert_allclose(found, model(inputs), atol=1e-5)


def test_onnx_takes_named_columns_and_refuses_to_add_reverse_edges(tmp_path):
    tables, path = zipped(tmp_path / "graph.zip", follower_tables()), tmp_path / "model.onnx"
    model = untrained(pipeline_from(tables), chain(CONVOLUTION, propagation=2))
    inputs = {"team": np.array(["red", "new"], object), "age": np.ones(2), "edge_index": np.array([[0], [1]])}
    expected = model({name: tf.constant(values) for name, values in inputs.items()})
    onnx_export.save_onnx(model, {}, path)
    np.testing.assert_allclose(onnxruntime.InferenceSession(path).run(None, inputs)[0], expected, atol=1e-5)
    model = untrained(pipeline_from(tables, add_reverse_edges=True), chain(CONVOLUTION))
    with pytest.raises(Invalid, match="ONNX cannot express"):
        onnx_export.save_onnx(model, {}, path)
