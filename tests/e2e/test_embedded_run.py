"""`neatwork run` with no service to begin with."""

import json
import os
import signal
import sys
import zipfile
from pathlib import Path

import psutil

from tests.support.commands import TINY_SEARCH, finish, start, write_json
from tests.support.service import until

DEMO = Path(__file__).parents[2] / "examples" / "demo.py"


def read_until(process, phrase):
    lines = []
    for line in process.stderr:
        if phrase in line:
            return
        lines.append(line)
    raise AssertionError("".join(lines))


def all_ended(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return until(lambda: all(map(ended, processes)), seconds=60)


def test_ctrl_c_leaves_a_job_that_resumes_and_no_process(tmp_path):
    config = write_json(tmp_path / "tiny.json", TINY_SEARCH)
    run = start(tmp_path, "run", "iris", "--config", config, "--generations", 9999, "--workers", 1, "--json")
    try:
        read_until(run, "best accuracy")
        service = psutil.Process(run.pid).children(recursive=True)
    finally:
        os.killpg(run.pid, signal.SIGINT)
        stopped = finish(run)
    job = json.loads(stopped.out)
    assert (stopped.code, job["status"]) == (130, "cancelled")
    assert f"neatwork resume {job['id']}" in stopped.err
    assert len(service) >= 4 and all_ended(service)

    resumed = finish(start(tmp_path, "resume", "last", "--generations", 1, "--workers", 1, "--json")).json()
    assert (resumed["id"], resumed["status"]) == (job["id"], "succeeded")
    assert resumed["progress"]["evaluated"] > job["progress"]["evaluated"]
    assert zipfile.is_zipfile(tmp_path / "model.keras")


def test_the_service_ends_with_a_command_that_is_killed(tmp_path):
    run = start(tmp_path, "run", "iris", "--workers", 1)
    try:
        read_until(run, "Starting the workers")
        service = psutil.Process(run.pid).children(recursive=True)
    finally:
        run.kill()
        finish(run)
    assert len(service) >= 4 and all_ended(service)


def test_the_demo_saves_a_model_that_reads_unseen_digits(tmp_path):
    outcome = finish(start(tmp_path, DEMO, "--candidates", 3, command=[sys.executable]))
    assert outcome.code == 0, outcome.err
    predicted, written = (line.split()[1:] for line in outcome.out.splitlines()[-2:])
    assert sum(a == b for a, b in zip(predicted, written, strict=True)) >= 8
    assert [path.name for path in tmp_path.iterdir()] == ["digits.keras"]
