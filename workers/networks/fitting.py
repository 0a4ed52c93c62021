"""Training a genome's network on each of a trial's folds."""

import math
import random
import time
from collections.abc import Mapping

import keras
import numpy as np

from app.datasets.profile import Array
from app.modules.base import ModuleType
from app.modules.builtin import BUILT_IN
from app.search.trial import Trial
from workers.assignment import Assignment, Bag, Diverged
from workers.networks.assembly import assemble
from workers.networks.program import Program, Recipe, program_for
from workers.networks.trainer import Course, Run

MOST_CURVE_POINTS = 8
EPOCHS_PER_CURVE_POINT = 2


def fit(assignment: Assignment, trial: Trial) -> tuple[Bag, float]:
    """Fills in the trial's sizes and course. Also returns the seconds that went to training alone."""
    members, outputs, seconds, program = [], [], 0.0, None
    for at, fold in enumerate(assignment.folds):
        _reseed(assignment.seed(at), assignment.types)
        network = assemble(assignment.pipeline, assignment.genome, assignment.config, assignment.types)
        trial.parameters, trial.flops, trial.network = network.parameters, network.flops, network.diagram
        run = prepare(assignment, network.model, at, program)
        points = max(1, min(MOST_CURVE_POINTS, run.course.epochs // EPOCHS_PER_CURVE_POINT))
        outputs.append(_train(assignment, run, fold.scored, 1 if at else points, [] if at else trial.curve))
        members.append((program := run.program).weights())
        seconds += run.training_seconds
        trial.epochs += (run.epochs - trial.epochs) / (at + 1)
        trial.pace += [[steps, progress, at] for steps, progress in run.pace]
    return Bag.of(members, assignment.folds, outputs), seconds


def _reseed(seed: int, types: Mapping[str, ModuleType]) -> None:
    """Seeding TensorFlow drops every optimised graph, so it is done only for code that may need it.

    Keras's layers take their seeds from `random`.
    """
    if types.keys() <= BUILT_IN.keys():
        random.seed(seed)
    else:
        keras.utils.set_random_seed(seed)


def prepare(assignment: Assignment, model: keras.Model, at: int = 0, earlier: Program | None = None) -> Run:
    """The training of one fold. `earlier` is the program of the fold before."""
    pipeline, blueprint, order = assignment.pipeline, assignment.genome.blueprint, assignment.order
    if assignment.inherited:
        model.set_weights(assignment.inherited)
    recipe = Recipe(
        optimizer=blueprint.optimizer,
        seed=assignment.seed(at),
        row_weights=pipeline.target.row_weights(pipeline.truth),
        label_smoothing=assignment.smoothing,
        loss=assignment.target.loss,
    )
    program = program_for(model, pipeline.feed(assignment.genes, at), recipe, earlier)
    now, folds_left = time.monotonic(), len(assignment.folds) - at
    course = Course(
        rows=assignment.folds[at].learnt,
        epochs=order.epochs,
        batch_size=assignment.config.training.batch_size,
        learning_rate=blueprint.optimizer.config["learning_rate"],
        schedule=blueprint.hyperparameters.get("schedule", "constant"),
        seed=recipe.seed,
        seconds=(assignment.pace is None and order.seconds) or math.inf,
        ends_at=now + ((assignment.ends_at or math.inf) - now) / folds_left,
        pace=[(steps, progress) for steps, progress, fold in assignment.pace or () if fold == at],
    )
    return Run(program, course)


def _train(
    assignment: Assignment, run: Run, rows: Array, points: int, curve: list[dict[str, float]]
) -> Array:
    """Returns the outputs for `rows`. They are scored at up to so many points on the way."""
    validated = 0.0
    for point in range(1, points + 1):
        training_loss = run.train_until(point / points, assignment.check)
        if training_loss is None or (point < points and run.progress < 1 and run.epochs - validated < 1):
            continue
        if not np.isfinite(outputs := run.program.outputs(rows)).all():
            raise Diverged("Its outputs on the validation rows are not finite.")
        validated = run.epochs
        curve.append({"epoch": run.epochs, "loss": training_loss} | assignment.measured(rows, outputs))
    return outputs
