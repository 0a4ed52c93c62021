"""Running `neatwork`, in this process or as users do."""

import csv
import io
import json
import signal
import subprocess
from dataclasses import dataclass
from random import Random

import pytest

from app.cli.main import main
from app.settings import settings
from tests.support.service import NEATWORK, clean_environment

TINY_SEARCH = {
    "strategy": "classic",
    "population": {"blueprints": 2, "modules": 2, "genomes_per_blueprint": 1},
    "training": {"epochs": 30, "batch_size": 16},
    "modules": {"DenseDropout": {"units": 16, "activation": "relu", "dropout_flag": False}},
    "optimizers": {"Adam": {"learning_rate": 0.02}},
}


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    def rows(self):
        assert self.code == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out)))


def run_here(capsys, *arguments):
    settings.cache_clear()
    with pytest.raises(SystemExit) as ending:
        main([str(argument) for argument in arguments])
    return Outcome(ending.value.code or 0, *capsys.readouterr())


def start(folder, *arguments, command=NEATWORK, environment=None):
    """A process that works in `folder` and has its home folder there."""
    return subprocess.Popen(
        [*command, *map(str, arguments)],
        cwd=folder,
        env=(environment or clean_environment()) | {"NEATWORK_HOME": str(folder / "home")},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell's background jobs ignore Ctrl-C, and pass that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def finish(process):
    try:
        out, err = process.communicate(timeout=350)
    finally:
        process.kill()
    return Outcome(process.returncode, out, err)


def write_customers(path, rows=120):
    """Customers leave when they spend little. Returns the answers."""
    random = Random(0)
    churn = [random.choice(["left", "stayed"]) for _ in range(rows)]
    lines = [
        f"{answer},{random.uniform(0, 10) + 50 * (answer == 'stayed'):.2f},{random.choice(['basic', 'plus'])}"
        for answer in churn
    ]
    path.write_text("\n".join(["Churn,monthly spend,plan", *lines]) + "\n")
    return churn


def write_json(path, value):
    path.write_text(json.dumps(value))
    return path
