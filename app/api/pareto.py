"""Accuracy against size: the front of a job's candidates, and training one of them in full."""

from typing import Literal

from fastapi import BackgroundTasks, Response
from pydantic import Field
from sqlalchemy import select

from app import broker
from app.api.candidates import Candidate, candidate_view, find_candidate
from app.api.guard import Owner, v1_router
from app.api.job_view import Job, viewer
from app.api.paging import Page
from app.api.problems import documented
from app.errors import Conflict
from app.evolution.graph import Record
from app.evolution.state import Genome
from app.search import pareto
from app.search.config import Budget, JobConfig, Start
from app.store import datasets, jobs, tables
from app.store.database import reading, writing

router = v1_router("results")


class FullTraining(Record):
    seconds: float = Field(60, ge=1, le=30 * 86_400, description="The most that the training may take.")


@router.get("/jobs/{job_id}/pareto")
def list_pareto_front(
    job_id: str, owner: Owner, size: Literal["parameters", "flops"] | None = None
) -> Page[Candidate]:
    """The candidates that none beats on both fitness and size, smallest first, on one page.

    `size` defaults to what the job minimizes, or else to parameters.
    """
    table = tables.Candidate
    with reading() as session:
        job = jobs.get(session, owner, job_id)
        measure = getattr(table, size or job.config["minimize"] or "parameters")
        scored = select(table.number, table.score, measure).where(table.job_id == job_id)
        rows = session.execute(scored.where(table.score.is_not(None)))
        front = pareto.front({number: (score or 0, cost) for number, score, cost in rows})
        members = select(table).where(table.job_id == job_id, table.number.in_(front)).order_by(measure)
        return Page(items=[candidate_view(row) for row in session.scalars(members)], next=None)


@router.post("/jobs/{job_id}/candidates/{candidate_id}/train", status_code=202, responses=documented(429))
def train_candidate(
    job_id: str,
    candidate_id: str,
    owner: Owner,
    response: Response,
    after_reply: BackgroundTasks,
    request: FullTraining | None = None,
) -> Job:
    """Start a new job, on the same splits, whose model is this one network trained in full."""
    with writing() as session:
        candidate = find_candidate(session, owner, job_id, candidate_id)
        source = jobs.get(session, owner, job_id)
        datasets.profile(session, owner, source.dataset)
        jobs.check_room(session, owner)
        job = _training_job(source, candidate, request or FullTraining())
        session.add(job)
        session.flush()
        after_reply.add_task(broker.announce, "control", jobs.advance(session, job))
        response.headers["Location"] = f"/v1/jobs/{job.id}"
        session.refresh(job)
        return viewer(session)(job)


def _training_job(source: tables.Job, candidate: tables.Candidate, request: FullTraining) -> tables.Job:
    if candidate.status != "succeeded":
        raise Conflict(f"Only a candidate that succeeded can be trained, and this one is {candidate.status}.")
    config = JobConfig.model_validate(source.config)
    # A limit of its own size leaves no room for an ensemble.
    limits = config.limits.replace(parameters=candidate.parameters)
    return tables.Job(
        owner=source.owner,
        name=f"{source.name[:170]}, candidate {candidate.number}",
        request_digest="",
        dataset=source.dataset,
        profile=source.profile,
        config=config.replace(strategy="adaptive", minimize=None, limits=limits).model_dump(mode="json"),
        budget=Budget(generations=1, seconds=request.seconds).model_dump(),
        start=Start(genome=Genome.model_validate(candidate.genome)).model_dump(mode="json"),
        notes=[],
    )
