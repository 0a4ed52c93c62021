"""Private PostgreSQL, Redis and S3 servers on loopback."""

import json
import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import psycopg
import redis

from tests.support.service import free_port, kill_tree, runs, until

POSTGRES = next(iter(sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)), None)
INSTALLED = bool(POSTGRES and shutil.which("redis-server"))
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
TOOLS = Path(__file__).parents[2] / ".tools" / "bin"


def program(name):
    """On the PATH, or where .ci/run installs it."""
    return shutil.which(name) or shutil.which(name, path=TOOLS)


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
    def __init__(self, password=None):
        super().__init__()
        # PostgreSQL refuses to run as root.
        self.options = {"cwd": self.folder, **QUIET} | ({"user": "postgres"} if os.geteuid() == 0 else {})
        if "user" in self.options:
            shutil.chown(self.folder, "postgres")
        initdb = [POSTGRES, "-D", "data", "-U", "neatwork", "-A", "trust", "-E", "UTF8", "--no-sync"]
        if password:
            (self.folder / "password").write_text(password)
            initdb += ["--auth-host", "scram-sha-256", "--pwfile", "password"]
        subprocess.run(initdb, check=True, **self.options)

    def start(self):
        settings = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c max_connections=400"
        self._control("start", "-o", settings, "-l", "log")

    def stop(self, mode="immediate"):
        self._control("stop", "-m", mode)

    def kill(self):
        """Its lock files go too, since PostgreSQL takes a process that nobody has reaped yet for alive."""
        lock = self.folder / "data" / "postmaster.pid"
        postmaster = psutil.Process(int(lock.read_text().split()[0]))
        postmaster.suspend()  # Else it may start a backend that is missed.
        family = [postmaster, *postmaster.children()]
        kill_tree(postmaster.pid)
        until(lambda: not any(runs(process.pid) for process in family), pause=0.02)
        for path in (lock, *self.folder.glob(".s.PGSQL.*.lock")):
            path.unlink()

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


class S3(Server):
    """SeaweedFS, with one bucket."""

    BUCKET, USER, SECRET = "neatwork", "tests", "secret-for-tests"

    @property
    def environment(self):
        return {
            "NEATWORK_STORAGE_URL": f"s3://{self.BUCKET}/files",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": self.USER,
            "AWS_SECRET_ACCESS_KEY": self.SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def client(self):
        import s3fs

        endpoint = self.environment["AWS_ENDPOINT_URL"]
        return s3fs.S3FileSystem(
            key=self.USER,
            secret=self.SECRET,
            endpoint_url=endpoint,
            client_kwargs={"region_name": "us-east-1"},
            use_listings_cache=False,
        )

    def start(self):
        credentials = [{"accessKey": self.USER, "secretKey": self.SECRET}]
        user = {"name": self.USER, "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [user]}))
        parts = ("master", "volume", "filer", "s3")
        ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
        options = ports | {
            "s3.port": self.port,
            "s3.port.iceberg": 0,
            "s3.config": "s3.json",
            "s3.localSocket": self.folder / "s3.sock",
            "filer.localSocket": self.folder / "filer.sock",
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": self.folder,
            "master.telemetry": "false",
            "master.raftHashicorp": "true",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 30,
        }
        command = [program("weed"), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
        self.process = subprocess.Popen(command, cwd=self.folder, **QUIET)
        until(self._answers, pause=0.3)
        self.client().mkdir(self.BUCKET)

    def _answers(self):
        assert self.process.poll() is None, "SeaweedFS did not start"
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{self.port}/healthz").is_success

    def stop(self):
        kill_tree(self.process.pid)
        self.process.wait()


def cluster_environment(postgres, broker):
    return {"NEATWORK_DATABASE_URL": postgres.new_database(), "NEATWORK_BROKER_URL": broker.url}
