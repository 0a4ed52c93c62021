"""Training slots whose evaluator sleeps: `python -m benchmarks.support.sleeping_slots COUNT LOG`.

All else is the product's own: claims, leases, heartbeats and results. Each sleep adds a line to LOG.
"""

import os
import sys
import time
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from app import logs
from app.search.trial import Trial
from app.store.tables import new_id
from workers.assignment import Assignment, Bag

VALIDATION_ROWS = 400


def evaluate(assignment: Assignment) -> tuple[Trial, Bag]:
    order, started = assignment.order, time.time()
    rng = np.random.default_rng(order.number)
    time.sleep(seconds := rng.uniform(1, 3))
    with Path(sys.argv[2]).open("a") as log:
        log.write(f"{started} {started + seconds}\n")
    size, residuals = int(rng.integers(100, 100_000)), rng.normal(0.3, rng.uniform(0.1, 0.3), VALIDATION_ROWS)
    loss, sizes = float(np.mean(residuals**2)), {"parameters": size, "flops": size, "network": {}}
    trial = Trial(order, 1 - loss, loss, epochs=order.epochs, seconds=seconds, residuals=residuals, **sizes)
    return trial, Bag([[]], np.arange(VALIDATION_ROWS), residuals)


def main():
    # Without TensorFlow, and forked from one process, 64 slots fit on a small machine.
    stand_ins = {
        "pipelines": SimpleNamespace(load=lambda *_: None),
        "scoring": SimpleNamespace(check_scorable=lambda *_: None),
        "runtime": SimpleNamespace(warm_up=lambda: None, gigaflops=lambda: None),
    }
    sys.modules.update({f"workers.networks.{name}": module for name, module in stand_ins.items()})
    sys.modules["workers.evaluation"] = SimpleNamespace(evaluate=evaluate, failed=None)
    sys.modules["workers.probes.features"] = SimpleNamespace(compute=lambda *_, **__: None)
    sys.modules["app.kinds.pipeline"] = SimpleNamespace(Pipeline=object)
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
