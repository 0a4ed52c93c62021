"""A kombu transport on one SQLite file, for embedded mode.

Kombu's SQLAlchemy transport polls once a second and never deletes what it has delivered.
"""

import sqlite3
from functools import cached_property
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils import json

from app.sqlite_files import patient_open


class Channel(virtual.Channel):
    do_restore = False

    @cached_property
    @patient_open
    def database(self) -> sqlite3.Connection:
        path = self.connection.client.virtual_host
        database = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        database.execute("PRAGMA journal_mode=WAL")
        database.execute("PRAGMA synchronous=NORMAL")
        database.execute(
            "CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, queue TEXT, body TEXT)"
        )
        return database

    def _put(self, queue: str, message: dict[str, Any], **_: Any) -> None:
        self.database.execute(
            "INSERT INTO messages (queue, body) VALUES (?, ?)", (queue, json.dumps(message))
        )

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        # Looking first keeps idle workers off the write lock.
        take = "DELETE FROM messages WHERE id = (SELECT min(id) FROM messages WHERE queue = ?) RETURNING body"
        if self._size(queue) and (rows := self.database.execute(take, (queue,)).fetchall()):
            return json.loads(rows[0][0])
        raise Empty

    def _size(self, queue: str) -> int:
        [(count,)] = self.database.execute("SELECT count(*) FROM messages WHERE queue = ?", (queue,))
        return int(count)

    def _purge(self, queue: str) -> int:
        return self.database.execute("DELETE FROM messages WHERE queue = ?", (queue,)).rowcount


class Transport(virtual.Transport):
    Channel = Channel
    polling_interval = 0.02
    driver_type = driver_name = "sqlite"
    connection_errors = (*virtual.Transport.connection_errors, sqlite3.OperationalError)
