"""Scores that hold on new data, and models that mean what they say."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import mean_gamma_deviance

QUICK = {
    "budget": {"generations": 1},
    "population": {"blueprints": 2, "modules": 6, "genomes_per_blueprint": 1},
    "modules": {"DenseBlock": {"units": 32}},
    "training": {"cross_validation": False},
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def learn(embedded, tmp_path):
    def run(table, status="succeeded", **settings):
        table.to_csv(tmp_path / "table.csv", index=False)
        job = embedded.run(QUICK | settings | {"dataset": embedded.upload(tmp_path / "table.csv")["id"]})
        assert job["status"] == status, job["error"]

        def predict(rows):
            inputs = rows if isinstance(rows, list) else rows.to_dict("records")
            return embedded.call("POST", f"/v1/jobs/{job['id']}/predict", json={"inputs": inputs})

        return job, predict

    return run


def onnx_model(service, job):
    return onnxruntime.InferenceSession(service.http.get(f"/v1/jobs/{job['id']}/model?format=onnx").content)


def test_a_coin_flip_for_each_patient_scores_at_chance_on_the_folds_too(learn, rng):
    patient = np.repeat(np.arange(200), 10)
    signs = {name: rng.normal(size=200)[patient] + rng.normal(0, 0.1, 2000) for name in "abcdef"}
    table = pd.DataFrame({"patient_id": patient, **signs, "sick": rng.integers(0, 2, 200)[patient]})
    result = learn(table, modules={"Forest": {}}, training={"cross_validation": True})[0]["result"]
    low, high = result["test_interval"]
    assert result["validation"] < 0.62
    assert result["split"]["group"] == "patient_id" and low < 0.5 < high < 0.8


def test_a_random_walk_is_tested_on_its_latest_days_and_learns_the_ones_before(learn, rng):
    level = rng.normal(0, 1, 1000).cumsum() + 300 * (np.arange(1000) >= 660) + 300 * (np.arange(1000) >= 900)
    table = pd.DataFrame({"date": pd.date_range("2018", periods=1000).astype(str), "sales": level})
    job, predict = learn(table)
    assert job["result"]["split"]["method"] == "time" and job["result"]["test"] < 0.9
    assert np.abs(predict(table[720:800])["predictions"] - level[720:800]).mean() < 50


def test_every_store_and_postcode_counts_and_new_ones_are_scored_apart(learn, embedded, rng):
    store, area, x = rng.integers(0, 200, 8000), rng.integers(0, 1200, 8000), rng.normal(size=8000)
    sales = 100 + rng.normal(0, 20, 200)[store] + rng.normal(0, 10, 1200)[area] + 5 * x
    table = pd.DataFrame(
        {"store_id": store + 1, "zip": [f"{a * 37:05}" for a in area], "x": x, "sales": sales}
    )
    job, predict = learn(table)
    result = job["result"]
    assert (
        result["split"]["entity"] == "store_id" and result["test"] > 0.95 and result["test_new_groups"] < 0.5
    )

    served = predict(table[:500])["predictions"]
    inputs = {"store_id": store[:500] + 1.0, "zip": table["zip"][:500].to_numpy(object), "x": x[:500]}
    np.testing.assert_allclose(onnx_model(embedded, job).run(None, inputs)[0][:, 0], served, rtol=1e-4)

    usual = {"store_id": 1, "zip": table["zip"][0], "x": 0}
    assert predict([usual])["warnings"] == []
    assert [each["column"] for each in predict([dict.fromkeys(usual)])["warnings"]] == list(usual)
    warnings = predict([usual | {"store_id": 777, "x": 40}, usual | {"zip": "nowhere", "x": -50}])["warnings"]
    assert [(each["column"], each["kind"], each["count"], each["examples"]) for each in warnings] == [
        ("store_id", "unseen", 1, [777]),
        ("zip", "unseen", 1, ["nowhere"]),
        ("x", "out_of_range", 2, [40, -50]),
    ]


def test_outputs_keep_their_digits(learn, embedded, rng):
    x = rng.normal(size=200)
    job, _ = learn(pd.DataFrame({"x": x, "y": 1.7e9 + 10 * x}))
    assert job["result"]["test"] > 0.99
    assert np.abs(onnx_model(embedded, job).run(None, {"x": x})[0][:, 0] - 1.7e9 - 10 * x).mean() < 1


def test_counts_get_their_expected_value(learn, rng):
    a = rng.normal(size=5000)
    _, predict = learn(table := pd.DataFrame({"a": a, "claims": rng.poisson(np.exp(-1.5 + 0.6 * a))}))
    assert np.abs(predict(table[:500])["predictions"] - np.exp(-1.5 + 0.6 * a[:500])).mean() < 0.04


def test_amounts_are_positive_and_as_good_as_boosting(learn, rng):
    a, b, noise = rng.normal(size=(3, 8000))
    table = pd.DataFrame({"a": a, "b": b, "amount": np.exp(7 + 1.2 * a + 0.8 * b + noise)})
    known, new = table[:5000], table[5000:]
    answers = learn(known)[1](new)["predictions"]
    boosted = HistGradientBoostingRegressor(loss="gamma").fit(known[["a", "b"]], known["amount"])
    theirs = mean_gamma_deviance(new["amount"], boosted.predict(new[["a", "b"]]))
    assert min(answers) > 0 and mean_gamma_deviance(new["amount"], answers) < theirs


@pytest.mark.parametrize(
    "training", [{"cross_validation": False}, {"class_weights": True, "genes": {"label_smoothing": 0.1}}]
)
def test_a_rare_class_is_caught_with_true_probabilities(learn, embedded, rng, training):
    a, b = rng.normal(size=(2, 9000))
    chance = expit(-5.4 + 1.1 * a + 0.7 * b)
    table = pd.DataFrame({"a": a, "b": b, "fraud": (rng.random(9000) < chance).astype(int)})
    job, predict = learn(table[:5000], training=training)
    reply, fraud = predict(table[5000:]), table["fraud"][5000:].to_numpy() == 1
    probability, flagged = np.array(reply["probabilities"])[:, 1], np.array(reply["predictions"])
    assert job["result"]["metric"] == "balanced_accuracy"
    assert 0.6 < probability.mean() / chance.mean() < 1.6
    assert flagged[fraud].mean() > 0.45 > flagged[~fraud].mean()
    description = embedded.call("GET", f"/v1/jobs/{job['id']}/model/description")
    np.testing.assert_array_equal(flagged, probability > description["threshold"])


def test_five_positives_are_enough_for_a_true_roc_auc(learn, rng):
    table = pd.DataFrame({"x": rng.normal(size=205) + 10 * (rare := np.arange(205) >= 200), "y": rare})
    result = learn(table, metric="roc_auc", seed=1)[0]["result"]
    assert (result["validation"], result["test"]) == (1, 1)


def test_a_metric_that_the_latest_rows_cannot_give_fails_the_job(learn, rng):
    days = pd.date_range("2020", periods=200).astype(str)
    table = pd.DataFrame(
        {"day": days, "x": rng.normal(size=200), "y": np.arange(200) % 70 < np.r_[[30] * 100, [0] * 100]}
    )
    assert "have the same target" in learn(table, "failed", metric="roc_auc")[0]["error"]
