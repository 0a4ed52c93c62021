import io

import pytest

from app.settings import settings
from app.store import files, usage
from tests.support.queues import claim, key_of
from workers import breeding
from workers.lease import Lease

TABLE = "x,y\n" + "".join(f"{n / 3},{n % 2}\n" for n in range(40))


def upload(api, headers=None):
    return api.post("/v1/datasets", files={"file": ("a.csv", TABLE)}, data={"target": "y"}, headers=headers)


def test_past_the_cap_nothing_is_added_until_a_delete_makes_room(api, monkeypatch):
    dataset = upload(api).json()["id"]
    job = api.post("/v1/jobs", json={"dataset": "iris"}).json()["id"]
    files.put(f"{files.job_folder(job)}/batches/one/file", io.BytesIO(bytes(50_000)))
    size = files.local(files.dataset_key(dataset)).stat().st_size
    monkeypatch.setattr(settings(), "max_stored_bytes", 50_000)
    expected = {"bytes": 50_000 + size, "limit": 50_000, "datasets": {dataset: size}, "jobs": {job: 50_000}}
    assert api.get("/v1/usage").json() == expected

    before = files.sizes("")
    for refusal in (upload(api), api.post("/v1/jobs", json={"dataset": "iris"})):
        assert refusal.status_code == 413
        assert f"You store {50_000 + size:,} bytes of your limit of 50,000" in refusal.json()["detail"]
    assert files.sizes("") == before

    breeding.run(Lease(claim(queue="control")))
    assert api.get(f"/v1/jobs/{job}").json()["stage"] == "search"
    other = key_of("bob")
    assert api.get("/v1/usage", headers=other).json()["bytes"] == 0
    assert api.post("/v1/jobs", json={"dataset": "iris"}, headers=other).status_code == 202

    assert api.delete(f"/v1/jobs/{job}").status_code == 204
    assert api.get("/v1/usage").json()["bytes"] == size
    assert api.post("/v1/jobs", json={"dataset": "iris"}).status_code == 202


def test_an_upload_that_would_pass_the_cap_is_refused(api, monkeypatch):
    monkeypatch.setattr(settings(), "max_stored_bytes", 100)
    assert "0 bytes of your limit of 100, and this needs" in upload(api).json()["detail"]


@pytest.mark.parametrize(("owner", "cap"), [("ada", 5000), ("operator", None), ("bob", 10)])
def test_an_owner_can_have_a_cap_of_their_own(home, monkeypatch, owner, cap):
    monkeypatch.setenv("NEATWORK_MAX_STORED_BYTES", "10")
    monkeypatch.setenv("NEATWORK_MAX_STORED_BYTES_BY_OWNER", '{"ada": 5000, "operator": null}')
    assert usage.cap(owner) == cap
