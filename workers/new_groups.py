"""The score on entities that training never saw.

The delivered model learns from every entity, so a stand-in is trained without some of them.
"""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from app.datasets.profile import Data
from app.datasets.splits import Splits, folds
from app.kinds.pipeline import Pipeline
from app.search.trial import Candidate, whole_model
from app.targets.intervals import Scored
from workers.assignment import Assignment
from workers.ensemble import Ensemble, Part
from workers.evaluation import evaluate
from workers.jobs import Setup

FOLDS = 4


def score(job: Setup, whole: Pipeline, candidate: Candidate, check: Callable[[], None]) -> float | None:
    splits, metric = _without_some_entities(whole, job.config.seed), job.config.metric
    if not all(
        len(rows) and whole.target.scorable(metric, whole.truth[rows]) for rows in vars(splits).values()
    ):
        return None
    config = job.config.replace(training=job.config.training.replace(cross_validation=False))
    pipeline, known = type(whole)(whole.data, splits, config.training), candidate.ladder[:2][-1]
    # It takes as many steps, or rounds of boosting, as that trial did.
    original = Assignment(whole, job.config, job.types, candidate.genome, known.order)
    rows = original.epoch_rows or len(whole.splits.train)
    steps = math.ceil(known.epochs * rows / config.training.batch_size)
    pace = [(known.epochs, 1, 0)] if whole_model(candidate.genome) else [(0, 0, 0), (steps, 1, 0)]
    order = known.order.replace(rung="final", fold=0)
    _, bag = evaluate(Assignment(pipeline, config, job.types, candidate.genome, order, check, pace=pace))
    if bag is None:
        return None
    stand_in, test = (
        Ensemble(pipeline, config, job.types, [Part(candidate.genome, bag)]),
        pipeline.splits.test,
    )
    decision = stand_in.validation[1].decision
    return Scored(pipeline.target, metric, pipeline.truth[test], stand_in.predict(test), decision).on()


def _without_some_entities(whole: Pipeline, seed: int) -> Splits:
    """The test rows are theirs. A `test_file`'s entities are unknown, so their validation rows stand in."""
    entities, (train, validation, test) = whole.arrays["entity"], vars(whole.splits).values()
    rows = np.concatenate([whole.sample, validation, test]) if whole.is_large else np.arange(len(entities))
    rows = rows[~np.isnan(entities[rows])]
    own = folds(Data(whole.profile, {"y": whole.y, "group": entities}), rows, FOLDS, seed) == 0
    strange = pd.Series(entities).isin(entities[rows[own]]).to_numpy()
    tested = test if strange[test].any() else validation
    return Splits(train[~strange[train]], validation[~strange[validation]], tested[strange[tested]])
