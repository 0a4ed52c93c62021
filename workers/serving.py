"""Predictions and exports. They need only the stored model, not its data set."""

import gc
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import keras
import numpy as np

from app.datasets.profile import Array, Profile
from app.errors import Conflict, Invalid, NotFound
from app.kinds.registry import kind_named
from app.modules import registry
from app.store import files
from app.store.database import reading
from app.store.tables import Json, Model, Operation
from app.targets.registry import BY_TASK
from workers.networks import runtime
from workers.networks.export import is_custom
from workers.operations import Answer

WARM_MODELS = 4
WRITERS = {
    "savedmodel": "workers.networks.export:save_savedmodel",
    "onnx": "workers.networks.onnx_export:save_onnx",
}

runtime.configure()
gc.freeze()


@dataclass(frozen=True)
class WarmModel:
    description: Json
    profile: Profile
    run: Callable[[Any], Array]


def predict(operation: Operation) -> Answer:
    model = _warm(operation.request["model"])
    kind = kind_named(model.profile.kind)
    inputs = kind.pipeline().model_inputs(
        model.description, kind.parse(model.profile, operation.request["inputs"])
    )
    if not np.isfinite(outputs := model.run(inputs)).all():
        raise Invalid("The values are too large for the model: its output is not finite.", "inputs")
    answers = BY_TASK[model.profile.task].answers(outputs, model.description)
    return answers | {"warnings": kind.pipeline().warnings(model.description, inputs)}, []


def export(operation: Operation) -> Answer:
    stored, key = _stored(operation.request["model"]), operation.request["key"]
    if not files.exists(key):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "export")
            resolve_name(WRITERS[operation.request["format"]])(_load(stored), stored.description, path)
            with path.open("rb") as written:
                files.put(key, written)
    try:
        _stored(stored.id)
    except NotFound:
        files.remove(files.job_folder(stored.job_id))
        raise
    return {}, []


@lru_cache(maxsize=WARM_MODELS)
def _warm(model_id: str) -> WarmModel:
    stored = _stored(model_id)
    profile = Profile.model_validate(stored.description["profile"])
    return WarmModel(stored.description, profile, kind_named(profile.kind).pipeline().runner(_load(stored)))


def _stored(model_id: str) -> Model:
    with reading() as session:
        if (model := session.get(Model, model_id)) is None:
            raise NotFound("The job was deleted.")
        return model


def _load(stored: Model) -> keras.Model:
    """Always in safe mode. Custom layers come from the module types installed on this worker."""
    path = files.local(files.model_key(stored.job_id, stored.id))
    registry.installed()
    custom = {each.__name__: each for each in _subclasses(keras.Layer) if is_custom(each)}
    try:
        return keras.saving.load_model(path, custom_objects=custom, compile=False)
    except (TypeError, ValueError) as error:
        cause = str(error).strip().splitlines()[-1].removeprefix("Exception encountered: ")[:300]
        raise Conflict(
            "The worker cannot load the model. It loads no Lambda layer, and a custom layer only if the file"
            f" of an installed module type defines it at its top level. Keras says: {cause}"
        ) from error


def _subclasses(parent: type) -> Iterator[type]:
    children: list[type] = parent.__subclasses__()
    for child in children:
        yield child
        yield from _subclasses(child)
