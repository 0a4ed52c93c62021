"""Ending a trial's task, and having the planner told."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import delete
from sqlalchemy.orm import Session

from app import broker
from app.search.config import JobConfig
from app.search.trial import Trial
from app.store import files, jobs, trials
from app.store.database import writing
from app.store.tables import Job, Task
from workers.jobs import setup


def record(task: Task, trial: Trial) -> None:
    if trial.failure:
        files.check()  # A volume that goes in mid-read raises errors that are not the candidate's.
    config = setup(str(task.job_id)).config
    with _settling(task, config) as (session, job):
        trials.record(session, job, config, trial)


def skip(task: Task) -> None:
    """Once the time is up, it is up for all that is queued."""
    with _settling(task, setup(str(task.job_id)).config) as (session, job):
        if not task.request["replays"]:
            session.execute(
                delete(Task).where(Task.job_id == job.id, Task.kind == "train", Task.slot.is_(None))
            )


@contextmanager
def _settling(task: Task, config: JobConfig) -> Iterator[tuple[Session, Job]]:
    """A transaction on the locked job."""
    with writing() as session:
        job = jobs.finish_task(session, task)
        yield session, job
        advancing = trials.tell_the_planner(session, job, config)
    broker.announce("control", advancing)
