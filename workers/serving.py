"""Predictions and exports. They need only the stored model, not its data set."""

import gc
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from app.datasets import novelty
from app.datasets.inputs import parse_inputs
from app.datasets.profile import Array, Profile
from app.errors import Conflict, Invalid, NotFound
from app.modules import registry
from app.store import files
from app.store.database import reading
from app.store.tables import Json, Model, Operation
from app.targets.classes import both_classes, decided
from workers.networks import runtime
from workers.networks.export import is_custom, signature
from workers.networks.problems import problem_class
from workers.operations import Answer

WARM_MODELS = 4
VALUES_AT_ONCE = 2**18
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
    function: Callable[[Any], tf.Tensor]

    def outputs(self, inputs: Any) -> Array:
        if self.profile.kind == "graph":
            return np.asarray(self.function(inputs))
        arrays = tf.nest.flatten(inputs)
        step = max(1, VALUES_AT_ONCE // sum(array[:1].size for array in arrays))
        pieces = (
            tf.nest.pack_sequence_as(inputs, [array[start : start + step] for array in arrays])
            for start in range(0, len(arrays[0]), step)
        )
        return np.concatenate([self.function(piece) for piece in pieces])


def predict(operation: Operation) -> Answer:
    model = _warm(operation.request["model"])
    parsed = parse_inputs(model.profile, operation.request["inputs"])
    inputs = problem_class(model.profile.kind).model_inputs(model.description, parsed)
    if not np.isfinite(outputs := model.outputs(inputs)).all():
        raise Invalid("The values are too large for the model: its output is not finite.", "inputs")
    answer: Json = {"warnings": novelty.warnings(model.description, inputs)}
    if not (labels := model.profile.labels):
        return answer | {"predictions": outputs[:, 0].tolist()}, []
    probabilities = both_classes(outputs)
    predictions = [labels[position] for position in decided(probabilities, model.description)]
    return answer | {
        "predictions": predictions,
        "probabilities": probabilities.tolist(),
        "labels": labels,
    }, []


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
    trace = _traced_table if profile.kind == "table" else _traced
    return WarmModel(stored.description, profile, trace(_load(stored)))


def _traced(model: keras.Model) -> Any:
    function = tf.function(lambda x: model(x, training=False), autograph=False)
    return function.get_concrete_function(signature(model))


def _traced_table(model: keras.Model) -> Any:
    """The columns go in as one array for each type: hundreds of arguments cost more than the network."""
    groups: dict[tuple[str, tuple[int, ...]], list[str]] = {}
    for x in model.inputs:
        groups.setdefault((x.dtype, x.shape[1:]), []).append(x.name)

    def run(*stacks: tf.Tensor) -> tf.Tensor:
        columns = chain(*map(tf.unstack, stacks))
        return model(dict(zip(chain(*groups.values()), columns, strict=True)), training=False)

    specs = [tf.TensorSpec([len(names), None, *shape], dtype) for (dtype, shape), names in groups.items()]
    function = tf.function(run, autograph=False).get_concrete_function(*specs)
    return lambda inputs: function(*(np.array([inputs[name] for name in names]) for names in groups.values()))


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
