"""From an upload to a model that works, in the service and without it."""

import base64
import io
import json
import re
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sqlalchemy import text

from app.search.selection import KEPT_LEADERS
from tests.support.privacy import files_holding
from tests.support.service import until

MANUAL = Path(__file__).parents[2] / "docs" / "models.md"
QUICK = {
    "budget": {"generations": 1},
    "population": {"blueprints": 2, "modules": 4, "genomes_per_blueprint": 1},
    "training": {"epochs": 12, "cross_validation": False},
}
NARROW = QUICK | {"modules": {"DenseBlock": {"units": 32}}}
ROW = {"age": 25, "plan": "basic", "joined": "2021-03-04", "monthly fee ($)": 20.5, "paperless": True}
ROW |= {"income": 4000, "discount": 30, "calls at": "14:30", "seen": 1_700_000_100}


def customers(rows, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "customer_id": np.arange(rows),
            "age": rng.integers(18, 80, rows),
            "plan": rng.choice([" basic", " Früh & spät  ", "None", ""], rows),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1500, rows), "D"),
            "monthly fee ($)": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(30, 9, rows).round(2)),
            "paperless": rng.random(rows) < 0.5,
            "income": [f"${each:,.2f}" if each > 900 else "n/a" for each in rng.uniform(0, 9000, rows)],
            "discount": [f"{each}%" for each in rng.integers(0, 60, rows)],
            "calls at": [f"{each // 60:02}:{each % 60:02}" for each in rng.integers(0, 1440, rows)],
            "seen": 1_700_000_000 + rng.integers(0, 300, rows),
        }
    )
    leaves = (table["plan"] == " basic") | (table["age"] + rng.normal(0, 5, rows) > 62)
    return table.assign(Churn=np.where(leaves, "leaves", "stays"))


def upload(service, table, path, **fields):
    table.to_csv(path, index=False)
    return service.upload(path, **fields)["id"]


def succeed(service, request):
    job = service.run(request)
    assert job["status"] == "succeeded", job["error"]
    return job


def predict(service, job, inputs):
    return service.call("POST", f"/v1/jobs/{job['id']}/predict", json={"inputs": inputs})


def records(table):
    return json.loads(table.to_json(orient="records", date_format="iso"))


def download(service, job, format="keras"):
    reply = service.http.get(f"/v1/jobs/{job['id']}/model", params={"format": format})
    assert reply.is_success, reply.text
    return reply.content


def member(model, name):
    return json.loads(zipfile.ZipFile(io.BytesIO(model)).read(name))


@pytest.fixture(scope="module")
def churn(embedded, tmp_path_factory):
    """A finished job whose data set has been deleted, and the folder that holds churn.csv."""
    folder = tmp_path_factory.mktemp("churn")
    dataset = upload(embedded, customers(600), folder / "churn.csv")
    job = succeed(embedded, QUICK | {"dataset": dataset, "training": {"epochs": 12}})
    assert job["config"]["training"]["cross_validation"]
    assert embedded.http.delete(f"/v1/datasets/{dataset}").status_code == 204
    return job, folder


def test_the_manuals_code_reproduces_the_score_in_every_format_without_neatwork(embedded, churn):
    job, folder = churn
    for format, name in (("keras", "model.keras"), ("savedmodel", "model.zip"), ("onnx", "model.onnx")):
        (folder / name).write_bytes(download(embedded, job, format))
    script = [
        "import sys; sys.modules.update(app=None, workers=None)",
        *re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL),
        "batched = model.predict(inputs, verbose=0)",
        "np.savez('out', accuracy, probabilities, from_savedmodel, from_onnx, batched)",
    ]
    ran = subprocess.run([sys.executable, "-I", "-c", "\n".join(script)], cwd=folder, capture_output=True)
    assert ran.returncode == 0, ran.stderr.decode()

    accuracy, *outputs = np.load(folder / "out.npz").values()
    assert accuracy == job["result"]["test"] > job["result"]["baseline"] + 0.2
    assert "Forest" in {part["type"] for part in job["result"]["composition"]}
    assert sum(part["weight"] for part in job["result"]["composition"]) == pytest.approx(1)
    served = predict(embedded, job, records(customers(600)))["probabilities"]
    for each in outputs:
        np.testing.assert_allclose(each, served, atol=1e-5)


def test_the_description_maps_columns_to_inputs_and_travels_with_the_model(embedded, churn):
    job, _ = churn
    description = embedded.call("GET", f"/v1/jobs/{job['id']}/model/description")
    assert description == member(download(embedded, job), "neatwork.json")
    assert (description["target"], description["labels"]) == ("Churn", ["leaves", "stays"])
    names = {each["column"]: each["name"] for each in description["inputs"]}
    assert names == {column: column for column in ROW} | {
        "monthly fee ($)": "monthly_fee",
        "calls at": "calls_at",
    }


def test_predictions_take_any_order_extra_columns_unseen_categories_and_gaps(embedded, churn):
    rows = [
        ROW,
        dict(reversed(ROW.items())) | {"note": "a\0b"},
        ROW | {"plan": "gold"},
        ROW | {"plan": None},
        dict.fromkeys(ROW),
    ]
    reply = predict(embedded, churn[0], rows)
    usual, reordered, unseen, gap, _ = reply["probabilities"]
    assert reply["predictions"][:4] == ["leaves", "leaves", "stays", "stays"]
    assert (reordered, unseen) == (pytest.approx(usual), pytest.approx(gap))
    np.testing.assert_allclose(np.sum(reply["probabilities"], axis=1), 1, atol=1e-5)


@pytest.mark.parametrize(
    ("inputs", "named"),
    [
        ([{name: value for name, value in ROW.items() if name != "plan"}], "'plan' is missing"),
        ([ROW, ROW | {"age": "old"}], "inputs[1].age"),
        ([], "inputs"),
    ],
)
def test_a_bad_input_is_named(embedded, churn, inputs, named):
    reply = embedded.http.post(f"/v1/jobs/{churn[0]['id']}/predict", json={"inputs": inputs})
    assert reply.status_code == 422 and named in reply.json()["detail"]


def test_no_file_holds_an_answered_input_or_its_answer(embedded, churn):
    marker, route = "4f1c-only-in-this-request", f"/v1/jobs/{churn[0]['id']}/predict"
    replies = [
        embedded.http.post(route, json=request)
        for request in (
            {"inputs": [ROW | {"plan": marker}]},
            {"inputs": [ROW | {"plan": marker}] * 1000},
            {"inputs": [ROW | {"plan": marker}], "explain": True},
            {"inputs": [ROW | {"age": marker}]},
        )
    ]
    assert [(each.status_code, marker in each.text) for each in replies] == [(200, True)] * 3 + [(422, True)]
    assert files_holding(embedded.home, marker) == []


def test_a_small_prediction_waits_for_no_export_explanation_or_large_prediction(clustered):
    job = succeed(clustered, NARROW | {"dataset": "iris"})
    route, row = f"/v1/jobs/{job['id']}", [5.1, 3.5, 1.4, 0.2]
    expected, (bulk,) = predict(clustered, job, [row]), clustered.slots("bulk")

    def waiting():
        with clustered.database.connect() as connection:
            return connection.scalar(text("SELECT count(*) FROM tasks WHERE queue = 'bulk'"))

    with ThreadPoolExecutor(4) as pool:
        bulk.suspend()
        try:
            slow = [
                pool.submit(clustered.http.get, f"{route}/model?format=onnx"),
                pool.submit(clustered.http.get, f"{route}/model/explanation"),
                pool.submit(clustered.http.post, f"{route}/predict", json={"inputs": [row] * 1000}),
                pool.submit(clustered.http.post, f"{route}/predict", json={"inputs": [row], "explain": True}),
            ]
            until(lambda: waiting() == len(slow), seconds=60)
            assert predict(clustered, job, [row]) == expected
            assert not any(each.done() for each in slow)
        finally:
            bulk.resume()
        assert [each.result().status_code for each in slow] == [200] * 4


def test_shuffled_labels_score_at_chance(embedded, tmp_path):
    table = customers(1500).assign(Churn=np.random.default_rng(1).permutation(["leaves", "stays"] * 750))
    memorising = {
        "modules": {"DenseBlock": {"units": 64}},
        "training": {"epochs": 25, "cross_validation": False},
    }
    job = succeed(embedded, QUICK | memorising | {"dataset": upload(embedded, table, tmp_path / "a.csv")})
    right = np.array(predict(embedded, job, records(table))["predictions"]) == table["Churn"].to_numpy()
    tested = member(download(embedded, job), "test_rows.json")
    # The model does learn its training rows by heart, so a leak would show. Chance is 0.5 ± 0.03.
    assert np.delete(right, tested).mean() > 0.65
    assert 0.41 < job["result"]["test"] == right[tested].mean() < 0.59


def test_a_test_file_is_scored_in_the_targets_units_and_steers_nothing(embedded, tmp_path):
    def priced(rows, seed, surcharge=0):
        table = customers(rows, seed).drop(columns="Churn")
        return table.assign(price=50_000.5 + 1000 * table["age"] + surcharge)

    def run(tests):
        files = {"file": priced(300, 0).to_csv(index=False), "test_file": tests.to_csv(index=False)}
        dataset = embedded.call("POST", "/v1/datasets", files={k: (k, v.encode()) for k, v in files.items()})
        return succeed(embedded, NARROW | {"dataset": dataset["id"], "metric": "mae"})

    tests = priced(40, 1)
    job, other = run(tests), run(priced(40, 2, surcharge=1e6).assign(age=999, plan="gold"))
    reply = predict(embedded, job, records(tests))
    result = job["result"]
    assert result["test"] == pytest.approx(np.abs(reply["predictions"] - tests["price"]).mean(), rel=1e-4)
    assert result["test"] < result["baseline"] / 2 and other["result"]["test"] > 500_000
    assert result["residuals"]["actual"] == tests["price"].tolist()
    assert reply == predict(embedded, other, records(tests)) and reply["probabilities"] is None


def test_images_from_a_zip_are_predicted_from_files_of_any_size(embedded, tmp_path):
    rng = np.random.default_rng(0)

    def png(channel, side):
        pixels, file = rng.integers(0, 100, (side, side, 3), dtype="uint8"), io.BytesIO()
        pixels[..., channel] += 150
        Image.fromarray(pixels).save(file, "PNG")
        return file.getvalue()

    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for number in range(80):
            archive.writestr(f"{('red', 'green')[number % 2]}/{number}.png", png(number % 2, 8))
    request = QUICK | {"modules": {"ConvBlock": {"filters": 4}}, "training": {"epochs": 20}}
    job = succeed(embedded, request | {"dataset": embedded.upload(tmp_path / "a.zip")["id"]})
    inputs = [base64.b64encode(png(channel, 30)).decode() for channel in (0, 1)]
    assert predict(embedded, job, inputs)["predictions"] == ["red", "green"]


def test_a_cancelled_job_delivers_its_best_model_and_keeps_few_weights(clustered):
    request = NARROW | {"dataset": "iris", "budget": {"generations": 100_000}, "strategy": "random"}
    job_id = clustered.submit(request)
    early = clustered.http.get(f"/v1/jobs/{job_id}/model")
    assert early.status_code == 409 and "cancel it" in early.json()["detail"]

    clustered.wait(job_id, lambda job: job["progress"]["evaluated"] >= KEPT_LEADERS + 3)
    clustered.call("POST", f"/v1/jobs/{job_id}/cancel")
    job = clustered.wait(job_id, lambda job: job["result"])
    assert job["status"] == "cancelled" and min(job["result"]["validation"], job["result"]["test"]) > 0.8
    assert predict(clustered, job, [[5.1, 3.5, 1.4, 0.2]])["predictions"] == ["setosa"]
    assert member(download(clustered, job), "neatwork.json")["kind"] == "vector"
    (weights,) = clustered.home.glob(f"**/{job_id}/weights")
    until(
        lambda: 1 <= len(list(weights.iterdir())) <= KEPT_LEADERS + len(job["result"]["composition"]),
        seconds=30,
    )

    clustered.http.delete(f"/v1/jobs/{job_id}")
    assert clustered.http.post(f"/v1/jobs/{job_id}/predict", json={"inputs": [[1] * 4]}).status_code == 404
