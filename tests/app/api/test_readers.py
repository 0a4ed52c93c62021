import gzip
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from app.api import datasets
from app.api.readers import SMALL_BYTES
from app.settings import MEGABYTE, settings
from app.store import keys
from app.store.database import writing
from tests.support.service import Service, until
from tests.support.tables import HEADER, as_text, customers

SMALL = as_text([HEADER, *customers()]).encode()
LARGE = SMALL + (b" " * 1023 + b"\n") * (3 * SMALL_BYTES // 1024)


def upload(client, content, key=None, **fields):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return client.post("/v1/datasets", files={"file": ("a.csv", content)}, data=fields, headers=headers)


@pytest.fixture
def service(tmp_path):
    (tmp_path / "temporary").mkdir()
    with Service(tmp_path / "home", 0, {"TMPDIR": str(tmp_path / "temporary")}) as service:
        yield service


@pytest.mark.parametrize(
    ("owners", "held", "other"),
    [("aaa", SMALL, SMALL), ("aaa", LARGE, LARGE), ("ab", LARGE, SMALL)],
    ids=["small", "large", "small beside large"],
)
def test_others_uploads_do_not_hold_up_an_owners(api, monkeypatch, owners, held, other):
    with writing() as session:
        issued = {owner: keys.issue(session, owner, owner, "full") for owner in "abc"}
    read_apart, started, go_on = datasets.read_apart, [], threading.Event()

    def slowly(file, held_out, options):
        if options.ignore:
            started.append(file)
            go_on.wait()
        return read_apart(file, held_out, options)

    monkeypatch.setattr(datasets, "read_apart", slowly)
    with ThreadPoolExecutor() as pool:
        try:
            waiting = [pool.submit(upload, api, held, issued[owner], ignore="city") for owner in owners]
            until(lambda: len(started) >= len(set(owners)))
            assert pool.submit(upload, api, other, issued["c"]).result(120).status_code == 201
            assert len(started) == len(set(owners))
        finally:
            go_on.set()
    assert {each.result().status_code for each in waiting} == {201}


def test_a_reader_that_outgrows_its_memory_is_stopped(api, monkeypatch):
    monkeypatch.setattr(settings(), "reader_megabytes", 20)
    reply = upload(api, LARGE)
    assert reply.status_code == 413
    assert "the limit is 20 MB (NEATWORK_READER_MEGABYTES)" in reply.json()["detail"]


@pytest.mark.skipif(not psutil.LINUX, reason="sets another process's limits")
def test_a_full_temporary_folder_is_named_and_a_killed_api_leaves_nothing_in_it(service, tmp_path):
    temporary, api = tmp_path / "temporary", psutil.Process(service.process.pid)
    api.rlimit(psutil.RLIMIT_FSIZE, (2 * MEGABYTE, psutil.RLIM_INFINITY))
    for content in (LARGE, gzip.compress(LARGE)):  # The API runs out of room, and then the reader.
        reply = upload(service.http, content)
        assert reply.status_code == 503
        assert "temporary folder (TMPDIR): File too large" in reply.json()["detail"]
    api.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))

    with ThreadPoolExecutor() as pool:
        pool.submit(upload, service.http, LARGE + b"\n" * 50 * MEGABYTE)
        until(lambda: list(temporary.glob("*/file")), pause=0.005)
        [reader] = [each for each in api.children() if "app.kinds.reader" in each.cmdline()]
        api.kill()
    until(lambda: not list(temporary.iterdir()), 60)
    until(lambda: not reader.is_running() or reader.status() == "zombie", 60)
