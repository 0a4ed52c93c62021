"""A job as server-sent events."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import Header, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from fastapi.sse import format_sse_event
from sqlalchemy import select
from sqlalchemy.exc import InterfaceError, OperationalError

from app.api.guard import Owner, v1_router
from app.api.job_view import Job, viewer
from app.api.results import Generation, generation_view
from app.errors import NotFound
from app.store import jobs, keys, tables
from app.store.database import reading

router = v1_router("jobs")

POLL_SECONDS = 0.5
POLLS_BETWEEN_PINGS = 20
GENERATIONS_AT_ONCE = 500


@router.get(
    "/jobs/{job_id}/events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
)
def follow_job(
    job_id: str,
    owner: Owner,
    request: Request,
    last_event_id: Annotated[int, Header(ge=-1, le=2**31, description="The last generation received.")] = -1,
) -> StreamingResponse:
    """A `generation` event for each generation that ends, and a `job` event whenever the job changes.

    The last event is `end`, once the job has ended and its model is stored, or else `deleted`.
    """
    with reading() as session:
        jobs.get(session, owner, job_id)
    key = request.headers["Authorization"].partition(" ")[2].strip()
    unbuffered = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(
        _events(job_id, owner, key, last_event_id), media_type="text/event-stream", headers=unbuffered
    )


async def _events(job_id: str, owner: str, key: str, after: int) -> AsyncIterator[bytes]:
    # Without the database the stream just closes. The client reconnects, and gets a 503 or the rest.
    with suppress(OperationalError, InterfaceError):
        try:
            async for event in _changes(job_id, owner, key, after):
                yield event
        except NotFound:
            yield format_sse_event(event="deleted", data_str="{}")


async def _changes(job_id: str, owner: str, key: str, after: int) -> AsyncIterator[bytes]:
    sent, polls = None, 0
    while True:
        job, generations = await run_in_threadpool(_read, job_id, owner, after)
        for each in generations:
            after = each.generation
            yield format_sse_event(event="generation", id=str(after), data_str=each.model_dump_json())
        if len(generations) == GENERATIONS_AT_ONCE:
            continue
        if job != sent:
            yield format_sse_event(event="job", data_str=(sent := job).model_dump_json())
        if job.status not in jobs.OPEN and job.stage is None:
            yield format_sse_event(event="end", data_str=job.model_dump_json(include={"id", "status"}))
            return
        await asyncio.sleep(POLL_SECONDS)
        if (polls := polls + 1) % POLLS_BETWEEN_PINGS == 0:
            if await run_in_threadpool(keys.caller, key) is None:
                return
            yield format_sse_event(comment="ping")


def _read(job_id: str, owner: str, after: int) -> tuple[Job, list[Generation]]:
    """The job is read first, so a job that has ended comes with its last generation."""
    table = tables.Generation
    later = select(table).where(table.job_id == job_id, table.number > after).order_by(table.number)
    with reading() as session:
        job = viewer(session)(jobs.get(session, owner, job_id))
        return job, [generation_view(row) for row in session.scalars(later.limit(GENERATIONS_AT_ONCE))]
