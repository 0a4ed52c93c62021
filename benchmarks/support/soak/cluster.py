"""The soak test's service: PostgreSQL, Redis, an API and three workers, each of which can be harmed."""

import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from sqlalchemy import Row, text

from tests.support import servers
from tests.support.deployment import TRAINING
from tests.support.service import Service, kill_tree, until

WORKERS = {
    "control": ("worker", "--queue", "control", "--queue", "serve"),
    "first": TRAINING,
    "second": TRAINING,
}


class Cluster(Service):
    """Like Docker's restart policy, it starts any of Neatwork's processes again that has ended."""

    def __init__(self, home: Path, postgres: servers.Postgres, redis: servers.Redis, lease: float) -> None:
        self.postgres, self.redis, self.lease = postgres, redis, lease
        self.storage, self.temporary = home / "storage", home / "tmp"
        self.temporary.mkdir()
        own = {"NEATWORK_LEASE_SECONDS": str(lease), "TMPDIR": str(self.temporary)}
        super().__init__(home, 0, servers.cluster_environment(postgres, redis) | own)
        self.roles = {"api": ("serve", "--port", str(self.port), "--workers", "0", "--no-link"), **WORKERS}
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.seen: set[psutil.Process] = set()
        self._stopping, self._keeper = threading.Event(), threading.Thread(target=self._keep)

    def start(self) -> "Cluster":
        self._restart()
        self._keeper.start()
        return self

    def _keep(self) -> None:
        while not self._stopping.wait(0.3):
            self._restart()
            self.family(*self.roles)

    def _restart(self) -> None:
        for role, arguments in self.roles.items():
            if role not in self.processes or self.processes[role].poll() is not None:
                self.processes[role] = self.spawn(*arguments)

    def family(self, *roles: str) -> list[psutil.Process]:
        """These processes and their descendants, which are remembered so that none can outlive it unseen."""
        found = []
        for role in roles:
            with suppress(psutil.NoSuchProcess):
                root = psutil.Process(self.processes[role].pid)
                found += [root, *root.children(recursive=True)]
        self.seen.update(found)
        return found

    def rows(self, query: str, **values: object) -> list[Row]:
        with self.database.begin() as connection:
            result = connection.execute(text(query), values)
            return list(result) if result.returns_rows else []

    def slots_of(self, *roles: str) -> dict[psutil.Process, Row]:
        """Those that have reported in, with their queue and whether they are busy."""
        query = "SELECT pid, queue, id IN (SELECT slot FROM tasks WHERE slot IS NOT NULL) AS busy FROM slots"
        rows = {row.pid: row for row in self.rows(query)}
        return {each: rows[each.pid] for each in self.family(*roles) if each.pid in rows and is_alive(each)}

    def await_all(self) -> None:
        def ready() -> bool:
            with suppress(Exception):  # Anything may still be down.
                return self.http.get("/readyz").json()["slots"]["train"] >= 2
            return False

        until(ready, pause=0.25)

    def shut_down(self) -> None:
        """As an operator would."""
        self._stopping.set()
        self._keeper.join()
        self.family(*self.roles)
        for process in self.processes.values():
            process.terminate()
        for process in self.processes.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(60)

    def kill(self) -> None:
        self.shut_down()
        for process in filter(is_alive, self.seen):
            kill_tree(process.pid)


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def running(home: Path, lease: float) -> Iterator[Cluster]:
    with ExitStack() as stack:
        postgres, redis = stack.enter_context(servers.Postgres()), stack.enter_context(servers.Redis())
        cluster = stack.enter_context(Cluster(home, postgres, redis, lease))
        cluster.await_all()
        yield cluster
