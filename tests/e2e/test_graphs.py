import json
import subprocess
import sys
import zipfile

import numpy as np

from tests.support.graphs import follower_tables, ring, rings_and_paths, zipped

SMALL = {
    "budget": {"generations": 1},
    "population": {"blueprints": 2, "modules": 4, "genomes_per_blueprint": 1},
    "training": {"epochs": 20},
}
WITHOUT_NEATWORK = """
import json, sys
sys.modules["app"] = sys.modules["workers"] = None
import keras, numpy as np, tensorflow as tf
inputs = {name: np.array(values) for name, values in json.load(sys.stdin).items()}
inputs["x"] = inputs["x"].astype("float32")
models = tf.saved_model.load("savedmodel"), keras.saving.load_model("model.keras")
print(json.dumps([models[0].serve(inputs).numpy().tolist(), models[1](inputs).numpy().tolist()]))
"""


def predict(service, job, *graphs):
    return service.call("POST", f"/v1/jobs/{job['id']}/predict", json={"inputs": graphs})


def test_a_node_task_from_tables_predicts_on_a_new_graph(embedded, tmp_path):
    dataset = embedded.upload(zipped(tmp_path / "graph.zip", follower_tables()))
    job = embedded.run({"dataset": dataset["id"], **SMALL})
    assert (job["status"], job["progress"]["failed"]) == ("succeeded", 0), job
    assert job["result"]["test"] > 0.9
    nodes = [{"id": "Ann", "team": "red", "age": 0.1}, {"id": "Bo", "team": "blue", "age": None}]
    reply = predict(embedded, job, {"nodes": nodes, "edges": [["Ann", "Bo"], ["Bo", "Ann"]]})
    assert reply["predictions"] == ["calm", "angry"]


def test_a_whole_graph_regression_runs_without_neatwork(embedded, tmp_path):
    archive = zipped(tmp_path / "rings.zip", rings_and_paths())
    dataset = embedded.upload(archive, task="regression", add_reverse_edges="true")
    job = embedded.run({"dataset": dataset["id"], **SMALL})
    assert (job["status"], job["progress"]["failed"]) == ("succeeded", 0), job
    assert job["result"]["test"] > 0.5
    graphs = [
        {"node_labels": [5] + [9] * (size - 1), "edge_index": np.transpose(ring(size)).tolist()}
        for size in (3, 7)
    ]
    small, large = predict(embedded, job, *graphs)["predictions"]
    assert small < 5 < large

    for name, form in (("model.keras", "keras"), ("model.zip", "savedmodel")):
        reply = embedded.http.get(f"/v1/jobs/{job['id']}/model", params={"format": form})
        (tmp_path / name).write_bytes(reply.raise_for_status().content)
    with zipfile.ZipFile(tmp_path / "model.zip") as packed:
        packed.extractall(tmp_path / "savedmodel")
    inputs = {"x": [[1, 0], [0, 1], [0, 1]], "edge_index": graphs[0]["edge_index"], "graph": [0, 0, 0]}
    command = [sys.executable, "-c", WITHOUT_NEATWORK]
    child = subprocess.run(command, input=json.dumps(inputs), capture_output=True, text=True, cwd=tmp_path)
    assert child.returncode == 0, child.stderr
    np.testing.assert_allclose(json.loads(child.stdout), small, rtol=1e-4)


def test_the_rules_and_build_operations_serve_the_graph_module(embedded):
    request = {"type": "ResGatedGraphConv", "params": {"out_channels": 2, "aggregation": "MAX"}}
    modules = [embedded.call("POST", "/v1/modules", json=request)["id"]]

    def result(**fields):
        return embedded.call("POST", "/v1/operations?wait=110", json={"modules": modules, **fields})["result"]

    rules = result(op="rules", in_channels=1, output_name="h1", feature_name="h0", edge_name="_edge")["rules"]
    assert rules[3] == (
        "h1(I) :- h1__gate(I, J), {2, 1} h0(J), *edge(J, I). "
        "[transformation=identity, combination=elproduct, aggregation=max]"
    )
    built = result(op="build", input_shape=[3])
    assert (built["output_shape"], built["parameters"]) == ([2], 24)
