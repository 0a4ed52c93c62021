"""A job's course across a resumption, with the real planner and store, and made-up trainings."""

import pytest
from sqlalchemy import select

from app.store import tables
from app.store.database import reading
from tests.support.simulation import Run, breaks, learns
from tests.support.tables import HEADER, as_text, customers

POPULATION = {"blueprints": 4, "modules": 4, "genomes_per_blueprint": 1}


def start(api, **settings):
    request = {"dataset": "iris", "population": POPULATION, "budget": {"generations": 1}}
    return Run.start(api, **request | {"modules": {"DenseBlock": {}}} | settings)


def screened(orders):
    return sum(order.rung == "screening" for order in orders)


def alone(api, origin):
    """A finished search's candidate, as a job of its own that has not begun."""
    (search := start(api)).work()
    candidate = f"candidates/{search.job()['best']['id']}"
    if origin == "in full":
        return Run(api, search.post(f"{candidate}/train")["id"])
    return start(api, tfne_genotype=api.get(f"{search.path}/{candidate}/tfne-genotype").json())


@pytest.mark.parametrize(
    ("strategy", "trainings", "expected"),
    [("classic", 1, 3), ("classic", 4, 4), ("adaptive", 4, 4), ("adaptive", 5, 4)],
    ids=["in a generation", "before its closing", "before its promotion", "after its promotion"],
)
def test_one_more_generation_tries_new_candidates_wherever_the_job_stopped(
    api, strategy, trainings, expected
):
    run = start(api, strategy=strategy, budget={"generations": 99})
    run.work(trainings)
    run.post("cancel")
    run.post("resume", budget={"generations": 1})
    assert screened(run.work()) == expected
    assert run.job()["status"] == "succeeded"


@pytest.mark.parametrize("trainings", [1, 4])
@pytest.mark.parametrize("candidates", [2, 6])
def test_a_new_number_of_candidates_is_kept_to(api, trainings, candidates):
    run = start(api, budget={"generations": 99})
    run.work(trainings)
    run.post("cancel")
    run.post("resume", budget={"candidates": candidates})
    assert screened(run.work()) == candidates


def test_without_a_new_budget_the_old_one_is_finished(api):
    run = start(api, strategy="classic", budget={"generations": 2})
    run.work(4)
    run.post("cancel")
    run.post("resume")
    assert screened(run.work()) == 4


@pytest.mark.parametrize("origin", ["in full", "genotype"])
@pytest.mark.parametrize("budget", [None, {"seconds": 600}, {"generations": 5}])
def test_a_job_of_one_network_resumes_by_training_it_longer(api, origin, budget):
    run = alone(api, origin)
    last = run.work()[-1]
    for _ in range(2):
        run.post("resume", budget=budget)
        (longer,) = run.work()
        assert (longer.candidate, longer.inherits) == (1, last.number)
        assert longer.epochs >= 2 * last.epochs
        assert (run.job()["status"], run.job()["progress"]["evaluated"]) == ("succeeded", 1)
        last = longer


@pytest.mark.parametrize("origin", ["in full", "genotype"])
def test_a_job_whose_one_network_failed_tries_the_same_again(api, origin):
    run = alone(api, origin)
    run.work(train=breaks)
    run.post("resume", budget={"generations": 5})
    assert screened(run.work()) == 1
    with reading() as session:
        first, second = session.scalars(select(tables.Candidate.digest).filter_by(job_id=run.id))
    assert (first, run.job()["status"]) == (second, "succeeded")


@pytest.mark.parametrize("strategy", ["classic", "adaptive"])
def test_a_job_whose_trainings_all_fail_after_resuming_fails(api, strategy):
    (run := start(api, strategy=strategy)).work()
    run.post("resume")
    run.work(train=breaks)
    job = run.job()
    assert (job["status"], job["model_id"]) == ("failed", "made-up")
    assert "It broke." in job["error"]

    run.post("resume")
    assert (
        screened(run.work(train=lambda order, *more: (breaks if order.number % 2 else learns)(order, *more)))
        == 4
    )
    assert run.job()["status"] == "succeeded"


def test_nothing_more_is_trained_on_a_deleted_upload(api):
    upload = api.post("/v1/datasets", files={"file": as_text([HEADER, *customers()])}).json()["id"]
    (run := start(api, dataset=upload)).work()
    api.delete(f"/v1/datasets/{upload}").raise_for_status()
    for action in ("resume", "replay", f"candidates/{run.job()['best']['id']}/train"):
        reply = api.post(f"{run.path}/{action}")
        assert (reply.status_code, "was deleted" in reply.json()["detail"]) == (409, True), action
    assert [job["status"] for job in api.get("/v1/jobs").json()["items"]] == ["succeeded"]
