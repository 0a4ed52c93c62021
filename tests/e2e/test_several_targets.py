"""Several targets and sample weights, from the upload to every export."""

import json
import zipfile

import keras
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import tensorflow as tf
from sklearn.metrics import roc_auc_score

from tests.support.commands import run_here
from tests.support.service import KEY

QUICK = {
    "budget": {"generations": 1},
    "population": {"blueprints": 2, "modules": 6, "genomes_per_blueprint": 1},
    "modules": {"DenseBlock": {"units": 32}, "Forest": {}},
    "training": {"cross_validation": False},
}
A, B = np.random.default_rng(0).normal(size=(2, 600)).round(3)


def learn(service, table, path, **fields):
    table.to_csv(path, index=False)
    job = service.run(QUICK | {"dataset": service.upload(path, **fields)["id"]})
    assert job["status"] == "succeeded", job["error"]
    return job


def download(service, job, format, path):
    path.write_bytes(
        service.http.get(f"/v1/jobs/{job['id']}/model?format={format}").raise_for_status().content
    )
    return path


def predict(service, job, table):
    return service.call("POST", f"/v1/jobs/{job['id']}/predict", json={"inputs": table.to_dict("records")})


def test_classes_and_quantities_come_from_one_model(embedded, tmp_path, home, monkeypatch, capsys):
    size = np.array(["S", "M", "L"])[np.digitize(B, [-0.5, 0.5])]
    table = pd.DataFrame({"a": A, "b": B, "price": 1.7e9 + 10 * A, "size": size, "sold": A + B > 0})
    job = learn(embedded, table, tmp_path / "a.csv", target='["price", "size", "sold"]')
    assert job["result"]["metric"] == "skill" and job["result"]["test"] > 0.8
    scores = {each["target"]: each["metric"] for each in job["result"]["targets"] if each["test"] > 0.9}
    assert scores == {"price": "r2", "size": "accuracy", "sold": "accuracy"}

    reply = predict(embedded, job, table)
    assert reply["labels"] == {"size": ["L", "M", "S"], "sold": [False, True]}
    served = [
        [answer["price"], *shares["size"], shares["sold"][1]]
        for answer, shares in zip(reply["predictions"], reply["probabilities"], strict=True)
    ]
    inputs = {"a": A, "b": B}
    zipfile.ZipFile(download(embedded, job, "savedmodel", tmp_path / "a.zip")).extractall(tmp_path / "saved")
    saved = tf.saved_model.load(tmp_path / "saved")
    for outputs in (
        keras.saving.load_model(download(embedded, job, "keras", tmp_path / "a.keras"))(inputs),
        saved.serve(inputs),
        onnxruntime.InferenceSession(download(embedded, job, "onnx", tmp_path / "a.onnx")).run(None, inputs)[
            0
        ],
    ):
        np.testing.assert_allclose(outputs, served, rtol=0, atol=1e-3)

    monkeypatch.setenv("NEATWORK_URL", embedded.url)
    monkeypatch.setenv("NEATWORK_API_KEY", KEY)
    rows = pd.DataFrame(run_here(capsys, "predict", job["id"], tmp_path / "a.csv").rows())
    assert (rows["prediction_size"] == size).mean() > 0.9 and "probability_sold_True" in rows


def test_a_multi_label_score_is_the_mean_over_the_labels(embedded, tmp_path):
    labels = {"left": A + np.sin(99 * B) < 0, "up": B + np.sin(99 * A) > 0, "far": A**2 + B**2 > 3}
    table = pd.DataFrame({"a": A, "b": B} | labels)
    job = learn(embedded, table, tmp_path / "a.csv", target=json.dumps(list(labels)))
    model = download(embedded, job, "keras", tmp_path / "a.keras")
    rows = json.loads(zipfile.ZipFile(model).read("test_rows.json"))
    outputs = keras.saving.load_model(model)({"a": A[rows], "b": B[rows]})
    assert (
        0.85 < job["result"]["test"] == pytest.approx(roc_auc_score(table[list(labels)].iloc[rows], outputs))
    )


def test_weights_count_in_training_and_in_the_score(embedded, tmp_path):
    heavy = np.arange(600) % 2 == 0
    table = pd.DataFrame({"a": A, "w": np.where(heavy, 19, 1), "y": np.where(heavy, A, -A)})
    job = learn(embedded, table, tmp_path / "a.csv", weight="w")
    slope = np.polyfit(A, predict(embedded, job, table[["a"]])["predictions"], 1)[0]
    assert slope == pytest.approx(0.9, abs=0.1) and job["result"]["test"] > 0.7
