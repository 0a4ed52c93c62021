"""Having a slot answer a request while its caller waits."""

import json
import time
from functools import partial

from fastapi.concurrency import run_in_threadpool

from app import broker
from app.api.waiting import poll
from app.errors import Problem, Unavailable
from app.store import exchanges, operations, slots, tables
from app.store.database import reading, writing
from app.store.exchanges import SECONDS_FOR_AN_ANSWER
from app.store.tables import Json
from app.store.tasks import Queue

SECONDS_FOR_A_RESTART = 5


async def ask(owner: str, kind: str, request: Json) -> Json:
    """For work that may take long, and so stays off the `serve` queue."""
    operation = tables.Operation(id=tables.new_id(), owner=owner, kind=kind, request=request)
    ended, _ = await _exchange(operation, "bulk")
    if ended.error:
        raise _problem(ended.error)
    return ended.result or {}


async def predict(owner: str, queue: Queue, request: Json, body: bytes) -> bytes:
    """The reply's JSON."""
    operation = tables.Operation(id=tables.new_id(), owner=owner, kind="predict", request=request)
    ended, reply = await _exchange(operation, queue, body)
    if ended.status == "failed":
        raise _problem(json.loads(reply))
    return reply


def _problem(error: Json) -> Problem:
    problem = Problem(error["cause"], error["field"])
    problem.status = error["status"]
    return problem


async def _exchange(
    operation: tables.Operation, queue: Queue, body: bytes = b""
) -> tuple[tables.Operation, bytes]:
    """A `body` gets a reply. Neither is kept, however this ends."""

    def take_reply() -> bytes:
        try:
            return exchanges.read(operation.id, "reply") if body else b""
        finally:
            _discard(operation.id)

    try:
        await run_in_threadpool(_submit, operation, queue, body)
        ended = await _ended(operation.id, queue)
    except BaseException:
        await run_in_threadpool(_discard, operation.id)
        raise
    return ended, await run_in_threadpool(take_reply)


async def _ended(operation_id: str, queue: Queue) -> tables.Operation:
    def has_ended(operation: tables.Operation) -> bool:
        return operation.status in ("succeeded", "failed")

    deadline = time.monotonic() + SECONDS_FOR_AN_ANSWER
    while not has_ended(operation := await poll(partial(_read, operation_id), has_ended, 1)):
        if not await poll(partial(_is_served, queue), bool, SECONDS_FOR_A_RESTART):
            raise Unavailable("No worker serves predictions and exports. Start one with `neatwork worker`.")
        if time.monotonic() > deadline:
            raise Unavailable(f"No worker answered within {SECONDS_FOR_AN_ANSWER} s. Try again later.")
    return operation


def _submit(operation: tables.Operation, queue: Queue, body: bytes) -> None:
    if body:
        exchanges.ask(operation.id, body)
    with writing() as session:
        task_ids = operations.submit(session, queue, operation)
    broker.announce(queue, task_ids)


def _read(operation_id: str) -> tables.Operation:
    with reading() as session:
        if (operation := session.get(tables.Operation, operation_id)) is None:
            raise Unavailable(exchanges.HELD_UP)
        return operation


def _discard(operation_id: str) -> None:
    try:
        with writing() as session:
            operations.discard(session, operation_id)
    finally:
        exchanges.remove(operation_id)


def _is_served(queue: Queue) -> bool:
    with reading() as session:
        return slots.counts(session)[queue] > 0
