"""Telling tables from arrays, in whatever a caller holds them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neatwork.errors import InvalidInput

Array = NDArray[Any]


def frame_or_array(data: Any) -> pd.DataFrame | Array:
    """An array holds only numbers or booleans. Anything else, such as a list of texts, is a table."""
    if hasattr(data, "to_pandas"):  # Polars and Arrow.
        data = data.to_pandas()
    if isinstance(data, pd.DataFrame | pd.Series):
        return pd.DataFrame(data)
    if isinstance(data, Mapping):
        return pd.DataFrame(data if any(map(pd.api.types.is_list_like, data.values())) else [data])
    if isinstance(data, list) and data and isinstance(data[0], Mapping):
        return pd.DataFrame(data)
    try:
        array: Array = data.toarray() if hasattr(data, "toarray") else np.asarray(data)
    except ValueError:
        return _padded(data)
    if array.ndim and array.dtype.kind in "biuf":
        return array
    if array.ndim not in (1, 2):
        raise InvalidInput(f"It must be a DataFrame, an array or a path, not {type(data).__name__}.", "data")
    return pd.DataFrame(data if isinstance(data, list) else array)  # NumPy makes text of a list's numbers.


def _padded(sequences: Any) -> Array:
    parts = [np.asarray(each) for each in sequences]
    if any(
        each.dtype.kind not in "biuf" or each.ndim not in (1, 2) or each.shape[1:] != parts[0].shape[1:]
        for each in parts
    ):
        raise InvalidInput("Its rows differ in shape. Only sequences may, and only in length.", "data")
    steps = [each.reshape(len(each), -1) for each in parts]
    padded = np.full((len(steps), max(map(len, steps)), steps[0].shape[1]), np.nan)
    for row, own in zip(padded, steps, strict=True):
        row[: len(own)] = own
    return padded


def is_ragged(data: Any) -> bool:
    return isinstance(data, list | tuple) and len({np.shape(each)[:1] for each in data}) > 1
