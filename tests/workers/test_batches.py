"""A batch prediction's turns, taken one by one in this process."""

import csv
import io
from types import SimpleNamespace
from unittest.mock import Mock

import duckdb
import numpy as np
import pytest
from sqlalchemy import func, select, update

from app.errors import Unavailable
from app.kinds import apart
from app.settings import settings
from app.store import batches, files, keys, slots, tables, tasks
from app.store.database import Now, reading, writing
from tests.support.networks import chain, pipeline_of, untrained
from tests.support.privacy import files_holding
from tests.support.queues import report
from workers import batches as handler
from workers.lease import Lease
from workers.networks import export

LABELS = ["=1+1", "a", "A"]
X = np.random.default_rng(0).normal(size=(60_000, 2)).astype("float32")
X[[5, 55_000]] = 99
np.save(FILE := io.BytesIO(), X)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    pipeline = pipeline_of("vector", X[100:400], np.arange(300) % 3)
    pipeline.profile.labels = LABELS
    network, path = untrained(pipeline, chain(("DenseDropout", {}))), tmp_path_factory.mktemp("m") / "m.keras"
    export.save_keras(network, description := export.describe(pipeline, network, {}), np.arange(1), path)
    return SimpleNamespace(content=path.read_bytes(), description=description, outputs=network(X).numpy())


@pytest.fixture
def job(api, model, monkeypatch):
    monkeypatch.setattr(handler, "SECONDS_IN_A_TURN", 0)
    job_id = api.post("/v1/jobs", json={"dataset": "iris"}).json()["id"]
    with writing() as session:
        stored = tables.Model(job_id=job_id, candidate=1, description=model.description, result={})
        session.add(stored)
        session.flush()
        session.get_one(tables.Job, job_id).model_id = stored.id
    files.put(files.model_key(job_id, stored.id), io.BytesIO(model.content))
    return f"/v1/jobs/{job_id}"


def post(api, job, content=None, name="new.npy", **fields):
    content = FILE.getvalue() if content is None else content
    return api.post(f"{job}/batches", files={"file": (name, content)}, data=fields)


def submit(*arguments, **fields):
    return post(*arguments, **fields).raise_for_status().headers["Location"]


def claim():
    with writing() as session:
        task = tasks.claim(session, "train", "slot")
    return task and Lease(task)


def drain():
    while lease := claim():
        handler.run(lease)


def stored(home):
    paths = (path for path in home.glob("storage/jobs/*/batches/*/**/*") if path.is_file())
    return {path.parent.name if path.name[0].isdigit() else path.name for path in paths}


def rows_of(table):
    with reading() as session:
        return session.scalar(select(func.count()).select_from(table))


def test_answers_come_in_order_in_both_formats_and_count_once(either_database, api, job, model, home):
    batch, seen = submit(api, job), []
    assert api.get(f"{batch}/answers").status_code == 409
    assert "No training worker" in api.get(batch).json()["waiting"]
    while late := claim():
        with writing() as session:
            tasks.hand_back(session, late.task)
        handler.run(claim())
        with pytest.raises(tasks.LeaseLost):
            handler.run(late)
        seen.append(api.get(batch).json())
    assert [each["answered"] for each in seen] == [0, 25_000, 50_000, 60_000]
    assert (seen[-1]["status"], seen[-1]["rows"], stored(home)) == ("succeeded", 60_000, {"answers"})
    assert {(each["kind"], each["count"]) for each in seen[-1]["warnings"] if 99 in each["examples"]}

    header, *rows = csv.reader(io.StringIO(api.get(f"{batch}/answers").text))
    assert header == ["prediction", *(f"probability_{label}" for label in LABELS)]
    np.testing.assert_allclose(np.array(rows)[:, 1:].astype(float), model.outputs, atol=1e-5)
    (home / "a.parquet").write_bytes(api.get(f"{batch}/answers?format=parquet").content)
    labels, *shares = duckdb.read_parquet(str(home / "a.parquet")).fetchnumpy().values()
    np.testing.assert_allclose(np.column_stack(shares), model.outputs, atol=1e-6)
    assert labels.tolist() == [LABELS[at] for at in np.column_stack(shares).argmax(1)]
    assert "=1+1" in labels and [row[0] for row in rows] == [each.replace("=", "'=") for each in labels]

    assert [each["id"] for each in api.get("/v1/batches").json()["items"]] == [seen[0]["id"]]
    submit(api, job)
    for each in api.get("/v1/batches", params={"job": seen[0]["job_id"]}).json()["items"]:
        assert api.delete(f"/v1/batches/{each['id']}").status_code == 204
    assert (stored(home), claim(), api.get(batch).status_code) == (set(), None, 404)


@pytest.fixture
def on_s3(home, s3, monkeypatch):
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)


def test_on_s3_no_machine_keeps_a_copy(on_s3, api, job, home):
    batch = submit(api, job, b"1,2\n3,4", "new.csv")
    drain()
    assert api.get(f"{batch}/answers").text.count("\n") == 3
    assert api.get(f"{batch}/answers?format=parquet").content.startswith(b"PAR1")
    assert [path.name for path in (home / "cache").rglob("*") if path.is_file()] == ["model.keras"]
    api.delete(batch).raise_for_status()
    assert [key for key in files.sizes(job.removeprefix("/v1/")) if "batches" in key] == []


def test_others_get_the_slot_between_turns_and_the_jobs_end_stops_nothing(api, job):
    batch = submit(api, job)
    reading_turn = claim()
    with writing() as session:
        tasks.add(session, "train", "train", None, [{}], "ada")
    handler.run(reading_turn)
    assert claim().task.owner == "ada"
    api.post(f"{job}/cancel").raise_for_status()
    drain()
    assert api.get(batch).json()["status"] == "succeeded"


@pytest.mark.parametrize("deleted", ["batch", "job"])
def test_nothing_is_left_of_one_that_is_deleted_in_mid_piece(api, job, home, monkeypatch, deleted):
    batch, store = submit(api, job), handler._store
    handler.run(claim())

    def store_late(*arguments):
        api.delete(batch if deleted == "batch" else job).raise_for_status()
        store(*arguments)

    monkeypatch.setattr(handler, "_store", store_late)
    with pytest.raises(tasks.LeaseLost):
        handler.run(claim())
    assert (stored(home), rows_of(tables.Batch), claim()) == (set(), 0, None)


def test_a_bad_input_fails_it_and_is_forgotten_when_it_expires(api, job, home):
    batch = submit(api, job, b'[1, 2]\n{"x": "marker-91be"}', "new.jsonl")
    drain()
    failed = api.get(batch).json()
    assert failed["status"] == "failed" and failed["error"].startswith("inputs[1]: It must be numbers")
    assert failed["error_status"] == 422
    assert (stored(home), files_holding(home, "marker-91be")) == ({"error.json"}, [])
    batches.remove_expired()
    assert stored(home)
    with writing() as session:
        session.execute(update(tables.Batch).values(expires_at=tables.Batch.expires_at - 24 * 3600))
    assert api.get(batch).status_code == 404
    batches.remove_expired()
    assert (stored(home), rows_of(tables.Batch)) == (set(), 0)


def test_the_file_and_its_answers_count_against_the_storage_cap(api, job, home, model, monkeypatch):
    monkeypatch.setattr(settings(), "max_stored_bytes", len(model.content) + 700_000)
    batch = submit(api, job)
    assert post(api, job).status_code == 413
    drain()
    failed = api.get(batch).json()
    assert "this needs 2,400,000 more" in failed["error"] and failed["error_status"] == 413
    assert stored(home) == {"error.json"}


def test_it_is_its_owners_alone(api, job):
    batch = submit(api, job)
    with writing() as session:
        other = {"Authorization": f"Bearer {keys.issue(session, 'ada', 'ada', 'full')}"}
    for method, path in (("GET", batch), ("GET", f"{batch}/answers"), ("DELETE", batch)):
        assert api.request(method, path, headers=other).status_code == 404
    assert api.post(f"{job}/batches", files={"file": b"1,2"}, headers=other).status_code == 404
    assert api.get("/v1/batches", headers=other).json()["items"] == []


def test_what_can_be_told_at_once_is_refused_at_once(api, job, home, monkeypatch):
    for fields in ({"threshold": 0.5}, {"encoding": "runes"}, {"target": "y"}):
        reply = post(api, job, **fields)
        assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, *fields)
    assert "empty" in post(api, job, b"").json()["detail"]
    assert stored(home) == set()
    monkeypatch.setattr(settings(), "max_open_jobs", 1)
    assert [post(api, job).status_code for _ in range(2)] == [202, 429]


def test_one_that_meets_an_outage_says_so_lets_others_by_and_still_expires(api, job, monkeypatch):
    stuck, other = submit(api, job), submit(api, job)
    monkeypatch.setattr(slots, "counts", lambda *_, **__: {"train": 1})
    expires, lease = api.get(stuck).json()["expires_at"], claim()
    monkeypatch.setattr(handler, "_read", Mock(side_effect=Unavailable("TMPDIR is full.")))
    with pytest.raises(files.StorageError) as outage:
        handler.run(lease)
    with writing() as session:
        tasks.hand_back(session, lease.task, str(outage.value))
    found = api.get(stuck).json()
    assert "TMPDIR is full" in found["waiting"] and found["expires_at"] == expires
    assert other.endswith(claim().task.request["batch"])


def test_a_killed_reader_counts_as_a_crash_and_loses_nothing(api, job, monkeypatch):
    batch, ask = submit(api, job), apart.Child.ask
    monkeypatch.setattr(
        apart.Child, "ask", lambda child, request: child.process.kill() or ask(child, request)
    )
    handler.run(claim())
    monkeypatch.setattr(apart.Child, "ask", ask)
    handler.run(lease := claim())
    drain()
    assert (lease.task.crashes, api.get(batch).json()["answered"]) == (1, len(X))


@pytest.mark.parametrize("name", ["new.json", "new.jsonl"])
def test_json_is_as_strict_as_in_a_request(api, job, name):
    batch = submit(api, job, b"[[1, NaN]]" if name == "new.json" else b"[1, NaN]", name)
    drain()
    assert "NaN is no JSON value" in api.get(batch).json()["error"]


def test_a_silent_worker_is_named_and_its_failure_is_not_the_files(api, job):
    batch = submit(api, job)
    report("slot")
    lease = claim()
    assert api.get(batch).json()["waiting"] is None
    with writing() as session:
        session.execute(update(tables.Slot).values(seen_at=Now() - 8))
    assert "stopped answering" in api.get(batch).json()["waiting"]
    handler.fail(lease.task, "crashed", "Its worker process died.")
    assert api.get(batch).json()["error_status"] == 500
