"""Batch predictions: a file goes in, training slots answer it piece by piece, and a file comes out."""

import gzip
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import IO, Annotated, Any, Literal

from fastapi import Form, Query, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field, model_validator
from sqlalchemy import select

from app import broker
from app.api import readers
from app.api.guard import Owner, v1_router
from app.api.models import InputWarning, ModelId, delivered_model, description_of
from app.api.paging import DEFAULT_LIMIT, IdCursor, Limit, Page, page
from app.api.problems import documented
from app.api.standstill import Standstill
from app.api.waiting import poll
from app.datasets.options import Options
from app.errors import Conflict, Invalid, Problem
from app.settings import MEGABYTE
from app.store import batch_answers, batches, files, jobs, tables
from app.store.database import Now, reading
from app.targets.registry import BY_TASK

router = v1_router("models")

NOTATION = {"header", "encoding", "delimiter", "decimal", "day_first", "sheet"}
BYTES_OF_AN_ANSWER = 100
"""Roughly, to tell a small download from a large one."""
MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}

Wait = Annotated[
    float, Query(ge=0, le=600, description="Hold the reply until it ends, for this many seconds.")
]


def _as_for_uploads(name: str) -> Any:
    return Field(None, description=Options.model_fields[name].description)


class BatchForm(BaseModel):
    model_config = ConfigDict(extra="forbid")

    file: UploadFile = Field(
        description="A table, .npz, .npy, .json or .jsonl file, or a zip as for uploads."
    )
    name: str | None = Field(None, max_length=4096, description="Default: the file's name.")
    keep: list[str] = Field([], description="A column to copy to the answers. Repeatable.")
    threshold: float | None = Field(
        None, ge=0, le=1, description="Of two labels, predict the second where its probability is above this."
    )
    header: bool | None = _as_for_uploads("header")
    encoding: str | None = _as_for_uploads("encoding")
    delimiter: Literal[",", ";", "|", ":", "tab", "space"] | None = None
    decimal: Literal[".", ","] | None = _as_for_uploads("decimal")
    day_first: bool | None = _as_for_uploads("day_first")
    sheet: str | None = _as_for_uploads("sheet")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """Browsers send the fields that were left blank, too."""
        return {name: value for name, value in fields.items() if value not in ("", [""])}


class BatchSummary(BaseModel):
    id: str
    job_id: str
    model_id: str
    name: str
    status: Literal["queued", "running", "succeeded", "failed"]
    rows: int | None = Field(
        description="The file's rows, images, sequences or graphs. Null until it is read."
    )
    answered: int = Field(description="Of those.")
    answers: int = Field(description="As many, unless each node of a graph gets one.")
    created_at: datetime
    finished_at: datetime | None
    expires_at: datetime = Field(description="It is deleted then. Progress puts that off.")


class Batch(BatchSummary):
    waiting: str | None = Field(None, description="Why it stands still.")
    error: str | None = None
    error_status: int | None = Field(
        None, description="As in HTTP: 413 a limit, 422 the file, 500 the service."
    )
    warnings: list[InputWarning] = Field([], description="As in a direct prediction, once it has succeeded.")


@router.post("/jobs/{job_id}/batches", status_code=202, responses=documented(429))
async def create_batch(
    job_id: str,
    form: Annotated[BatchForm, Form(media_type="multipart/form-data")],
    owner: Owner,
    response: Response,
    model: ModelId = None,
) -> Batch:
    """Predict every row of a file. It is dropped once it has been read."""
    model_id = await delivered_model(job_id, owner, model)
    batch = await run_in_threadpool(_create, form, owner, job_id, model_id)
    response.headers["Location"] = f"/v1/batches/{batch.id}"
    return batch


def _create(form: BatchForm, owner: str, job_id: str, model_id: str) -> Batch:
    if form.threshold is not None:
        description = description_of(model_id)
        BY_TASK[description["profile"]["task"]].with_threshold(description, form.threshold)
    if not form.file.size:
        raise Invalid("The file is empty.", "file")
    name = form.name or readers.name_of(form.file)
    request = {"options": _options(form), "keep": form.keep, "threshold": form.threshold}
    own = {"owner": owner, "job_id": job_id, "model_id": model_id, "name": name, "request": request}
    batch = tables.Batch(id=tables.new_id(), **own)
    broker.announce("train", batches.add(batch, form.file.file, form.file.size))
    return _view(_row(owner, batch.id))


def _options(form: BatchForm) -> tables.Json:
    return Options.checked(form.model_dump(include=NOTATION)).model_dump(include=NOTATION)


@router.get("/batches")
def list_batches(
    owner: Owner, job: str | None = None, cursor: IdCursor = None, limit: Limit = DEFAULT_LIMIT
) -> Page[BatchSummary]:
    """Newest first."""
    query = select(tables.Batch).where(tables.Batch.owner == owner, tables.Batch.expires_at > Now())
    if job:
        query = query.where(tables.Batch.job_id == job)
    if cursor:
        query = query.where(tables.Batch.id < cursor)
    with reading() as session:
        rows = session.scalars(query.order_by(tables.Batch.id.desc()).limit(limit + 1)).all()
    return page(rows, limit, _summary, lambda row: row.id)


@router.get("/batches/{batch_id}")
async def get_batch(batch_id: str, owner: Owner, wait: Wait = 0) -> Batch:
    row = await poll(partial(_row, owner, batch_id), lambda row: row.status not in jobs.OPEN, wait)
    return await run_in_threadpool(_view, row)


@router.get(
    "/batches/{batch_id}/answers",
    response_class=StreamingResponse,
    responses={200: {"content": {each: {} for each in MEDIA_TYPES.values()}}},
)
async def download_answers(
    batch_id: str, owner: Owner, format: Literal["csv", "parquet"] = "csv"
) -> StreamingResponse:
    """A row for each answer, in the order of the inputs."""
    batch = await run_in_threadpool(_row, owner, batch_id)
    if batch.status != "succeeded":
        raise Conflict(f"The batch prediction has no answers; its status is {batch.status}.")
    if format == "csv":
        # Storage that is out of reach is still a 503 here, and not a download that breaks off.
        await run_in_threadpool(batches.report, batch)
        chunks = _csv(batch)
    else:
        size = batch.answers * BYTES_OF_AN_ANSWER
        chunks = _chunks(await readers.in_turn(owner, size, partial(batch_answers.as_parquet, batch)))
    headers = {"Content-Disposition": f'attachment; filename="{batch.id}.{format}"'}
    return StreamingResponse(chunks, headers=headers, media_type=MEDIA_TYPES[format])


def _csv(batch: tables.Batch) -> Iterator[bytes]:
    for piece in range(batch.pieces):
        yield gzip.decompress(files.read(batches.answer_key(batch, piece, "csv.gz")))


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, MEGABYTE), b"")


@router.delete("/batches/{batch_id}", status_code=204)
def delete_batch(batch_id: str, owner: Owner) -> None:
    """Stop it, and remove its inputs and answers."""
    batches.remove(owner, batch_id)


def _row(owner: str, batch_id: str) -> tables.Batch:
    with reading() as session:
        return batches.get(session, owner, batch_id)


def _summary(row: tables.Batch) -> BatchSummary:
    return BatchSummary.model_validate(row, from_attributes=True)


def _view(row: tables.Batch) -> Batch:
    own = dict(_summary(row))
    if row.status == "succeeded":
        return Batch.model_validate(own | {"warnings": batches.report(row)["warnings"]})
    if row.status == "failed":
        error = batches.error(row)
        return Batch(**own, error=str(Problem(error["cause"], error["field"])), error_status=error["status"])
    return Batch(**own, waiting=_waiting(row))


def _waiting(row: tables.Batch) -> str | None:
    with reading() as session:
        return Standstill(session).of_a_turn(batches.turn(session, row))
