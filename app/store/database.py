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

OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
"""Errors after which the same transaction may well succeed."""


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
    if url.get_backend_name() != "sqlite":
        # A frozen worker must not hold its row locks for longer than its lease.
        idle = f"-c idle_in_transaction_session_timeout={int(settings().lease_seconds * 1000)}"
        # With TCP's defaults, a server that vanished would be waited for for two hours.
        patience = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 30_000}
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args=patience | {"options": " ".join([idle, *url.normalized_query.get("options", ())])},
            pool_pre_ping=True,
            pool_size=10,
            max_overflow=35,
            hide_parameters=True,
        )
    settings().make_home()
    sqlite_file.prepare(Path(str(url.database)))
    arguments = {"timeout": 30, "isolation_level": None}
    sqlite = create_engine(
        url, connect_args=arguments, pool_size=45, pool_use_lifo=True, hide_parameters=True
    )
    event.listen(sqlite, "connect", _prepare_sqlite)
    event.listen(sqlite, "begin", _begin_sqlite)
    return sqlite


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
    for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
    # Its own knows only ASCII.
    connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)


def _begin_sqlite(connection: Connection) -> None:
    # A deferred transaction that reads and then writes fails instead of waiting for the lock.
    options = connection.get_execution_options()
    if options.get("isolation_level") != "AUTOCOMMIT":
        connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writes") else "BEGIN")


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
