"""What a release stored opens whole. write.py made the archives, with the release itself."""

import io
import json
import sqlite3
import subprocess
import tarfile
import zipfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest

from tests.support import servers
from tests.support.commands import run_here
from tests.support.service import KEY, Service

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))
LISTS = ("generations", "candidates", "modules", "blueprints", "species", "pareto")


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name.removesuffix(".tar.xz"))
def old(request, tmp_path_factory):
    home, environment = tmp_path_factory.mktemp("released"), {}
    with tarfile.open(request.param) as archive:
        archive.extractall(home, filter="data")
    if "postgresql" in request.param.name:
        url = environment["NEATWORK_DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
        restore = [servers.POSTGRES.with_name("psql"), "-v", "ON_ERROR_STOP=1", "-f", "database.sql", url]
        subprocess.run(restore, cwd=home, check=True, capture_output=True)
    else:
        with closing(sqlite3.connect(home / "neatwork.db")) as database:
            database.executescript((home / "database.sql").read_text())
    said = json.loads((home / "said.json").read_text())
    with Service(home, 1, environment) as service:
        # Training does not depend on the database, so on the second one a table stands for all kinds.
        trained = ["customers.csv"] if environment else list(said["uploads"])
        yield SimpleNamespace(service=service, inputs=home / "inputs", trained=trained, **said)


def holds(now, then):
    """Replies may have gained fields."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def assert_same_answers(now, then):
    if then.get("labels"):
        assert (now["labels"], now["predictions"]) == (then["labels"], then["predictions"])
    numbers = "probabilities" if then.get("labels") else "predictions"
    np.testing.assert_allclose(now[numbers], then[numbers], rtol=1e-4, atol=1e-5)


def download(service, job_id, **query):
    return service.http.get(f"/v1/jobs/{job_id}/model", params=query).raise_for_status().content


def rows_tested(service, job_id, **query):
    return zipfile.ZipFile(io.BytesIO(download(service, job_id, **query))).read("test_rows.json")


def test_everything_is_listed_as_it_was(old):
    service = old.service
    assert len(service.items("/v1/datasets")) == len(old.uploads)
    assert len(service.items("/v1/jobs")) == len(old.jobs) + 1
    for upload in old.uploads.values():
        assert holds(service.call("GET", f"/v1/datasets/{upload['id']}"), upload)
    for each in old.jobs:
        path = f"/v1/jobs/{each['job']['id']}"
        assert holds(service.call("GET", path), each["job"])
        assert list(service.outcome(each["job"]["id"])) == each["outcome"]
        assert all(service.items(f"{path}/{name}") for name in LISTS)
        assert service.call("GET", f"{path}/candidates/{each['job']['best']['id']}")["genome"]


def test_models_give_the_same_predictions(old, home, monkeypatch, capsys):
    monkeypatch.setenv("NEATWORK_URL", old.service.url)
    monkeypatch.setenv("NEATWORK_API_KEY", KEY)
    for each in old.jobs:
        answers = run_here(capsys, "predict", each["job"]["id"], old.inputs / each["file"], "--json").json()
        assert_same_answers(answers, each["predictions"])
    answer = old.service.call(
        "POST", f"/v1/jobs/{old.row['job']}/predict", json={"inputs": [old.row["input"]]}
    )
    assert_same_answers(answer, old.row["answer"])


def test_models_are_exported(old):
    by_file = {each["file"]: each for each in old.jobs}
    for name in ("customers.csv", "scans.zip", "rings.zip"):
        saved = download(old.service, by_file[name]["job"]["id"], format="savedmodel")
        assert "saved_model.pb" in zipfile.ZipFile(io.BytesIO(saved)).namelist()
    vectors = by_file["vectors.npz"]
    session = onnxruntime.InferenceSession(download(old.service, vectors["job"]["id"], format="onnx"))
    (outputs,) = session.run(None, {"x": np.load(old.inputs / "vectors.npz")["x"]})
    np.testing.assert_allclose(outputs[:, 0], vectors["predictions"]["predictions"], rtol=1e-4)


def test_the_open_job_goes_on(old):
    job = old.service.wait(old.open["id"])
    assert (job["status"], job["progress"]["failed"]) == ("succeeded", 0), job["error"]
    candidates, evaluated, _ = old.service.outcome(job["id"])
    assert evaluated == old.open["outcome"][1]
    # Those that it had screened stay, though a longer trial may since have changed their fitness.
    for now, then in zip(candidates[:2], old.open["outcome"][0], strict=False):
        assert now[:3] + now[4:] == then[:3] + then[4:]


def test_jobs_resume_on_the_same_splits(old):
    service, jobs = old.service, [each for each in old.jobs if each["file"] in old.trained]
    before = {each["job"]["id"]: rows_tested(service, each["job"]["id"]) for each in jobs}
    for job_id in before:
        service.call("POST", f"/v1/jobs/{job_id}/resume", json={"budget": {"generations": 1}})
    for each in jobs:
        job = service.wait(each["job"]["id"])
        assert (job["status"], job["progress"]["failed"]) == ("succeeded", 0), job["error"]
        assert job["progress"]["evaluated"] > each["job"]["progress"]["evaluated"]
        assert rows_tested(service, job["id"]) == before[job["id"]]


def test_new_jobs_start_on_the_uploads(old):
    for job_id in [old.service.submit(old.requests[name]) for name in old.trained]:
        job = old.service.wait(job_id)
        assert job["status"] == "succeeded", job["error"]


def test_a_new_job_starts_warm_from_one_of_theirs(old):
    earlier = next(each["job"] for each in old.jobs if each["file"] == "customers.csv")
    request = {"dataset": earlier["dataset"], "warm_start": earlier["id"], "budget": {"candidates": 2}}
    job = old.service.run(request)
    assert job["status"] == "succeeded", job["error"]
    assert rows_tested(old.service, job["id"]) == rows_tested(old.service, earlier["id"])
