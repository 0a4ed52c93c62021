import io
import os

import numpy as np
import pytest

from app.settings import MEGABYTE
from app.store import files


@pytest.fixture
def on_s3(home, s3, monkeypatch):
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("NEATWORK_CACHE_MEGABYTES", "2")
    return s3


@pytest.fixture(params=["home", "on_s3"])
def storage(request):
    request.getfixturevalue(request.param)


def test_arrays_come_back_unchanged(storage):
    files.put_arrays("round/trip.npz", {"x": np.arange(6.0).reshape(2, 3)})
    np.testing.assert_array_equal(files.arrays("round/trip.npz")["x"], [[0, 1, 2], [3, 4, 5]])


def test_removing_a_folder_spares_one_whose_name_begins_alike(storage):
    for key in ("jobs/1/a", "jobs/1/deep/b", "jobs/10/a"):
        files.put(key, io.BytesIO(key.encode()))
        files.local(key)
    files.remove("jobs/1")
    files.remove("jobs/1")
    assert not files.exists("jobs/1/deep/b")
    with pytest.raises(FileNotFoundError):
        files.local("jobs/1/a").read_bytes()
    assert files.local("jobs/10/a").read_bytes() == b"jobs/10/a"


def test_a_missing_file_is_reported_without_its_path(storage):
    with pytest.raises(files.Missing, match=r"^The file of the job's upload is missing[^/]*$"):
        files.arrays(files.dataset_key("lost"))


def test_a_write_that_fails_leaves_nothing(home):
    class Failing(io.RawIOBase):
        def read(self, size):
            raise OSError(28, "No space left on device")

    with pytest.raises(files.StorageError, match="No space left"):
        files.put("half/file", Failing())
    assert list((home / "storage/half").iterdir()) == []


def test_a_file_is_downloaded_once(on_s3):
    files.put("once", io.BytesIO(b"data"))
    files.local("once")
    on_s3.client().rm(f"{on_s3.BUCKET}/files/once")
    assert files.local("once").read_bytes() == b"data"


def test_a_full_cache_drops_what_was_used_longest_ago(on_s3, home):
    for key in "abc":
        files.put(f"big/{key}", io.BytesIO(bytes(MEGABYTE)))
    os.utime(files.local("big/a"), (2000, 2000))
    os.utime(files.local("big/b"), (1000, 1000))
    files.local("big/c")
    assert sorted(path.name for path in (home / "cache/big").iterdir()) == ["a", "c"]


def test_a_missing_bucket_is_a_storage_error(on_s3, monkeypatch):
    monkeypatch.setenv("NEATWORK_STORAGE_URL", "s3://no_such_bucket")
    with pytest.raises(files.StorageError):
        files.put("file", io.BytesIO(b"data"))
