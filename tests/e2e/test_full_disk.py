"""An embedded service whose home folder is on a small disk."""

import io
import subprocess
from contextlib import suppress

import numpy as np
import pytest

from app.settings import MEGABYTE
from tests.support.service import Service, until


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))


def upload(service, megabytes):
    x = np.random.default_rng(0).random((megabytes * MEGABYTE // 400, 100), "float32")
    np.savez(file := io.BytesIO(), x=x, y=x[:, 0] > 0.5)
    return service.http.post("/v1/datasets", files={"file": ("rows.npz", file.getvalue())})


def names_the_disk(reply):
    return reply.status_code == 503 and "No space is left" in reply.json()["detail"]


def test_a_full_disk_is_named_and_deleting_frees_it(disk, tmp_path):
    service = Service(disk / "home", workers=1)
    service.log = tmp_path / "service.log"
    request = {"dataset": "iris", "budget": {"candidates": 1}}
    with service:
        dataset = upload(service, 12).json()["id"]
        finished = service.run(request)["id"]
        fill(disk)
        assert names_the_disk(upload(service, 1)) and names_the_disk(service.http.get("/readyz"))
        waiting = service.submit(request)
        until(lambda: "task will be tried again" in service.log.read_text())
        until(lambda: "no space left on the disk" in service.log.read_text())

        # Another program takes whatever comes free, until the database can write no more.
        until(lambda: fill(disk) or names_the_disk(service.http.post("/sign-in")), pause=0.01)
        assert service.http.delete(f"/v1/jobs/{finished}").status_code == 204
        assert service.http.delete(f"/v1/datasets/{dataset}").status_code == 204
        assert service.wait(waiting)["status"] == "succeeded"
        assert upload(service, 1).is_success and service.http.get("/readyz").is_success
