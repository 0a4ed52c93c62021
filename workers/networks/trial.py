"""One genome's training, from building it to its score on the validation split."""

import hashlib
import math
import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import keras
import numpy as np

from app.datasets.profile import Array
from app.evolution.state import Genome
from app.kinds.pipeline import Pipeline
from app.modules.base import ModuleType
from app.modules.builtin import BUILT_IN
from app.search.config import JobConfig
from app.search.records import Order
from app.store.tasks import LeaseLost
from app.store.trials import Outcome
from workers.lease import describe
from workers.networks.assembly import Network, TooLarge, assemble, smoothing
from workers.networks.program import Recipe, program_for
from workers.networks.trainer import Course, Diverged, Run

MOST_CURVE_POINTS = 8
EPOCHS_PER_CURVE_POINT = 2


class TimedOut(Exception):
    pass


FAILURES: dict[type, str] = {TooLarge: "too_large", Diverged: "diverged", TimedOut: "timeout"}


@dataclass(frozen=True)
class Assignment:
    genome: Genome
    identity: str
    """What the training's seed derives from."""
    order: Order
    ends_at: float | None = None
    """On `time.monotonic`."""
    pace: Sequence[Sequence[float]] | None = None
    """In a replay, it stands in for the clock."""
    inherited: list[Array] | None = None
    """Weights to start from."""


def evaluate(
    pipeline: Pipeline,
    config: JobConfig,
    types: Mapping[str, ModuleType],
    assignment: Assignment,
    check_lease: Callable[[], None],
) -> tuple[Outcome, list[Array]]:
    """The outcome, and the trained weights. Whatever goes wrong with the network is part of the outcome."""
    started, outcome, weights = time.monotonic(), Outcome(), []

    def check() -> None:
        check_lease()
        if time.monotonic() - started > config.limits.seconds:
            raise TimedOut(f"It trained for longer than limits.seconds, which is {config.limits.seconds:g}.")

    seed = _seed(config.seed, assignment.identity, assignment.order.repeat)
    try:
        _reseed(seed, types)
        network = assemble(pipeline, assignment.genome, config, types)
        outcome.parameters, outcome.flops, outcome.network = (
            network.parameters,
            network.flops,
            network.diagram,
        )
        run = prepare(pipeline, config, assignment, network, seed)
        _train(run, pipeline, config, assignment.genome, outcome, check)
        outcome.setup_seconds = time.monotonic() - started - run.training_seconds
        weights = run.program.weights()
    except LeaseLost:
        raise
    except (Exception, SystemExit) as error:
        known = FAILURES.get(type(error))
        outcome.failure = known or ("error" if outcome.network else "unbuildable")
        outcome.error = str(error) if known else describe(error)
        outcome.fitness = outcome.loss = None
    outcome.seconds = time.monotonic() - started
    return outcome, weights


def _seed(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4]) >> 1


def _reseed(seed: int, types: Mapping[str, ModuleType]) -> None:
    """Seeding TensorFlow drops every optimised graph, so it is done only for code that may need it.

    Keras's layers take their seeds from `random`.
    """
    if types.keys() <= BUILT_IN.keys():
        random.seed(seed)
    else:
        keras.utils.set_random_seed(seed)


def training_rows(pipeline: Pipeline, order: Order) -> Array:
    return pipeline.final_rows(order.fold) if order.rung == "final" else pipeline.splits.train


def held_out_rows(pipeline: Pipeline, order: Order) -> Array:
    """The validation rows that it does not learn."""
    return np.setdiff1d(pipeline.splits.validation, training_rows(pipeline, order))


def prepare(
    pipeline: Pipeline, config: JobConfig, assignment: Assignment, network: Network, seed: int
) -> Run:
    blueprint = assignment.genome.blueprint
    if assignment.inherited:
        network.model.set_weights(assignment.inherited)
    recipe = Recipe(
        optimizer=blueprint.optimizer,
        seed=seed,
        row_weights=pipeline.target.row_weights(pipeline.truth),
        label_smoothing=smoothing(assignment.genome),
        loss=pipeline.target.loss,
    )
    course = Course(
        rows=training_rows(pipeline, assignment.order),
        epochs=assignment.order.epochs,
        batch_size=config.training.batch_size,
        learning_rate=blueprint.optimizer.config["learning_rate"],
        schedule=blueprint.hyperparameters.get("schedule", "constant"),
        seed=seed,
        seconds=(assignment.pace is None and assignment.order.seconds) or math.inf,
        ends_at=assignment.ends_at or math.inf,
        pace=assignment.pace or (),
    )
    return Run(program_for(network.model, pipeline.feed(blueprint.hyperparameters), recipe), course)


def _train(
    run: Run,
    pipeline: Pipeline,
    config: JobConfig,
    genome: Genome,
    outcome: Outcome,
    check: Callable[[], None],
) -> None:
    rows, target = pipeline.splits.validation, pipeline.target
    truth, unlearnt = pipeline.truth[rows], ~np.isin(rows, run.course.rows)
    scored = unlearnt if unlearnt.any() and target.scorable(config.metric, truth[unlearnt]) else slice(None)
    points = max(1, min(MOST_CURVE_POINTS, run.course.epochs // EPOCHS_PER_CURVE_POINT))
    validated = 0.0
    for point in range(1, points + 1):
        training_loss = run.train_until(point / points, check)
        if training_loss is None or (point < points and run.progress < 1 and run.epochs - validated < 1):
            continue
        if not np.isfinite(outputs := run.program.outputs(rows)).all():
            raise Diverged("Its outputs on the validation split are not finite.")
        predictions = target.predictions(outputs, smoothing(genome))
        pair = truth[scored], predictions[scored]
        outcome.epochs = validated = run.epochs
        outcome.fitness = target.measure(config.metric, *pair, target.decision(config.metric, *pair))
        errors = target.errors(truth.y, predictions) * np.sqrt(truth.weighed(np.ones(len(rows))))
        # Log loss would not do here: it rises with overconfidence long before accuracy stops improving.
        outcome.loss, outcome.errors = float(np.mean(errors[scored] ** 2)), errors.astype("<f4").tobytes()
        outcome.curve.append(
            {
                "epoch": run.epochs,
                "loss": training_loss,
                "validation_loss": target.validation_loss(*pair),
                "fitness": outcome.fitness,
            }
        )
    outcome.pace = run.pace
