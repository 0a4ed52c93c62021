"""Whatever strikes a deployment, a job ends as an undisturbed one does."""

import os
import re
import signal
from contextlib import ExitStack, contextmanager

import psutil
import pytest
import redis

from tests.support import servers
from tests.support.deployment import ROLES, Deployment
from tests.support.service import KEY, runs, until

pytestmark = pytest.mark.timeout(900)

SMALL = {"units": {"min": 4, "max": 32, "step": 1}}
JOB = {
    "dataset": "iris",
    "seed": 3,
    "budget": {"generations": 3},
    "population": {"blueprints": 3, "modules": 6, "genomes_per_blueprint": 2},
    "training": {"epochs": 2, "cross_validation": False},
    "modules": {"Gated": SMALL},
}
ONE_CANDIDATE = JOB | {
    "strategy": "classic",
    "budget": {"candidates": 1},
    "modules": {"DenseDropout": SMALL},
}
on_postgresql = pytest.mark.parametrize("deployment", ["clustered"], indirect=True)
on_both = pytest.mark.parametrize("deployment", ["clustered", "embedded"], indirect=True)


@pytest.fixture(scope="module")
def deployments(tmp_path_factory):
    """Starts each kind once. Its PostgreSQL and Redis are its own, because tests stop them."""
    started = {}

    def start(kind):
        postgres = broker = None
        environment = {}
        if kind == "clustered":
            if not servers.INSTALLED:
                pytest.skip("needs Debian's postgresql and redis-server")
            postgres, broker = stack.enter_context(servers.Postgres()), stack.enter_context(servers.Redis())
            environment = servers.cluster_environment(postgres, broker)
        deployment = Deployment(tmp_path_factory.mktemp(kind), environment)
        stack.callback(deployment.kill)
        deployment.postgres, deployment.redis = postgres, broker
        deployment.start().settle()
        deployment.undisturbed = history(deployment, deployment.submit(JOB))
        return deployment

    with ExitStack() as stack:
        yield lambda kind: started.get(kind) or started.setdefault(kind, start(kind))


@pytest.fixture
def deployment(request, deployments):
    deployment = deployments(request.param)
    deployment.start()
    yield deployment
    for job in deployment.start().items("/v1/jobs"):
        deployment.http.delete(f"/v1/jobs/{job['id']}")


def history(deployment, job_id):
    job = deployment.wait(job_id)
    assert job["status"] == "succeeded", job["error"]
    query = "SELECT number, candidate, stage, fitness, loss FROM evaluations WHERE job_id = :job ORDER BY 1"
    return deployment.outcome(job_id), deployment.rows(query, job=job_id)


@contextmanager
def disturbed(deployment):
    """A job that moves only when the test lets it, and afterwards must end like the undisturbed one."""
    with deployment.gate.during("closed"):
        job_id = deployment.submit(JOB)
        yield job_id
    assert history(deployment, job_id) == deployment.undisturbed


@contextmanager
def frozen(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in filter(runs, pids):
            os.kill(pid, signal.SIGCONT)


@on_both
def test_a_job_survives_kill_9_of_each_process_and_of_all(deployment):
    (candidates, evaluated, _), _ = deployment.undisturbed
    assert len(candidates) == evaluated == 18
    with disturbed(deployment) as job_id:
        slot = deployment.hold_later_training(job_id)
        deployment.processes[deployment.role_of(slot)].kill()
        until(lambda: not runs(slot))

        deployment.gate.hold("breeding")
        deployment.kill("control")
        deployment.start()

        os.kill(deployment.hold_later_training(job_id), signal.SIGKILL)

        deployment.kill("api")
        deployment.hold_later_training(job_id)

        deployment.kill()
        deployment.start()
        assert deployment.job(job_id)["status"] == "running"


@on_both
def test_a_job_survives_a_frozen_worker_doubled_messages_and_full_storage(deployment):
    gate = deployment.gate
    deployment.settle()
    with gate.during("twice"), disturbed(deployment) as job_id:
        with gate.during("full"):
            until(lambda: gate.let_through("training", "breeding") or storage_failures(deployment, job_id))
            upload = {"file": ("a.csv", "x,y\n" + "".join(f"{n},{n % 2}\n" for n in range(40)))}
            reply = deployment.http.post("/v1/datasets", files=upload, data={"target": "y"})
            assert reply.status_code == 503
            assert "No space left" in reply.json()["detail"]
            deployment.wait(job_id, lambda job: "No space left" in (job["waiting"] or ""))

        slot = deployment.hold_later_training(job_id)
        task = deployment.task_of(slot)
        with frozen_between_transactions(deployment, psutil.Process(slot).ppid(), slot):
            unfinished = "SELECT id FROM tasks WHERE id = :id"
            until(lambda: gate.let_through("training") or not deployment.rows(unfinished, id=task.id))
    assert (gate.folder / "doubled").exists() == bool(deployment.redis), "Only a broker carries messages."


def storage_failures(deployment, job_id):
    retries = deployment.events("task will be tried again")
    return [event for event in retries if event["job_id"] == job_id and "No space left" in event["error"]]


@contextmanager
def frozen_between_transactions(deployment, *pids):
    """SQLite has one write lock, and a process frozen with it in hand would stop all others."""
    with ExitStack() as stack:
        with deployment.database.connect() as connection:
            if deployment.postgres is None:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            stack.enter_context(frozen(*pids))
        yield


@on_postgresql
def test_a_job_survives_outages_of_redis_and_postgresql(deployment):
    with disturbed(deployment) as job_id:
        deployment.gate.hold("breeding")
        deployment.redis.stop()
        deployment.gate.let_through("breeding")
        deployment.redis.start()
        deployment.hold_later_training(job_id)

        with frozen(deployment.redis.process.pid):
            newcomer = deployment.submit(ONE_CANDIDATE)
            assert deployment.job(newcomer)["status"] == "queued"
            assert deployment.http.get("/readyz").status_code == 503
            deployment.hold_later_training(job_id)

        deployment.postgres.stop()
        try:
            assert deployment.http.get(f"/v1/jobs/{job_id}").status_code == 503
            known = len(deployment.events("task will be tried again"))
            until(
                lambda: (
                    deployment.gate.let_through("training")
                    or len(deployment.events("task will be tried again")) > known
                )
            )
        finally:
            deployment.postgres.start()
    assert deployment.wait(newcomer)["status"] == "succeeded"
    with redis.from_url(deployment.redis.url) as client:
        until(lambda: sum(each["cmd"] == "brpop" for each in client.client_list()) == len(ROLES))
        until(lambda: client.llen("control") + client.llen("train") == 0)


@on_postgresql
def test_a_small_job_overtakes_a_huge_one_and_cancelling_frees_stuck_slots(deployment):
    deployment.settle()
    with deployment.gate.during("closed"):
        huge = deployment.submit(JOB | {"population": {"blueprints": 50, "genomes_per_blueprint": 4}})
        slot, _ = deployment.gate.hold("training", count=2)
        small = deployment.submit(ONE_CANDIDATE)
        deployment.wait(small, lambda job: job["stage"] == "search")

        def small_has_run():
            (deployment.gate.folder / f"training.{slot}").unlink(missing_ok=True)
            return deployment.job(small)["progress"]["evaluated"]

        until(small_has_run)
        assert deployment.job(huge)["progress"]["evaluated"] <= 3

        stuck = deployment.gate.hold("training", count=2)
        assert deployment.call("POST", f"/v1/jobs/{huge}/cancel")["status"] == "cancelled"
        until(lambda: not any(map(runs, stuck)))


@on_postgresql
def test_sigterm_hands_work_back_and_a_job_without_workers_says_so(deployment):
    deployment.settle()
    with deployment.gate.during("closed"):
        job_id = deployment.submit(JOB)
        deployment.gate.hold("training", count=2)
        for role in ("first", "second"):
            deployment.processes[role].terminate()
            assert deployment.processes[role].wait() == 0
        assert set(deployment.rows("SELECT slot, crashes FROM tasks")) == {(None, 0)}
        assert "No train worker is running" in deployment.job(job_id)["waiting"]
    deployment.start()
    assert history(deployment, job_id) == deployment.undisturbed


@on_postgresql
def test_candidates_that_hang_or_kill_their_process_fail_alone(deployment):
    request = ONE_CANDIDATE | {
        "budget": {"generations": 1},
        "population": {"blueprints": 4, "modules": 100, "genomes_per_blueprint": 1},
        "limits": {"seconds": 10},
        "modules": {"Treacherous": SMALL},
    }
    job = deployment.run(request, seconds=600)
    candidates = deployment.items(f"/v1/jobs/{job['id']}/candidates")
    assert job["status"] == "succeeded"
    errors = {each["failure"]: each["error"] for each in candidates}
    assert set(errors) == {None, "crashed", "timeout"}
    assert re.match(r"Its worker process died or stopped answering [456] times\.", errors["crashed"])
    for text in (errors["crashed"], job["notes"][-1]):
        assert re.search(r"for lack of memory\. It was last seen holding 1,\d{3} MB of the [\d,]+ MB", text)
    assert errors["timeout"] == "It was still running after 20 s."


@on_postgresql
def test_a_short_job_and_a_cancelled_jobs_model_wait_for_no_long_training_of_anothers(deployment):
    """It comes late, since a test after it would wait for the spare slot to end."""
    deployment.settle()
    bob = deployment.as_owner("bob")
    with disturbed(deployment):
        long = deployment.gate.hold("training", count=2)
        before = list(map(deployment.task_of, long))
        short = bob.submit(ONE_CANDIDATE)
        assert "busy with other work" in until(lambda: bob.job(short)["waiting"])
        assert bob.wait(short)["status"] == "succeeded"

        endless = bob.submit(ONE_CANDIDATE | {"budget": {"generations": 10_000}})
        bob.wait(endless, lambda job: job["best"])
        bob.call("POST", f"/v1/jobs/{endless}/cancel")
        bob.wait(endless, lambda job: job["model_id"])
        after = map(deployment.task_of, long)
        assert [(task.id, task.attempt) for task in after] == [(task.id, task.attempt) for task in before]


@on_postgresql
def test_logs_name_jobs_and_hold_no_key(deployment):
    assert all(event["job_id"] for event in deployment.events("job advanced"))
    assert any("job_id" in event for event in deployment.events("request"))
    assert KEY not in deployment.log.read_text()
