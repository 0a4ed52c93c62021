"""A job as the API shows it."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from app.api.result_view import Result
from app.api.standstill import Standstill
from app.search.config import Budget
from app.search.records import Spent
from app.store import ids, jobs, tables, tasks

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Progress(BaseModel):
    generation: int = Field(description="How many generations have ended.")
    evaluated: int
    failed: int
    seconds: float
    fraction: float = Field(description="Of the budget, by its nearest limit.")
    seconds_left: float | None
    download: str | None = Field(None, description="In that stage, how far a pretrained network has come.")


class Best(BaseModel):
    id: str
    fitness: float
    parameters: int


class Job(BaseModel):
    id: str
    name: str
    dataset: str | None = Field(description="Null if external callers score the networks.")
    warm_start: str | None = Field(description="The job that it started from.")
    status: Status
    stage: Literal["download", "search", "final", "delivery"] | None
    waiting: str | None = Field(description="Why it stands still, if it does.")
    stop_reason: str | None
    budget: Budget
    progress: Progress
    best: Best | None
    model_id: str | None = Field(description="The current model: of those delivered, the best on validation.")
    result: Result | None = Field(description="Of the current model.")
    config: dict[str, Any]
    notes: list[str]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    error: str | None


def viewer(session: Session) -> Callable[[tables.Job], Job]:
    standstill = Standstill(session)

    def view(job: tables.Job) -> Job:
        best = job.best and job.best | {"id": ids.public(job.id, "candidate", job.best["number"])}
        download = tasks.progress(session, job.id, "download") if job.stage == "download" else None
        derived = {
            "dataset": job.dataset or None,
            "config": {"evaluator": "internal"} | job.config,
            "waiting": standstill.reason(job),
            "progress": _progress(job, standstill.moment).model_copy(update={"download": download}),
            "best": best,
        }
        return Job.model_validate({name: getattr(job, name, None) for name in Job.model_fields} | derived)

    return view


def _progress(job: tables.Job, moment: float) -> Progress:
    spent = jobs.spent(job, moment)
    fraction = 1.0 if job.status == "succeeded" else _fraction(job, spent)
    estimable = job.status == "running" and fraction > 0
    return Progress(
        generation=job.generation,
        evaluated=job.evaluated,
        failed=job.failed,
        seconds=round(jobs.elapsed(job, moment), 3),
        fraction=round(fraction, 4),
        seconds_left=round(spent.seconds * (1 - fraction) / fraction, 1) if estimable else None,
    )


def _fraction(job: tables.Job, spent: Spent) -> float:
    budget, sizes = Budget.model_validate(job.budget), job.config["population"]
    planned = budget.generations and budget.generations * sizes["blueprints"] * sizes["genomes_per_blueprint"]
    shares = [
        (spent.seconds, budget.seconds),
        (spent.candidates, budget.candidates),
        (spent.candidates, planned),
    ]
    return min(1.0, max(used / limit for used, limit in shares if limit))
