"""The work queue: claims, leases and attempt numbers.

Lock a job's row before any of its tasks' rows, or PostgreSQL deadlocks.
"""

import time
from collections.abc import Sequence
from typing import Literal

from sqlalchemy import ColumnElement, delete, func, insert, select, update
from sqlalchemy.orm import Session

from app.settings import settings
from app.store import shares
from app.store.database import Now, autocommitting, changed
from app.store.tables import Job, Json, Task

Queue = Literal["train", "control", "serve", "bulk", "external"]
QUEUES: tuple[Queue, ...] = ("train", "control", "serve", "bulk")
"""Those that slots work on."""
Blame = Literal["crash", "loss"] | None
"""Why a task goes back: its process was seen to die, its slot went missing, or by no fault of its own."""
SECONDS_BETWEEN_LOOKS = 0.03


class LeaseLost(Exception):
    """The task was cancelled or given to another slot, so its result must be dropped."""


def add(
    session: Session,
    queue: Queue,
    kind: str,
    job_id: str | None,
    requests: Sequence[Json],
    owner: str = "",
) -> list[int]:
    """Give the `owner` of tasks without a job."""
    shared = {"queue": queue, "kind": kind, "job_id": job_id}
    shared["owner"] = session.get_one(Job, job_id).owner if job_id else owner
    rows = [shared | {"request": request} for request in requests]
    return list(session.scalars(insert(Task).returning(Task.id, sort_by_parameter_order=True), rows))


def claim(session: Session, queue: str, slot: str, turns: list[shares.Turn] | None = None) -> Task | None:
    """The oldest queued task of the first of the `turns`, which by default are all the queue's."""
    for turn in shares.turns(session, queue) if turns is None else turns:
        own = select(Task.id).filter_by(queue=queue, slot=None, owner=turn.owner, job_id=turn.job_id)
        if not turn.job_id:  # These are independent, so one that keeps failing lets the others go first.
            own = own.filter_by(kind=turn.work).order_by(func.coalesce(Task.claimed_at, 0))
        oldest = own.order_by(Task.id).limit(1)
        if (task_id := session.scalar(oldest.with_for_update(skip_locked=True))) is not None:
            lease = update(Task).where(Task.id == task_id).values(claimed_at=Now(), lease_ends=_lease_end())
            return session.scalars(lease.values(slot=slot, attempt=Task.attempt + 1).returning(Task)).one()
    return None


def _lease_end() -> ColumnElement[float]:
    return Now() + settings().lease_seconds


def _held(task: Task) -> ColumnElement[bool]:
    return (Task.id == task.id) & (Task.attempt == task.attempt) & Task.slot.is_not(None)


def renew(session: Session, task: Task) -> bool:
    return changed(session, update(Task).where(_held(task)).values(lease_ends=_lease_end()))


def report(session: Session, task: Task, progress: str) -> None:
    if not changed(
        session, update(Task).where(_held(task)).values(request=task.request | {"progress": progress})
    ):
        raise LeaseLost


def progress(session: Session, job_id: str, kind: str) -> str | None:
    """What the job's task of this kind last reported."""
    request = session.scalar(select(Task.request).where(Task.job_id == job_id, Task.kind == kind))
    return request.get("progress") if request else None


def finish(session: Session, task: Task) -> None:
    if not changed(session, delete(Task).where(_held(task))):
        raise LeaseLost


def hand_back(session: Session, task: Task, outage: str | None = None, blame: Blame = None) -> None:
    requeue(session, _held(task), blame, outage)


def requeue(session: Session, which: ColumnElement[bool], blame: Blame, outage: str | None = None) -> bool:
    held = select(Task.id).where(which, Task.slot.is_not(None)).with_for_update(skip_locked=True)
    release = update(Task).where(Task.id.in_(held))
    strikes = {"crashes": Task.crashes + int(blame == "crash"), "losses": Task.losses + int(blame == "loss")}
    return changed(session, release.values(slot=None, lease_ends=None, outage=outage, **strikes))


def remaining(session: Session, job_id: str, *kinds: str) -> bool:
    own = select(Task.id).where(Task.job_id == job_id)
    return session.scalar((own.where(Task.kind.in_(kinds)) if kinds else own).limit(1)) is not None


def wait_for_one(queue: str) -> None:
    """Returns once a task is queued. Idle slots spend their time here, so a look is one bare read."""
    first = select(Task.id).where(Task.queue == queue, Task.slot.is_(None)).limit(1)
    with autocommitting() as session:
        connection = session.connection()
        sql = str(first.compile(connection, compile_kwargs={"literal_binds": True}))
        while True:
            # Sleeping first keeps a slot from spinning on a task that another has locked.
            time.sleep(SECONDS_BETWEEN_LOOKS)
            if connection.exec_driver_sql(sql).all():
                return


def queued(session: Session, queue: str, most: int) -> list[int]:
    return list(session.scalars(select(Task.id).where(Task.queue == queue, Task.slot.is_(None)).limit(most)))
