"""The dashboard's files, other origins, and signing in."""

import re

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from sqlalchemy import update

from app.api import browsers, sign_in
from app.store import keys, tables
from app.store.database import writing


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def link_token():
    return sign_in.link("http://127.0.0.1:8000/").removeprefix("http://127.0.0.1:8000/#token=")


def test_the_page_needs_no_key_and_allows_only_its_own_code(api):
    page = api.get("/", headers={"Authorization": ""})
    files = re.findall(r'(?:src|href)="(.+?)"', page.text)
    assert files
    for reply in (page, *(api.get(f"/{file}") for file in files)):
        policy = reply.raise_for_status().headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'")
        assert set(re.findall(r"-src (.+?);", policy)) == {"'none'", "'self'"}


@pytest.mark.parametrize(
    ("setting", "allowed"),
    [("", False), ("https://b.test", False), ("https://b.test, https://a.test/", True)],
)
def test_only_allowed_origins_may_call(home, monkeypatch, setting, allowed):
    monkeypatch.setenv("NEATWORK_ALLOWED_ORIGINS", setting)
    browsers.install(app := FastAPI())
    asking = {
        "Origin": "https://a.test",
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization, content-type, last-event-id",
    }
    reply = TestClient(app).options("/v1/jobs", headers=asking)
    assert reply.is_success == allowed
    assert reply.headers.get("Access-Control-Allow-Origin") == ("https://a.test" if allowed else None)


def test_a_link_signs_in_once_and_is_no_key(api):
    token = bearer(link_token())
    assert api.get("/v1/jobs", headers=token).status_code == 401
    key = api.post("/sign-in", headers=token).json()["key"]
    assert api.get("/v1/jobs", headers=bearer(key)).status_code == 200
    assert api.post("/sign-in", headers=token).status_code == 401


def test_links_and_sessions_expire(api):
    secrets = [link_token(), api.post("/sign-in").json()["key"]]
    with writing() as session:
        session.execute(update(tables.ApiKey).values(expires_at=1.0))
    assert [api.post("/sign-in", headers=bearer(each)).status_code for each in secrets] == [401, 401]


def test_a_session_has_its_keys_rights_and_signing_out_ends_only_the_session(api):
    with writing() as session:
        key = bearer(keys.issue(session, "viewer", "team", "read_only"))
    signed_in = bearer(api.post("/sign-in", headers=key).json()["key"])
    assert api.post("/v1/jobs", json={"dataset": "iris"}, headers=signed_in).status_code == 403
    for each in (signed_in, key):
        api.delete("/sign-in", headers=each)
    assert [api.get("/v1/jobs", headers=each).status_code for each in (signed_in, key)] == [401, 200]


def test_another_owner_sees_nothing_of_a_job(api):
    job = api.post("/v1/jobs", json={"dataset": "iris"}).headers["Location"]
    with writing() as session:
        other = bearer(keys.issue(session, "other", "team", "full"))
    for route in ("events", "series", "candidates", "candidates.csv"):
        assert api.get(f"{job}/{route}", headers=other).status_code == 404
