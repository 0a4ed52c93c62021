import errno
import os
from types import SimpleNamespace

import pytest
from sqlalchemy import update

from app.store import files, jobs, tasks
from app.store.database import Now, writing
from app.store.tables import Job, Slot, Task
from tests.support.queues import age_tasks, claim, job_with_tasks, report
from workers import breeding, slot
from workers.lease import Lease


@pytest.fixture
def job(api):
    """One with queued trainings, on a service with a slot for each queue."""
    report("trainer"), report("planner", "control")
    job_id = api.post("/v1/jobs", json={"dataset": "iris", "budget": {"seconds": 20}}).json()["id"]
    breeding.run(Lease(claim("planner", "control")))
    return SimpleNamespace(id=job_id, view=lambda: api.get(f"/v1/jobs/{job_id}").json())


def change(table, **values):
    with writing() as session:
        session.execute(update(table).values(**values))


def occupy(owner):
    other = job_with_tasks(1, owner)
    with writing() as session:
        session.execute(update(Task).where(Task.job_id == other).values(slot="trainer"))
    return other


@pytest.mark.parametrize(("owner", "whose"), [("bob", "other work"), ("operator", "your other work")])
def test_a_job_behind_other_work_says_so_and_names_none_of_it(job, owner, whose):
    assert job.view()["waiting"] is None
    occupy(owner)
    assert (
        job.view()["waiting"] == f"Every training slot is busy with {whose}. The job is waiting for its turn."
    )


def test_taking_turns_is_no_standstill(job):
    occupy("bob")
    change(Job, status="running", served_at=Now(), created_at=0)
    assert job.view()["waiting"] is None
    change(Job, served_at=Now() - 10)
    assert "waiting for its turn" in job.view()["waiting"]


def test_a_cancelled_job_says_what_its_model_waits_for(job):
    change(Job, best={"number": 1, "fitness": 1, "parameters": 1})
    with writing() as session:
        jobs.cancel(session, session.get_one(Job, job.id))
    change(Slot, seen_at=0)
    assert "No train worker" in job.view()["waiting"]


def test_a_silent_worker_and_a_download_are_named(job):
    claim("trainer")
    assert job.view()["waiting"] is None
    change(Task, kind="download")
    assert "being downloaded" in job.view()["waiting"]
    change(Slot, seen_at=Now() - 8)
    assert "stopped answering" in job.view()["waiting"]


def fail_once(monkeypatch, run):
    monkeypatch.setattr(slot, "SECONDS_AFTER_AN_OUTAGE", 0)
    monkeypatch.setattr(slot.Slot, "handler", lambda *_: SimpleNamespace(run=run))
    slot.Slot("train", "trainer")._perform(Lease(claim("trainer")))


def test_a_workers_outage_is_named_until_the_work_goes_on(job, monkeypatch):
    def run(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), "/a/private/path")

    fail_once(monkeypatch, run)
    assert job.view()["waiting"].startswith("A worker cannot write to its disk: No space left on device.")
    assert claim("trainer").crashes == 0
    age_tasks(60)
    assert job.view()["waiting"] is None


def test_a_volume_that_goes_in_mid_read_fails_nothing(job, home, monkeypatch):
    def run(_):
        (home / "storage").rename(home / "away")
        raise ValueError("The file is cut short.")

    files.prepare()
    fail_once(monkeypatch, run)
    assert job.view()["status"] == "queued" and "not mounted" in job.view()["waiting"]


def test_a_timed_job_notes_the_time_that_it_lost_to_other_work(job):
    occupy("bob")
    for _ in range(3):
        change(Job, status="running", clock_at=0)
        with writing() as session:
            jobs.tick(session, tasks.QUEUES)
    with writing() as session:
        jobs.end(session, session.get_one(Job, job.id), "succeeded")
    assert job.view()["notes"][-1] == "For 9 s of its budget of 20 s, other work held every training slot."
