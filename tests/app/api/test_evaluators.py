import pytest
from sqlalchemy import select, update

from app.store import offers, tables
from app.store.database import reading, writing
from workers.slot import Slot

EXTERNAL = {"evaluator": "external", "input_shape": [4], "output_shape": [2], "budget": {"candidates": 2}}


@pytest.fixture
def job(api):
    path = api.post("/v1/jobs", json=EXTERNAL).headers["Location"]
    Slot("control", "in-process").drain()
    return path


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"dataset": "iris"}, "dataset"),
        ({"input_shape": None}, "input_shape"),
        ({"output_shape": [0]}, "output_shape"),
        ({"metric": "accuracy"}, "metric"),
        ({"modules": {"Forest": {}}}, "modules.Forest"),
        ({"modules": {"ConvBlock": {}}}, "modules.ConvBlock"),
        ({"training": {"cross_validation": True}}, "training.cross_validation"),
        ({"training": {"genes": {"numeric_bins": 8}}}, "training.genes"),
        ({"output_layers": [{"class_name": "Dense", "config": {"units": 3}}]}, "output_layers"),
        ({"evaluator": "internal", "dataset": "iris"}, "input_shape"),
        ({"evaluator": "internal"}, "dataset"),
    ],
)
def test_a_setting_that_the_evaluator_cannot_follow_is_refused(api, changes, field):
    reply = api.post("/v1/jobs", json=EXTERNAL | changes)
    assert reply.status_code == 422
    assert reply.json()["errors"][0]["field"].startswith(field)


def test_only_an_external_job_takes_callers(api):
    assert api.post("/v1/jobs", json={"dataset": "iris", "metric": "fitness"}).status_code == 422
    path = api.post("/v1/jobs", json={"dataset": "iris"}).headers["Location"]
    assert api.post(f"{path}/ask").status_code == 409


def test_a_tell_names_one_of_the_jobs_trials_and_one_outcome(api, job):
    trial = api.post(f"{job}/ask").json()["items"][0]["id"]
    for wrong in (trial + "9" * 12, trial[:-1] + "0", "0" + trial, "trial"):
        assert api.post(f"{job}/tell", json={"trial": wrong, "fitness": 1}).status_code == 404
    for outcome in ({}, {"fitness": 1, "error": "both"}, {"fitness": "high"}, {"fitness": True}):
        assert api.post(f"{job}/tell", json={"trial": trial} | outcome).status_code == 422
    misplaced = {"content": '{"trial": NaN, "error": NaN}', "headers": {"Content-Type": "application/json"}}
    assert api.post(f"{job}/tell", **misplaced).status_code == 422
    assert api.get(f"{job}/candidates/best/network").status_code == 409


def test_a_trial_that_silences_every_caller_fails(api, job):
    assert len(api.post(f"{job}/ask?count=5").json()["items"]) == 2
    with writing() as session:
        first = session.scalar(select(tables.Task.id).order_by(tables.Task.id))
        session.execute(update(tables.Task).filter_by(id=first).values(losses=offers.MOST_SILENCES))
        offers.reconcile(session)
    with reading() as session:
        assert session.scalars(select(tables.Candidate.failure).order_by("number")).all() == ["crashed", None]
