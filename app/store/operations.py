"""Requests that a worker answers while the caller waits or polls."""

import time

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.errors import NotFound, quoted
from app.store import tasks
from app.store.tables import Operation

KEPT_SECONDS = 24 * 3600


def submit(session: Session, queue: tasks.Queue, operation: Operation) -> list[int]:
    """Returns the task to announce. The operation's `kind` names a function in `workers.operations`."""
    _forget_old(session)
    session.add(operation)
    session.flush()
    return tasks.add(session, queue, "operation", None, [{"operation": operation.id}], owner=operation.owner)


def get(session: Session, owner: str, operation_id: str) -> Operation:
    operation = session.scalar(
        select(Operation).where(Operation.id == operation_id, Operation.owner == owner)
    )
    if operation is None:
        raise NotFound(f"There is no operation {quoted(operation_id)}.")
    return operation


def discard(session: Session, operation_id: str) -> None:
    session.execute(delete(Operation).where(Operation.id == operation_id))


def id_from_before(seconds: float) -> str:
    """An id begins with its time in microseconds, so older ones sort before this."""
    return f"{int((time.time() - seconds) * 1e6):013x}"


def _forget_old(session: Session) -> None:
    old = delete(Operation).where(Operation.id < id_from_before(KEPT_SECONDS))
    session.execute(old.execution_options(synchronize_session=False))
