"""Accuracy against size."""

from typing import Literal

from sqlalchemy import select

from app.api.candidates import Candidate, candidate_view
from app.api.guard import Owner, v1_router
from app.api.paging import Page
from app.store import jobs, tables
from app.store.database import reading

router = v1_router("results")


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
        measure = size or job.config["minimize"] or "parameters"
        numbers = [number for number, _, _ in job.fronts.get(measure, [])]
        rows = session.scalars(select(table).where(table.job_id == job_id, table.number.in_(numbers)))
        members = sorted(rows, key=lambda row: getattr(row, measure))
    return Page(items=[candidate_view(row) for row in members], next=None)
