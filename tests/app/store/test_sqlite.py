import io
import shutil
import sqlite3
from types import SimpleNamespace

import psutil
import pytest
from sqlalchemy import select

from app.errors import Unavailable
from app.settings import MEGABYTE
from app.store import database, files, schema, upkeep
from app.store.tables import Dataset


def test_an_old_sqlite_is_named_at_the_start(home, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(Unavailable, match=r"SQLite 3\.34\.1, and Neatwork needs 3\.35"):
        schema.migrate()


def test_a_network_file_system_is_named_unless_a_local_one_lies_on_it(home, monkeypatch):
    mounts = [SimpleNamespace(mountpoint=str(home.parent), fstype=kind) for kind in ("autofs", "nfs4")]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    with pytest.raises(Unavailable, match=r"network file system \(nfs4\).*NEATWORK_HOME"):
        schema.migrate()
    mounts.append(SimpleNamespace(mountpoint=str(home), fstype="ext4"))
    assert schema.migrate()


@pytest.mark.parametrize("name", ["c#", "why?", "50%41", "a::b [1]*", "é"])
def test_a_home_may_have_any_name(home, monkeypatch, tmp_path, name):
    monkeypatch.setenv("NEATWORK_HOME", str(tmp_path / name))
    schema.migrate()
    files.put("jobs/1/file", io.BytesIO(b"data"))
    assert files.local("jobs/1/file") == tmp_path / name / "storage/jobs/1/file"
    files.remove("jobs/1")
    assert not files.exists("jobs/1/file")
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert (tmp_path / name / "neatwork.db").stat().st_size


def test_deleted_rows_leave_the_databases_files(home):
    schema.migrate()
    with database.writing() as session:
        session.add(Dataset(owner="ada", name="secret" * MEGABYTE, profile={}, report={}))
    with database.writing() as session:
        session.delete(session.scalar(select(Dataset)))
    upkeep.tidy(database.reserve())
    kept = (home / "neatwork.db").read_bytes() + (home / "neatwork.db-wal").read_bytes()
    assert len(kept) < MEGABYTE and b"secret" not in kept


def test_files_leave_the_last_of_the_disk_to_the_database(api, home, monkeypatch):
    upkeep.tidy(database.reserve())
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=2**30, free=2 * MEGABYTE))
    with pytest.raises(files.StorageError, match="No space is left"):
        files.put("jobs/1/file", io.BytesIO(b"data"))
    assert "No space is left" in api.get("/readyz").json()["detail"]
