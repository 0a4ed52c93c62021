"""Trials that wait for an external caller, or are leased to one. Each is a task on a queue of its own.

Unlike a slot's result, a caller's counts even after its lease has ended: the first one to arrive does.
"""

from typing import Any

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session

from app.search.config import JobConfig
from app.search.schedulers.lengths import SHORTEST_TRAINING
from app.search.trial import Order, Trial
from app.store import jobs, tasks, trials
from app.store.database import now
from app.store.tables import Candidate, Job, Task

QUEUE: tasks.Queue = "external"
KIND = "offer"
CALLER = "caller"
MOST_SILENCES = 5


def _of(job: Job) -> Select[Task]:
    return select(Task).where(Task.job_id == job.id, Task.queue == QUEUE).order_by(Task.id)


def exist(session: Session, job: Job, *, held: bool) -> bool:
    return session.scalar(_of(job).where(Task.slot.is_not(None) == held).limit(1)) is not None


def are_unclaimed(session: Session, job: Job) -> bool:
    return exist(session, job, held=False) and not exist(session, job, held=True)


def find(session: Session, job: Job, number: int) -> Task | None:
    return session.scalar(_of(job).where(Task.request["order"]["number"].as_integer() == number))


def order_of(task: Task) -> Order:
    return Order.model_validate(task.request["order"])


def lease_seconds(config: JobConfig, task: Task) -> float:
    """A caller may be slow and not gone, so each silence doubles the next one's time."""
    assert config.lease_seconds
    return config.lease_seconds * 2.0**task.losses


def hand_out(session: Session, job: Job, config: JobConfig, count: int) -> list[Task]:
    """The oldest first, so that one which came back does not hold up its generation. Lock the job first."""
    moment = now(session)
    waiting = list(session.scalars(_of(job).where(Task.slot.is_(None)).limit(count).with_for_update()))
    for task in waiting:
        task.slot, task.lease_ends = CALLER, moment + lease_seconds(config, task)
        task.attempt, task.request = task.attempt + 1, task.request | {"since": moment}
        trials.mark_running(session, job.id, order_of(task).candidate)
        jobs.start(job, moment)
    return waiting


def renew(session: Session, config: JobConfig, task: Task) -> None:
    task.slot, task.lease_ends = CALLER, now(session) + lease_seconds(config, task)
    task.request = {"since": now(session)} | task.request


def settle(session: Session, job: Job, config: JobConfig, task: Task, **outcome: Any) -> list[int]:
    """Records the trial's `fitness`, or its `failure` and `error`. Returns the tasks to announce."""
    order, moment = order_of(task), now(session)
    built = session.get_one(Candidate, (job.id, order.candidate))
    sizes = {name: getattr(built, name) for name in ("parameters", "flops", "network")}
    jobs.start(job, moment)
    seconds = moment - task.request.get("since", moment)
    trials.record(session, job, config, Trial(order, seconds=seconds, **sizes | outcome))
    session.delete(task)
    session.flush()
    return trials.tell_the_planner(session, job, config)


def reconcile(session: Session) -> None:
    """Ends what no caller will: the trials of a job whose time is up, and those that hang or kill callers."""
    running = select(Job).where(Job.is_external, Job.status == "running").with_for_update(skip_locked=True)
    for job in session.scalars(running).all():
        total, config = job.budget["seconds"], JobConfig.model_validate(job.config)
        if total and jobs.spent(job, now(session)).seconds > total - SHORTEST_TRAINING:
            _withdraw(session, job, config)
        else:
            _fail_the_stuck(session, job, config)


def _withdraw(session: Session, job: Job, config: JobConfig) -> None:
    session.execute(delete(Task).where(Task.job_id == job.id, Task.kind == KIND))
    trials.tell_the_planner(session, job, config)


def _fail_the_stuck(session: Session, job: Job, config: JobConfig) -> None:
    limit, moment = config.limits.seconds, now(session)
    for task in session.scalars(_of(job).where(Task.attempt > 0)).all():
        if task.losses >= MOST_SILENCES:
            error = f"It was handed out {task.losses} times, and each caller fell silent."
            settle(session, job, config, task, failure="crashed", error=error)
        elif task.slot and moment - task.request["since"] > limit:
            error = f"Its caller took longer than limits.seconds, which is {limit:g}."
            settle(session, job, config, task, failure="timeout", error=error)
