"""Batch predictions. All of a batch's inputs and answers are in its folder; SQL has only counts.

file                  as uploaded, until it has been read
inputs/N.npz          the pieces that wait for their answers
answers/N.csv.gz      each piece's answers; the first has the header
answers/N.parquet
answers/N.json        the report on all pieces up to this one
error.json            it may quote an input
"""

import json
from typing import IO

from sqlalchemy import ColumnElement, case, delete, func, select
from sqlalchemy.orm import Session

from app.errors import NotFound, TooMany, quoted
from app.settings import settings
from app.store import files, jobs, leftovers, tasks, usage
from app.store.database import Now, now, reading, writing
from app.store.tables import Batch, Json, Task

TASK = "predict"


def folder(batch: Batch) -> str:
    return f"{files.job_folder(batch.job_id)}/batches/{batch.id}"


def key(batch: Batch, name: str) -> str:
    return f"{folder(batch)}/{name}"


def input_key(batch: Batch, piece: int) -> str:
    return key(batch, f"inputs/{piece}.npz")


def answer_key(batch: Batch, piece: int, suffix: str) -> str:
    return key(batch, f"answers/{piece}.{suffix}")


def add(batch: Batch, file: IO[bytes], size: int) -> list[int]:
    """Returns the task to announce."""
    with writing() as session:
        _check_room(session, batch.owner, size)
    with leftovers.provisional(folder(batch)) as keep:
        files.put(key(batch, "file"), file)
        with writing() as session:
            jobs.get(session, batch.owner, batch.job_id, lock=True)
            _check_room(session, batch.owner, 0)
            prolong(session, batch)
            session.add(batch)
            keep(session)
            return add_turn(session, batch)


def _check_room(session: Session, owner: str, size: int) -> None:
    usage.lock(session, owner)
    unfinished = select(func.count()).where(Batch.owner == owner, Batch.status.in_(jobs.OPEN))
    if session.execute(unfinished).scalar_one() >= (limit := settings().max_open_jobs):
        raise TooMany(f"You have {limit} open batch predictions, which is the limit. Wait, or delete one.")
    usage.check_room(session, owner, size)


def add_turn(session: Session, batch: Batch) -> list[int]:
    """The task has no job, since a job that ends or is resumed drops all of its tasks."""
    return tasks.add(session, "train", TASK, None, [{"batch": batch.id, "job": batch.job_id}], batch.owner)


def _turn(batch: Batch) -> ColumnElement[bool]:
    """PostgreSQL fails on looking into JSON that holds NUL, as another kind's request may."""
    return case((Task.kind == TASK, Task.request["batch"].as_string())) == batch.id


def turn(session: Session, batch: Batch) -> Task | None:
    return session.scalar(select(Task).where(_turn(batch)).limit(1))


def prolong(session: Session, batch: Batch) -> None:
    batch.expires_at = now(session) + 3600 * settings().batch_hours


def get(session: Session, owner: str, batch_id: str, *, lock: bool = False) -> Batch:
    query = select(Batch).where(Batch.id == batch_id, Batch.owner == owner, Batch.expires_at > Now())
    if (batch := session.scalar(query.with_for_update() if lock else query)) is None:
        hours = settings().batch_hours
        raise NotFound(f"There is no batch prediction {quoted(batch_id)}. One is kept for {hours:g} hours.")
    return batch


def report(batch: Batch) -> Json:
    """So far: the `warnings`, and the `names` of the columns that tell the answers apart."""
    if not batch.pieces_answered:
        return {"warnings": []}
    return dict(json.loads(files.read(answer_key(batch, batch.pieces_answered - 1, "json"))))


def error(batch: Batch) -> Json:
    return dict(json.loads(files.read(key(batch, "error.json"))))


def remove(owner: str, batch_id: str) -> None:
    with writing() as session:
        _delete(session, batch := get(session, owner, batch_id, lock=True))
    leftovers.clear(folder(batch))


def remove_expired() -> None:
    expired = select(Batch).where(Batch.expires_at <= Now())
    with reading() as session:
        if session.scalar(expired.limit(1)) is None:
            return
    with writing() as session:
        for batch in (found := session.scalars(expired.with_for_update(skip_locked=True)).all()):
            _delete(session, batch)
    for batch in found:
        leftovers.clear(folder(batch))


def _delete(session: Session, batch: Batch) -> None:
    """A task that is running finds the batch gone, and removes what it has stored meanwhile."""
    queued = delete(Task).where(_turn(batch), Task.slot.is_(None))
    session.execute(queued.execution_options(synchronize_session=False))
    session.delete(batch)
    leftovers.condemn(session, folder(batch))
