"""Batch prediction on real slots, and the client and the command line on top of it."""

import io
import json
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest

import neatwork
from neatwork import batches
from neatwork.connection.api import Api
from tests.support.commands import run_here
from tests.support.privacy import files_holding
from tests.support.service import KEY, Service, until

QUICK = {
    "population": {"blueprints": 2, "modules": 4, "genomes_per_blueprint": 1},
    "modules": {"DenseBlock": {"units": 16}},
    "training": {"epochs": 5, "cross_validation": False},
}
MARKER = "=unseen-7c2e"


def orders(rows, seed=0):
    rng = np.random.default_rng(seed)
    amount, plan = rng.normal(50, 10, rows).round(2), rng.choice(["basic", "plus", None], rows)
    placed = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, rows), "D")
    return pd.DataFrame({"amount": amount, "plan": plan, "placed": placed}, np.arange(rows) * 3)


NEW = orders(300, 1).assign(note=[f"=order {n}" for n in range(300)])
NEW.loc[[3, 600], "plan"] = MARKER


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("batches"), 1) as service:
        yield service


@pytest.fixture(scope="module")
def job(service):
    """It predicts a quantity, a text label and a boolean."""
    known = orders(400)
    known = known.assign(cost=known.amount * 2, size=np.where(known.amount > 50, "-L", "S"))
    with neatwork.Client(service.url, KEY, progress=False) as client:
        data, targets = known.assign(plus=known.plan == "plus"), ["cost", "size", "plus"]
        yield client.run(data, target=targets, generations=1, split="random", **QUICK)


@pytest.fixture
def all_are_large(monkeypatch):
    """Returns the files that have gone to batch prediction since it was called."""

    def begin():
        sent, answered = [], batches.answered
        monkeypatch.setattr(batches, "answered", lambda *given: sent.append(given[2]) or answered(*given))
        monkeypatch.setattr(batches, "LARGE_FILE_BYTES", 0)
        monkeypatch.setattr(batches, "ROWS_IN_A_FILE", 200)
        monkeypatch.setattr("neatwork.job.MOST_REQUESTS", 0)
        return sent

    return begin


def heeded(predict, *arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return predict(*arguments), [str(e.message) for e in caught if e.category is neatwork.InputWarning]


def test_the_client_gives_the_same_for_large_inputs_and_leaves_nothing(service, job, all_are_large, tmp_path):
    NEW.to_csv(path := tmp_path / "new.csv", index=False)
    calls = [(job.predict, NEW), (job.predict_proba, path), (job.predict_interval, path)]
    direct, sent = [heeded(*call) for call in calls], all_are_large()
    for call, (expected, warned) in zip(calls, direct, strict=True):
        found, again = heeded(*call)
        pd.testing.assert_frame_equal(found, expected, atol=1e-5)
        assert again == warned and f"in 2 of 300 inputs, such as '{MARKER}'" in "".join(warned)
    assert [each.name for each in sent] == ["inputs.jsonl"] * 2 + ["new.csv"] * 2
    assert service.items("/v1/batches") == files_holding(service.home, MARKER) == []


@pytest.mark.filterwarnings("ignore::neatwork.InputWarning")
@pytest.mark.parametrize("obstacle", ["a limit", "no training worker"])
def test_direct_predictions_stand_in_for_a_batch_that_cannot_run(
    service, job, all_are_large, obstacle, tmp_path, monkeypatch
):
    NEW.to_csv(path := tmp_path / "new.csv", index=False)
    expected, sent, call = job.predict(NEW), all_are_large(), Api.call
    reply = {
        "a limit": {"status": "failed", "error": "It has too many rows.", "error_status": 413},
        "no training worker": {"status": "queued", "waiting": "No training worker is running."},
    }[obstacle]
    monkeypatch.setattr(
        Api,
        "call",
        lambda *given, **named: call(*given, **named) | (reply if "/batches/" in given[2] else {}),
    )
    pd.testing.assert_frame_equal(job.predict(NEW), expected, atol=1e-5)
    assert job.predict(path)["size"].tolist() == expected["size"].tolist()
    assert {each.name for each in sent} == {"inputs.jsonl", "new.csv"}
    assert service.items("/v1/batches") == []
    if obstacle == "a limit":
        with pytest.raises(neatwork.InvalidInput, match="too many rows"):
            job.predict_file(path, tmp_path / "answers.csv")


def test_one_input_that_is_too_large_for_a_request_is_still_answered(job):
    row = {"amount": 70, "plan": "plus", "placed": "2024-02-02"}
    assert job.answer([row | {"unused": "x" * 2**23}]).predictions == job.answer([row]).predictions


def test_the_command_writes_the_same_for_a_large_file(
    service, job, all_are_large, home, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("NEATWORK_URL", service.url)
    NEW.to_csv(path := tmp_path / "new.csv", index=False, sep=";", decimal=",")
    predict = partial(run_here, capsys, "predict", job.id, path, "--keep=note", "--decimal=,")
    direct, sent = [predict(), predict("--json")], all_are_large()
    assert predict().out == direct[0].out
    documents = [predict("--json").json(), direct[1].json()]
    np.testing.assert_allclose(
        *([list(row["size"]) for row in e.pop("probabilities")] for e in documents), 1e-6
    )
    assert documents[0] == documents[1]
    assert direct[0].rows()[7]["note"] == "'=order 7" and len(sent) == 2
    assert f"{job.id}  Job" in run_here(capsys, "usage").out
    path.write_text(path.read_text().replace("amount", "other"))
    assert "new.csv: The column 'amount' is missing" in predict().err


@pytest.mark.filterwarnings("ignore::neatwork.InputWarning")
def test_a_killed_slot_loses_no_row_and_repeats_none(service, job, tmp_path):
    rows = 200_000
    orders(rows, 2).to_csv(path := tmp_path / "new.csv", index_label="id")
    with path.open("rb") as file:
        batch = service.call("POST", f"/v1/jobs/{job.id}/batches", files={"file": file}, data={"keep": "id"})
    route, (slot,) = f"/v1/batches/{batch['id']}", service.slots("train")
    until(lambda: service.call("GET", route)["answered"], pause=0.01)
    slot.kill()
    assert service.call("GET", route)["answered"] < rows
    assert service.call("GET", route, params={"wait": 100})["answers"] == rows
    found = pd.read_csv(io.BytesIO(service.http.get(f"{route}/answers").content), index_col="id")
    assert found.index.tolist() == list(range(0, 3 * rows, 3))
    sample = orders(rows, 2)[::1000]
    np.testing.assert_allclose(found["prediction_cost"][sample.index], job.predict(sample)["cost"], rtol=1e-5)

    (one := tmp_path / "one.json").write_text(json.dumps({"amount": 70, "plan": None, "placed": None}))
    assert pd.read_csv(job.predict_file(one, tmp_path / "out.csv"))["prediction_size"].tolist() == ["'-L"]
    job.delete()
    assert service.items("/v1/batches") == list(service.home.glob("storage/jobs/*")) == []
