"""Connections and transactions, alike on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    Delete,
    Double,
    Engine,
    Update,
    create_engine,
    event,
    exc,
    make_url,
    select,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session
from sqlalchemy.sql.expression import FunctionElement
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_random

from app.errors import Invalid, Unavailable
from app.settings import settings
from app.store import sqlite_file
from app.store.reserve import Reserve

OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
"""Errors after which the same transaction may well succeed."""
DISK_FULL = "No space is left on the service's disk. Delete jobs or data sets, or free some in another way."
POSTGRESQL_DISK_FULL = "53100"


class Now(FunctionElement[float]):
    """Seconds since 1970 on the database's clock, the only one that all machines share."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "CAST(extract(epoch FROM clock_timestamp()) AS double precision)"


def now(session: Session) -> float:
    return session.execute(select(Now())).scalar_one()


def changed(session: Session, statement: Update | Delete) -> bool:
    """Whether any row matched. RETURNING would keep SQLite's write lock until Python had fetched the rows."""
    return session.connection().execute(statement).rowcount > 0


@cache
def engine() -> Engine:
    url = _url()
    return _sqlite(url) if url.get_backend_name() == "sqlite" else _postgresql(url)


def _postgresql(url: URL) -> Engine:
    """A connection carries no state from one transaction to the next, so PgBouncer may pool it."""
    # With TCP's defaults, a server that vanished would be waited for for two hours.
    patience = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 30_000}
    postgresql = create_engine(
        url.set(drivername="postgresql+psycopg"),
        connect_args=patience | {"prepare_threshold": None},
        pool_pre_ping=True,
        pool_size=10,
        max_overflow=35,
        hide_parameters=True,
    )
    event.listen(postgresql, "begin", _begin_postgresql)
    return postgresql


def _begin_postgresql(connection: Connection) -> None:
    # A frozen worker must not hold its row locks for longer than its lease.
    if connection.get_execution_options().get("isolation_level") != "AUTOCOMMIT":
        lease = int(settings().lease_seconds * 1000)
        connection.exec_driver_sql(f"SET LOCAL idle_in_transaction_session_timeout = {lease}")


def _sqlite(url: URL) -> Engine:
    settings().make_home()
    room = Reserve(Path(str(url.database)).resolve())
    room.lend(at_any_cost=True)  # Nothing can be deleted unless a service can start.
    sqlite_file.prepare(room.database)
    arguments = {"timeout": 30, "isolation_level": None}
    sqlite = create_engine(
        url,
        connect_args=arguments,
        pool_size=45,
        pool_use_lifo=True,
        hide_parameters=True,
        execution_options={"reserve": room},
    )
    event.listen(sqlite, "connect", _prepare_sqlite)
    event.listen(sqlite, "begin", _begin_sqlite)
    return sqlite


def reserve() -> Reserve | None:
    """SQLite has one."""
    return engine().get_execution_options().get("reserve")


def disk_is_full() -> bool:
    """Of SQLite's disk."""
    return bool((room := reserve()) and room.disk_is_full())


def describe(outage: BaseException) -> str:
    """An error's own text may quote the connection's settings."""
    if disk_is_full() or getattr(getattr(outage, "orig", None), "sqlstate", None) == POSTGRESQL_DISK_FULL:
        return DISK_FULL
    return "The database is out of reach. Try again shortly."


def _url() -> URL:
    with suppress(exc.ArgumentError, ValueError):
        url = make_url(settings().database_url)
        if url.get_backend_name() in ("sqlite", "postgresql", "postgres"):
            return url
    raise Invalid(
        "Write it as postgresql://USER:PASSWORD@HOST/NAME or sqlite:///PATH.", "NEATWORK_DATABASE_URL"
    )


# Switching to WAL fails at once, whatever the timeout, when processes open a new file together.
@retry(
    retry=retry_if_exception_type(sqlite3.OperationalError),
    wait=wait_random(0, 0.1),
    stop=stop_after_delay(2),
    reraise=True,
)
def _prepare_sqlite(connection: Any, _: Any) -> None:
    if not connection.execute("PRAGMA page_count").fetchone()[0]:  # Later, it would need the write lock.
        connection.execute("PRAGMA auto_vacuum=INCREMENTAL")
    for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
    # Its own knows only ASCII.
    connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)


def _begin_sqlite(connection: Connection) -> None:
    options = connection.get_execution_options()
    options["reserve"].lend()
    # A deferred transaction that reads and then writes fails instead of waiting for the lock.
    if options.get("isolation_level") != "AUTOCOMMIT":
        connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writes") else "BEGIN")


@event.listens_for(Session, "before_flush")
def _make_room_to_delete(session: Session, *_: Any) -> None:
    room = session.deleted and session.connection().get_execution_options().get("reserve")
    if room and room.disk_is_full():
        room.lend_all()
        # Overwriting what is deleted takes as much room again. The setting ends with its connection.
        session.connection().exec_driver_sql("PRAGMA secure_delete=FAST")
        session.connection().detach()


@cache
def writing_engine() -> Engine:
    return engine().execution_options(writes=True)


@contextmanager
def reading() -> Iterator[Session]:
    with Session(engine(), expire_on_commit=False) as session:
        yield session


@contextmanager
def writing() -> Iterator[Session]:
    """One transaction. On SQLite it holds the only write lock, so keep it short."""
    with Session(writing_engine(), expire_on_commit=False) as session, session.begin():
        yield session


@contextmanager
def autocommitting() -> Iterator[Session]:
    """Each statement commits by itself, so a process that stalls between two of them holds no lock."""
    with Session(engine()) as session:
        session.connection(execution_options={"isolation_level": "AUTOCOMMIT"})
        yield session


@contextmanager
def or_unavailable() -> Iterator[None]:
    """For commands: an outage becomes one line that names the cause."""
    try:
        yield
    except (exc.OperationalError, exc.ProgrammingError) as error:
        raise Unavailable(f"The database cannot be used: {str(error.orig).splitlines()[0]}") from error
