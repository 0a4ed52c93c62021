"""A table's numbers, booleans, dates and times, from float64 to values that float32 can hold."""

import numpy as np
from keras import layers, ops

from app.datasets.profile import Array, Column
from app.kinds.table.network.number_encoding import columns, joined
from app.modules.layers import Tensor

DAY, WEEK, YEAR = 1.0, 7.0, 365.2425
SECONDS_A_DAY = 86_400.0
WAVE_STEPS = 1024.0
TOLERATED_ROUNDING = 1e-3
"""As a share of the column's standard deviation."""


def rounded(values: Array) -> Array:
    return values.astype("float32").astype("float64")


def needs_more_digits(values: Array) -> bool:
    """Whether float32, to which Keras's `predict` rounds all inputs, would blur the column."""
    known = values[~np.isnan(values)]
    return bool(len(known) and np.abs(known - rounded(known)).max() > TOLERATED_ROUNDING * known.std())


def in_two_parts(values: Array) -> Array:
    """Float32 holds each part, and their sum has fourteen digits."""
    return np.column_stack([coarse := rounded(values), values - coarse])


class Scaling:
    def __init__(self, trained: Array, described: list[Column]) -> None:
        values = np.ma.masked_invalid(trained.astype("float64"))
        mean, deviation = values.mean(0).filled(0), values.std(0).filled(0)
        self.scale = 1 / np.where(deviation > 0, deviation, 1)
        self.offset = -mean * self.scale
        self.cycles = [
            (at, period, phase)
            for at, column in enumerate(described)
            for period in _periods(column, values[:, at])
            for phase in (0, 0.25)
        ]

    def __call__(self, raw: Tensor) -> Tensor:
        parts = [ops.cast(_in_float64(raw, self.scale, self.offset), "float32")]
        if self.cycles:
            sources, periods, phases = map(np.array, zip(*self.cycles, strict=True))
            turns = _in_float64(columns(raw, sources), 1 / periods, phases)
            parts.append(ops.sin(ops.cast(turns - ops.floor(turns), "float32") * (2 * np.pi)))
        return joined(parts)


def in_steps(waves: Tensor) -> Tensor:
    """Runtimes differ in a sine's last digit, and a tree could split on that."""
    return ops.floor(waves * WAVE_STEPS + 0.3) / WAVE_STEPS


def _in_float64(x: Tensor, scale: Array, offset: Array) -> Tensor:
    return layers.Rescaling(scale.tolist(), offset.tolist(), dtype="float64")(x)


def _periods(column: Column, values: np.ma.MaskedArray) -> list[float]:
    """The cycles that a clock goes round, or dates more than once and at varying points."""
    if column.clock:
        return [SECONDS_A_DAY]
    if column.type != "date" or not len(days := values.compressed()):
        return []
    return [period for period in (DAY, WEEK, YEAR) if np.ptp(days) > period and np.ptp(days % period) > 0]
