import io
import os

import pytest

from app.settings import settings
from app.store import files, schema
from app.store.tables import new_id


@pytest.fixture(autouse=True)
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def open_to_others(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.stat().st_mode & 0o077}


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("" if name.endswith((".db", "-wal", "-shm")) else "private")


def start():
    schema.migrate()
    files.prepare()


def test_new_files_are_private_in_folders_that_existed(home, tmp_path, monkeypatch):
    monkeypatch.delenv("NEATWORK_API_KEY")
    monkeypatch.setenv("NEATWORK_STORAGE_URL", str(shared := tmp_path / "shared"))
    home.mkdir()
    shared.mkdir()
    start()
    settings().operator_key()
    files.put(files.dataset_key(new_id()), io.BytesIO(b"data"))
    assert (home / "neatwork.db-wal").exists()
    assert open_to_others(tmp_path) == {"home", "shared"}


def test_what_an_earlier_release_left_open_is_closed(home):
    stored = [files.dataset_key(new_id()), files.model_key(new_id(), new_id()), "datasets/iris/roles/1.npz"]
    write(home, "neatwork.db", "neatwork.db-wal", "neatwork.db-shm", "api_key", "embedded.log")
    write(home, "services/0123456789ab/8000.json")
    write(home / "storage", *stored)
    write(home / "cache", *stored)
    (home / "storage/datasets/digits").mkdir()
    start()
    assert open_to_others(home) == set()


def test_a_users_own_things_keep_their_modes(home, monkeypatch):
    monkeypatch.setenv("NEATWORK_STORAGE_URL", str(home))
    write(home, "notes.txt", "datasets/iris/iris.csv", "jobs/monday.sh", "cache/pages/1", "services/web/unit")
    theirs = open_to_others(home)
    write(home, files.dataset_key(new_id()))
    start()
    assert open_to_others(home) == theirs
    assert home.stat().st_mode & 0o777 == 0o777
