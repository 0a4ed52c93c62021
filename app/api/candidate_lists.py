"""All of a job's candidates: in pages, as CSV, and as columns for charts."""

import csv
import io
import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import Depends, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field
from sqlalchemy import select

from app.api.candidates import Candidate, candidate_view
from app.api.guard import Owner, v1_router
from app.api.job_view import Status
from app.api.paging import DEFAULT_LIMIT, Limit, Page, page
from app.api.results import GenerationNumber
from app.store import jobs, tables
from app.store.candidate_search import Filter, Position, Selection
from app.store.database import reading
from app.targets import metrics

router = v1_router("results")

CSV_BATCH = 1000
FORMULA_STARTS = ("=", "+", "-", "@")

Fitness = Annotated[float | None, Query(allow_inf_nan=False)]
PositionCursor = Annotated[
    str | None,
    Query(
        pattern=r"^[0-9]{1,15}(_-?[0-9]{1,20}(\.[0-9]{1,30})?(e-?[0-9]{1,3})?)?$",
        description="`next` of the page before, which had the same sort and order.",
    ),
]


@dataclass
class Choice:
    """The query parameters that filter and sort."""

    sort: Literal["number", "fitness", "parameters", "seconds"] = "number"
    order: Literal["asc", "desc"] = "asc"
    generation: GenerationNumber = None
    status: Status | None = None
    min_fitness: Fitness = None
    max_fitness: Fitness = None
    max_parameters: Annotated[int | None, Query(ge=0, le=2**53)] = None

    def of(self, job: tables.Job) -> Selection:
        table, sign = tables.Candidate, metrics.direction(job.config["metric"])
        # The index is on the score, which runs against the fitness where lower is better.
        worst, best = (self.min_fitness, self.max_fitness)[::sign]
        filters = [
            Filter(table.generation, operator.eq, self.generation),
            Filter(table.status, operator.eq, self.status),
            Filter(table.score, operator.ge, worst and worst * sign),
            Filter(table.score, operator.le, best and best * sign),
            Filter(table.parameters, operator.le, self.max_parameters),
        ]
        return Selection(
            job.id,
            [each for each in filters if each.value is not None],
            table.score if self.sort == "fitness" else getattr(table, self.sort),
            descending=(self.order == "desc") != (self.sort == "fitness" and sign < 0),
        )


class Series(BaseModel):
    """Lists of one length, with an entry for each candidate that has a fitness, in order of number."""

    metric: str
    direction: int = Field(description="1 where a higher fitness is better, -1 where a lower one is.")
    number: list[int] = []
    generation: list[int] = []
    fitness: list[float] = []
    parameters: list[int | None] = []
    flops: list[int | None] = []
    elapsed: list[float] = Field([], description="The job's clock when the candidate got its fitness.")


@router.get("/jobs/{job_id}/candidates")
def list_candidates(
    job_id: str,
    owner: Owner,
    choice: Annotated[Choice, Depends()],
    cursor: PositionCursor = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Page[Candidate]:
    """Candidates that have no value to sort by come last, in either order."""
    with reading() as session:
        selection = choice.of(jobs.get(session, owner, job_id))
        rows = selection.rows(session, _position(cursor) if cursor else None, limit + 1)
    return page(rows, limit, candidate_view, lambda row: _cursor(selection, row))


def _cursor(selection: Selection, row: tables.Candidate) -> str:
    value, number = selection.position(row)
    bare = value is None or selection.column is tables.Candidate.number
    return str(number) if bare else f"{number}_{value!r}".replace("+", "")


def _position(cursor: str) -> Position:
    number, _, value = cursor.partition("_")
    if not value:
        return Position(None, int(number))
    # PostgreSQL uses the index of an integer column only for an integer.
    return Position(int(value) if value.isdigit() and len(value) < 19 else float(value), int(number))


@router.get(
    "/jobs/{job_id}/candidates.csv",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/csv": {}}}},
)
def export_candidates(job_id: str, owner: Owner, choice: Annotated[Choice, Depends()]) -> StreamingResponse:
    """Every page of `/candidates`. Text that a spreadsheet would run as a formula gets a leading `'`."""
    with reading() as session:
        selection = choice.of(jobs.get(session, owner, job_id))
    saved_as = {"Content-Disposition": f'attachment; filename="{selection.job_id}-candidates.csv"'}
    return StreamingResponse(_csv(selection), media_type="text/csv", headers=saved_as)


def _csv(selection: Selection) -> Iterator[str]:
    yield _lines([Candidate.model_fields])
    after = None
    while True:
        with reading() as session:
            rows = selection.rows(session, after, CSV_BATCH)
        if not rows:
            return
        yield _lines(dict(candidate_view(row)).values() for row in rows)
        after = selection.position(rows[-1])


def _lines(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell


@router.get("/jobs/{job_id}/series")
def get_series(job_id: str, owner: Owner) -> Series:
    """Every scored candidate in one reply, as columns for charts."""
    table, names = tables.Candidate, ("number", "generation", "fitness", "parameters", "flops", "elapsed")
    query = select(*(getattr(table, name) for name in names)).order_by(table.number)
    with reading() as session:
        metric = jobs.get(session, owner, job_id).config["metric"]
        rows = session.execute(query.where(table.job_id == job_id, table.fitness.is_not(None))).all()
    columns = dict(zip(names, zip(*rows, strict=True), strict=False))
    return Series.model_validate(columns | {"metric": metric, "direction": metrics.direction(metric)})
