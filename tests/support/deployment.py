"""An API, a control worker and two training workers, each a process that a test can harm."""

import json
import os
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
from sqlalchemy import text

from tests.support.service import Service, kill_tree, runs, until

FAULTS = Path(__file__).with_name("faults")
TRAINING = ("worker", "--queue", "train", "--workers", "1")
ROLES = {"control": ("worker", "--queue", "control"), "first": TRAINING, "second": TRAINING}


class Gate:
    """While it is closed, `Gated` modules wait in mid-training and in mid-breeding to be let through."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    @contextmanager
    def during(self, switch):
        (self.folder / switch).touch()
        try:
            yield
        finally:
            (self.folder / switch).unlink()

    def waiting(self, point):
        pids = [int(ticket.suffix[1:]) for ticket in self.folder.glob(f"{point}.*")]
        return [pid for pid in pids if runs(pid)]

    def let_through(self, *points):
        for point in points:
            for ticket in self.folder.glob(f"{point}.*"):
                ticket.unlink(missing_ok=True)

    def hold(self, point, count=1):
        """Move the job on until that many slots wait at this point. Returns their process ids."""

        def arrived():
            self.let_through("training" if point == "breeding" else "breeding")
            return len(pids := self.waiting(point)) >= count and pids

        return until(arrived, pause=0.03)


class Deployment(Service):
    def __init__(self, home, environment):
        self.gate, self.processes = Gate(home / "gate"), {}
        faults = {
            "FAULT_GATE": str(self.gate.folder),
            "PYTHONPATH": os.pathsep.join(filter(None, [str(FAULTS), os.environ.get("PYTHONPATH")])),
            "NEATWORK_MODULE_TYPES": "faulty_types",
            "NEATWORK_LEASE_SECONDS": "4",
            "NEATWORK_SLOT_MEGABYTES": "1000",
        }
        super().__init__(home, 0, environment | faults)

    def start(self):
        """Start each process that is not running, and wait for the API."""
        api = ("serve", "--port", str(self.port), "--workers", "0", "--no-link")
        for role, arguments in ({"api": api} | ROLES).items():
            if role not in self.processes or self.processes[role].poll() is not None:
                self.processes[role] = self.spawn(*arguments)
        self.process = self.processes["api"]
        until(self._ready, pause=0.25)
        return self

    def kill(self, *roles):
        for role in roles or self.processes:
            if self.processes[role].poll() is None:
                kill_tree(self.processes[role].pid)
            self.processes[role].wait()

    def settle(self):
        """Wait until every worker has a living slot with nothing to do, and none a spare one."""

        def idle():
            with suppress(httpx.TransportError):
                slots = self.http.get("/v1/workers").json().get("items", [])
                free = [slot for slot in slots if runs(slot["pid"]) and not slot["busy"]]
                return len(free) == len(ROLES) and all(slot["queue"] != "spare" for slot in slots)

        until(idle, pause=0.25)

    def role_of(self, slot_pid):
        parent = psutil.Process(slot_pid).ppid()
        return next(role for role, process in self.processes.items() if process.pid == parent)

    def rows(self, query, **values):
        with self.database.connect() as connection:
            return connection.execute(text(query), values).all()

    def task_of(self, slot_pid):
        query = "SELECT tasks.* FROM tasks JOIN slots ON slots.id = tasks.slot WHERE pid = :pid"
        return next(iter(self.rows(query, pid=slot_pid)), None)

    def events(self, name):
        lines = [line for line in self.log.read_text().splitlines() if line.startswith("{")]
        return [json.loads(line) for line in lines if f'"event": "{name}"' in line and line.endswith("}")]

    def hold_later_training(self, job_id):
        """Let one more training end, and hold a slot in a later one. Returns that slot's process id."""
        query = "SELECT count(*) FROM evaluations WHERE job_id = :job"
        before = self.rows(query, job=job_id)

        def moved():
            self.gate.let_through("training", "breeding")
            return self.rows(query, job=job_id) != before

        until(moved, pause=0.03)
        return self.gate.hold("training")[0]
