"""The score on entities that training never saw.

The delivered model learns from every entity, so a stand-in is trained without some of them.
"""

import math
from collections.abc import Callable

import numpy as np

from app.datasets.profile import Array, Data
from app.datasets.splits import Splits, folds
from app.evolution.state import Genome
from app.kinds.pipeline import Pipeline
from app.search.records import Order
from app.targets.intervals import Scored
from workers.jobs import Setup
from workers.networks.ensemble import Trained, deliverable
from workers.networks.trial import Assignment, evaluate, held_out_rows

FOLDS = 4


def score(
    job: Setup, whole: Pipeline, genome: Genome, epochs: float, check: Callable[[], None]
) -> float | None:
    """The stand-in takes as many steps as `epochs` took on the whole training split."""
    splits, metric = _without_some_entities(whole, job.config.seed), job.config.metric
    if not all(
        len(rows) and whole.target.scorable(metric, whole.truth[rows]) for rows in vars(splits).values()
    ):
        return None
    pipeline = type(whole)(whole.data, splits, job.config.training)
    order = Order(number=0, candidate=0, rung="final", epochs=math.ceil(epochs), fold=0)
    steps = math.ceil(epochs * len(whole.splits.train) / job.config.training.batch_size)
    assignment = Assignment(genome, "new groups", order, None, pace=[(0, 0), (steps, 1)])
    outcome, weights = evaluate(pipeline, job.config, job.types, assignment, check)
    if outcome.failure:
        return None
    member = Trained(genome, weights, held_out_rows(pipeline, order))
    stand_in = deliverable(pipeline, job.config, job.types, [member])
    predictions = pipeline.predict(stand_in.model, splits.test)
    return Scored(pipeline.target, metric, pipeline.truth[splits.test], predictions, stand_in.decision).on()


def _without_some_entities(whole: Pipeline, seed: int) -> Splits:
    """The test rows are theirs. A `test_file`'s entities are unknown, so their validation rows stand in."""
    entities, splits = whole.arrays["entity"], whole.splits
    rows = np.flatnonzero(~np.isnan(entities))
    by_entity = Data(whole.profile, {"y": whole.y, "group": entities})
    strangers = rows[folds(by_entity, rows, FOLDS, seed) == 0]
    tested: Array = np.intersect1d(splits.test, strangers)
    return Splits(
        np.setdiff1d(splits.train, strangers),
        np.setdiff1d(splits.validation, strangers),
        tested if len(tested) else np.intersect1d(splits.validation, strangers),
    )
