import io

from sqlalchemy import func, select

from app.api import models
from app.store import files, tables
from app.store.database import reading, writing

RESULT = {"metric": "accuracy", "validation": 1, "baseline": 0.3, "test_rows": 9, "test_metrics": {}}
RESULT |= {"candidate": "c", "members": 1, "parameters": 5}


def job_with_a_model(api, current="1", others=()):
    job_id = api.post("/v1/jobs", json={"dataset": "iris"}).json()["id"]
    with writing() as session:
        for name in (current, *others):
            own = {"description": {"name": name}, "result": RESULT | {"test": int(name) / 10}}
            session.add(tables.Model(id=name, job_id=job_id, candidate=1, **own))
            files.put(files.model_key(job_id, name), io.BytesIO(name.encode()))
        session.get_one(tables.Job, job_id).model_id = current
    return job_id


def test_without_a_worker_the_reply_says_so_and_no_input_is_kept(api, monkeypatch):
    monkeypatch.setattr(models, "SECONDS_FOR_A_RESTART", 0)
    reply = api.post(f"/v1/jobs/{job_with_a_model(api)}/predict", json={"inputs": [[1, 2, 3, 4]]})
    assert reply.status_code == 503 and "neatwork worker" in reply.json()["detail"]
    with reading() as session:
        assert session.scalar(select(func.count(tables.Operation.id))) == 0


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
    assert api.get(f"{path}/model/description?model=1").json() == {"name": "1"}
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
