"""The `train` task: carry out one order and record how it went."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.datasets.profile import Array
from app.errors import Problem
from app.evolution.state import Genome
from app.kinds.pipeline import Pipeline
from app.search.schedulers.lengths import SHORTEST_TRAINING
from app.search.strategies import strategy_of
from app.search.trial import Order, Trial, digest
from app.store import files, jobs, tables, tasks, trials
from app.store.database import autocommitting, now, reading, writing
from app.store.tables import Candidate, Job, Task
from workers.assignment import Assignment, Bag
from workers.evaluation import evaluate, failed
from workers.jobs import Setup, fail_job, setup
from workers.lease import Lease
from workers.networks import pipelines, scoring
from workers.probes import features
from workers.recording import record, skip

SECONDS_PAST_A_LIMIT = 10
SHORTEST_FIRST_TRAINING = 1.0
SECONDS_TO_RESTART = 10
SECONDS_FOR_A_CHUNK = 600
SHARE_FOR_FIRST_FEATURES = 0.9
SHARE_FOR_FEATURES = 0.5


@dataclass(frozen=True)
class Clock:
    ends_at: float | None = None
    pace: list[list[float]] | None = None
    early: bool = False
    """Whether the job has no score yet."""


def run(lease: Lease) -> None:
    task, order = lease.task, Order.model_validate(lease.task.request["order"])
    job = setup(str(task.job_id))
    genome, clock = _begin(task, order)
    if not isinstance(clock, Clock):
        return record(task, clock) if clock else skip(task)
    try:
        pipeline = pipelines.load(job.dataset, job.profile, job.config)
        scoring.check_scorable(pipeline, job.config.metric)
    except files.StorageError:
        raise
    except Problem as error:
        return fail_job(task, str(error))
    if failure := _compute_features(lease, pipeline, genome, order, clock):
        return record(task, failure)
    ends_at = clock.ends_at and max(clock.ends_at, time.monotonic() + SHORTEST_TRAINING)
    lease.allow(_allowance(job, order, ends_at))
    inherited = _inherited(job, genome, order)
    trial, bag = evaluate(
        Assignment(
            pipeline, job.config, job.types, genome, order, lease.check, ends_at, clock.pace, inherited
        )
    )
    if ends_at:
        lease.pressed = order.rung == "final" or ends_at < time.monotonic() + SECONDS_TO_RESTART
    return _store(task, job, trial, bag)


def fail(task: Task, failure: str, message: str) -> None:
    record(task, Trial(Order.model_validate(task.request["order"]), failure=failure, error=message))


def _compute_features(
    lease: Lease, pipeline: Pipeline, genome: Genome, order: Order, clock: Clock
) -> Trial | None:
    """A probe's. The first may take most of the time that is left. Returns the trial, if this fails it."""

    def check() -> None:
        lease.check()
        lease.allow(SECONDS_FOR_A_CHUNK)

    started = time.monotonic()
    seconds = ((clock.ends_at or math.inf) - started) * (
        SHARE_FOR_FIRST_FEATURES if clock.early else SHARE_FOR_FEATURES
    )
    try:
        features.compute(pipeline, genome, check, seconds, alone=not clock.early)
    except tasks.LeaseLost:
        raise
    except Exception as error:
        return failed(Trial(order), error, started)
    return None


def _allowance(job: Setup, order: Order, ends_at: float | None) -> float:
    """When a training counts as hung."""
    allotted = (order.seconds or math.inf) * job.config.training.folds
    planned = min(allotted, ends_at - time.monotonic()) if ends_at else math.inf
    return min(job.config.limits.seconds, 3 * planned) + SECONDS_PAST_A_LIMIT


def _begin(task: Task, order: Order) -> tuple[Genome, Clock | Trial | None]:
    """It rarely locks the job, as many slots begin at once."""
    with reading() as session:
        job = jobs.of_task(session, task)
        own = select(Candidate.genome).where(Candidate.job_id == job.id, Candidate.number == order.candidate)
        if (genome := session.scalar(own)) is None:
            raise tasks.LeaseLost
        clock = _replayed(session, task, order) if task.request["replays"] else _clock(session, job, task)
    if job.status != "running":
        with writing() as session:
            job = jobs.of_task(session, task, lock=True)
            if not tasks.renew(session, task):
                raise tasks.LeaseLost
            jobs.start(job, now(session))
    if isinstance(clock, Clock):
        with autocommitting() as session:
            trials.mark_running(session, job.id, order.candidate)
    return Genome.model_validate(genome), clock


def _clock(session: Session, job: Job, task: Task) -> Clock | None:
    """None if the time is up."""
    if (deadline := task.request["deadline"]) is None:
        return Clock()
    left = deadline - jobs.spent(job, now(session)).seconds
    if left < SHORTEST_TRAINING and (job.best or job.failed):
        return None
    return Clock(
        ends_at=time.monotonic() + max(left, 0 if job.best else SHORTEST_FIRST_TRAINING), early=not job.best
    )


def _replayed(session: Session, task: Task, order: Order) -> Clock | Trial | None:
    """A training that the original had no time for is skipped, and one that failed is not tried again."""
    original = session.get(tables.Trial, (task.request["replays"], order.number))
    if original and original.failure:
        return Trial(order, failure=original.failure, error=original.error)
    return Clock(pace=original.pace) if original else None


def _inherited(job: Setup, genome: Genome, order: Order) -> list[Array] | None:
    """The weights of an earlier trial; or else, after a warm start, of the earlier job."""
    key = job.inherited.get(digest(genome))
    if order.inherits:
        with reading() as session:
            key = session.get_one(tables.Trial, (job.id, order.inherits)).weights
    with suppress(files.Missing):  # A replay's are in the original job's folder.
        return Bag.load(key).members[0] if key else None
    return None


def _store(task: Task, job: Setup, trial: Trial, bag: Bag | None) -> None:
    if bag and _is_of_use(task, job, trial):
        trial.weights = f"{files.job_folder(job.id)}/weights/{task.id}-{task.attempt}.npz"
        bag.save(trial.weights)
    else:
        trial.residuals = None
    try:
        record(task, trial)
    except tasks.LeaseLost:
        if trial.weights:
            files.remove(trial.weights)
        raise


def _is_of_use(task: Task, job: Setup, trial: Trial) -> bool:
    if strategy_of(job.config).ensembles or trial.order.rung == "final":
        return True
    with reading() as session:
        return trials.leads(session, jobs.of_task(session, task), job.config, trial)
