"""Costly features, kept in storage beside their data set.

Slots that need the same ones each compute random chunks that are still missing. That takes no lock, so a
slot may die at any time; and at worst a chunk is computed twice, to the same values.
"""

import hashlib
import math
import secrets
import time
from collections.abc import Callable
from itertools import chain

import numpy as np

from app.datasets.profile import Array
from app.store import files
from workers.assignment import TooLarge

VERSION = 1
"""Raise it when an extractor gives other features for the same key, or stored ones pass for them."""
CHUNK_SECONDS = 0.5
MOST_ROWS = 2048
CHUNKS_TO_JUDGE = 6


class Chunks:
    def __init__(
        self,
        dataset: str | None,
        key: object,
        order: Array,
        row_seconds: float,
        runner: Callable[[], Callable[[Array], Array]],
    ) -> None:
        """`runner` makes a function from rows to their features. Without a `dataset`, nothing is stored."""
        size = min(MOST_ROWS, math.ceil(CHUNK_SECONDS / row_seconds))
        self.parts = {f"{at}.npz": order[at : at + size] for at in range(0, len(order), size)}
        digest = hashlib.sha256(repr((VERSION, key, size)).encode() + order.tobytes()).hexdigest()[:24]
        self.folder = dataset and f"{files.dataset_folder(dataset)}/features/{digest}"
        self.ordinary_seconds, self.runner, self.order = row_seconds * size, runner, order
        self._matrix: Array | None = None

    def complete(
        self, check: Callable[[], None], seconds: float = math.inf, *, alone: bool = False, speed: float = 1
    ) -> None:
        """Computes what is missing, unless that would take over `seconds`.

        A slot that is `alone` goes by a guess and its `speed`. Others may get help, so they see how it goes.
        """
        if not self.folder or self._matrix is not None or not (missing := self._missing()):
            return
        ends_at = time.monotonic() + seconds
        _check_affordable(alone * self.ordinary_seconds * len(missing) / speed, seconds)
        run, started, done, count = self.runner(), math.nan, 0, 0
        while missing := self._missing():
            check()
            if done == 1:  # The first pays for the trace.
                started, count = time.monotonic(), len(missing)
            pace = (time.monotonic() - started) / (count - len(missing)) if done > CHUNKS_TO_JUDGE else 0
            _check_affordable(pace * len(missing), ends_at - time.monotonic())
            name, done = secrets.choice(missing), done + 1
            files.put_arrays(f"{self.folder}/{name}", {"features": run(self.parts[name])})

    def _missing(self) -> list[str]:
        return list(self.parts.keys() - files.names(str(self.folder)))

    def matrix(self) -> Array:
        if self._matrix is None:
            self.complete(lambda: None)
            if self.folder:
                found = (files.arrays(f"{self.folder}/{name}")["features"] for name in self.parts)
            else:
                run = self.runner()
                found = (run(rows) for rows in self.parts.values())
            first = next(found)
            matrix = np.empty((len(self.order), first.shape[1]), first.dtype)
            for rows, features in zip(self.parts.values(), chain([first], found), strict=True):
                matrix[rows] = features
            self._matrix = matrix
        return self._matrix


def _check_affordable(needed: float, seconds: float) -> None:
    if needed > seconds:
        raise TooLarge(f"Its features need {needed:.0f} s more; the budget affords {max(seconds, 0):.0f} s.")
