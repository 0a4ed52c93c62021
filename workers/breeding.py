"""The `advance` task: ask the planner what a job does next, and queue it."""

from dataclasses import replace

import structlog
from sqlalchemy.orm import Session

from app import broker
from app.kinds.registry import kind_named
from app.search import schedule
from app.search.config import Start
from app.search.planner import Planner
from app.search.records import Search, Step
from app.search.resolve import rules_for
from app.store import files, history, jobs, slots, tasks, trials
from app.store.database import reading, writing
from app.store.tables import Job, Task
from workers.jobs import fail_job, setup
from workers.lease import Lease

ALLOWED_SECONDS = 300
log = structlog.get_logger(__name__)


def run(lease: Lease) -> None:
    lease.allow(ALLOWED_SECONDS)
    job_setup = setup(str(lease.task.job_id))
    with reading() as session:
        job = jobs.of_task(session, lease.task)
        search = Search.model_validate(job.search) if job.search else None
        start = None if search else Start.model_validate(job.start)
        situation = history.situation(session, job, search)
        replays = _replayed_job(job, search)
        if replays:
            situation = history.as_recorded(session, situation, replays, search.last_order if search else 0)
    if job_setup.profile.split and job_setup.profile.split.entity:
        situation = replace(situation, budget=schedule.without_a_stand_in(situation.budget))
    rules = rules_for(job_setup.config, job_setup.profile, job_setup.types)
    designs = (
        kind_named(job_setup.profile.kind).preset(job_setup.profile).designs_for(job_setup.config.size_counts)
    )
    planner = Planner(job_setup.config, rules, situation, designs)
    step = planner.proceed(search) if search else planner.begin(start or Start())
    finals = search.finals if search else []

    with writing() as session:
        job = jobs.finish_task(session, lease.task)
        history.write(session, job, step)
        task_ids = _queue(session, job, step, finals, replays)[: slots.counts(session)["train"]]
        surplus = trials.drop_weights(session, job.id)
    broker.announce("train", task_ids)
    log.info("job advanced", generation=job.generation, stage=job.stage, status=job.status)
    for key in surplus:
        files.remove(key)


def _replayed_job(job: Job, search: Search | None) -> str | None:
    """A replay that is resumed goes on by its own clock."""
    return None if search and search.resumed else job.start.get("replays")


def _queue(session: Session, job: Job, step: Step, finals: list[int], replays: str | None) -> list[int]:
    if step.orders:
        job.stage = "final" if step.search.rung == "final" else "search"
        shared = {"deadline": step.deadline, "replays": replays}
        requests = [{"order": order.model_dump(), **shared} for order in step.orders]
        return tasks.add(session, "train", "train", job.id, requests)
    if job.best is None:
        error: str | None = history.commonest_failure(session, job.id)
    elif (error := history.failure_since_resuming(session, job, step.search)) is None:
        return jobs.deliver(session, job, finals)
    job.stop_reason = "all_failed"
    jobs.end(session, job, "failed", error)
    # A job that was resumed just after its cancellation may not have had its model built yet.
    return jobs.deliver(session, job, []) if job.best and not job.model_id else []


def fail(task: Task, failure: str, message: str) -> None:
    fail_job(task, f"Breeding failed. {message}")
