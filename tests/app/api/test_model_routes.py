import io

from sqlalchemy import func, select

from app.api import serving
from app.datasets import builtin
from app.store import exchanges, files, leftovers, tables
from app.store.database import reading, writing

PROFILE = builtin.PROFILES["iris"].model_dump(mode="json")
RESULT = {"metric": "accuracy", "validation": 1, "baseline": 0.3, "test_rows": 9, "test_metrics": {}}
RESULT |= {"candidate": "c", "members": 1, "parameters": 5}


def job_with_a_model(api, current="1", others=()):
    job_id = api.post("/v1/jobs", json={"dataset": "iris"}).json()["id"]
    with writing() as session:
        for name in (current, *others):
            own = {
                "description": {"name": name, "profile": PROFILE},
                "result": RESULT | {"test": int(name) / 10},
            }
            session.add(tables.Model(id=name, job_id=job_id, candidate=1, **own))
            files.put(files.model_key(job_id, name), io.BytesIO(name.encode()))
        session.get_one(tables.Job, job_id).model_id = current
    return job_id


def test_without_a_worker_the_reply_says_so_and_no_input_is_kept(api, monkeypatch):
    monkeypatch.setattr(serving, "SECONDS_FOR_A_RESTART", 0)
    reply = api.post(f"/v1/jobs/{job_with_a_model(api)}/predict", json={"inputs": [[1, 2, 3, 4]]})
    assert reply.status_code == 503 and "neatwork worker" in reply.json()["detail"]
    with reading() as session:
        assert session.scalar(select(func.count(tables.Operation.id))) == 0
    assert files.names(exchanges.FOLDER) == set()


def test_what_a_killed_api_left_of_a_prediction_goes_once_nobody_waits_for_it(api, monkeypatch):
    ids = {state: tables.new_id() for state in ("never submitted", "running", "succeeded")}
    with writing() as session:
        for state, each in ids.items():
            exchanges.ask(each, b"{}")
            if state != "never submitted":
                session.add(tables.Operation(id=each, owner="o", kind="predict", request={}, status=state))
    exchanges.reply(ids["succeeded"], b"{}")
    exchanges.reply(tables.new_id(), b"Its caller has given up.")
    exchanges.Abandoned().remove()
    assert len(files.names(exchanges.FOLDER)) == 4
    monkeypatch.setattr(leftovers, "LEASES_OF_GRACE", 0)
    files.put(f"{exchanges.FOLDER}/2024-rates.csv", io.BytesIO(b"a user's own"))
    exchanges.Abandoned().remove()
    assert files.names(exchanges.FOLDER) == {f"{ids['running']}.request", "2024-rates.csv"}
    with reading() as session:
        assert session.scalars(select(tables.Operation.id)).all() == [ids["running"]]


def test_too_many_values_are_refused_with_the_numbers_and_without_a_worker(api):
    job_id = job_with_a_model(api)
    reply = api.post(f"/v1/jobs/{job_id}/predict", json={"inputs": [0] * 250_001})
    assert reply.status_code == 413
    for part in ("250,001 answers of 4", "1,000,004", "1,000,000", "at most 250,000", f"{job_id}/batches"):
        assert part in reply.json()["detail"]


def test_an_unknown_format_is_refused_with_the_known_ones(api):
    reply = api.get(f"/v1/jobs/{job_with_a_model(api)}/model?format=h5")
    assert reply.status_code == 422 and "savedmodel" in reply.json()["detail"]


def test_every_model_is_listed_and_the_current_one_is_named(api):
    job_with_a_model(api, "9")
    path = f"/v1/jobs/{job_with_a_model(api, '2', others='13')}"
    first = api.get(f"{path}/models", params={"limit": 2}).json()
    rest = api.get(f"{path}/models", params={"cursor": first["next"]}).json()
    listed = [(m["id"], m["current"], m["result"]["test"]) for m in first["items"] + rest["items"]]
    assert listed == [("3", False, 0.3), ("2", True, 0.2), ("1", False, 0.1)]
    assert api.get(path).json()["model_id"] == "2"


def test_a_model_is_picked_by_its_id_among_the_jobs_own(api):
    job_with_a_model(api, "9")
    path = f"/v1/jobs/{job_with_a_model(api, '2', others='1')}"
    assert [api.get(f"{path}/model{query}").text for query in ("", "?model=1")] == ["2", "1"]
    assert api.get(f"{path}/model/description?model=1").json()["name"] == "1"
    assert api.get(f"{path}/model?model=9").status_code == 404
    assert api.get(f"{path}/model/description?model=9").status_code == 404
    assert api.post(f"{path}/predict?model=9", json={"inputs": [[1, 2, 3, 4]]}).status_code == 404


def test_a_model_whose_file_is_lost_is_refused_in_words(api):
    files.remove(files.job_folder(job_id := job_with_a_model(api)))
    reply = api.get(f"/v1/jobs/{job_id}/model")
    assert reply.status_code == 409
    assert reply.json()["detail"] == "The file of the job's model is missing from the service's storage."


def test_an_external_job_points_to_its_best_network(api):
    request = {"evaluator": "external", "input_shape": [4], "output_shape": [2], "budget": {"candidates": 5}}
    path = f"/v1/jobs/{api.post('/v1/jobs', json=request).json()['id']}"
    for reply in (api.get(f"{path}/model/explanation"), api.post(f"{path}/predict", json={"inputs": [[1]]})):
        assert reply.status_code == 409 and "trained by the caller" in reply.json()["detail"]
        assert f"{path}/candidates/best/network" in reply.json()["detail"]
