"""Training chosen genomes outside a search, on a job's own splits, with one process for each core."""

import os
import random
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing import get_context
from unittest.mock import patch

import numpy as np
from sqlalchemy import select

from app.evolution.state import Genome
from app.search.trial import Order
from app.store import ids
from app.store.tables import Candidate
from app.supervision.supervisor import SLOT_ENVIRONMENT
from app.targets.base import Target, Truth
from tests.support.service import Service

CORES = 2
ENDLESS_EPOCHS = 100_000
CHECKPOINTS = 8


@dataclass(frozen=True)
class Trained:
    predictions: list[np.ndarray]
    """At each checkpoint."""
    target: Target
    truth: Truth
    weights: list[np.ndarray]


def first_generation(service: Service, dataset: str, seconds: int, seed: int) -> tuple[dict, Genome]:
    """A job that is stopped after its first generation, as it stood then, and its best network."""
    request = {"dataset": dataset, "seed": seed, "budget": {"seconds": seconds, "generations": 1}}
    tabular = service.call("GET", f"/v1/datasets/{dataset}")["kind"] == "table"
    networks = {"modules": {"DenseBlock": {}}} if tabular else {}
    job_id = service.submit(request | networks | {"training": {"cross_validation": False}})
    job = service.wait(job_id, lambda job: job["progress"]["generation"] >= 1)
    service.call("POST", f"/v1/jobs/{job_id}/cancel")
    service.wait(job_id, lambda job: job["stage"] is None)
    _, number = ids.parse(job["best"]["id"], "candidate")
    query = select(Candidate.genome).filter_by(job_id=job_id, number=number)
    with service.database.connect() as database:
        return job, Genome.model_validate(database.scalar(query))


@contextmanager
def pool(environment: dict[str, str]) -> Iterator[ProcessPoolExecutor]:
    with (
        patch.dict(os.environ, SLOT_ENVIRONMENT | environment),
        ProcessPoolExecutor(CORES, get_context("spawn"), _warm_up) as processes,
    ):
        wait([processes.submit(time.sleep, 1) for _ in range(CORES)])
        yield processes


def _warm_up() -> None:
    from workers.networks import runtime

    runtime.warm_up()


def train(
    job_id: str,
    genome: Genome,
    seconds: float,
    seed: int,
    *,
    weights: list | None = None,
) -> Trained:
    """Predicts the validation split."""
    from workers.assignment import Assignment
    from workers.jobs import setup
    from workers.networks import assembly, fitting, pipelines

    job = setup(job_id)
    pipeline = pipelines.load(job.dataset, job.profile, job.config)
    random.seed(seed)
    network = assembly.assemble(pipeline, genome, job.config, job.types)
    rows = pipeline.splits.validation
    order = Order(
        number=1, candidate=1, rung="promotion", epochs=ENDLESS_EPOCHS, seconds=seconds, repeat=seed
    )
    assignment = Assignment(pipeline, job.config, job.types, genome, order, inherited=weights)
    run = fitting.prepare(assignment, network.model)
    predictions = []
    for checkpoint in range(1, CHECKPOINTS + 1):
        run.train_until(checkpoint / CHECKPOINTS, lambda: None)
        if checkpoint > CHECKPOINTS / 2:
            predictions.append(
                assignment.target.predictions(run.program.outputs(rows), assignment.smoothing, {})
            )
    return Trained(predictions, pipeline.target, pipeline.truth[rows], run.program.weights())


def score(*members: Trained, checkpoint: int = -1) -> float:
    """The accuracy or R² of the members' mean."""
    mean, first = np.mean([member.predictions[checkpoint] for member in members], axis=0), members[0]
    metric = "r2" if first.target.traits(first.target.profile).has_quantities else "accuracy"
    return first.target.measure(metric, first.truth, mean, first.target.decision(metric, first.truth, mean))
