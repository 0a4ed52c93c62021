"""Fitting a probe's linear model on each of a trial's folds."""

import math
import time
from dataclasses import dataclass
from statistics import fmean
from typing import Self

import numpy as np

from app.datasets.profile import Array
from app.datasets.splits import Fold
from app.evolution.genes import Params
from app.search.trial import Trial
from app.targets import linear
from app.targets.linear import Matrix
from workers.assignment import Assignment, Bag, check_sizes
from workers.networks import anatomy
from workers.probes import features, tuning
from workers.probes.extractor import Extractor

STEPS_OF_A_SCREENING = 100


@dataclass(frozen=True)
class Block:
    """One group of features on one fold."""

    learnt: Matrix
    """Centred and scaled."""
    scored: Matrix
    """As the extractor gives them."""
    centre: Array | None
    factors: Array

    @classmethod
    def of(cls, extractor: Extractor, weight: float, genes: Params, x: Matrix, fold: Fold) -> Self:
        centre, factors = extractor.scaling(learnt := x[fold.learnt], fold.learnt, genes)
        factors = (weight * factors).astype("float32")
        if centre is None:
            learnt.data *= factors[learnt.indices]
        else:
            learnt -= centre
            learnt *= factors
        return cls(learnt, x[fold.scored], centre, factors)


def fit(assignment: Assignment, trial: Trial) -> tuple[Bag, float]:
    """Fills in the trial's sizes and course. Also returns the seconds that went to fitting alone."""
    groups, folds = features.of(assignment.pipeline, assignment.genome), _folds(assignment)
    if isinstance(groups[0][0], tuning.Trunk):
        return tuning.fit(assignment, trial, groups[0][0])
    outputs, seconds = [], 0.0
    for at, fold in enumerate(folds):
        view = at % len(assignment.folds)
        blocks = [
            Block.of(each, weight, assignment.genes, each.matrix(view), fold) for each, weight in groups
        ]
        _describe(assignment, trial, [each for each, _ in groups], blocks)
        started = time.monotonic()
        weights = _descend(assignment, trial, folds, at, blocks)
        seconds += time.monotonic() - started
        outputs.append(_outputs(blocks, weights))
    trial.epochs = fmean(steps for steps, _, _ in trial.pace)
    return Bag.of([weights], assignment.folds, outputs[: len(assignment.folds)]), seconds


def _folds(assignment: Assignment) -> list[Fold]:
    """Cross-validation ends with one on all rows, which on few of them beats the folds' mean."""
    folds = assignment.folds
    return [*folds, assignment.pipeline.final_fold(None)] if folds[1:] else folds


def _descend(
    assignment: Assignment, trial: Trial, folds: list[Fold], at: int, blocks: list[Block]
) -> list[Array]:
    target, genes, fold = assignment.target, assignment.genes, folds[at]
    slope = linear.slope_of(target.objectives(assignment.pipeline.truth), fold.learnt, genes["class_loss"])
    matrices = [*(each.learnt for each in blocks), np.ones((len(fold.learnt), 1), "float32")]
    most, ends_at = _allowance(assignment, at, len(folds) - at)
    for steps, weights in enumerate(linear.descent(matrices, slope, target.width, genes["l2"])):
        assignment.check()
        if not at and steps.bit_count() == 1:
            point = assignment.measured(fold.scored, _outputs(blocks, _unscaled(blocks, matrices, weights)))
            trial.curve.append({"epoch": steps} | point)
        if steps >= most or (steps and time.monotonic() >= ends_at):
            break
    trial.pace.append([steps, 1, at])
    return _unscaled(blocks, matrices, weights)


def _allowance(assignment: Assignment, at: int, folds_left: int) -> tuple[float, float]:
    """The most steps for this fold, and when they must have ended."""
    if assignment.pace:
        return assignment.pace[at][0], math.inf
    now, length = time.monotonic(), max(1.0, assignment.order.epochs / assignment.config.training.epochs)
    share = ((assignment.ends_at or math.inf) - now) / folds_left
    return STEPS_OF_A_SCREENING * length, now + min(share, assignment.seconds)


def _unscaled(blocks: list[Block], matrices: list[Matrix], weights: Array) -> list[Array]:
    """A kernel for each extractor's own features, and the bias."""
    *scaled, bias = linear.by_block(matrices, weights)
    kernels = [own * block.factors[:, None] for block, own in zip(blocks, scaled, strict=True)]
    shifts = [b.centre @ kernel for b, kernel in zip(blocks, kernels, strict=True) if b.centre is not None]
    return [*kernels, bias[0] - sum(shifts)]


def _outputs(blocks: list[Block], member: list[Array]) -> Array:
    *kernels, bias = member
    return np.asarray(
        sum(b.scored @ kernel for b, kernel in zip(blocks, kernels, strict=True)) + bias, "float64"
    )


def _describe(assignment: Assignment, trial: Trial, extractors: list[Extractor], blocks: list[Block]) -> None:
    width, inputs = assignment.target.width, sum(len(block.factors) for block in blocks)
    layers = [
        anatomy.layer_of(each.name, len(block.factors), each.parameters, each.flops)
        for each, block in zip(extractors, blocks, strict=True)
    ]
    layers.append(anatomy.layer_of("Dense", width, (inputs + 1) * width, 2 * inputs * width))
    trial.parameters, trial.flops = (sum(each[size] for each in layers) for size in ("parameters", "flops"))
    trial.network = anatomy.of_whole_model(assignment.genome, assignment.pipeline.profile.shape, layers)
    own = trial.flops - sum(each.flops for each in extractors if each.pretrained)
    check_sizes(assignment.config, "It", {"parameters": trial.parameters, "flops": own})
