"""The `train` task: carry out one order and record how it went."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from sqlalchemy import delete
from sqlalchemy.orm import Session, undefer

from app import broker
from app.errors import Problem
from app.evolution.state import Genome
from app.search.records import Order
from app.search.schedule import SHORTEST_TRAINING
from app.store import files, jobs, tasks, trials
from app.store.database import autocommitting, now, reading, writing
from app.store.tables import Candidate, Job, Task, Trial
from app.store.trials import Outcome
from app.targets import metrics
from workers.jobs import Setup, fail_job, setup
from workers.lease import Lease
from workers.networks import pipelines, scoring
from workers.networks.trial import Assignment, evaluate

SECONDS_PAST_A_LIMIT = 10
SHORTEST_FIRST_TRAINING = 1.0


def run(lease: Lease) -> None:
    task, order = lease.task, Order.model_validate(lease.task.request["order"])
    job = setup(str(task.job_id))
    if (assignment := _begin(task, job, order)) is None:
        return
    try:
        pipeline = pipelines.load(job.dataset, job.profile, job.config)
        scoring.check_scorable(pipeline, job.config.metric)
    except files.StorageError:
        raise
    except Problem as error:
        fail_job(task, str(error))
        return
    ends_at = assignment.ends_at and max(assignment.ends_at, time.monotonic() + SHORTEST_TRAINING)
    lease.allow(_allowance(job, order, ends_at))
    with reading() as session:
        score_to_keep = trials.score_to_keep(session, job.id)
        parent = session.get_one(Trial, (job.id, order.inherits)) if order.inherits else None
    inherited = files.weights(parent.weights) if parent and parent.weights else None
    assignment = replace(assignment, ends_at=ends_at, inherited=inherited)
    outcome, weights = evaluate(pipeline, job.config, job.types, assignment, lease.check)
    score = outcome.fitness and outcome.fitness * metrics.direction(job.config.metric)
    if score is not None and (order.rung == "final" or score >= score_to_keep):
        outcome.weights = f"{files.job_folder(job.id)}/weights/{task.id}-{task.attempt}.npz"
        files.put_weights(outcome.weights, weights)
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


def _allowance(job: Setup, order: Order, ends_at: float | None) -> float:
    """When a training counts as hung."""
    planned = min(order.seconds or math.inf, ends_at - time.monotonic()) if ends_at else math.inf
    return min(job.config.limits.seconds, 3 * planned) + SECONDS_PAST_A_LIMIT


def _begin(task: Task, job_setup: Setup, order: Order) -> Assignment | None:
    """None if there is nothing to train. It rarely locks the job, as all slots begin a generation at once."""
    with reading() as session:
        job = jobs.of_task(session, task)
        outset = _outset(session, job, job_setup, task, order)
    if job.status != "running":
        with writing() as session:
            job = jobs.of_task(session, task, lock=True)
            if not tasks.renew(session, task):
                raise tasks.LeaseLost
            jobs.start(job, now(session))
    if isinstance(outset, Assignment):
        with autocommitting() as session:
            trials.mark_running(session, job.id, order.candidate)
        return outset
    if outset:
        _record(task, order, outset)
    else:
        _skip(task)
    return None


def _outset(
    session: Session, job: Job, job_setup: Setup, task: Task, order: Order
) -> Assignment | Outcome | None:
    """What to train; or an outcome that is already known; or None if the time is up."""
    candidate = session.get(Candidate, (job.id, order.candidate), options=[undefer(Candidate.genome)])
    if candidate is None:
        raise tasks.LeaseLost
    classic = job_setup.config.strategy == "classic"
    assignment = Assignment(
        genome=Genome.model_validate(candidate.genome),
        identity=str(candidate.number) if classic else candidate.digest,
        order=order,
    )
    if source := task.request["replays"]:
        return _replayed(assignment, session.get(Trial, (source, order.number)))
    if (deadline := task.request["deadline"]) is not None:
        left = deadline - jobs.spent(job, now(session)).seconds
        if left < SHORTEST_TRAINING and (job.best or job.failed):
            return None
        left = max(left, 0 if job.best else SHORTEST_FIRST_TRAINING)
        assignment = replace(assignment, ends_at=time.monotonic() + left)
    if classic or order.rung in ("playoff", "final"):
        return assignment
    return trials.earlier(session, job.id, candidate.digest, order) or assignment


def _replayed(assignment: Assignment, original: Trial | None) -> Assignment | Outcome | None:
    """A training that the original had no time for is skipped, and one that failed is not tried again."""
    if original and original.failure:
        return Outcome(failure=original.failure, error=original.error)
    return replace(assignment, pace=original.pace) if original else None


def _skip(task: Task) -> None:
    """Once the time is up, it is up for all that is queued."""
    with _settling(task) as (session, job):
        tasks.finish(session, task)
        if not task.request["replays"]:
            session.execute(delete(Task).where(Task.job_id == job.id, Task.slot.is_(None)))


def _record(task: Task, order: Order, outcome: Outcome) -> None:
    with _settling(task) as (session, job):
        tasks.finish(session, task)
        trials.record(session, job, order, outcome)


@contextmanager
def _settling(task: Task) -> Iterator[tuple[Session, Job]]:
    """A transaction on the locked job. Whoever ends the job's last task has it advanced."""
    with writing() as session:
        job = jobs.of_task(session, task, lock=True)
        yield session, job
        advancing = [] if tasks.remaining(session, job.id) else jobs.advance(session, job)
    broker.announce("control", advancing)
