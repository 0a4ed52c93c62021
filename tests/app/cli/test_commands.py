"""The commands against a running service."""

import json
import zipfile
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from tests.app.cli.later_models import a_later_model
from tests.support.commands import TINY_SEARCH, write_customers, write_json


@pytest.fixture(autouse=True)
def _connected(neatwork, embedded, monkeypatch):
    monkeypatch.setenv("NEATWORK_URL", embedded.url)


@pytest.fixture(scope="module")
def churn_job(embedded, tmp_path_factory):
    write_customers(path := tmp_path_factory.mktemp("churn") / "churn.csv")
    dataset = embedded.upload(path, target="Churn")["id"]
    return embedded.run(TINY_SEARCH | {"dataset": dataset, "budget": {"generations": 1}})["id"]


@pytest.fixture
def tiny(neatwork):
    return ["--config", write_json(Path("tiny.json"), TINY_SEARCH)]


def test_run_goes_from_a_table_to_a_model(neatwork, tiny):
    write_customers(Path("churn.csv"))
    outcome = neatwork("run", "churn.csv", "--target", "churn", "--generations", 1, *tiny, "--json")
    job = outcome.json()
    assert job["result"]["test"] > 0.9 > job["result"]["baseline"]
    assert Path(job["model_file"]) == Path("model.keras").absolute()
    assert json.loads(zipfile.ZipFile("model.keras").read("neatwork.json"))["labels"] == ["left", "stayed"]
    assert "Classification of Churn" in outcome.err


def test_predict_answers_each_row_with_the_users_label(neatwork, churn_job):
    Path("new.csv").write_text("plan;note;monthly spend\nplus;007;55,5\n;;\nunheard of;NA;1,25\n")
    rows = neatwork("predict", churn_job, "new.csv", "--keep", "note").rows()
    assert [row["note"] for row in rows] == ["007", "", "NA"]
    assert [row["prediction"] for row in rows[::2]] == ["stayed", "left"]
    assert float(rows[0]["probability_stayed"]) > 0.5 > float(rows[2]["probability_stayed"])
    assert neatwork("predict", churn_job, "new.csv", "--out", "answers.json").code == 0
    assert json.loads(Path("answers.json").read_text())["predictions"] == [row["prediction"] for row in rows]


def test_the_summary_and_explain_name_the_column_that_decides(neatwork, churn_job):
    summary = neatwork("jobs", "show", churn_job).out
    assert "A plain linear model scores 1.0000" in summary and "by importance: monthly spend" in summary
    assert "The mean probability of stayed" in neatwork("explain", churn_job).out
    assert neatwork("explain", churn_job, "--json").json()["importance"][0]["column"] == "monthly spend"


def test_predict_moves_the_threshold_and_gives_reasons(neatwork, churn_job):
    Path("new.csv").write_text("plan,monthly spend\nplus,55\n")
    [row] = neatwork("predict", churn_job, "new.csv", "--threshold", 1, "--explain").rows()
    assert (row["prediction"], row["column_1"], float(row["value_1"])) == ("left", "monthly spend", 55)
    assert float(row["effect_on_prediction_1"]) < 0


def test_retrain_keeps_the_target_and_a_regression_has_intervals(neatwork, tiny):
    write_customers(Path("march.csv"), 150)
    write_customers(Path("april.csv"), 200)
    options = ["--target", "monthly spend", "--ignore", "plan", "--candidates", 1, "--json"]
    earlier = neatwork("run", "march.csv", *options, *tiny).json()
    job = neatwork("retrain", earlier["id"], "april.csv", "--candidates", 1, "--json").json()
    assert job["warm_start"] == earlier["id"]
    assert [each["column"] for each in job["result"]["importance"]] == ["Churn"]
    row = neatwork("predict", job["id"], "april.csv").rows()[0]
    assert float(row["low"]) < float(row["prediction"]) < float(row["high"])
    assert neatwork("predict", job["id"], "april.csv", "--threshold", 0.5).err.startswith(
        "Error: --threshold"
    )
    assert neatwork("retrain", earlier["id"], "april.csv", "--target", "Churn").code == 2


def test_an_external_job_is_shown_and_resumed_but_has_no_model(neatwork, embedded):
    request = {"evaluator": "external", "input_shape": [2], "output_shape": [1], "budget": {"candidates": 1}}
    job_id = embedded.submit(request)
    assert "download" not in neatwork("cancel", job_id).err
    assert "--out" not in neatwork("resume", job_id, "--detach").err
    [trial] = embedded.call("POST", f"/v1/jobs/{job_id}/ask?wait=100")["items"]
    embedded.call("POST", f"/v1/jobs/{job_id}/tell", json={"trial": trial["id"], "fitness": 3})
    watched = neatwork("watch", job_id, "--out", ".")
    assert watched.code == 0 and "Best fitness: 3.0000" in watched.out
    assert "fitness 3.0000" in neatwork("jobs").out
    for command in ("download", "explain"):
        refused = neatwork(command, job_id)
        assert refused.code == 4 and "external evaluator" in refused.err


def test_predict_names_a_missing_column(neatwork, churn_job):
    Path("new.csv").write_text("plan,note\nplus,x\nbasic,y\n")
    outcome = neatwork("predict", churn_job, "new.csv", "--out", "answers.csv")
    assert outcome.code == 2
    assert "monthly spend" in outcome.err
    assert not Path("answers.csv").exists()


def test_a_folder_of_images_trains_and_predicts(neatwork):
    rng = np.random.default_rng(0)
    for label, level in (("dark", 0), ("light", 200)):
        Path("photos", label).mkdir(parents=True)
        for number in range(15):
            pixels = (level + rng.integers(0, 50, (8, 8))).astype("uint8")
            Image.fromarray(pixels).save(f"photos/{label}/{number}.png")
    Path("photos/dark/Thumbs.db").write_bytes(b"stray")
    config = write_json(Path("tiny.json"), TINY_SEARCH)
    job = neatwork("run", "photos", "--generations", 1, "--config", config, "--json").json()
    rows = neatwork("predict", job["id"], "photos").rows()
    assert len(rows) == 30
    assert all(Path(row["file"]).parent.name == row["prediction"] for row in rows)


def test_a_folder_with_a_graph_gets_a_prediction_for_each_node(neatwork):
    teams = {f"n{number}": ("red", "blue")[number % 2] for number in range(40)}
    Path("club").mkdir()
    nodes = [f"{name},{team == 'red':d},{team}\n" for name, team in teams.items()]
    Path("club/nodes.csv").write_text("id,warm,team\n" + "".join(nodes))
    Path("club/edges.csv").write_text("from,to\n" + "".join(f"n{at},n{at + 2}\n" for at in range(38)))
    config = write_json(Path("tiny.json"), TINY_SEARCH)
    job = neatwork("run", "club", "--generations", 1, "--config", config, "--json").json()
    rows = neatwork("predict", job["id"], "club").rows()
    assert {row["node"]: row["prediction"] for row in rows} == teams


def test_download_picks_the_format_by_the_ending(neatwork, churn_job):
    outcome = neatwork("download", churn_job, "--out", "churn.onnx")
    assert "Saved churn.onnx" in outcome.out
    assert len(onnxruntime.InferenceSession("churn.onnx").get_inputs()) == 2


def test_an_earlier_model_stays_current_and_a_later_one_can_be_named(neatwork, embedded, churn_job):
    job = embedded.job(churn_job)
    with a_later_model(embedded, job) as later:
        listed = neatwork("models", churn_job, "--json").json()
        assert [(each["id"], each["current"]) for each in listed] == [(later, False), (job["model_id"], True)]
        assert later in neatwork("models", churn_job).out
        assert f"The newest model, {later}, did no better" in neatwork("jobs", "show", churn_job).err
        assert "did no better" in neatwork("download", churn_job, "--out", "current.keras").err

        named = neatwork("download", churn_job, "--model", later, "--out", "later.keras")
        assert "Test accuracy: 0.1230" in named.out and "did no better" not in named.err
        assert [zipfile.ZipFile(f"{name}.keras").comment for name in ("current", "later")] == [b"", b"later"]
        Path("new.csv").write_text("plan,monthly spend\nplus,55\n")
        assert neatwork("predict", churn_job, "new.csv", "--model", later).rows()[0]["prediction"] == "STAYED"
    assert neatwork("predict", churn_job, "new.csv", "--model", later).code == 3


def test_a_detached_job_is_listed_cancelled_resumed_and_deleted(neatwork, embedded, tiny):
    job_id = neatwork("run", "iris", "--generations", 9999, *tiny, "--detach", "--json").json()["id"]
    try:
        embedded.wait(job_id, lambda job: job["best"])
        assert job_id in neatwork("jobs", "--status", "running").out
        assert neatwork("download", job_id).code == 4
        assert neatwork("resume", job_id, "--seconds", 5).code == 4
        assert neatwork("cancel", "last", "--json").json()["id"] == job_id
        assert neatwork("watch", job_id).code == 7
        assert neatwork("download", job_id).code == 0

        resumed = neatwork("resume", job_id, "--generations", 1, "--json").json()
        assert resumed["status"] == "succeeded"
        assert Path(resumed["model_file"]).name == "model-2.keras"
    finally:
        assert neatwork("jobs", "delete", job_id).code == 0
    assert neatwork("jobs", "show", job_id).code == 3


def test_a_failed_job_exits_with_its_cause(neatwork):
    config = write_json(Path("job.json"), TINY_SEARCH | {"limits": {"flops": 1}})
    outcome = neatwork("run", "iris", "--generations", 1, "--config", config)
    assert outcome.code == 1
    assert "Error:" in outcome.out + outcome.err
    assert not list(Path().glob("*.keras"))


def test_data_sets_are_uploaded_shown_and_deleted(neatwork):
    write_customers(Path("churn.csv"))
    options = ["--target", "0", "--ignore", "plan", "--name", "[red]mine"]
    dataset_id = neatwork("datasets", "upload", "churn.csv", *options, "--json").json()["id"]
    assert "[red]mine" in neatwork("datasets").out
    assert "left out (ignored)" in neatwork("datasets", "show", dataset_id).out
    assert neatwork("datasets", "delete", dataset_id).code == 0
    assert neatwork("run", dataset_id).code == 3


def test_a_refused_job_names_the_option_and_keeps_no_upload(neatwork):
    write_customers(Path("churn.csv"))
    before = neatwork("datasets", "--json").json()
    outcome = neatwork("run", "churn.csv", "--target", "Churn", "--metric", "rmse")
    assert outcome.code == 2
    assert "rmse" in outcome.err
    assert neatwork("datasets", "--json").json() == before


def test_errors_name_the_files_and_options_as_they_were_typed(neatwork):
    Path("flat.csv").write_text("a,b\n" + "1,x\n1,y\n" * 20)
    outcome = neatwork("datasets", "upload", "flat.csv")
    assert outcome.code == 2
    assert outcome.err.startswith("Error: flat.csv: ") and "--column-type" in outcome.err
    assert neatwork("run", "flat.csv", "--task", "guess").err.startswith("Error: --task: ")
    assert neatwork("predict", "model.keras", "flat.csv").code == 3


def test_a_wrong_key_has_its_own_exit_code(neatwork, monkeypatch):
    monkeypatch.setenv("NEATWORK_API_KEY", "wrong")
    outcome = neatwork("jobs")
    assert outcome.code == 5
    assert "NEATWORK_API_KEY" in outcome.err
