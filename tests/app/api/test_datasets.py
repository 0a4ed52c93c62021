import subprocess
import sys

import pytest

from app.datasets import npz
from app.settings import settings
from app.store import files
from tests.support.tables import HEADER, as_text, customers

TEXT = as_text([HEADER, *customers()])


def upload(api, content=TEXT, test=None, **fields):
    parts = {"file": ("C:\\data\\churn.csv", content)} | ({"test_file": ("test.csv", test)} if test else {})
    return api.post("/v1/datasets", files=parts, data=fields)


def test_a_data_set_is_uploaded_shown_listed_and_deleted(api, home):
    reply = upload(api, test=as_text([HEADER, *customers(5)]), ignore="city", target="", task="")
    assert reply.status_code == 201
    found = reply.json()
    expected = {"name": "churn.csv", "kind": "table", "task": "classification", "rows": 45, "test_rows": 5}
    assert found.items() >= expected.items()
    assert sum(found["class_counts"].values()) == 45
    reasons = {column["name"]: column["reason"] for column in found["columns"] if not column["used"]}
    assert reasons == {"id": "identifier", "city": "ignored", "churn": "target"}
    assert found["preview"][0]["income"] == customers()[0][5]
    assert npz.load(lambda: files.opened(files.dataset_key(found["id"])))["x"].shape == (45, 5)
    assert api.get(reply.headers["Location"]).json() == found

    newer = upload(api, column_types='{"id": "number"}', name="second").json()
    first = api.get("/v1/datasets", params={"limit": 1}).json()
    second = api.get("/v1/datasets", params={"cursor": first["next"]}).json()
    assert [each["id"] for each in first["items"] + second["items"]] == [newer["id"], found["id"]]

    assert api.delete(reply.headers["Location"]).status_code == 204
    assert api.get(reply.headers["Location"]).status_code == 404
    assert [path.name for path in (home / "storage/datasets").iterdir()] == [newer["id"]]


def test_a_data_set_in_use_is_kept(api):
    dataset = upload(api).json()["id"]
    job = api.post("/v1/jobs", json={"dataset": dataset}).json()["id"]
    refusal = api.delete(f"/v1/datasets/{dataset}")
    assert (refusal.status_code, job in refusal.text) == (409, True)
    assert api.delete(f"/v1/jobs/{job}").is_success
    assert api.delete(f"/v1/datasets/{dataset}").status_code == 204


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"target": "chrun"}, "Did you mean 'churn'"),
        ({"taget": "churn"}, "taget"),
        ({"column_types": "{"}, "is not JSON"),
        ({"encoding": "rot13"}, "not a known text encoding"),
    ],
)
def test_a_refusal_names_its_cause_and_stores_nothing(api, home, fields, cause):
    reply = upload(api, **fields)
    assert (reply.status_code, cause in reply.text) == (422, True)
    assert api.get("/v1/datasets").json()["items"] == []
    assert not list(home.glob("storage/datasets/*"))


@pytest.mark.parametrize(
    ("limit", "value"), [("UPLOAD_BYTES", "900"), ("ROWS", "9"), ("READING_SECONDS", "0.001")]
)
def test_limits(api, monkeypatch, limit, value):
    monkeypatch.setenv(f"NEATWORK_MAX_{limit}", value)
    settings.cache_clear()
    reply = upload(api)
    assert (reply.status_code, value in reply.json()["detail"]) == (413, True)


def test_the_api_process_loads_no_reader():
    code = "import sys, app.main; print({'duckdb', 'python_calamine', 'PIL', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
