"""Choosing which networks a delivered model averages, from their errors on the validation split."""

from collections.abc import Mapping, Sequence

import numpy as np

from app.datasets.profile import Array

TOLERATED_EXCESS = 1.1
MOST_DESIGNS = 3


def choose(ranked: Sequence[int], errors: Mapping[int, Array]) -> list[int]:
    """The best candidate, and those that are nearly as good alone and lower the error of the mean.

    Averaging networks averages their errors row by row. A much weaker network can lower the mean's
    error too, but by less than the best one would from other initial weights.
    """
    champion, *others = ranked
    if champion not in errors:
        return [champion]

    def error_of(*members: int) -> float:
        return float(np.mean(np.mean([errors[member] for member in members], axis=0, dtype="float64") ** 2))

    chosen = [champion]
    for other in others:
        close = other in errors and error_of(other) <= TOLERATED_EXCESS * error_of(champion)
        if close and len(chosen) < MOST_DESIGNS and error_of(*chosen, other) < error_of(*chosen):
            chosen.append(other)
    return chosen
