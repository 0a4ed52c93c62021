"""docker-compose.yml, without a Docker engine: its commands and environments run as local processes."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psycopg
import pytest

from tests.support import servers
from tests.support.service import KEY, NEATWORK, Service, clean_environment, kill_tree, until

ROOT = Path(__file__).parents[2]
SECRETS = {"NEATWORK_API_KEY": KEY, "POSTGRES_PASSWORD": "p@ss/word:1", "REDIS_PASSWORD": "0123abcd"}
pytestmark = pytest.mark.skipif(
    not servers.program("docker-compose"), reason="needs docker-compose, which .ci/run installs"
)


def configure(variables):
    command = [servers.program("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)


def services(variables):
    configured = configure(variables)
    assert configured.returncode == 0, configured.stderr
    return json.loads(configured.stdout)["services"]


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret):
    refused = configure({name: value for name, value in SECRETS.items() if name != secret})
    assert refused.returncode != 0
    assert secret in refused.stderr


def test_only_the_api_is_published_and_nothing_runs_as_root():
    everything = services(SECRETS)
    assert [name for name, service in everything.items() if "ports" in service] == ["api"]
    assert [name for name, service in everything.items() if KEY in str(service)] == ["api"]
    [image_user] = re.findall(r"^USER (\w+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    for name, service in everything.items():
        assert (image_user if "build" in service else service["user"]) not in ("root", "0")
        assert name == "migrate" or service["healthcheck"]["test"]
        assert "container_name" not in service, "it would forbid --scale"


class Containers(ExitStack):
    """Each service gets a home folder of its own, and loopback addresses for the network's names."""

    def __init__(self, services, folder, addresses):
        super().__init__()
        self.services, self.folder, self.addresses = services, folder, addresses

    def local(self, text):
        names = "|".join(map(re.escape, self.addresses))
        return re.sub(rf"\b({names})\b", lambda found: self.addresses[found[0]], text)

    def spawn(self, name, command=None):
        service = self.services[name]
        program, *arguments = map(self.local, command or service["command"])
        executable = {"neatwork": NEATWORK, "python": [sys.executable]}.get(program, [program])
        own = {key: self.local(value) for key, value in service["environment"].items() if value}
        home = {"NEATWORK_HOME": str(self.folder / name), "AWS_EC2_METADATA_DISABLED": "true"}
        with (self.folder / "service.log").open("a") as log:
            process = subprocess.Popen(
                [*executable, *arguments],
                env=clean_environment() | home | own,
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        self.callback(lambda: process.poll() is None and (kill_tree(process.pid), process.wait()))
        if "cpus" in service:
            os.sched_setaffinity(process.pid, sorted(os.sched_getaffinity(0))[: int(service["cpus"])])
        return process

    def healthy(self, name):
        _, *command = self.services[name]["healthcheck"]["test"]
        return self.spawn(name, command).wait() == 0


@pytest.mark.skipif(not servers.INSTALLED, reason="needs Debian's postgresql and redis-server")
def test_its_services_run_a_job_on_an_upload_and_share_only_s3(s3, tmp_path):
    everything = services(SECRETS | s3.environment | {"WORKER_CPUS": "1"})
    client, redis_port = Service(tmp_path), servers.free_port()
    user, password = (
        everything["postgres"]["environment"][f"POSTGRES_{key}"] for key in ("USER", "PASSWORD")
    )
    with servers.Postgres(password) as postgres:
        url = f"postgresql://{user}@127.0.0.1:{postgres.port}/postgres"
        with psycopg.connect(url, password=password, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {user}")
        addresses = {
            "postgres:5432": f"127.0.0.1:{postgres.port}",
            "redis:6379": f"127.0.0.1:{redis_port}",
            "0.0.0.0": "127.0.0.1",
            "8000": str(client.port),
        }
        with Containers(everything, tmp_path, addresses) as containers:
            redis = [*everything["redis"]["command"], "--bind", "127.0.0.1", "--port", str(redis_port)]
            containers.spawn("redis", redis)
            assert containers.spawn("migrate").wait() == 0, client.log.read_text()
            assert not containers.healthy("worker")
            for name in ("api", "control", "worker"):
                containers.spawn(name)
            slots = until(lambda: ready(client), pause=0.25)["slots"]
            assert slots == {"train": 1, "control": 1, "serve": 1, "bulk": 1}
            assert containers.healthy("api")
            assert containers.healthy("worker")
            use(client, s3.client(), tmp_path)
    assert not [secret for secret in (*SECRETS.values(), s3.SECRET) if secret in client.log.read_text()]


def ready(client):
    with suppress(httpx.TransportError):
        return (reply := client.http.get("/readyz")).is_success and reply.json()


def use(client, bucket, folder):
    table = folder / "points.csv"
    table.write_text("x,side\n" + "".join(f"{x / 7},{'left' if x < 50 else 'right'}\n" for x in range(100)))
    request = {
        "dataset": client.upload(table, target="side")["id"],
        "strategy": "classic",
        "budget": {"candidates": 2},
    }
    job = client.run(request)
    assert job["status"] == "succeeded", job["error"]
    [stored] = bucket.glob(f"{servers.S3.BUCKET}/files/jobs/{job['id']}/models/*/model.keras")
    assert client.http.get(f"/v1/jobs/{job['id']}/model").content == bucket.cat(stored)
    answer = client.call("POST", f"/v1/jobs/{job['id']}/predict", json={"inputs": [{"x": 0}, {"x": 14}]})
    assert answer["predictions"] == ["left", "right"]
    # SeaweedFS keeps empty folders, so only names with a suffix count.
    its_files = f"{servers.S3.BUCKET}/files/jobs/{job['id']}/**/*.*"
    assert stored in bucket.glob(its_files)
    assert client.http.delete(f"/v1/jobs/{job['id']}").status_code == 204
    assert bucket.glob(its_files) == []
