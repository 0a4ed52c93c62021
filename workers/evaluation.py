"""One trial, from its genome to its score on the rows that it did not learn."""

import time
from dataclasses import replace

import numpy as np

from app.datasets.profile import Array
from app.search.trial import Trial, probe, whole_model
from app.store import outages
from app.store.tasks import LeaseLost
from workers.assignment import Assignment, Bag, Diverged, TimedOut, TooLarge
from workers.forests import boosting
from workers.lease import describe
from workers.networks import fitting
from workers.probes import fitting as probing

FAILURES: dict[type, str] = {TooLarge: "too_large", Diverged: "diverged", TimedOut: "timeout"}
MOST_RESIDUALS = 40_000
LARGEST_RESIDUAL = 10_000


def evaluate(assignment: Assignment) -> tuple[Trial, Bag | None]:
    """Whatever goes wrong with the model is part of the trial."""
    started, trial, limit = time.monotonic(), Trial(assignment.order), assignment.config.limits.seconds

    def check() -> None:
        assignment.check()
        if time.monotonic() - started > limit:
            raise TimedOut(f"It trained for longer than limits.seconds, which is {limit:g}.")

    genome = assignment.genome
    fit = probing.fit if probe(genome) else boosting.fit if whole_model(genome) else fitting.fit
    try:
        bag, training_seconds = fit(replace(assignment, check=check), trial)
        if not np.isfinite(bag.outputs).all():
            raise Diverged("Its outputs on the validation rows are not finite.")
        _score(assignment, trial, bag)
    except LeaseLost:
        raise
    except (Exception, SystemExit) as error:
        return failed(trial, error, started), None
    trial.seconds = time.monotonic() - started
    trial.setup_seconds = trial.seconds - training_seconds
    learnt_them_all = not any(len(fold.held_out) for fold in assignment.folds)
    return trial, replace(bag, rows=bag.rows[:0], outputs=bag.outputs[:0]) if learnt_them_all else bag


def failed(trial: Trial, error: BaseException, started: float) -> Trial:
    outages.raise_if_one(error)
    known = FAILURES.get(type(error))
    trial.failure = known or ("error" if trial.network else "unbuildable")
    trial.error, trial.seconds = str(error) if known else describe(error), time.monotonic() - started
    return trial


def _score(assignment: Assignment, trial: Trial, bag: Bag) -> None:
    pipeline, target, metric = assignment.pipeline, assignment.target, assignment.config.metric
    truth, smoothing = pipeline.truth[bag.rows], assignment.smoothing
    # A delivered model is calibrated, so overconfidence should not count against a candidate.
    plain = assignment.config.strategy == "classic"
    calibration = {} if plain else target.calibration(truth, bag.outputs, smoothing)
    predictions = target.predictions(bag.outputs, smoothing, calibration)
    residuals = target.residuals(truth.y, predictions) * np.sqrt(truth.weighed(np.ones((len(truth), 1))))
    every = np.full((len(pipeline.scored_rows), residuals.shape[1]), np.nan)
    every[np.searchsorted(pipeline.scored_rows, bag.rows)] = residuals
    trial.residuals = np.clip(_narrowed(every), -LARGEST_RESIDUAL, LARGEST_RESIDUAL).ravel()
    trial.loss = float((residuals**2).sum(1).mean())
    if target.scorable(metric, truth):
        trial.fitness = target.measure(
            metric, truth, predictions, target.decision(metric, truth, predictions)
        )


def _narrowed(residuals: Array) -> Array:
    """Many columns are summed into a few with random signs, which keeps their products on average."""
    rows, width = residuals.shape
    if (columns := max(1, MOST_RESIDUALS // rows)) >= width:
        return residuals
    signed = residuals * np.random.default_rng(0).choice([-1, 1], residuals.shape)
    return np.column_stack([signed[:, start::columns].sum(1) for start in range(columns)])
