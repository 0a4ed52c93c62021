import os
import shutil
import subprocess
from contextlib import suppress

import psycopg
import pytest
from sqlalchemy import func, select, text

from app.store import database, schema
from app.store.tables import Job
from tests.support import servers
from tests.support.service import until

PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


class PgBouncer(servers.Server):
    """All clients take turns on one connection, a transaction at a time."""

    def __init__(self, postgres):
        super().__init__()
        self.url = postgres.new_database().replace(f":{postgres.port}/", f":{self.port}/")
        (self.folder / "pool.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=neatwork\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
        )

    def start(self):
        # It refuses to run as root, but reads its settings first.
        user = ["--user", "nobody"] if os.geteuid() == 0 else []
        self.process = subprocess.Popen([PGBOUNCER, *user, self.folder / "pool.ini"], **servers.QUIET)
        until(self._answers)

    def _answers(self):
        assert self.process.poll() is None, "PgBouncer did not start"
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.mark.skipif(not PGBOUNCER, reason="needs Debian's pgbouncer")
def test_transactions_may_be_pooled(home, postgres, monkeypatch):
    limit = text("SHOW idle_in_transaction_session_timeout")
    with PgBouncer(postgres) as pool:
        monkeypatch.setenv("NEATWORK_DATABASE_URL", pool.url)
        schema.migrate()
        with database.autocommitting() as one, database.autocommitting() as other:
            for session in [one, other] * 10:  # The driver would prepare a statement that it has seen often.
                assert session.scalar(select(func.count(Job.id))) == 0
        with database.writing() as session:
            assert session.scalar(limit) == "15s"
        with database.autocommitting() as session:
            assert session.scalar(limit) == "0"
        database.engine().dispose()
