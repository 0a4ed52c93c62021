"""Connections and transactions, alike on SQLite and PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from sqlalchemy import Connection, Double, Engine, create_engine, event, make_url, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session
from sqlalchemy.sql.expression import FunctionElement

from app.settings import settings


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


@cache
def engine() -> Engine:
    url = make_url(settings().database_url)
    pool = {"pool_size": 5, "max_overflow": 40, "hide_parameters": True}
    if url.get_backend_name() != "sqlite":
        # A frozen worker must not hold its row locks for longer than its lease.
        idle = f"-c idle_in_transaction_session_timeout={int(settings().lease_seconds * 1000)}"
        arguments = {"connect_timeout": 5, "options": idle}
        url = url.set(drivername="postgresql+psycopg")
        return create_engine(url, pool_pre_ping=True, connect_args=arguments, **pool)
    settings().make_home()
    sqlite = create_engine(url, connect_args={"timeout": 30, "isolation_level": None}, **pool)
    event.listen(sqlite, "connect", _prepare_sqlite)
    event.listen(sqlite, "begin", _begin_sqlite)
    return sqlite


def _prepare_sqlite(connection: Any, _: Any) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    # A deferred transaction that reads and then writes fails instead of waiting for the lock.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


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
