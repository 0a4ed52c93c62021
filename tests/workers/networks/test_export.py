import json
import zipfile

import keras
import numpy as np
import onnxruntime
import pytest
import tensorflow as tf

from app.errors import Invalid
from app.modules.layers import LAYERS, MERGE_LAYERS, make_layer, through
from app.modules.values import ACTIVATION
from app.search.config import Training
from tests.support.networks import chain, pipeline_of, table_pipeline, untrained
from workers.networks import export
from workers.networks.onnx_export import METADATA_KEY, save_onnx

ROWS = 60
rng = np.random.default_rng(0)
CLASSES = np.arange(ROWS) % 3


def gapped(values):
    return np.where(rng.random(values.shape) < 0.1, np.nan, values)


def table():
    columns = {
        "capital-gain": rng.normal(size=ROWS),
        "capital_gain": rng.normal(size=ROWS),
        "speed (km/h)": gapped(rng.normal(size=ROWS)),
        "class": rng.choice(["Zürich", "東京", "[UNK]", "", "a\nb"], ROWS),
        "average": 1.7e9 + rng.integers(0, 100, ROWS),
        "output": gapped(19_000 + 900 * rng.random(ROWS)),
        "store_id": gapped(900_000_000_001 + rng.integers(0, 12, ROWS)),
        "street": rng.integers(0, 25, ROWS).astype(str),
        "self": rng.choice(["yes", "no"], ROWS),
    }
    pipeline = table_pipeline(
        columns,
        CLASSES,
        dates=["output"],
        variants_3=np.array([" Zürich"]),
        variant_categories_3=np.array([0]),
    )
    members = [
        chain(
            ("DenseBlock", {"units": 16, "normalization": normalization}),
            numeric_bins=bins,
            label_smoothing=bins / 80,
        )
        for normalization, bins in (("batch", 0), ("layer", 8))
    ]
    robust = {"scaling": "robust", "feature_scales_flag": True, "categories": "effects"}
    members += [chain(("DenseBlock", {"units": 16}), **robust), chain(("Forest", {"leaf_rows": 1}))]
    return pipeline, untrained(pipeline, *members)


def crossed():
    first, second = rng.integers(0, 12, (2, 1200))
    columns = {"store_id": gapped(first), "shelf": second.astype(str)}
    pipeline = table_pipeline(columns, rng.normal(size=(12, 12))[first, second])
    assert pipeline.crosses
    return pipeline, untrained(pipeline, chain(("Forest", {"leaves": 4, "learning_rate": 0.5})))


def vector():
    pipeline = pipeline_of("vector", gapped(rng.normal(size=(ROWS, 4))), rng.normal(size=ROWS))
    return pipeline, untrained(
        pipeline, chain(("DenseDropout", {}), numeric_bins=4), chain(("Forest", {})), dtype="bfloat16"
    )


def image():
    pipeline = pipeline_of("image", rng.integers(0, 256, (ROWS, 9, 8, 3), dtype="uint8"), CLASSES)
    block = ("ConvBlock", {"filters": 4, "depth": 2, "separable_flag": True})
    return pipeline, untrained(pipeline, chain(block, pooling="max"), dtype="float16")


def sequence():
    pipeline = pipeline_of("sequence", gapped(rng.normal(size=(ROWS, 21))), CLASSES)
    genome = chain(
        ("Conv1DBlock", {"filters": 4, "kernel_size": 4, "pool_size": 2}),
        ("Recurrent", {"cell": "LSTM", "units": 4, "pool_size": 4, "bidirectional_flag": False}),
        ("Recurrent", {"cell": "GRU", "units": 4, "pool_size": 1, "bidirectional_flag": True}),
        pooling="last",
    )
    return pipeline, untrained(pipeline, genome)


def run_onnx(path, inputs):
    session = onnxruntime.InferenceSession(path)
    named = inputs if isinstance(inputs, dict) else {"x": inputs}
    arrays = {name: np.asarray(x) for name, x in named.items()}
    arrays |= {
        name: np.array([v.decode() for v in x], object) for name, x in arrays.items() if x.dtype == object
    }
    metadata = session.get_modelmeta().custom_metadata_map
    return session.run(None, arrays)[0], metadata[METADATA_KEY]


def as_tensorflow_serving(version, inputs):
    """It has no Python objects: it runs a session on the tensors that the signature names."""
    arrays = {name: np.asarray(x) for name, x in inputs.items()}
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        graph = tf.compat.v1.saved_model.load(session, ["serve"], str(version))
        signature = graph.signature_def["serving_default"]
        feeds = {signature.inputs[name].name: x for name, x in arrays.items()}
        return session.run(signature.outputs["output_0"].name, feeds)


def run_savedmodel(path, inputs):
    folder = path.with_suffix("")
    with zipfile.ZipFile(path) as archive:
        archive.extractall(folder)
    loaded = tf.saved_model.load(folder)
    named = inputs if isinstance(inputs, dict) else {"x": inputs}
    outputs = loaded.signatures["serving_default"](**named)["output_0"]
    np.testing.assert_array_equal(outputs, loaded.serve(inputs))
    np.testing.assert_allclose(as_tensorflow_serving(folder / "1", named), outputs, atol=1e-6)
    return outputs, (folder / "assets.extra" / export.DESCRIPTION).read_text()


@pytest.mark.parametrize("make", [table, crossed, vector, image, sequence])
def test_every_format_gives_the_same_predictions_and_description(make, tmp_path):
    pipeline, model = make()
    inputs, description = pipeline.raw(np.arange(ROWS)), export.describe(pipeline, model, {})
    expected = model(inputs).numpy()
    assert expected.std(0).min() > 1e-4 and description["custom_layers"] == []

    export.save_keras(model, description, pipeline.splits.test, tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras", safe_mode=True)
    np.testing.assert_array_equal(loaded(inputs), expected)
    config = zipfile.ZipFile(tmp_path / "model.keras").read("config.json").decode()
    assert [name for name in export.NEW_DEFAULTS if f'"{name}":' in config] == []

    for save, run, name in (
        (export.save_savedmodel, run_savedmodel, "a.zip"),
        (save_onnx, run_onnx, "a.onnx"),
    ):
        save(loaded, description, tmp_path / name)
        outputs, carried = run(tmp_path / name, inputs)
        np.testing.assert_allclose(outputs, expected, atol=1e-5)
        assert json.loads(carried) == description


def assert_onnx_agrees(x, outputs, path):
    model = keras.Model(x, keras.layers.Concatenate()([keras.layers.Flatten()(each) for each in outputs]))
    values = rng.normal(0, 3, (5, *x.shape[1:])).astype("float32")
    save_onnx(model, {}, path)
    np.testing.assert_allclose(run_onnx(path, values)[0], model(values), rtol=1e-4, atol=1e-5)


def test_every_activation_runs_in_onnx(tmp_path):
    x = keras.Input((6,), name="x")
    assert_onnx_agrees(x, [keras.layers.Activation(name)(x) for name in ACTIVATION["enum"]], tmp_path / "a")


def test_every_layer_that_a_request_may_name_runs_in_onnx(tmp_path):
    sizes = {"units": 3, "filters": 3, "kernel_size": 2, "pool_size": 2, "rate": 0.5, "stddev": 0.5}
    sizes["activation"] = "tanh"
    x, outputs = keras.Input((6, 4), name="x"), []
    for name, schema in LAYERS.items():
        layer = make_layer({"class_name": name, "config": {key: sizes[key] for key in schema["required"]}})
        outputs.append(through(x, [keras.layers.Reshape((6, 2, 2)), layer] if "2D" in name else [layer]))
    outputs += [make_layer({"class_name": name})([x, x * x]) for name in MERGE_LAYERS]
    assert_onnx_agrees(x, outputs, tmp_path / "a")


def test_an_operation_that_onnx_lacks_is_named(tmp_path):
    x = keras.Input((2,), name="x")
    with pytest.raises(Invalid, match=r"Digamma.*savedmodel"):
        save_onnx(keras.Model(x, keras.layers.Lambda(tf.math.digamma)(x)), {}, tmp_path / "a")


def test_predict_gives_the_same_as_a_call_or_an_error():
    seconds = rng.integers(0, 100, ROWS)
    columns = {"unix": 1.7e9 + seconds, "day": 19_000 + 900 * rng.random(ROWS)}
    pipeline = table_pipeline(columns, CLASSES, dates=["day"])
    model = untrained(pipeline, chain(("DenseBlock", {"units": 16}), numeric_bins=8))
    inputs = {name: x.numpy() for name, x in pipeline.raw(np.arange(ROWS)).items()}
    np.testing.assert_allclose(model.predict(inputs, verbose=0), model(inputs), atol=1e-6)
    with pytest.raises(ValueError, match="shape"):
        model.predict(columns, verbose=0)


def test_the_head_computes_what_calibration_fitted():
    pipeline = pipeline_of(
        "vector", rng.normal(size=(ROWS, 2)), CLASSES, training=Training(class_weights=True)
    )
    logits, target, x = rng.normal(0, 3, (ROWS, 3)).astype("float32"), pipeline.target, keras.Input((3,))
    calibration = target.calibration(pipeline.truth, logits, 0.1)
    head = keras.Model(x, target.head(x, 0.1, calibration))
    np.testing.assert_allclose(head(logits), target.predictions(logits, 0.1, calibration), atol=1e-5)
