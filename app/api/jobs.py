"""Listing, polling, cancelling, resuming and deleting jobs."""

from functools import partial

from fastapi import BackgroundTasks
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select

from app import broker
from app.api.guard import Owner, v1_router
from app.api.job_view import Job, Status, viewer
from app.api.paging import DEFAULT_LIMIT, IdCursor, Limit, Page, page
from app.api.problems import documented
from app.api.waiting import poll
from app.evolution.records import Form
from app.search.config import Budget
from app.store import datasets, jobs, tables
from app.store.database import reading, writing

router = v1_router("jobs")

SECONDS_FOR_A_CANCELLED_MODEL = 4


class Resumption(Form):
    budget: Budget | None = None


@router.get("/jobs")
def list_jobs(
    owner: Owner,
    status: Status | None = None,
    dataset: str | None = None,
    name: str | None = None,
    cursor: IdCursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Page[Job]:
    """Newest first. `name` matches any part of a job's name, in either case."""
    query = select(tables.Job).where(tables.Job.owner == owner).order_by(tables.Job.id.desc())
    query = query.filter_by(
        **{key: value for key, value in (("status", status), ("dataset", dataset)) if value}
    )
    if name := (name or "").strip():
        query = query.where(tables.Job.name.icontains(name, autoescape=True))
    if cursor:
        query = query.where(tables.Job.id < cursor)
    with reading() as session:
        return page(session.scalars(query.limit(limit + 1)).all(), limit, viewer(session), lambda job: job.id)


@router.get("/jobs/{job_id}")
def get_job(job_id: str, owner: Owner) -> Job:
    with reading() as session:
        return viewer(session)(jobs.get(session, owner, job_id))


@router.post("/jobs/{job_id}/cancel")
async def cancel_job(job_id: str, owner: Owner) -> Job:
    """Stop, and keep the best model so far. The reply waits a few seconds for that model."""

    def cancel() -> None:
        with writing() as session:
            task_ids = jobs.cancel(session, jobs.get(session, owner, job_id, lock=True))
        broker.announce("train", task_ids)

    await run_in_threadpool(cancel)
    return await poll(
        partial(get_job, job_id, owner), lambda job: not job.stage, SECONDS_FOR_A_CANCELLED_MODEL
    )


@router.post("/jobs/{job_id}/resume", status_code=202, responses=documented(429))
def resume_job(
    job_id: str, owner: Owner, after_reply: BackgroundTasks, request: Resumption | None = None
) -> Job:
    """Go on. A new `budget` counts from now; without one, a cancelled job finishes its old budget."""
    with writing() as session:
        job = jobs.get(session, owner, job_id, lock=True)
        datasets.check_kept(session, job)
        after_reply.add_task(
            broker.announce, "control", jobs.resume(session, job, request.budget if request else None)
        )
        return viewer(session)(job)


@router.delete("/jobs/{job_id}", status_code=204)
def delete_job(job_id: str, owner: Owner) -> None:
    """Stop the job, and remove it with its history and its files."""
    jobs.remove(owner, job_id)
