"""Notes of where storage may hold files that no row names. The sweeper goes by these, and by nothing else.

So a database never removes what it did not itself store: a fresh or different one has no such notes.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import structlog
from sqlalchemy import ColumnElement, delete, update
from sqlalchemy.orm import Session

from app.settings import settings
from app.store import files
from app.store.database import OUTAGES, Now, autocommitting, changed
from app.store.tables import Leftover
from app.store.upserts import upsert

DRAFTS = "drafts"
"""As a key: the half-written files of a process that was killed, wherever they are."""
LEASES_OF_GRACE = 4
log = structlog.get_logger(__name__)


def grace() -> float:
    """By then, a slot that was still writing has learnt that its task is gone."""
    return LEASES_OF_GRACE * settings().lease_seconds


def later() -> ColumnElement[float]:
    return Now() + grace()


def condemn(session: Session, key: str) -> None:
    """In the transaction that deletes its row. A job's or a data set's folder keeps what rows still name."""
    note = {"state": "condemned", "due_at": later()}
    # Slots may end more often than the grace lasts, which must not put the sweep off for ever.
    upsert(session, Leftover, [{"key": key, **note}], {"state": "condemned"} if key == DRAFTS else note)


def clear(key: str) -> None:
    """Remove at once what was condemned. If storage refuses, the sweeper tries again."""
    try:
        files.remove(key)
    except files.StorageError as error:
        report(key, error)


def report(key: str, error: files.StorageError) -> None:
    log.warning("files not removed yet", key=key, error=str(error))
    with suppress(*OUTAGES), autocommitting() as session:
        changed(session, update(Leftover).where(Leftover.key == key).values(error=str(error)))


@contextmanager
def provisional(key: str) -> Iterator[Callable[[Session], None]]:
    """For files that are stored before their row. They go, unless its transaction calls what this yields."""
    pending, ended = (Leftover.key == key, Leftover.state == "provisional"), threading.Event()

    def renew() -> None:
        while not ended.wait(settings().lease_seconds):
            with suppress(*OUTAGES), autocommitting() as session:
                changed(session, update(Leftover).where(*pending).values(due_at=later()))

    def keep(session: Session) -> None:
        if not changed(session, delete(Leftover).where(*pending)):
            raise files.StorageError("Storing it was held up for too long. Try again.")

    with autocommitting() as session:
        note = {"state": "provisional", "due_at": later()}
        upsert(session, Leftover, [{"key": key, **note}], note)
    threading.Thread(target=renew, daemon=True).start()
    try:
        yield keep
    except OUTAGES:
        raise  # The row may have been committed all the same. If not, the note is still there.
    except Exception:
        with suppress(*OUTAGES), autocommitting() as session:
            condemn(session, key)
        clear(key)
        raise
    finally:
        ended.set()
