"""The `operation` task: answer one request from the API."""

import json
from collections.abc import Callable
from pkgutil import resolve_name

from sqlalchemy import select, update
from sqlalchemy.orm import Session, undefer

from app.errors import Problem
from app.store import exchanges, tasks
from app.store.database import reading, writing
from app.store.files import StorageError
from app.store.tables import Base, Json, Operation, Task
from workers.lease import Lease

Answer = tuple[Json, list[Base]]
"""The result, and new rows to store with it in one transaction."""

ANSWERS = {
    "module": ("workers.module_operations:answer", 60),
    "predict": ("workers.serving:predict", 600),
    "explain": ("workers.serving:explain", 600),
    "export": ("workers.serving:export", 600),
}
"""For each kind, a function from the `Operation` to its `Answer`, and the seconds that it may take."""


def run(lease: Lease) -> None:
    with writing() as session:
        query = select(Operation).where(Operation.id == lease.task.request["operation"])
        if (operation := session.scalar(query.options(undefer(Operation.request)))) is None:
            tasks.finish(session, lease.task)
            return
        operation.status = "running"
    name, seconds = ANSWERS[operation.kind]
    lease.allow(seconds)
    answer: Callable[[Operation], Answer] = resolve_name(name)
    try:
        result, rows = answer(operation)
    except StorageError:
        raise
    except Problem as problem:
        _fail(lease.task, {"status": problem.status, "cause": problem.cause, "field": problem.field})
        return
    with writing() as session:
        _finish(session, lease.task, status="succeeded", result=result)
        session.add_all(rows)


def fail(task: Task, failure: str, message: str) -> None:
    _fail(task, {"status": 422, "cause": message, "field": None})


def _fail(task: Task, error: Json) -> None:
    """A prediction's error may quote its inputs, so it stays out of the database as they do."""
    operation_id = task.request["operation"]
    with reading() as session:
        private = session.scalar(select(Operation.kind).where(Operation.id == operation_id)) == "predict"
    if private:
        exchanges.reply(operation_id, json.dumps(error).encode())
    with writing() as session:
        _finish(session, task, status="failed", error=None if private else error)


def _finish(session: Session, task: Task, **outcome: object) -> None:
    tasks.finish(session, task)
    session.execute(update(Operation).where(Operation.id == task.request["operation"]).values(**outcome))
