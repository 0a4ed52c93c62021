"""Training slots whose evaluator sleeps: `python -m benchmarks.support.sleeping_slots COUNT LOG`.

All else is the product's own: claims, leases, heartbeats and results. Each sleep adds a line to LOG.
"""

import os
import sys
import time
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from random import Random
from types import SimpleNamespace

from app import logs
from app.search.records import Order
from app.store.tables import new_id
from app.store.trials import Outcome


@dataclass(frozen=True)
class Assignment:
    genome: object
    identity: str
    order: Order
    ends_at: float | None = None
    inherited: None = None


def evaluate(pipeline, config, types, assignment, *_):
    rng, started = Random(assignment.order.number), time.time()
    time.sleep(seconds := rng.uniform(1, 3))
    with Path(sys.argv[2]).open("a") as log:
        log.write(f"{started} {started + seconds}\n")
    size = rng.randrange(100, 100_000)
    return Outcome(rng.random(), rng.random(), parameters=size, flops=size, network={}, seconds=seconds), []


def main():
    # Without TensorFlow, and forked from one process, 64 slots fit on a small machine.
    stand_ins = {
        "trial": SimpleNamespace(evaluate=evaluate, Assignment=Assignment),
        "pipelines": SimpleNamespace(load=lambda *_: None),
        "scoring": SimpleNamespace(check_scorable=lambda *_: None),
        "runtime": SimpleNamespace(warm_up=lambda: None),
    }
    sys.modules.update({f"workers.networks.{name}": module for name, module in stand_ins.items()})
    for name in ("workers.training", "psycopg", "redis", "celery.worker", "sqlalchemy.dialects.postgresql"):
        import_module(name)
    worker = import_module("workers.main")
    logs.configure()
    for _ in range(int(sys.argv[1])):
        if os.fork() == 0:
            worker.serve(worker.Slot("train", new_id()))
            os._exit(0)
    os.wait()


if __name__ == "__main__":
    main()
