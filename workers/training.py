"""The `train` task: carry out one order and record how it went."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from sqlalchemy import delete
from sqlalchemy.orm import Session

from app import broker
from app.errors import Problem
from app.evolution.state import Genome
from app.search import metrics
from app.search.records import Order
from app.search.schedule import SHORTEST_TRAINING
from app.store import evaluations, files, jobs, tasks
from app.store.database import now, writing
from app.store.evaluations import Outcome
from app.store.tables import Candidate, Evaluation, Job, Task
from workers.jobs import Setup, fail_job, setup
from workers.lease import Lease
from workers.networks import problems
from workers.networks.evaluation import Assignment, evaluate

SECONDS_PAST_A_LIMIT = 10
SHORTEST_FIRST_TRAINING = 1.0


@dataclass(frozen=True)
class Briefing:
    genome: Genome
    identity: str
    """What the training's seed derives from."""
    score_to_keep: float
    ends_at: float | None = None
    pace: list[list[float]] | None = None
    """In a replay, how the clock compressed the original training."""


def run(lease: Lease) -> None:
    task, order = lease.task, Order.model_validate(lease.task.request["order"])
    job = setup(str(task.job_id))
    if (briefing := _begin(task, job, order)) is None:
        return
    try:
        problem = problems.load(job.dataset, job.profile, job.config.seed)
    except files.StorageError:
        raise
    except Problem as error:
        fail_job(task, str(error))
        return
    ends_at = briefing.ends_at and max(briefing.ends_at, time.monotonic() + SHORTEST_TRAINING)
    lease.allow(
        job.config.limits.seconds + SECONDS_PAST_A_LIMIT
        if ends_at is None
        else _allowance(job, order, ends_at)
    )
    assignment = Assignment(briefing.genome, briefing.identity, order, ends_at, briefing.pace)
    outcome, weights = evaluate(problem, job.config, job.types, assignment, lease.check)
    score = outcome.fitness and outcome.fitness * metrics.direction(job.config.metric)
    if score is not None and (order.stage == "final" or score >= briefing.score_to_keep):
        outcome.weights = f"{files.job_folder(job.id)}/weights/{task.id}-{task.attempt}.npz"
        files.put_arrays(outcome.weights, {str(place): array for place, array in enumerate(weights)})
    else:
        outcome.errors = None
    try:
        _record(task, order, outcome)
    except tasks.LeaseLost:
        if outcome.weights:
            files.remove(outcome.weights)
        raise


def fail(task: Task, failure: str, message: str) -> None:
    _record(task, Order.model_validate(task.request["order"]), Outcome(failure=failure, error=message))


def _allowance(job: Setup, order: Order, ends_at: float) -> float:
    """When a timed training counts as hung."""
    planned = min(order.seconds or float("inf"), ends_at - time.monotonic())
    return min(job.config.limits.seconds, 3 * planned) + SECONDS_PAST_A_LIMIT


def _begin(task: Task, job_setup: Setup, order: Order) -> Briefing | None:
    """None if there is nothing to train: the time is up, or an identical genome has been trained."""
    with _settling(task) as (session, job):
        if not tasks.renew(session, task):
            raise tasks.LeaseLost
        moment = now(session)
        jobs.start(job, moment)
        candidate = session.get_one(Candidate, (job.id, order.candidate))
        classic = job_setup.config.strategy == "classic"
        briefing = Briefing(
            genome=Genome.model_validate(candidate.genome),
            identity=str(candidate.number) if classic else candidate.digest,
            score_to_keep=evaluations.score_to_keep(session, job.id),
        )
        if source := task.request.get("replays"):
            return _replayed(session, job, task, briefing, session.get(Evaluation, (source, order.number)))
        deadline = task.request["deadline"]
        left = None if deadline is None else deadline - jobs.spent(job, moment).seconds
        if left is not None and left < SHORTEST_TRAINING and (job.best or job.failed):
            tasks.finish(session, task)
            session.execute(delete(Task).where(Task.job_id == job.id, Task.slot.is_(None)))
            return None
        reusable = not classic and order.stage != "final"
        if reusable and (outcome := evaluations.earlier(session, job.id, candidate.digest, order)):
            tasks.finish(session, task)
            evaluations.record(session, job, order, outcome)
            return None
        if order.stage == "screening":
            candidate.status = "running"
        if left is None:
            return briefing
        return replace(
            briefing, ends_at=time.monotonic() + max(left, 0 if job.best else SHORTEST_FIRST_TRAINING)
        )


def _replayed(
    session: Session, job: Job, task: Task, briefing: Briefing, original: Evaluation | None
) -> Briefing | None:
    """A training that the original had no time for is skipped, and one that failed is not tried again."""
    if original and not original.failure:
        return replace(briefing, pace=original.pace)
    tasks.finish(session, task)
    if original:
        outcome = Outcome(failure=original.failure, error=original.error)
        evaluations.record(session, job, Order.model_validate(original.order), outcome)
    return None


def _record(task: Task, order: Order, outcome: Outcome) -> None:
    with _settling(task) as (session, job):
        tasks.finish(session, task)
        evaluations.record(session, job, order, outcome)


@contextmanager
def _settling(task: Task) -> Iterator[tuple[Session, Job]]:
    """A transaction on the locked job. Whoever ends the job's last task has it advanced."""
    with writing() as session:
        job = jobs.of_task(session, task, lock=True)
        yield session, job
        advancing = [] if tasks.remaining(session, job.id) else jobs.advance(session, job)
    broker.announce("control", advancing)
