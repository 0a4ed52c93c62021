"""A model and its predictions are explained, by the service and from the model's file alone."""

import io
import json
import re
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_fscore_support

from workers.delivered import Delivered

MANUAL = Path(__file__).parents[2] / "docs" / "explain.md"
QUICK = {
    "budget": {"generations": 1},
    "population": {"blueprints": 2, "modules": 6, "genomes_per_blueprint": 1},
    "modules": {"DenseBlock": {"units": 32}, "Forest": {}},
    "training": {"epochs": 20, "cross_validation": False},
}
ROWS = 2000


def shops():
    rng = np.random.default_rng(0)
    days = rng.integers(0, 1000, ROWS)
    table = pd.DataFrame(
        {
            "size": rng.uniform(-2, 2, ROWS).round(2),
            "plan": rng.choice(["basic", "gold", "trial"], ROWS, p=[0.6, 0.3, 0.1]),
            "opened": (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d"),
            "noise": rng.normal(size=ROWS).round(3),
            "online": rng.random(ROWS) < 0.5,
        }
    )
    expected = 5 + 30 * table["size"] ** 2 + 25 * (table["plan"] == "gold") + days / 100
    return table, (expected * rng.gamma(50, 1 / 50, ROWS)).round(2)


def learn(service, table, path, **fields):
    table.to_csv(path, index=False)
    dataset = service.upload(path, **fields)["id"]
    job = service.run(QUICK | {"dataset": dataset})
    assert job["status"] == "succeeded", job["error"]
    route, file = f"/v1/jobs/{job['id']}", path.with_suffix(".keras")
    file.write_bytes(service.http.get(f"{route}/model").raise_for_status().content)
    archive = zipfile.ZipFile(io.BytesIO(file.read_bytes()))

    def predict(rows, **options):
        return service.call("POST", f"{route}/predict", json={"inputs": rows.to_dict("records"), **options})

    return SimpleNamespace(
        dataset=dataset,
        route=route,
        result=job["result"],
        file=file,
        description=json.loads(archive.read("neatwork.json")),
        tested=table.iloc[json.loads(archive.read("test_rows.json"))],
        predict=predict,
    )


@pytest.fixture(scope="module")
def sales(embedded, tmp_path_factory):
    table, amounts = shops()
    return learn(embedded, table.assign(sales=amounts), tmp_path_factory.mktemp("sales") / "a.csv")


@pytest.fixture(scope="module")
def busy(embedded, tmp_path_factory):
    """Its upload is deleted before anything is asked."""
    table, amounts = shops()
    table["busy"] = np.where(amounts > 70, "yes", "no")
    model = learn(embedded, table, tmp_path_factory.mktemp("busy") / "a.csv")
    assert embedded.http.delete(f"/v1/datasets/{model.dataset}").status_code == 204
    return model


def test_the_result_ranks_the_columns_and_shows_what_the_search_bought(sales, busy):
    for model, metric in ((sales, "r2"), (busy, "brier_skill")):
        importance = {each["column"]: each["importance"] for each in model.result["importance"]}
        assert list(importance)[:2] == ["size", "plan"] and model.result["importance_metric"] == metric
        assert importance["plan"] > 0.1 > 5 * max(abs(importance["noise"]), abs(importance["online"]))
        baselines = model.result["baselines"]
        assert baselines["constant"] == model.result["baseline"]
        assert baselines["linear"] < model.result["test"] - 0.15
    assert sales.result["baselines"]["linear"] > 0.04


def test_effect_curves_are_in_the_users_terms_and_are_kept(embedded, sales):
    explanation = embedded.call("GET", f"{sales.route}/model/explanation")
    assert (explanation["importance"], explanation["notes"]) == (sales.result["importance"], [])
    assert explanation["calibration"] is explanation["thresholds"] is None
    effects = {each["column"]: each for each in explanation["effects"]}
    size, (curve,) = np.array(effects["size"]["values"]), effects["size"]["curves"]
    assert curve["label"] == "sales" and np.std(curve["means"] - 30 * size**2) < 4
    basic, gold, _ = effects["plan"]["curves"][0]["means"]
    assert effects["plan"]["values"] == ["basic", "gold", "trial"] and 20 < gold - basic < 30
    assert all(re.fullmatch(r"202\d-\d\d-\d\d", each) for each in effects["opened"]["values"])
    assert effects["online"]["values"] == [False, True]

    assert embedded.http.delete(f"/v1/datasets/{sales.dataset}").status_code == 204
    assert embedded.call("GET", f"{sales.route}/model/explanation") == explanation


def test_intervals_cover_what_the_result_says_and_follow_the_manuals_recipe(sales):
    reply = sales.predict(sales.tested)
    (low, high), actual = np.transpose(reply["intervals"]), sales.tested["sales"]
    inside = np.mean((low <= actual) & (actual <= high))
    assert 0.85 < inside == pytest.approx(sales.result["interval_coverage"]) and inside < 0.96
    small = np.array(reply["predictions"]) < 25
    assert low.min() >= 0 and 2 * (high - low)[small].mean() < (high - low)[~small].mean()

    names = {"np": np, "description": sales.description, "predictions": np.array(reply["predictions"])}
    exec(re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[0], names)
    np.testing.assert_allclose([names["low"], names["high"]], [low, high])


def test_contributions_add_up_and_come_from_the_file_alone_too(sales):
    rows = pd.DataFrame({"size": [1.9, 0], "plan": ["basic", "gold"], "online": [True, False]})
    rows = rows.assign(opened="2021-05-01", noise=0.5)
    reply = sales.predict(rows, explain=True)
    for listed, base, prediction in zip(
        *map(reply.get, ("contributions", "base_values", "predictions")), strict=True
    ):
        assert base + sum(each["effect"] for each in listed) == pytest.approx(prediction, abs=1e-3)
    large, small = ([(each["column"], each["value"]) for each in own] for own in reply["contributions"])
    assert (large[0], small[:2]) == (("size", 1.9), [("size", 0), ("plan", "gold")])
    assert ("opened", "2021-05-01") in large and ("online", True) in large
    effects = [each["effect"] for each in reply["contributions"][1][:2]]
    assert effects == pytest.approx([-40, 0.7 * 25], abs=6)

    alone = Delivered(sales.file, sales.description).answer(rows[1:].to_dict("records"), explain=True)
    assert [each["effect"] for each in alone["contributions"][0][:2]] == pytest.approx(effects, abs=1e-3)


def test_precision_and_recall_are_those_of_the_test_rows(busy):
    expected = precision_recall_fscore_support(busy.tested["busy"], busy.predict(busy.tested)["predictions"])
    found = [[each[name] for each in busy.result["classes"]] for name in ("precision", "recall", "rows")]
    np.testing.assert_allclose(found, np.delete(expected, 2, axis=0))
    assert [each["label"] for each in busy.result["classes"]] == ["no", "yes"]


def test_a_threshold_moves_the_labels_and_their_explanations(busy):
    second = np.array(busy.predict(busy.tested)["probabilities"])[:, 1]
    for threshold in (0.1, 0.9):
        labels = busy.predict(busy.tested, threshold=threshold)["predictions"]
        assert labels == np.where(second > threshold, "yes", "no").tolist()
    unsure = busy.tested.iloc[[np.abs(second - 0.5).argmin()]]
    yes, no = (busy.predict(unsure, threshold=each, explain=True) for each in (0.1, 0.9))
    assert yes["contributions"][0][0]["effect"] == pytest.approx(
        -no["contributions"][0][0]["effect"], abs=1e-5
    )
    total = no["base_values"][0] + sum(each["effect"] for each in no["contributions"][0])
    assert total == pytest.approx(no["probabilities"][0][0], abs=1e-5)


def test_without_the_upload_the_explanation_says_what_is_missing(embedded, busy):
    explanation = embedded.call("GET", f"{busy.route}/model/explanation")
    assert explanation["effects"] is None and explanation["importance"] == busy.result["importance"]
    (note,) = explanation["notes"]
    assert "deleted" in note and "effect curves" in note
    assert sum(each["rows"] for each in explanation["calibration"]) == busy.result["test_rows"]
    at = {each["threshold"]: each for each in explanation["thresholds"]}
    assert at[0.1]["recall"] > at[0.9]["recall"] and at[0.1]["precision"] < at[0.9]["precision"]
    counted = sum(count for name, count in at[busy.result["threshold"]].items() if name.endswith("tives"))
    assert counted == (ROWS - busy.result["test_rows"]) // 5


def test_what_cannot_apply_is_refused_by_name(embedded, sales, busy):
    row = sales.tested[:1].to_dict("records")
    for model, request, status, named in (
        (sales, {"inputs": row, "threshold": 0.5}, 422, "two classes"),
        (busy, {"inputs": row, "threshold": 1.5}, 422, "threshold"),
        (busy, {"inputs": row * 101, "explain": True}, 413, "at most 100"),
    ):
        reply = embedded.http.post(f"{model.route}/predict", json=request)
        assert reply.status_code == status and named in reply.json()["detail"]


def test_several_targets_are_explained_by_name(embedded, tmp_path):
    table, amounts = shops()
    table = table.assign(sales=amounts, tier=np.digitize(table["noise"], [-0.5, 0.5]))
    table["web"] = table["size"] > 1
    model = learn(embedded, table[:700], tmp_path / "a.csv", target='["sales", "tier", "web"]')
    assert {each["column"] for each in model.result["importance"][:2]} == {"size", "noise"}
    sales, tier, _ = model.result["targets"]
    assert sales["interval_coverage"] > 0.8 and len(tier["classes"]) == 3

    row = model.tested[(model.tested["size"] > 1.5) & (model.tested["noise"] > 1)][:1]
    reply = model.predict(row, explain=True)
    (contributions,), (shares,) = reply["contributions"], reply["probabilities"]
    leading = {target: own[0]["column"] for target, own in contributions.items()}
    assert leading == {"sales": "size", "tier": "noise", "web": "size"} and [*reply["intervals"][0]] == [
        "sales"
    ]
    for name in ("tier", "web"):
        total = reply["base_values"][0][name] + sum(each["effect"] for each in contributions[name])
        assert total == pytest.approx(max(shares[name]), abs=1e-5)
    effects = embedded.call("GET", f"{model.route}/model/explanation")["effects"]
    labels = [curve["label"] for curve in effects[0]["curves"]]
    assert labels == ["sales", "tier: 0", "tier: 1", "tier: 2", "web: True"]
