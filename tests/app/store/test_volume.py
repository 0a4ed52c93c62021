import io
from contextlib import contextmanager

import pytest
from fastapi.testclient import TestClient

from app.settings import settings
from app.store import files, schema
from app.store.database import writing
from app.store.tables import Dataset

CSV = ("a,b\n" + "".join(f"{row},{row % 2}\n" for row in range(40))).encode()
OPERATIONS = {
    "put": lambda: files.put("jobs/1/new", io.BytesIO(b"new")),
    "local": lambda: files.local("jobs/1/file"),
    "read": lambda: files.read("jobs/1/file"),
    "sizes": lambda: files.sizes("jobs/1"),
    "exists": lambda: files.exists("jobs/1/file"),
    "names": lambda: files.names("jobs/1"),
    "remove": lambda: files.remove("jobs/1"),
}


def start():
    files._root.cache_clear()
    schema.migrate()
    files.prepare()


@contextmanager
def unmounted(storage):
    away = storage.rename(storage.with_name("away"))
    storage.mkdir()
    yield
    storage.rmdir()  # It fails if anything was written there.
    away.rename(storage)


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_an_empty_folder_is_an_outage_and_stays_empty(home, operation):
    start()
    files.put("jobs/1/file", io.BytesIO(b"data"))
    with unmounted(home / "storage"), pytest.raises(files.StorageError, match="not mounted"):
        operation()
    assert files.local("jobs/1/file").read_bytes() == b"data"
    with pytest.raises(files.Missing):
        files.local("jobs/1/lost")


def test_a_restart_does_not_take_the_bare_mount_point_for_new_storage(either_database, home):
    start()
    with unmounted(home / "storage"):
        start()
        with pytest.raises(files.StorageError):
            files.check()
    files.check()


def test_a_folder_inside_the_volume_is_not_made_again(home):
    start()
    (home / "storage").rename(home / "away")
    with pytest.raises(files.StorageError, match="not mounted"):
        OPERATIONS["put"]()
    assert not (home / "storage").exists()


def test_a_write_stays_on_a_volume_that_goes_meanwhile(home):
    class Unmounting(io.BytesIO):
        def read(self, size):
            if not (home / "away").exists():
                (home / "storage").rename(home / "away")
                (home / "storage").mkdir()
            return super().read(size)

    start()
    files.put("jobs/1/file", Unmounting(b"data"))
    assert list((home / "storage").iterdir()) == []
    assert (home / "away/jobs/1/file").read_bytes() == b"data"


def test_an_earlier_releases_storage_is_waited_for_at_the_first_start(home):
    schema.migrate()
    with writing() as session:
        session.add(Dataset(id="1", owner="ada", name="old", profile={}, report={}))
    (home / "storage/datasets/1").mkdir(parents=True)
    (home / "storage/datasets/1/data.npz").touch()
    with unmounted(home / "storage"):
        start()
    assert files.exists(files.dataset_key("1"))


def test_a_service_that_has_stored_nothing_may_move_to_a_new_folder(home, monkeypatch):
    start()
    monkeypatch.setattr(settings(), "storage_url", str(home / "other"))
    start()
    OPERATIONS["put"]()
    assert (home / "other/jobs/1/new").exists()


def test_the_advice_for_lost_storage_works(home):
    start()
    (home / "storage/jobs").rmdir()
    with pytest.raises(files.StorageError, match="make a folder named jobs"):
        files.check()
    (home / "storage/jobs").mkdir()
    files.put(files.dataset_key("1"), io.BytesIO(b"data"))


def test_the_api_names_the_missing_volume(api, home):
    start()
    with unmounted(home / "storage"):
        for reply in (api.get("/readyz"), api.post("/v1/datasets", files={"file": ("rows.csv", CSV)})):
            assert (reply.status_code, "not mounted" in reply.json()["detail"]) == (503, True)


def test_a_failure_that_the_missing_volume_caused_is_no_500(api, home, monkeypatch):
    """A route may open a path after the volume has gone."""
    start()
    monkeypatch.setattr("app.store.slots.counts", lambda _: (home / "storage/jobs/gone").read_bytes())
    client = TestClient(api.app, raise_server_exceptions=False)
    assert client.get("/readyz").status_code == 500
    with unmounted(home / "storage"):
        assert client.get("/readyz").status_code == 503
