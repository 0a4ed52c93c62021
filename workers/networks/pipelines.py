"""The pipelines that this slot has in memory."""

import ctypes
import gc
from collections.abc import Hashable
from contextlib import suppress

from app.datasets.profile import Profile
from app.datasets.splits import split
from app.kinds.pipeline import Pipeline
from app.kinds.registry import kind_named
from app.search.config import JobConfig
from app.store import datasets

KEPT = 2
_loaded: dict[Hashable, Pipeline] = {}


def load(dataset: str, profile: Profile, config: JobConfig) -> Pipeline:
    """A worker reads and splits a data set once, not once per candidate."""
    training = config.training
    key = (
        dataset,
        config.seed,
        profile.split is None,
        profile.roles,
        profile.most_test_rows,
        training.sample_rows,
        training.loss,
        training.class_weights,
        training.category_effects,
        training.cross_validation,
    )
    if (pipeline := _loaded.pop(key, None)) is None:
        while len(_loaded) >= KEPT:
            del _loaded[next(iter(_loaded))]
        data = datasets.load(dataset, profile)
        pipeline = kind_named(profile.kind).pipeline()(data, split(data, config.seed), training)
    _loaded[key] = pipeline
    if pipeline.is_large:
        _trim()  # What the last task has left would add to this one's peak.
    return pipeline


def any_is_large() -> bool:
    return any(pipeline.is_large for pipeline in _loaded.values())


def slim(pipeline: Pipeline) -> None:
    """Gives back what trainings on large data have left."""
    if pipeline.is_large:
        pipeline.drop_feeds()
        _trim()


def shed() -> None:
    """Gives their memory back, as loading them again is much quicker than starting a new process.

    That is not so for large data. The latest stays, or it would be shed and loaded for every task.
    """
    keys = list(_loaded)
    for key in keys[:-1] if keys and _loaded[keys[-1]].is_large else keys:
        del _loaded[key]
    _trim()


def _trim() -> None:
    gc.collect()
    with suppress(OSError):  # Only glibc keeps what is freed.
        ctypes.CDLL("libc.so.6").malloc_trim(0)
