"""The client against a running service."""

import json
import subprocess
import sys
import zipfile
from functools import partial

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from PIL import Image

import neatwork
from tests.client.frames import customers
from tests.support.commands import TINY_SEARCH

FRAME = customers()
NEW = FRAME.drop(columns="Churn")


@pytest.fixture(scope="module")
def run(client):
    return partial(client.run, candidates=1, **TINY_SEARCH)


@pytest.fixture(scope="module")
def job(run):
    return run(FRAME, target="Churn")


def test_a_frames_columns_keep_their_types(job):
    assert {each["name"]: each["type"] for each in job.dataset()["columns"] if each["used"]} == {
        **{"monthly spend": "number", "plan": "category", "zip": "category", "code": "category"},
        **{"active": "boolean", "7": "number", "joined": "date", "call": "time", "opens": "time"},
    }
    assert sorted(job.description["profile"]["columns"][1]["categories"]) == ["NA", "basic", "plus"]


@pytest.mark.filterwarnings("ignore::neatwork.InputWarning")
def test_rows_are_read_for_predictions_as_they_were_for_training(job, tmp_path):
    rows = json.loads(zipfile.ZipFile(job.download(tmp_path)).read("test_rows.json"))
    shares = job.predict_proba(NEW.iloc[rows, ::-1])
    of_truth = [shares.at[customer, label] for customer, label in FRAME["Churn"].iloc[rows].items()]
    assert -np.log(of_truth).mean() == pytest.approx(job.result["test_metrics"]["log_loss"], rel=1e-3)


def test_answers_keep_the_index_and_the_labels_and_nothing_is_printed(job, capfd):
    predicted = job.predict(NEW)
    assert predicted.name == "Churn" and (predicted == FRAME["Churn"]).mean() > 0.9
    assert job.predict(NEW.iloc[0]).equals(predicted[:1])
    assert job.predict(NEW.iloc[0].to_dict()).tolist() == [predicted.iloc[0]]
    assert job.candidates()["fitness"].max() == job.json["best"]["fitness"]
    assert capfd.readouterr() == ("", "")


def test_odd_rows_get_a_warning_or_an_error_that_names_the_column(job):
    with pytest.warns(neatwork.InputWarning, match="plan, in 2 of 2 inputs, such as 'gold'"):
        job.predict(NEW[:2].assign(plan="gold"))
    with pytest.raises(neatwork.InvalidInput, match="'zip' is missing"):
        job.predict(NEW.drop(columns="zip"))
    with pytest.raises(neatwork.InvalidInput, match="nothing to predict"):
        job.predict(NEW[:0])


def test_a_loaded_model_answers_as_the_service_does(job, tmp_path):
    model = neatwork.load(job.download(tmp_path / "churn.keras"))
    pd.testing.assert_frame_equal(model.predict_proba(NEW), job.predict_proba(NEW), atol=1e-5)
    NEW.to_csv(tmp_path / "new.csv", sep=";", decimal=",")
    np.testing.assert_allclose(model.predict_proba(tmp_path / "new.csv"), model.predict_proba(NEW), atol=1e-4)
    with pytest.raises(neatwork.InvalidInput, match="'soon' is not a date"):
        model.predict(NEW.assign(joined="soon"))


def test_a_program_named_app_can_load_a_model_and_stays_free_of_tensorflow(job, tmp_path):
    job.download(tmp_path)
    NEW[:3].to_pickle(tmp_path / "new.pickle")
    (tmp_path / "app.py").write_text(
        "import sys, pandas, neatwork\n"
        "print(*neatwork.load('model.keras').predict(pandas.read_pickle('new.pickle')))\n"
        "assert 'tensorflow' not in sys.modules\n"
    )
    done = subprocess.run([sys.executable, "app.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (job.predict(NEW[:3]).tolist(), "")


def test_the_ending_picks_the_format_and_only_keras_files_load(job, tmp_path):
    path = job.download(tmp_path / "churn.onnx")
    assert len(onnxruntime.InferenceSession(path).get_inputs()) == NEW.shape[1]
    with pytest.raises(neatwork.InvalidInput, match=r"not a \.keras file"):
        neatwork.load(path)


def test_an_explanation_names_the_column_that_decides(job):
    explanation = job.explain()
    assert explanation.importance.index[0] == "monthly spend"
    assert explanation.scores["linear"] > 0.9 > explanation.scores["constant"]
    curve = explanation.effects["monthly spend"]["stayed"]
    assert curve.iloc[0] < 0.5 < curve.iloc[-1]
    assert list(explanation.classes.index) == ["left", "stayed"]
    assert "probability of stayed as one column alone changes:\n  monthly spend: " in str(explanation)
    titles = {axes.get_title() for axes in explanation.plot().axes}
    assert {"Effect of monthly spend", "Calibration", "Thresholds"} <= titles


def test_each_rows_effects_add_up_to_its_prediction_with_or_without_a_service(job):
    for model, rows in ((job, NEW[:101]), (job.model(), NEW[:2])):
        lines = model.explain_rows(rows).groupby("customer", sort=False)
        totals = lines["effect"].sum() + lines["base_value"].first()
        np.testing.assert_allclose(totals[rows.index], model.predict_proba(rows).max(axis=1), atol=1e-3)
        assert set(model.predict(rows, threshold=1)) == {"left"} != set(model.predict(rows, threshold=0))


def test_retraining_reads_new_data_as_the_old_was(client, run):
    old = FRAME[["monthly spend", "zip", "code", "Churn"]].assign(leak=FRAME["Churn"] == "left", gone=1.5)
    earlier = run(old[:100].assign(promo=False), target="Churn", ignore=["leak", "gone"])
    newer = (
        old.drop(columns="gone").astype({"zip": int}).assign(added=FRAME["active"], promo=~FRAME["active"])
    )
    with pytest.raises(neatwork.InvalidInput, match=r"earlier job had.*column_types"):
        earlier.retrain(newer.assign(**{"monthly spend": np.where(FRAME["Churn"] == "left", "low", "high")}))
    job = earlier.retrain(newer, candidates=1)
    assert job.json["warm_start"] == earlier.id and job.json["config"]["strategy"] == "classic"
    inputs = {each["column"]: each["type"] for each in job.description["inputs"]}
    assert inputs == {"monthly spend": "number", "zip": "category", "code": "category"} | dict.fromkeys(
        ["added", "promo"], "boolean"
    )
    assert [each["id"] for each in client.datasets(limit=2)] == [job.json["dataset"], earlier.json["dataset"]]


def test_several_targets_give_a_column_each(run):
    targets = pd.DataFrame({"rich": FRAME["monthly spend"] > 30, "yearly": FRAME["monthly spend"] * 12})
    job = run(FRAME[["monthly spend", "zip"]], targets)
    predicted = job.predict(NEW)
    assert predicted["rich"].dtype == bool and (predicted["rich"] == targets["rich"]).mean() > 0.9
    assert predicted["yearly"].corr(targets["yearly"]) > 0.9
    assert list(job.predict_proba(NEW)["rich"].columns) == [False, True]
    ranges = job.predict_interval(NEW)["yearly"]
    assert targets["yearly"].between(ranges["low"], ranges["high"]).mean() > 0.6
    assert job.explain_rows(NEW[:1]).loc["yearly"]["column"].tolist() == ["monthly spend", "zip"]


def test_images_are_taken_as_arrays_and_as_files(run, tmp_path):
    rng = np.random.default_rng(0)
    light = rng.integers(0, 2, 40)
    images = (200 * light[:, None, None, None] + rng.integers(0, 50, (40, 3, 8, 8))).astype("uint8")
    labels = pd.Series(np.where(light, "light", "dark"))
    job = run(images, labels)
    assert job.predict(images).tolist() == labels.tolist()
    assert job.retrain(images, labels, candidates=1).result["test"] > 0.8
    Image.fromarray(np.moveaxis(images[0], 0, -1)).save(path := tmp_path / "first.png")
    assert job.predict([path]).to_dict() == job.predict(tmp_path).to_dict() == {str(path): labels[0]}


def test_a_long_table_gets_an_answer_for_each_sequence(run):
    rng = np.random.default_rng(0)
    steps = [
        {
            "pump": f"p{pump}",
            "at": at,
            "level": (at - 3) * (-1, 1)[pump % 2] + rng.random(),
            "rises": pump % 2,
        }
        for pump in range(40)
        for at in range(6 + pump % 3)
    ]
    frame = pd.DataFrame(steps).sample(frac=1, random_state=0)
    predicted = run(frame, target="rises", series="pump", time="at").predict(frame.drop(columns="rises"))
    assert predicted.to_dict() == {f"p{pump}": pump % 2 for pump in range(40)}


@pytest.mark.parametrize(
    ("data", "y", "fields", "expected"),
    [
        (
            [np.arange(5 + at % 3) * at for at in range(20)],
            [0, 1] * 10,
            {},
            {"kind": "sequence", "shape": [7, 1]},
        ),
        (NEW, pd.Categorical(np.arange(150) % 30 * 7), {}, {"labels": list(range(0, 210, 7))}),
        (FRAME, None, {"target": 7, "task": "regression"}, {"target": "7", "task": "regression"}),
        (NEW, FRAME["Churn"], {"weight": [0] * 10 + [2] * 140}, {"rows": 140, "weight": "weight"}),
        (FRAME[:100], None, {"test_file": FRAME[100:]}, {"test_rows": 50, "labels": ["left", "stayed"]}),
        (FRAME[:100], None, {"target": "Churn", "test_file": (NEW[100:], ["left"] * 50)}, {"test_rows": 50}),
        (np.arange(150.0), FRAME[["Churn", "code"]], {}, {"task": "multitarget", "kind": "vector"}),
        (FRAME.set_index("joined"), None, {"time": "joined"}, {"shape": [9]}),
        (FRAME, None, {"ignore": ["plan", 7]}, {"shape": [7]}),
    ],
)
def test_an_upload_is_read_as_its_types_and_fields_say(client, data, y, fields, expected):
    dataset = client.upload(data, y, **fields)
    assert {name: dataset[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("data", "y", "options", "message"),
    [
        (FRAME, None, {"target": "Chrun"}, "Did you mean 'Churn'"),
        (FRAME, None, {"secnds": 5}, "secnds: Unknown field"),
        (FRAME, FRAME["Churn"], {}, "among the inputs too"),
        (FRAME, "Churn", {}, "write target='Churn'"),
        (NEW, [0, 1], {}, "2 values, and the data has 150 rows"),
        (FRAME.assign(PLAN=1), None, {}, "'plan' and 'PLAN'"),
        (np.ones((20, 2)), None, {}, "needs its targets"),
        (FRAME[:0], None, {}, "empty"),
        ("nothing.csv", None, {}, "no such file"),
        ("iris", None, {"target": "species"}, "how to read new data"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_upload(client, data, y, options, message):
    before = client.datasets(limit=1)
    with pytest.raises(neatwork.InvalidInput, match=message):
        client.run(data, y, **options)
    assert client.datasets(limit=1) == before


def test_a_job_is_cancelled_resumed_and_deleted(client, embedded):
    job = client.submit("iris", generations=9999, **TINY_SEARCH)
    try:
        with pytest.raises(TimeoutError):
            job.wait(timeout=0)
        with pytest.raises(neatwork.Conflict, match="no model"):
            job.predict([[5, 3, 1, 0.2]])
        embedded.wait(job.id, lambda each: each["best"])
        assert job.cancel().status == "cancelled"
        assert job.predict([5, 3.4, 1.4, 0.2]).tolist() == ["setosa"]
        assert job.resume(candidates=1).wait().status == "succeeded"
    finally:
        job.delete()
    with pytest.raises(neatwork.NotFound):
        client.job(job.id)


def test_a_failed_job_raises_with_its_cause(run):
    with pytest.raises(neatwork.JobFailed, match="flops"):
        run("iris", limits={"flops": 1})
