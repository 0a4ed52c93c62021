"""Fitting a linear model with a ridge penalty, one step at a time, so that a clock can end it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, softmax

from app.datasets.profile import Array
from app.targets.base import Objective
from app.targets.quantity import POWERS

Matrix = Any
"""Dense or sparse, in float32."""
Slope = Callable[[Array], Array]
"""From each row's outputs to the loss's derivative by them."""
TOLERANCE = 1e-3
"""Of the gradient, as a share of the first."""
MARGIN = 4.0
"""As a logit, so that the outputs need little calibration."""
HIGHEST_LOGARITHM = 20.0


def product(blocks: Sequence[Matrix], weights: Array) -> Array:
    """The blocks stand side by side."""
    pairs = zip(blocks, by_block(blocks, weights), strict=True)
    return np.asarray(sum(block @ own for block, own in pairs))


def by_block(blocks: Sequence[Matrix], weights: Array) -> list[Array]:
    return np.split(weights, np.cumsum([block.shape[1] for block in blocks[:-1]], dtype=int))


def descent(blocks: Sequence[Matrix], slope: Slope, width: int, l2: float) -> Iterator[Array]:
    """The weights before each step of conjugate gradients (Polak and Ribière), until they have settled."""
    weights = np.zeros((sum(block.shape[1] for block in blocks), width), "float32")
    outputs = np.zeros((blocks[0].shape[0], width), "float32")
    direction, earlier, sizes, step = weights, weights, list[float](), 1 / len(outputs)
    while True:
        yield weights
        residuals = slope(outputs)
        gradient = np.vstack([block.T @ residuals for block in blocks]) + l2 * weights
        sizes.append(_dot(gradient, gradient))
        if sizes[-1] <= TOLERANCE**2 * sizes[0]:
            return
        momentum = max(0, (sizes[-1] - _dot(gradient, earlier)) / sizes[-2]) if sizes[1:] else 0
        direction, earlier = momentum * direction - gradient, gradient
        change = product(blocks, direction)
        penalty = l2 * _dot(weights, direction), l2 * _dot(direction, direction)
        if not (step := _best_step(slope, outputs, change, penalty, step)):
            return
        weights, outputs = weights + step * direction, outputs + step * change


def _dot(a: Array, b: Array) -> float:
    return float(np.vdot(a, b))


def _best_step(slope: Slope, outputs: Array, change: Array, penalty: Sequence[float], guess: float) -> float:
    """0 if rounding has left no way down."""

    @cache
    def derivative(step: float) -> float:
        return _dot(slope(outputs + step * change), change) + penalty[0] + step * penalty[1]

    if derivative(0.0) >= 0:
        return 0.0
    while derivative(guess) < 0:
        guess *= 4
    return float(brentq(derivative, 0.0, guess, xtol=1e-30, rtol=0.01, disp=False))


def slope_of(objectives: Sequence[Objective], rows: Array, class_loss: str) -> Slope:
    """For classes: `log`; a support vector machine's squared `hinge`; or ridge regression's `squares`."""
    parts = [
        (slice(each.columns[0], each.columns[-1] + 1), _slope(each, rows, class_loss), _weights(each, rows))
        for each in objectives
    ]

    def slope(outputs: Array) -> Array:
        slopes = np.zeros_like(outputs)
        for columns, own, weights in parts:
            slopes[:, columns] = own(outputs[:, columns]) * weights
        return slopes

    return slope


def _weights(objective: Objective, rows: Array) -> Array | int:
    return 1 if objective.weights is None else objective.weights[rows, None].astype("float32")


def _slope(objective: Objective, rows: Array, class_loss: str) -> Slope:
    name, y = objective.settings["objective"], objective.labels[rows, None]
    y = (y == np.arange(len(objective.columns)) if name == "multiclass" else y).astype("float32")
    if name in POWERS:
        return partial(_tweedie, POWERS[name], y)
    if name == "l2":
        return lambda outputs: outputs - y
    if class_loss != "log":
        return partial(_to_the_margin, 2 * y - 1, 0 if class_loss == "hinge" else np.inf)
    return lambda outputs: (expit(outputs) if name == "binary" else softmax(outputs, axis=1)) - y


def _to_the_margin(signs: Array, most_beyond: float, outputs: Array) -> Array:
    slopes: Array = signs * np.minimum(signs * outputs - MARGIN, most_beyond) / (2 * MARGIN)
    return slopes


def _tweedie(power: float, y: Array, outputs: Array) -> Array:
    logarithms = outputs.clip(-HIGHEST_LOGARITHM, HIGHEST_LOGARITHM)
    slopes: Array = np.exp((2 - power) * logarithms) - y * np.exp((1 - power) * logarithms)
    return slopes
