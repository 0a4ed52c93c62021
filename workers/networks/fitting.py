"""Training a genome's network on each of a trial's folds."""

import math
import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import keras
import numpy as np

from app.datasets.profile import Array
from app.kinds.feed import Feed
from app.modules.base import ModuleType
from app.modules.builtin import BUILT_IN
from app.search.trial import Trial
from workers.assignment import Assignment, Bag, Diverged, TooLarge
from workers.networks.assembly import Network, assemble
from workers.networks.program import Program, Recipe, program_for
from workers.networks.trainer import Course, Run

MOST_CHECKPOINTS = 8
EPOCHS_PER_CHECKPOINT = 2


@dataclass(frozen=True)
class Checkpoint:
    epochs: float
    training_loss: float
    outputs: Array
    """For the fold's scored rows."""
    weights: list[Array] | None


def fit(
    assignment: Assignment,
    trial: Trial,
    build: Callable[[int], Network] | None = None,
    feed: Feed | None = None,
) -> tuple[Bag, float]:
    """Fills in the trial's sizes and course. Also returns the seconds that went to training alone.

    A network that is not its genome's own comes from `build`, for each fold, and has a `feed` of its own.
    """
    courses, seconds, program, folds = [], 0.0, None, assignment.folds
    for at, fold in enumerate(folds):
        _reseed(assignment.seed(at), assignment.types)
        network = (
            build(at)
            if build
            else assemble(assignment.pipeline, assignment.genome, assignment.config, assignment.types)
        )
        trial.parameters, trial.flops, trial.network = network.parameters, network.flops, network.diagram
        if (most := assignment.order.most_flops) and network.flops > most:
            raise TooLarge(f"It has {network.flops:,} flops; the budget affords a screening about {most:,}.")
        run = prepare(assignment, network.model, at, program, feed)
        courses.append(_train(assignment, run, fold.scored))
        program, seconds = run.program, seconds + run.training_seconds
        trial.pace += [[steps, progress, at] for steps, progress in run.pace]
    trial.curve = [
        {"epoch": point.epochs, "loss": point.training_loss}
        | assignment.measured(folds[0].scored, point.outputs)
        for point in {point.epochs: point for point in courses[0]}.values()
    ]
    chosen = _best(assignment, list(zip(*courses, strict=True))) if len(folds) > 1 else courses[0][-1:]
    trial.epochs = fmean(point.epochs for point in chosen)
    members = [point.weights or run.program.weights() for point in chosen]
    return Bag.of(members, folds, [point.outputs for point in chosen]), seconds


def _best(assignment: Assignment, stages: list[tuple[Checkpoint, ...]]) -> Sequence[Checkpoint]:
    """Small data is soon learnt by heart. The folds stop at one point, since each alone is too noisy."""
    target, rows = assignment.target, np.concatenate([fold.scored for fold in assignment.folds])
    truth = assignment.pipeline.truth[rows]

    def loss(stage: Sequence[Checkpoint]) -> float:
        predictions = target.predictions(
            np.concatenate([each.outputs for each in stage]), assignment.smoothing, {}
        )
        return truth.mean((target.residuals(truth.y, predictions) ** 2).sum(1))

    return min(reversed(stages), key=loss)


def _reseed(seed: int, types: Mapping[str, ModuleType]) -> None:
    """Seeding TensorFlow drops every optimised graph, so it is done only for code that may need it.

    Keras's layers take their seeds from `random`.
    """
    if types.keys() <= BUILT_IN.keys():
        random.seed(seed)
    else:
        keras.utils.set_random_seed(seed)


def prepare(
    assignment: Assignment,
    model: keras.Model,
    at: int = 0,
    earlier: Program | None = None,
    feed: Feed | None = None,
) -> Run:
    """The training of one fold. `earlier` is the program of the fold before."""
    pipeline, blueprint = assignment.pipeline, assignment.genome.blueprint
    if assignment.inherited:
        model.set_weights(assignment.inherited)
    recipe = Recipe(
        optimizer=blueprint.optimizer,
        seed=assignment.seed(at),
        row_weights=pipeline.row_weights,
        label_smoothing=assignment.smoothing,
        loss=assignment.target.loss,
    )
    program = program_for(model, feed or pipeline.feed(assignment.genes, at), recipe, earlier)
    now, folds_left = time.monotonic(), len(assignment.folds) - at
    course = Course(
        rows=(rows := _rows(assignment, at)),
        epochs=_epochs(assignment, len(rows)),
        epoch_rows=assignment.epoch_rows,
        batch_size=assignment.config.training.batch_size,
        learning_rate=blueprint.optimizer.config["learning_rate"],
        schedule=blueprint.hyperparameters.get("schedule", "constant"),
        seed=recipe.seed,
        seconds=assignment.seconds,
        ends_at=now + ((assignment.ends_at or math.inf) - now) / folds_left,
        pace=[(steps, progress) for steps, progress, fold in assignment.pace or () if fold == at],
    )
    return Run(program, course)


def _rows(assignment: Assignment, at: int) -> Array:
    on_the_sample = assignment.epoch_rows and assignment.order.rung == "screening"
    return assignment.pipeline.sample if on_the_sample else assignment.folds[at].learnt


def _epochs(assignment: Assignment, rows: int) -> int:
    """Unless the clock ends it, a final training sees every row."""
    order = assignment.order
    return max(order.epochs, math.ceil(rows / (assignment.epoch_rows or rows)) * (order.rung == "final"))


def _train(assignment: Assignment, run: Run, rows: Array) -> list[Checkpoint]:
    """With folds, each has the same number of checkpoints, and these hold their weights."""
    folded, course = len(assignment.folds) > 1, list[Checkpoint]()
    count = (
        MOST_CHECKPOINTS
        if folded
        else max(1, min(MOST_CHECKPOINTS, run.course.epochs // EPOCHS_PER_CHECKPOINT))
    )
    for point in range(1, count + 1):
        loss = run.train_until(point / count, assignment.check)
        soon = point < count and run.progress < 1 and run.epochs - (course[-1].epochs if course else 0) < 1
        if loss is None or (soon and not folded):
            course += course[-1:]
        elif np.isfinite(outputs := run.program.outputs(rows)).all():
            course.append(Checkpoint(run.epochs, loss, outputs, run.program.weights() if folded else None))
        else:
            raise Diverged("Its outputs on the validation rows are not finite.")
    return course
