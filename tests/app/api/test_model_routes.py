from sqlalchemy import func, select

from app.api import models
from app.store import tables
from app.store.database import reading, writing


def job_with_a_model(api):
    job_id = api.post("/v1/jobs", json={"dataset": "iris"}).json()["id"]
    with writing() as session:
        session.add(tables.Model(id="1", job_id=job_id, candidate=1, description={}, result={}))
        session.flush()
        session.get_one(tables.Job, job_id).model_id = "1"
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
