"""Arrays to predict, from a request or a file."""

from typing import Any

import numpy as np

from app.datasets import archives
from app.datasets.profile import Array, Profile
from app.errors import Invalid, quoted
from app.kinds.base import File

MOST_CHANNELS = 4


def shaped(shape: list[int], item: Any, field: str) -> Array:
    try:
        x = np.array(item, "float64")
    except (ValueError, TypeError, OverflowError):
        raise Invalid(f"It must be numbers in lists of the shape {shape}.", field) from None
    if [side for side in x.shape if side != 1] != [side for side in shape if side != 1]:
        raise Invalid(f"It has the shape {list(x.shape)}, and the model takes {shape}.", field)
    return x.reshape(shape)


def loaded(file: File, profile: Profile) -> Array:
    """The rows of a .npy or .npz file."""
    x = _only_array(file)
    x = x[None] if list(x.shape) == profile.shape else x
    if not x.ndim or not x.size:
        raise Invalid("The array is empty.")
    return channels_last(x)


def _only_array(file: File) -> Array:
    if file.format == "npy":
        return archives.load_npy(file.path)
    stored = file.arrays
    names = list(stored) if len(stored) == 1 else [name for name in ("x", "x_test") if name in stored]
    if not names:
        raise Invalid(f"It needs the array 'x', and has {quoted(list(stored))}.")
    return stored[names[0]]


def channels_last(x: Array) -> Array:
    return x.transpose(0, 2, 3, 1) if x.ndim == 4 and x.shape[1] <= MOST_CHANNELS < x.shape[3] else x


def as_float32(x: Array, subject: str, *, gaps: bool, first_row: int = 0) -> Array:
    if x.dtype.kind not in "biuf":
        raise Invalid(f"{subject} must hold numbers, and has the type {x.dtype}.")
    with np.errstate(over="ignore"):
        values = x.astype("float32", copy=False)
    if (bad := np.isinf(values) if gaps else ~np.isfinite(values)).any():
        index = [int(each) for each in np.unravel_index(bad.argmax(), bad.shape)]
        place = [first_row + row for row in index[:1]] + index[1:]
        raise Invalid(f"{subject}{place} is {x[tuple(index)]}, which is not a finite float32.")
    return values


def listed(x: Array) -> list[Any]:
    """As JSON, with null for a gap."""
    rows: list[Any] = (np.where(np.isnan(x), np.array(None), x) if np.isnan(x).any() else x).tolist()
    return rows
