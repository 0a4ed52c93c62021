"""What a running service does for SQLite's files: it keeps their reserve, and returns their unused room."""

import sqlite3
import threading
import time
from contextlib import closing, suppress

import structlog

from app.store import database
from app.store.reserve import Reserve

SECONDS_BETWEEN_ROUNDS = 2
PAGES_AT_ONCE = 128
INCREMENTAL = 2
log = structlog.get_logger(__name__)


def start() -> None:
    if reserve := database.reserve():
        threading.Thread(target=_repeat, args=[reserve], daemon=True).start()


def _repeat(reserve: Reserve) -> None:
    was_full = False
    while True:
        if (full := reserve.disk_is_full()) and not was_full:
            log.error("no space left on the disk", folder=str(reserve.database.parent))
        was_full = full
        tidy(reserve)
        time.sleep(SECONDS_BETWEEN_ROUNDS)


def tidy(reserve: Reserve) -> None:
    """What a busy database or a full disk prevents is left to the next round."""
    uri = f"{reserve.database.as_uri()}?mode=rw"
    # A checkpoint holds up writers while it waits for readers, so it must not wait for long.
    with (
        suppress(sqlite3.OperationalError),
        closing(sqlite3.connect(uri, timeout=0.05, uri=True)) as connection,
    ):
        if reserve.disk_is_full():
            _empty_log(connection)
        while _unused_pages(connection) >= PAGES_AT_ONCE and _empty_log(connection):
            connection.executescript(f"PRAGMA incremental_vacuum({PAGES_AT_ONCE})")
            _empty_log(connection)
            time.sleep(0.01)  # Writers that wait get their turn.
    with suppress(OSError):
        reserve.refill()


def _empty_log(connection: sqlite3.Connection) -> bool:
    return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def _unused_pages(connection: sqlite3.Connection) -> int:
    """Those that can be returned. An earlier release's database keeps them, and fills them again."""
    if connection.execute("PRAGMA auto_vacuum").fetchone()[0] != INCREMENTAL:
        return 0
    return int(connection.execute("PRAGMA freelist_count").fetchone()[0])
