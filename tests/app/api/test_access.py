"""Keys, owners and limits."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from app.cli.keys import commands
from app.main import app
from app.settings import settings
from tests.support.service import KEY

TABLE = "x,y\n" + "".join(f"{n / 3},{n % 2}\n" for n in range(40))
ROUTES = [
    (method.upper(), path)
    for path, methods in app.openapi()["paths"].items()
    if path.startswith("/v1")
    for method in methods
]


def keys(*arguments):
    return CliRunner().invoke(commands, arguments)


def new_key(*arguments):
    return {"Authorization": f"Bearer {keys('create', *arguments).stdout.strip()}"}


def anything(path):
    return re.sub(r"\{\w+\}", "1", path)


def test_every_route_needs_a_key(api):
    assert len(ROUTES) > 20
    for method, path in ROUTES:
        for authorization in ("", "Bearer wrong", KEY):
            reply = api.request(method, anything(path), headers={"Authorization": authorization})
            assert reply.status_code == 401, (method, path)


def test_a_read_only_key_reads_its_owners_things_and_changes_nothing(api):
    job = api.post("/v1/jobs", json={"dataset": "iris"}).json()
    watcher = new_key("wall", "--read-only")
    assert api.get(f"/v1/jobs/{job['id']}", headers=watcher).status_code == 200
    for method, path in ROUTES:
        if method != "GET":
            assert api.request(method, anything(path), headers=watcher).status_code == 403, (method, path)


def test_a_key_is_stored_hashed_and_works_until_revoked(api, home):
    ada = new_key("ada")
    secret = ada["Authorization"].split()[1]
    assert api.get("/v1/jobs", headers=ada).status_code == 200
    assert not [path for path in home.glob("*.db*") if secret.encode() in path.read_bytes()]
    assert re.search(r"ada +ada +full", keys("list").stdout)
    assert "already a key named 'ada'" in str(keys("create", "ada").exception)
    assert keys("revoke", "ada").exit_code == 0
    assert api.get("/v1/jobs", headers=ada).status_code == 401
    assert "not a known key" in str(keys("revoke", "ada").exception)


def test_an_owner_sees_only_their_own_things(api):
    ada, bob, adas_laptop = new_key("ada"), new_key("bob"), new_key("laptop", "--owner", "ada")
    upload = {"files": {"file": ("t.csv", TABLE)}, "data": {"target": "y"}}
    dataset = api.post("/v1/datasets", headers=ada, **upload).json()["id"]
    once = {"Idempotency-Key": "same"}
    job = api.post("/v1/jobs", json={"dataset": dataset}, headers=ada | once).json()["id"]
    module = api.post("/v1/modules", json={"type": "DenseDropout"}, headers=ada).json()["id"]
    mutation = {"op": "mutate", "modules": [module]}
    operation = api.post("/v1/operations", json=mutation, headers=ada).json()["id"]
    ids = {"dataset_id": dataset, "job_id": job, "module_id": module, "operation_id": operation}
    bodies = {
        "predict": {"inputs": [{"x": 1}]},
        "tell": {"trial": "", "fitness": 1},
        "heartbeat": {"trial": ""},
    }

    for method, path in ROUTES:
        if "{" in path:
            url = re.sub(r"\{(\w+)\}", lambda name: ids.get(name[1], "1"), path)
            body = {"json": bodies.get(path.rpartition("/")[2])}
            body = {"files": upload["files"]} if path.endswith("/batches") else body
            reply = api.request(method, url, headers=bob, **body)
            assert reply.status_code == 404, (method, path, reply.text)
            assert "There is no" in reply.json()["detail"], (method, path)
    for kind, own in (("datasets", dataset), ("jobs", job), ("modules", module)):
        assert own not in api.get(f"/v1/{kind}", headers=bob).text
        assert own in api.get(f"/v1/{kind}", headers=adas_laptop).text
    assert api.post("/v1/jobs", json={"dataset": dataset}, headers=bob).status_code == 422
    assert (
        "There is no" in api.post("/v1/jobs", json={"dataset": "iris", "warm_start": job}, headers=bob).text
    )
    assert api.post("/v1/operations", json=mutation, headers=bob).status_code in (404, 422)
    assert api.post("/v1/jobs", json={"dataset": "iris"}, headers=bob | once).json()["id"] != job


@pytest.mark.parametrize("streamed", [False, True])
def test_a_large_body_gets_413(api, streamed):
    settings().max_json_bytes = settings().max_upload_bytes = 1000
    body = b'{"dataset": "%s"}' % (b"x" * 1000)
    assert api.post("/v1/jobs", content=iter([body]) if streamed else body).status_code == 413
    assert api.post("/v1/datasets", files={"file": ("t.csv", TABLE * 10)}).status_code == 413


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ('"modules": ' + "[" * 40 + "]" * 40, "nested deeper than the limit of 32"),
        ('"modules": ' + "[" * 100_000 + "]" * 100_000, "recursion limit"),
        ('"seed": NaN', "strict JSON"),
        ('"seed": 1e999', "too large"),
        ('"population": {"modules": 1000000}', "population.modules"),
        ('"population": {"blueprints": 1000, "genomes_per_blueprint": 100}', "the most is 10000"),
        ('"limits": {"parameters": 1000000000000}', "limits.parameters"),
        ('"modules": {"DenseDropout": {"units": 1000000000}}', "units"),
    ],
    ids=lambda value: value[:20],
)
def test_a_request_past_a_limit_gets_422(api, fields, cause):
    body = f'{{"dataset": "iris", {fields}}}'
    reply = api.post("/v1/jobs", content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]


def test_open_jobs_are_limited_for_each_owner_even_when_posted_together(either_database):
    settings().max_open_jobs = 2
    with TestClient(app, headers={"Authorization": f"Bearer {KEY}"}) as api, ThreadPoolExecutor(8) as pool:

        def submit(headers=None):
            return api.post("/v1/jobs", json={"dataset": "iris"}, headers=headers).status_code

        assert sorted(pool.map(submit, [None] * 8)) == [202] * 2 + [429] * 6
        assert submit(new_key("bob")) == 202
        api.post(f"/v1/jobs/{api.get('/v1/jobs').json()['items'][0]['id']}/cancel")
        assert submit() == 202
