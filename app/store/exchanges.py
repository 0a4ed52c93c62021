"""A direct prediction's request and reply, on their way between the API and a slot.

They are files, since what a database deletes stays in its log, its free pages and its backups.
"""

import io
import time
from contextlib import suppress
from typing import Literal

from sqlalchemy import delete, select

from app.errors import Unavailable
from app.store import files, leftovers
from app.store.database import reading, writing
from app.store.operations import id_from_before
from app.store.ownership import ID
from app.store.tables import Operation

FOLDER = "exchanges"
SECONDS_FOR_AN_ANSWER = 600
HELD_UP = "The request was held up for too long. Try again."
Part = Literal["request", "reply"]


def _key(operation_id: str, part: Part) -> str:
    return f"{FOLDER}/{operation_id}.{part}"


def ask(operation_id: str, content: bytes) -> None:
    files.put(_key(operation_id, "request"), io.BytesIO(content), durable=False)


def reply(operation_id: str, content: bytes) -> None:
    """A caller deletes its operation before its files, so one of the two sides always removes the reply."""
    files.put(_key(operation_id, "reply"), io.BytesIO(content), durable=False)
    with reading() as session:
        abandoned = session.get(Operation, operation_id) is None
    if abandoned:
        remove(operation_id)


def read(operation_id: str, part: Part) -> bytes:
    try:
        return files.read(_key(operation_id, part))
    except files.Missing as error:
        raise Unavailable(HELD_UP) from error


def remove(operation_id: str) -> None:
    """If storage refuses, `Abandoned` tries again."""
    with suppress(files.StorageError):
        files.remove(_key(operation_id, "request"))
        files.remove(_key(operation_id, "reply"))


class Abandoned:
    """The operations and files of callers that were killed. A living one takes its answer at once."""

    def __init__(self) -> None:
        self._ended_at: dict[str, float] = {}

    def remove(self) -> None:
        awaited = select(Operation.id, Operation.status).where(Operation.kind != "module")
        names = files.names(FOLDER)
        with reading() as session:
            statuses = dict(session.execute(awaited).all())
        ended = (each for each, status in statuses.items() if status in ("succeeded", "failed"))
        self._ended_at = {each: self._ended_at.get(each, time.monotonic()) for each in ended}
        stale = {each for each, at in self._ended_at.items() if time.monotonic() - at >= leftovers.grace()}
        stale |= {
            each for each in statuses if each < id_from_before(SECONDS_FOR_AN_ANSWER + leftovers.grace())
        }
        if stale:
            with writing() as session:
                session.execute(delete(Operation).where(Operation.id.in_(stale)))
        # A request is stored just before its row, and a draft's name begins with a point.
        kept, oldest_new = statuses.keys() - stale, id_from_before(leftovers.grace())
        for name in names:
            own = name.lstrip(".").partition(".")[0]
            if ID.fullmatch(own) and own < oldest_new and own not in kept:
                files.remove(f"{FOLDER}/{name}")
