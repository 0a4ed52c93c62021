import io
import os
from contextlib import contextmanager

import pytest
from sqlalchemy import delete, select, update

from app.store import files, jobs, leftovers, schema, slots, sweeper, tasks
from app.store.database import reading, writing
from app.store.folder import Folder
from app.store.tables import Dataset, Job, Leftover, Model, Trial
from tests.support.queues import job_with_tasks


@pytest.fixture(autouse=True)
def tables(either_database):
    schema.migrate()
    files.prepare()


def put(*keys):
    for key in keys:
        files.put(key, io.BytesIO(b"content"))
    return set(keys)


def stored():
    return set(files.sizes(""))


def sweep_later():
    with writing() as session:
        session.execute(update(Leftover).values(due_at=0))
    sweeper.run()


def notes():
    with reading() as session:
        return dict(session.execute(select(Leftover.key, Leftover.error)).all())


def ended_job():
    """Returns it with the files that its rows name, and those that killed slots left."""
    job_id = job_with_tasks(0)
    folder = files.job_folder(job_id)
    with writing() as session:
        zeros = dict.fromkeys(("number", "candidate", "epochs", "seconds", "setup_seconds", "elapsed"), 0)
        blanks = {"digest": "", "rung": "", "order": {}, "curve": [], "pace": []}
        session.add(Trial(job_id=job_id, weights=f"{folder}/weights/1-2.npz", **zeros, **blanks))
        session.add(Model(id="kept", job_id=job_id, candidate=1, description={}, result={}))
        job = session.get_one(Job, job_id)
        job.start = {"weights": {"a": f"{folder}/inherited/a.npz"}}
        jobs.end(session, job, "succeeded")
    named = (
        "weights/1-2.npz",
        "models/kept/model.keras",
        "models/kept/model.onnx",
        "inherited/a.npz",
        "batches/b/file",
    )
    orphans = ("weights/1-1.npz", "weights/.2-1.npz.0123abcd", "models/lost/model.keras", "inherited/b.npz")
    return job_id, *(put(*(f"{folder}/{name}" for name in names)) for names in (named, orphans))


@contextmanager
def unmounted(home):
    (home / "storage").rename(home / "away")
    (home / "storage").mkdir()
    yield
    (home / "away").replace(home / "storage")


def test_a_job_that_has_ended_keeps_just_what_its_rows_name():
    _, named, orphans = ended_job()
    sweeper.run()
    assert stored() == named | orphans
    sweep_later()
    assert (stored(), notes()) == (named, {})


def test_a_folder_that_is_listed_as_an_object_is_no_orphan(monkeypatch):
    job_id, named, _ = ended_job()
    markers, real = [f"{files.job_folder(job_id)}/{name}" for name in ("weights/", "models")], files.sizes
    with monkeypatch.context() as patch:
        patch.setattr(files, "sizes", lambda folder: real(folder) | dict.fromkeys(markers, 0))
        sweep_later()
    assert stored() == named


def test_nothing_is_taken_from_a_job_whose_task_may_yet_name_it():
    job_id, named, orphans = ended_job()
    with writing() as session:
        tasks.add(session, "train", "deliver", job_id, [{}])
    sweep_later()
    assert stored() == named | orphans and notes()


def test_a_refused_delete_is_reported_and_tried_again(monkeypatch):
    job_id, *_ = ended_job()

    def refuse(*_):
        raise PermissionError(13, "Access Denied")

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "remove", refuse)
        jobs.remove("any", job_id)
        sweep_later()
    assert stored() and notes() == {files.job_folder(job_id): "Storage failed: Access Denied."}
    sweep_later()
    assert (stored(), notes()) == (set(), {})


def test_a_delete_waits_for_an_unmounted_volume(home):
    job_id, *_ = ended_job()
    with unmounted(home):
        jobs.remove("any", job_id)
        sweep_later()
    assert stored()
    sweep_later()
    assert (stored(), notes()) == (set(), {})


def test_a_database_that_did_not_store_the_files_leaves_them_alone():
    _, named, orphans = ended_job()
    others = put("datasets/theirs/data.npz", "datasets/iris/features/a/0.npz")
    with writing() as session:
        session.execute(delete(Job))
        session.execute(delete(Leftover))
        slots.retire(session, ["slot"], "crash")
        leftovers.condemn(session, files.dataset_folder("iris"))
    sweep_later()
    assert stored() == named | orphans | others


def test_a_file_stays_only_if_its_row_comes_in_time():
    with leftovers.provisional("datasets/kept") as keep:
        kept = put("datasets/kept/data.npz")
        sweeper.run()
        with writing() as session:
            keep(session)
            session.add(Dataset(id="kept", owner="", name="", profile={}, report={}))
    with pytest.raises(KeyboardInterrupt), leftovers.provisional("datasets/killed"):
        put("datasets/killed/data.npz")
        raise KeyboardInterrupt
    with pytest.raises(files.StorageError), leftovers.provisional("datasets/frozen") as keep:
        sweep_later()
        put("datasets/frozen/data.npz")
        with writing() as session:
            keep(session)
    assert stored() == kept


def test_a_killed_slots_draft_goes_and_one_that_is_being_written_stays():
    (abandoned,), fresh = (
        put("datasets/iris/features/a/.0.npz.0123abcd"),
        put(f"jobs/{'a' * 21}/models/b/.model.onnx.0123abcd"),
    )
    old = put(f"jobs/{'a' * 21}/models/b/model.keras", "datasets/my own/.notes.20240101")
    for key in (abandoned, *old):
        os.utime(files.local(key), (0, 0))
    with writing() as session:
        slots.retire(session, ["slot"], "crash")
    sweep_later()
    assert stored() == fresh | old and list(notes()) == [leftovers.DRAFTS]
