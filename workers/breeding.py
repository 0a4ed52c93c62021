"""The `advance` task: ask the planner what a job does next, and queue it."""

from contextlib import suppress
from dataclasses import replace

import structlog
from sqlalchemy.orm import Session

from app import broker
from app.search import external, probing
from app.search.config import Start
from app.search.planner import Planner
from app.search.records import Search, Situation, Step
from app.search.resolve import rules_for
from app.search.schedulers import lengths
from app.store import files, history, jobs, offers, situations, slots, tasks, trials
from app.store.database import reading, writing
from app.store.tables import Job, Task
from workers.jobs import Setup, fail_job, setup
from workers.lease import Lease

ALLOWED_SECONDS = 300
log = structlog.get_logger(__name__)


def run(lease: Lease) -> None:
    lease.allow(ALLOWED_SECONDS)
    job_setup = setup(str(lease.task.job_id))
    with reading() as session:
        job = jobs.of_task(session, lease.task)
        search, start = Search.model_validate(job.search) if job.search else None, job.start
        # A replay that is resumed goes on by its own clock.
        source = None if search and search.resumed else start.get("replays")
        progress = situations.progress(session, job.id, search)
        known = (
            situations.recorded(session, source, search, progress)
            if source
            else situations.reading(session, job, progress)
        )
        situation = known and situations.situation(session, job, search, known, source or job.id)
    step = situation and _plan(job_setup, situation, search, start)

    with writing() as session:
        job, training, surplus = jobs.finish_task(session, lease.task), [], set()
        overtaken = situations.progress(session, job.id, search) != progress
        if known and step:
            history.write(session, job, step, known)
            training = _queue(session, job, step, source)[: slots.counts(session)["train"]]
            surplus = trials.drop_weights(session, job.id, step.dropped)
        again = (bool(step.search.orders) and (overtaken or bool(source))) if step else overtaken
        advancing = jobs.advance(session, job) if again else []
    broker.announce("train", training)
    broker.announce("control", advancing)
    if step and (step.closed or not step.search.orders):
        log.info("job advanced", generation=job.generation, stage=job.stage, status=job.status)
    with suppress(files.StorageError):  # The sweeper takes them once the job has ended.
        for key in surplus:
            files.remove(key)


def _plan(job: Setup, situation: Situation, search: Search | None, start: dict[str, object]) -> Step:
    situation = replace(
        situation, budget=lengths.for_the_search(situation.budget, job.profile), profile=job.profile
    )
    planner = Planner(job.config, rules_for(job.config, job.profile, job.types), situation)
    if search:
        return planner.proceed(search)
    preset = external.preset(job.config, job.profile)
    designs = probing.with_shared_features(preset.designs_for(job.config.size_counts), job.config)
    return planner.begin(Start.model_validate(start), designs)


def _queue(session: Session, job: Job, step: Step, replays: str | None) -> list[int]:
    if step.search.orders:
        job.stage = "final" if step.search.closing else "search"
        shared = {"deadline": step.deadline, "replays": replays}
        requests = [{"order": order.model_dump(), **shared} for order in step.orders]
        if job.is_external and requests:  # This slot builds them itself, as it empties its queue.
            tasks.add(session, "control", offers.KIND, job.id, requests)
            return []
        return tasks.add(session, "train", "train", job.id, requests) if requests else []
    if job.best is None:
        error: str | None = history.commonest_failure(session, job.id)
    elif (error := history.failure_since_resuming(session, job, step.search)) is None:
        return jobs.deliver(session, job)
    job.stop_reason = "all_failed"
    jobs.end(session, job, "failed", error)
    # A job that was resumed just after its cancellation may not have had its model built yet.
    return jobs.deliver(session, job) if job.best and not job.model_id else []


def fail(task: Task, failure: str, message: str) -> None:
    fail_job(task, f"Breeding failed. {message}")
