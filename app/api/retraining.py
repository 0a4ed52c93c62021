"""Jobs made from another job: one of its candidates trained in full, or all of it over again."""

from fastapi import BackgroundTasks, Response
from pydantic import Field
from sqlalchemy.orm import Session

from app import broker
from app.api.candidates import find_candidate
from app.api.guard import Owner, v1_router
from app.api.job_view import Job, viewer
from app.api.problems import documented
from app.api.submission import enqueue
from app.errors import Conflict
from app.evolution.records import Form
from app.evolution.state import Genome
from app.search.config import Budget, JobConfig, Start
from app.search.records import Search
from app.store import datasets, jobs, tables
from app.store.database import writing

router = v1_router("jobs")


class FullTraining(Form):
    seconds: float = Field(60, ge=1, le=30 * 86_400, description="The most that the training may take.")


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
        if candidate.status != "succeeded":
            raise Conflict(f"Only a candidate that succeeded can be trained; this one is {candidate.status}.")
        job = _copy(jobs.get(session, owner, job_id), f"candidate {candidate.number}")
        config = JobConfig.model_validate(job.config)
        training = config.training.replace(cross_validation=False)
        job.config = config.replace(strategy="adaptive", minimize=None, training=training).model_dump(
            mode="json"
        )
        job.budget = Budget(generations=1, seconds=(request or FullTraining()).seconds).model_dump()
        job.start = Start(genome=Genome.model_validate(candidate.genome)).model_dump(mode="json")
        return _submit(session, job, response, after_reply)


@router.post("/jobs/{job_id}/replay", status_code=202, responses=documented(429))
def replay_job(job_id: str, owner: Owner, response: Response, after_reply: BackgroundTasks) -> Job:
    """Start a new job that trains everything again, by the original's clock, to the same result."""
    with writing() as session:
        source = jobs.get(session, owner, job_id)
        if source.status != "succeeded" or (search := Search.model_validate(source.search)).resumed:
            raise Conflict("Only a job that succeeded without being resumed can be replayed.")
        if source.budget["seconds"] and not search.decisions:
            raise Conflict("A timed job of release 0.1 cannot be replayed.")
        job = _copy(source, "replay")
        original = source.start.get("replays") or source.id
        job.start = source.start | {"replays": original if source.budget["seconds"] else None}
        return _submit(session, job, response, after_reply)


def _copy(source: tables.Job, purpose: str) -> tables.Job:
    if source.is_external:
        raise Conflict("External callers train this job's networks, so the service cannot.")
    same = {name: getattr(source, name) for name in ("owner", "dataset", "profile", "config", "budget")}
    return tables.Job(**same, name=f"{source.name[:170]}, {purpose}", request_digest="", notes=[])


def _submit(session: Session, job: tables.Job, response: Response, after_reply: BackgroundTasks) -> Job:
    datasets.check_kept(session, job)
    after_reply.add_task(broker.announce, "control", enqueue(session, job))
    session.refresh(job)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return viewer(session)(job)
