import io
import json
import os

import numpy as np
import pytest
from moto.server import ThreadedMotoServer
from s3fs import S3FileSystem

from app.settings import MEGABYTE
from app.store import files
from tests.support.service import free_port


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
    a, b, c = (f"jobs/{name * 21}" for name in "abc")
    for key in (a, b, c):
        files.put(key, io.BytesIO(bytes(MEGABYTE)))
    os.utime(files.local(a), (2000, 2000))
    os.utime(files.local(b), (1000, 1000))
    (users_own := home / "cache/jobs/mine").write_bytes(bytes(MEGABYTE))
    os.utime(users_own, (0, 0))
    files.local(c)
    assert sorted(path.name[0] for path in (home / "cache/jobs").iterdir()) == ["a", "c", "m"]


def test_a_missing_bucket_is_a_storage_error(on_s3, monkeypatch):
    monkeypatch.setenv("NEATWORK_STORAGE_URL", "s3://no_such_bucket")
    with pytest.raises(files.StorageError):
        files.put("file", io.BytesIO(b"data"))


def test_a_missing_bucket_is_not_a_missing_file(on_s3, monkeypatch):
    monkeypatch.setenv("NEATWORK_STORAGE_URL", "s3://no-such-bucket/files")
    with pytest.raises(files.StorageError, match="bucket"):
        files.local("file")


@pytest.fixture
def on_moto(home, monkeypatch):
    """Like Amazon, and unlike SeaweedFS, it answers a bulk delete with 200 and a refusal for each key."""
    server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    monkeypatch.setenv("NEATWORK_STORAGE_URL", "s3://guarded")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "tests")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "tests")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    S3FileSystem.clear_instance_cache()
    server.start()
    (client := S3FileSystem()).mkdir("guarded")
    yield client
    server.stop()
    S3FileSystem.clear_instance_cache()


def test_a_delete_that_s3_refuses_is_reported(on_moto):
    files.put("kept/file", io.BytesIO(b"data"))
    denial = {"Effect": "Deny", "Principal": "*", "Action": "s3:DeleteObject"}
    policy = {"Version": "2012-10-17", "Statement": [denial | {"Resource": "arn:aws:s3:::guarded/*"}]}
    on_moto.call_s3("put_bucket_policy", Bucket="guarded", Policy=json.dumps(policy))
    for key in ("kept", "kept/file"):
        with pytest.raises(files.StorageError, match="Permission"):
            files.remove(key)
    on_moto.call_s3("delete_bucket_policy", Bucket="guarded")
    files.remove("kept")
    assert not files.exists("kept/file")


def test_sizes_are_listed_by_key(storage):
    for key in ("sized/1/a", "sized/1/deep/bb", "sized/10/a"):
        files.put(key, io.BytesIO(key.encode()))
    assert files.sizes("sized/1") == {"sized/1/a": 9, "sized/1/deep/bb": 15}
    assert files.sizes("sized/2") == {}


def test_a_file_can_be_read_without_leaving_a_copy(storage, home, tmp_path):
    files.put("exchanges/1", io.BytesIO(b"data"), durable=False)
    assert (
        files.read("exchanges/1") == files.fetched("exchanges/1", tmp_path / "spare").read_bytes() == b"data"
    )
    assert not (home / "cache").exists()
    with pytest.raises(files.Missing, match="prediction"):
        files.read("exchanges/2")


def test_cached_copies_are_private(on_s3, home):
    files.put("jobs/private", io.BytesIO(b"data"))
    copy = files.local("jobs/private")
    assert [path.stat().st_mode & 0o077 for path in (copy, copy.parent, home / "cache")] == [0, 0, 0]
