"""Fitting a forest on each of a trial's folds. The folds are boosted in step, and stop together."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import fmean
from typing import Any

import lightgbm
import numpy as np
from scipy.special import logit

from app.datasets.profile import Array
from app.evolution.genes import Params
from app.search.trial import Trial
from app.targets.base import Objective
from workers.assignment import Assignment, Bag, TooLarge, check_sizes
from workers.forests.rows import Rows
from workers.forests.trees import NUMBERS_PER_NODE, sizes
from workers.networks import anatomy

MOST_TREES = 9000
"""Of a trial's folds together, or of two final trainings. A model walks every tree for every row."""
SLOWEST = 4
"""A longer trial learns more slowly, by up to this factor."""
CURVE_POINTS = 8
SPARE_SECONDS = 5
LEAST_GAIN = 0.002
"""Boosting goes on while it soon lowers the loss by this share again."""
QUIET = {"verbosity": -1, "num_threads": 1, "deterministic": True, "feature_pre_filter": False}


def _log(values: Array) -> Array:
    return np.log(np.maximum(values, 1e-300))


LINKS: dict[str, Callable[[Array], Array]] = {"l2": np.asarray, "binary": lambda p: logit(p).clip(-40, 40)}
"""From a prediction back to the raw score. For the other objectives, that is the logarithm."""


@dataclass(frozen=True)
class Checkpoint:
    rounds: int
    loss: float
    iterations: list[int]
    """Of each booster. LightGBM does not count a round that found no split."""
    predictions: list[list[Array]]
    """Of each fold's boosters, on its scored rows."""


def fit(assignment: Assignment, trial: Trial) -> tuple[Bag, float]:
    """Fills in the trial's sizes and course. Also returns the seconds that went to boosting alone."""
    objectives = assignment.target.objectives(assignment.pipeline.truth)
    most = _most_rounds(assignment, objectives)
    boosters, features, rate = _boosters(assignment, objectives)
    started = time.monotonic()
    (*earlier, best), boosted = _boost(assignment, boosters, most, rate)
    seconds = time.monotonic() - started
    iterations = iter(best.iterations)
    models = [
        [booster.model_to_string(num_iteration=next(iterations)) for booster in own] for own in boosters
    ]
    _describe(assignment, trial, models, features)
    trial.epochs, trial.pace = best.rounds, [[boosted, 1, 0]]

    def outputs_of(predictions: list[Array]) -> Array:
        raw = [
            LINKS.get(o.settings["objective"], _log)(p) for o, p in zip(objectives, predictions, strict=True)
        ]
        return side_by_side(raw, objectives, assignment.target.width)

    for point in (*earlier[-CURVE_POINTS:], best):
        measured = assignment.measured(assignment.folds[0].scored, outputs_of(point.predictions[0]))
        trial.curve.append({"epoch": point.rounds} | measured)
    members = [[np.frombuffer(text.encode(), "uint8") for text in own] for own in models]
    return Bag.of(members, assignment.folds, list(map(outputs_of, best.predictions))), seconds


def side_by_side(raw: Sequence[Array], objectives: Sequence[Objective], width: int) -> Array:
    """Boosters' raw scores, as a network's outputs."""
    outputs = np.zeros((len(raw[0]), width))
    for scores, objective in zip(raw, objectives, strict=True):
        outputs[:, objective.columns] = scores.reshape(len(scores), -1)
    return outputs


def _learning_rate(genes: Params, rows: Rows) -> float:
    return float(genes["learning_rate"] / min(math.sqrt(rows.spare_length), SLOWEST))


def _most_rounds(assignment: Assignment, objectives: Sequence[Objective]) -> int:
    """A forest stops growing at the size limits."""
    genes, limits = assignment.genes, assignment.config.limits_of_a_fold
    trees, leaves = (
        sum(len(each.columns) for each in objectives),
        min(genes["leaves"], 2 ** genes["max_depth"]),
    )
    of_a_round = {"parameters": trees * NUMBERS_PER_NODE * (2 * leaves - 1), "flops": trees * _flops(genes)}
    check_sizes(assignment.config, "One round of its trees", of_a_round)
    return int(
        min(
            max(1, MOST_TREES // max(2, len(assignment.folds)) // trees),
            *(getattr(limits, n) // size for n, size in of_a_round.items()),
        )
    )


def _flops(genes: Params) -> int:
    """Of one tree: a comparison and an addition at each level."""
    return int(2 * min(genes["max_depth"], genes["leaves"] - 1))


def _boosters(
    assignment: Assignment, objectives: Sequence[Objective]
) -> tuple[list[list[lightgbm.Booster]], int, float]:
    """Of each fold; their features' count and their learning rate. Each bins the rows anew, which is slow."""
    count, started = len(assignment.folds) * len(objectives), time.monotonic()
    allowed = assignment.seconds * len(assignment.folds) + SPARE_SECONDS
    boosters: list[list[lightgbm.Booster]] = []
    for at in range(len(assignment.folds)):
        rows = Rows(assignment, at, objectives)
        boosters.append([])
        for objective in objectives:
            assignment.check()
            made, spent = sum(map(len, boosters)), time.monotonic() - started
            if made and spent > 1 and spent / made * count > allowed:
                raise TooLarge(
                    f"The budget does not afford its {count:,} boosters, one for each target and fold."
                )
            boosters[-1].append(_booster(assignment, rows, objective))
    return boosters, rows.features, _learning_rate(assignment.genes, rows)


def _booster(assignment: Assignment, rows: Rows, objective: Objective) -> lightgbm.Booster:
    genes = assignment.genes
    settings = {
        "learning_rate": _learning_rate(genes, rows),
        "num_leaves": genes["leaves"],
        "max_depth": genes["max_depth"],
        "min_data_in_leaf": min(genes["leaf_rows"], max(1, len(rows.learnt) // 10)),
        "feature_fraction": genes["feature_share"],
        "bagging_fraction": max(genes["row_share"], min(1, 10 / len(rows.learnt))),
        "bagging_freq": 1,
        "lambda_l2": genes["l2"],
        "path_smooth": genes["smoothing"],
        "extra_trees": genes["random_splits_flag"],
        "force_col_wise": True,
        "seed": assignment.seed(rows.at),
    }
    settings |= QUIET | objective.settings | rows.settings
    learnt, scored = rows.datasets(objective, settings)
    return lightgbm.Booster(settings, learnt).add_valid(scored, "held out")


def _boost(
    assignment: Assignment, boosters: list[list[lightgbm.Booster]], most: int, rate: float
) -> tuple[list[Checkpoint], int]:
    """Until the held-out loss has long stopped falling, or the time is up.

    Returns a few checkpoints, of which the last is the best; and how many rounds it boosted.
    """
    ends_at = math.inf
    if assignment.pace:
        most = int(assignment.pace[0][0])
    else:
        allowed = (assignment.order.seconds or math.inf) * len(assignment.folds)
        ends_at = min(time.monotonic() + allowed, assignment.ends_at or math.inf)
    kept, gained, stride = list[Checkpoint](), (0, math.inf), max(1, round(0.25 / rate))
    for rounds in range(1, most + 1):
        assignment.check()
        for booster in chain(*boosters):
            booster.update()
        last = rounds == most or time.monotonic() >= ends_at
        if last or rounds % stride == 0:
            point = _checkpoint(boosters, rounds)
            if not kept or point.loss < kept[-1].loss:
                spaced = len(kept) < 2 or kept[-1].rounds > 1.5 * kept[-2].rounds
                kept = [*(kept if spaced else kept[:-1]), point]
            gained = (rounds, point.loss) if point.loss < (1 - LEAST_GAIN) * gained[1] else gained
            if last or rounds - gained[0] > max(2 / rate, 0.2 * gained[0]):
                break
    return kept, rounds


def _checkpoint(boosters: list[list[lightgbm.Booster]], rounds: int) -> Checkpoint:
    """A booster keeps its held-out predictions up to date, but shows them only to a metric."""
    losses, predictions = [], list[list[Array]]()

    def note(predicted: Array, _: object) -> list[Any]:
        predictions[-1].append(predicted.copy())
        return []

    for own in boosters:
        predictions.append([])
        losses += [booster.eval_valid(note)[0][2] for booster in own]
    return Checkpoint(
        rounds, fmean(losses), [each.current_iteration() for each in chain(*boosters)], predictions
    )


def _describe(assignment: Assignment, trial: Trial, models: list[list[str]], features: int) -> None:
    nodes = max((np.concatenate(list(map(sizes, own))) for own in models), key=np.sum)
    trial.trees, trial.parameters = len(nodes), NUMBERS_PER_NODE * int(nodes.sum())
    trial.flops = len(nodes) * _flops(assignment.genes)
    trees = anatomy.layer_of(f"{len(nodes):,} trees", assignment.target.width, trial.parameters, trial.flops)
    trial.network = anatomy.of_whole_model(assignment.genome, [features], [trees])
