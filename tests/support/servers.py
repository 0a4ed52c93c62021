"""Private PostgreSQL and Redis servers on loopback."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import psycopg
import redis

from tests.support.service import free_port, kill_tree, until

POSTGRES = next(iter(sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)), None)
INSTALLED = bool(POSTGRES and shutil.which("redis-server"))
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Server:
    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="neatwork-test-"))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(Server):
    def __init__(self):
        super().__init__()
        # PostgreSQL refuses to run as root.
        self.options = {"cwd": self.folder, **QUIET} | ({"user": "postgres"} if os.geteuid() == 0 else {})
        if "user" in self.options:
            shutil.chown(self.folder, "postgres")
        initdb = [POSTGRES, "-D", "data", "-U", "neatwork", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(initdb, check=True, **self.options)

    def start(self):
        settings = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c max_connections=400"
        self._control("start", "-o", settings, "-l", "log")

    def stop(self):
        self._control("stop", "-m", "immediate")

    def _control(self, *arguments):
        subprocess.run(
            [POSTGRES.with_name("pg_ctl"), "-D", "data", "-w", *arguments], check=True, **self.options
        )

    def new_database(self):
        name, server = f"test_{uuid.uuid4().hex}", f"postgresql://neatwork@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


class Redis(Server):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = ["redis-server", "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self.process = subprocess.Popen(command, cwd=self.folder, **QUIET)
        until(self._answers)

    def _answers(self):
        with suppress(redis.ConnectionError), redis.from_url(self.url) as client:
            return client.ping()

    def stop(self):
        kill_tree(self.process.pid)
        self.process.wait()


def cluster_environment(postgres, broker):
    return {"NEATWORK_DATABASE_URL": postgres.new_database(), "NEATWORK_BROKER_URL": broker.url}
