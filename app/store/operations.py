"""Requests that a worker answers while the caller waits or polls."""

import time

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.errors import NotFound, quoted
from app.store import tasks
from app.store.tables import Json, Operation

KEPT_SECONDS = 24 * 3600


def submit(
    session: Session, owner: str, queue: tasks.Queue, kind: str, request: Json
) -> tuple[str, list[int]]:
    """The operation's id, and the task to announce. `kind` names a function in `workers.operations`."""
    _forget_old(session)
    operation = Operation(owner=owner, kind=kind, request=request)
    session.add(operation)
    session.flush()
    return operation.id, tasks.add(session, queue, "operation", None, [{"operation": operation.id}])


def get(session: Session, owner: str, operation_id: str) -> Operation:
    operation = session.scalar(
        select(Operation).where(Operation.id == operation_id, Operation.owner == owner)
    )
    if operation is None:
        raise NotFound(f"There is no operation {quoted(operation_id)}.")
    return operation


def discard(session: Session, operation_id: str) -> None:
    session.execute(delete(Operation).where(Operation.id == operation_id))


def _forget_old(session: Session) -> None:
    """An id begins with its time in microseconds, so this is one look at the primary key."""
    oldest_kept = f"{int((time.time() - KEPT_SECONDS) * 1e6):013x}"
    session.execute(
        delete(Operation).where(Operation.id < oldest_kept).execution_options(synchronize_session=False)
    )
