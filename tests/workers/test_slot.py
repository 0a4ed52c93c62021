import errno
import io
from types import SimpleNamespace

import pytest
from fsspec.implementations.local import LocalFileSystem

from app.settings import MEGABYTE
from app.store import files, jobs
from app.store.database import writing
from workers.networks import pipelines
from workers.slot import Slot


def test_what_a_task_stores_after_its_job_was_deleted_is_removed(api, monkeypatch):
    path = api.post("/v1/jobs", json={"dataset": "iris"}).headers["Location"]
    folder = files.job_folder(path.rpartition("/")[2])

    def run(lease):
        assert api.delete(path).status_code == 204
        files.put(f"{folder}/late", io.BytesIO(b"weights"))
        with writing() as session:
            jobs.finish_task(session, lease.task)

    monkeypatch.setattr(Slot, "handler", lambda *_: SimpleNamespace(run=run))
    Slot("control", "in-process").drain()
    assert api.get(path).status_code == 404
    assert not files.exists(folder)


def test_a_folder_is_removed_though_a_file_arrived_meanwhile(home, monkeypatch):
    files.put("jobs/one/weights", io.BytesIO(b"weights"))
    real = LocalFileSystem.rm

    def raced(*_, **__):
        monkeypatch.setattr(LocalFileSystem, "rm", real)
        raise OSError(errno.ENOTEMPTY, "Directory not empty")

    monkeypatch.setattr(LocalFileSystem, "rm", raced)
    files.remove("jobs/one")
    assert not files.exists("jobs/one")


@pytest.mark.parametrize(
    ("large", "megabytes", "outcome"),
    [(False, [1100], []), (True, [1100, 800], ["shed"]), (True, [1100, 950], ["shed", "ended"])],
)
def test_a_slot_gives_memory_back_earlier_on_large_data(home, monkeypatch, large, megabytes, outcome):
    happened, slot = [], Slot("train", "any")
    slot.settled_memory = 500 * MEGABYTE
    monkeypatch.setattr("workers.slot.memory.held", lambda: megabytes[len(happened)] * MEGABYTE)
    monkeypatch.setattr("workers.networks.pipelines._loaded", {"any": SimpleNamespace(is_large=large)})
    monkeypatch.setattr("workers.networks.pipelines.shed", lambda: happened.append("shed"))
    monkeypatch.setattr("workers.slot.end", lambda _: happened.append("ended"))
    slot._recycle_if_bloated()
    assert happened == outcome


@pytest.mark.parametrize(("large", "kept"), [((True, True), [1]), ((True, False), [])])
def test_the_large_data_in_use_is_not_shed(monkeypatch, large, kept):
    loaded = {number: SimpleNamespace(is_large=each) for number, each in enumerate(large)}
    monkeypatch.setattr("workers.networks.pipelines._loaded", loaded)
    pipelines.shed()
    assert list(loaded) == kept
