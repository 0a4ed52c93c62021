"""Real Neatwork processes for tests and benchmarks."""

import copy
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import httpx
import psutil
from sqlalchemy import create_engine

KEY = "key-for-tests"
NEATWORK = [sys.executable, "-P", "-m", "app.cli.main"]
FINISHED = ("succeeded", "failed", "cancelled")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(condition, seconds=240, pause=0.1):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still waiting after {seconds} s for {condition}"
        time.sleep(pause)
    return value


def clean_environment():
    """Nothing is downloaded, unless a test asks for that."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("NEATWORK_")}
    return others | {"NEATWORK_PRETRAINED": "none"}


def runs(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def kill_tree(pid):
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


class Service:
    """`neatwork serve` on a loopback port, with a client. Its output goes to service.log in `home`."""

    def __init__(self, home, workers=2, environment=None):
        self.home, self.workers, self.port = Path(home), workers, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        own = {"NEATWORK_HOME": str(home), "NEATWORK_API_KEY": KEY}
        self.environment = clean_environment() | own | (environment or {})
        self.http = httpx.Client(base_url=self.url, headers={"Authorization": f"Bearer {KEY}"}, timeout=120)
        self.log = self.home / "service.log"

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        self.http.close()
        self.database.dispose()

    @cached_property
    def database(self):
        url = self.environment.get("NEATWORK_DATABASE_URL", f"sqlite:///{self.home / 'neatwork.db'}")
        return create_engine(url.replace("postgresql:", "postgresql+psycopg:"), pool_pre_ping=True)

    def spawn(self, *arguments):
        self.home.mkdir(parents=True, exist_ok=True)
        with self.log.open("a") as log:
            return subprocess.Popen([*NEATWORK, *arguments], env=self.environment, stdout=log, stderr=log)

    def start(self):
        self.process = self.spawn("serve", "--port", str(self.port), "--workers", str(self.workers))
        try:
            until(self._ready, pause=0.25)
        except BaseException:
            self.kill()
            raise
        return self

    def _ready(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(httpx.TransportError):
            reply = self.http.get("/readyz" if self.workers else "/healthz")
            return reply.is_success and reply.json().get("slots", {}).get("train", 0) >= self.workers
        return False

    def kill(self):
        if self.process.poll() is None:
            kill_tree(self.process.pid)
        self.process.wait()

    def as_owner(self, owner):
        """The same service, with a new key of that owner's."""
        command = [*NEATWORK, "keys", "create", owner]
        key = subprocess.run(command, env=self.environment, capture_output=True, text=True, check=True).stdout
        other = copy.copy(self)
        headers = {"Authorization": f"Bearer {key.strip()}"}
        other.http = httpx.Client(base_url=self.url, headers=headers, timeout=120)
        return other

    def slots(self, queue):
        children = psutil.Process(self.process.pid).children()
        return [child for child in children if child.status() != "zombie" and queue in child.cmdline()]

    def call(self, method, path, **options):
        reply = self.http.request(method, path, **options)
        assert reply.is_success, reply.text
        return reply.json()

    def submit(self, request):
        return self.call("POST", "/v1/jobs", json=request)["id"]

    def job(self, job_id):
        return self.call("GET", f"/v1/jobs/{job_id}")

    def wait(self, job_id, condition=lambda job: job["status"] in FINISHED, seconds=240):
        return until(lambda: condition(job := self.job(job_id)) and job, seconds, pause=0.2)

    def run(self, request, seconds=240):
        return self.wait(self.submit(request), seconds=seconds)

    def upload(self, path, **fields):
        with Path(path).open("rb") as file:
            return self.call("POST", "/v1/datasets", files={"file": file}, data=fields)

    def items(self, path, **params):
        """Every item of a paged list."""
        page = self.call("GET", path, params=params)
        items = page["items"]
        while page["next"]:
            page = self.call("GET", path, params=params | {"cursor": page["next"]})
            items += page["items"]
        return items

    def outcome(self, job_id):
        """What must be the same however a job was disturbed."""
        names = ("number", "generation", "status", "fitness", "parameters")
        candidates = self.items(f"/v1/jobs/{job_id}/candidates")
        job = self.job(job_id)
        rows = [[candidate[name] for name in names] for candidate in candidates]
        return rows, job["progress"]["evaluated"], job["result"]["test"]
