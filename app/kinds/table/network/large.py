"""Tables of which a slot holds only a sample."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from app.datasets.profile import Array, Data
from app.datasets.splits import Splits, sampled

BY_ROW = ("x", "y", "weight", "role", "group", "time", "entity")


class Computed:
    """Reads like a float32 matrix, by the row."""

    ndim, dtype = 2, np.dtype("float32")

    def __init__(self, compute: Callable[[Array], Array], shape: tuple[int, int]) -> None:
        self.compute, self.shape = compute, shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Array:
        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else np.asarray(rows)
        return self.compute(rows.ravel()).reshape(*rows.shape, self.shape[1])


def only_a_sample(data: Data, splits: Splits, most: int) -> tuple[Data, Splits]:
    """A smaller data set, without the other training rows. Text is too slow to encode on the way."""
    if len(splits.train) <= most:
        return data, splits
    parts = sampled(data, splits.train, most), splits.validation, splits.test
    rows = np.unique(np.concatenate(parts))
    arrays = {name: each[rows] if name in BY_ROW else each for name, each in data.arrays.items()}
    for at, texts in data.texts().items():
        arrays[f"texts_{at}"] = np.frombuffer(json.dumps(texts[rows].tolist()).encode(), "uint8")
    folder = data.id and f"{data.id}/samples/{hashlib.sha256(rows.tobytes()).hexdigest()[:24]}"
    return Data(data.profile, arrays, folder), Splits(*(np.searchsorted(rows, each) for each in parts))
