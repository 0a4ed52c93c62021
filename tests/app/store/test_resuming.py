"""A job's course across a resumption, with the real planner and store, and made-up trainings."""

import pytest
from sqlalchemy import select

from app.search.records import Order
from app.store import jobs, tables, tasks, trials
from app.store.database import reading, writing
from app.store.trials import Outcome
from tests.support.tables import HEADER, as_text, customers
from workers import breeding
from workers.lease import Lease

POPULATION = {"blueprints": 4, "modules": 4, "genomes_per_blueprint": 1}


def learns(order):
    sizes = {"parameters": 10, "flops": 10}
    fitness = 1 - 1 / (1 + order.number)
    return Outcome(
        fitness,
        1 - fitness,
        epochs=order.epochs,
        seconds=order.number / 1000,
        weights=f"w/{order.number}",
        **sizes,
    )


def breaks(order):
    return Outcome(failure="error", error="It broke.")


class Run:
    """Stands in for the workers of one job."""

    def __init__(self, api, job_id):
        self.api, self.id, self.path = api, job_id, f"/v1/jobs/{job_id}"

    def post(self, action, **body):
        return self.api.post(f"{self.path}/{action}", json=body).raise_for_status().json()

    def job(self):
        return self.api.get(self.path).json()

    def work(self, trainings=None, outcome=learns):
        """Until no task is left, or just after so many trainings. Returns their orders."""
        orders = []
        while len(orders) != trainings and (task := _claim()):
            if task.kind == "advance":
                breeding.run(Lease(task))
            elif task.kind == "deliver":
                _deliver(task)
            else:
                orders.append(_train(task, outcome))
        return orders


def _claim():
    with writing() as session:
        return tasks.claim(session, "control", "slot") or tasks.claim(session, "train", "slot")


def _train(task, outcome):
    order = Order.model_validate(task.request["order"])
    result = outcome(order)
    with writing() as session:
        job = jobs.finish_task(session, task)
        trials.record(session, job, order, result)
        if not tasks.remaining(session, job.id):
            jobs.advance(session, job)
    return order


def _deliver(task):
    with writing() as session:
        job = jobs.finish_task(session, task)
        job.stage, job.model_id = None, "made-up"
        if job.status in jobs.OPEN:
            jobs.end(session, job, "succeeded")


def start(api, **settings):
    request = {"dataset": "iris", "population": POPULATION, "budget": {"generations": 1}} | settings
    return Run(api, api.post("/v1/jobs", json=request).raise_for_status().json()["id"])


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
    run.work(outcome=breaks)
    run.post("resume", budget={"generations": 5})
    assert screened(run.work()) == 1
    with reading() as session:
        first, second = session.scalars(select(tables.Candidate.digest).filter_by(job_id=run.id))
    assert (first, run.job()["status"]) == (second, "succeeded")


@pytest.mark.parametrize("strategy", ["classic", "adaptive"])
def test_a_job_whose_trainings_all_fail_after_resuming_fails(api, strategy):
    (run := start(api, strategy=strategy)).work()
    run.post("resume")
    run.work(outcome=breaks)
    job = run.job()
    assert (job["status"], job["model_id"]) == ("failed", "made-up")
    assert "It broke." in job["error"]

    run.post("resume")
    assert screened(run.work(outcome=lambda order: (breaks if order.number % 2 else learns)(order))) == 4
    assert run.job()["status"] == "succeeded"


def test_a_twins_copied_score_does_not_hide_that_every_training_failed(api):
    (run := start(api)).work()

    def copied_or_broken(order):
        with writing() as session:
            twin = session.get_one(tables.Candidate, (run.id, order.candidate))
            if order.candidate == 5:
                twin.digest = session.get_one(tables.Candidate, (run.id, 1)).digest
            return order.rung == "screening" and trials.earlier(session, run.id, twin.digest, order)

    run.post("resume")
    run.work(outcome=lambda order: copied_or_broken(order) or breaks(order))
    assert run.job()["status"] == "failed"


def test_nothing_more_is_trained_on_a_deleted_upload(api):
    upload = api.post("/v1/datasets", files={"file": as_text([HEADER, *customers()])}).json()["id"]
    (run := start(api, dataset=upload)).work()
    api.delete(f"/v1/datasets/{upload}").raise_for_status()
    for action in ("resume", "replay", f"candidates/{run.job()['best']['id']}/train"):
        reply = api.post(f"{run.path}/{action}")
        assert (reply.status_code, "was deleted" in reply.json()["detail"]) == (409, True), action
    assert [job["status"] for job in api.get("/v1/jobs").json()["items"]] == ["succeeded"]
