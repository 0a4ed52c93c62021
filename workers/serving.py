"""Predictions and exports. They need only the stored model, not its data set."""

import gc
import tempfile
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name

from app.errors import NotFound
from app.store import files
from app.store.database import reading
from app.store.tables import Model, Operation
from workers.delivered import Delivered, load
from workers.networks import runtime
from workers.operations import Answer

WARM_MODELS = 4
WRITERS = {
    "savedmodel": "workers.networks.export:save_savedmodel",
    "onnx": "workers.networks.onnx_export:save_onnx",
}

runtime.configure()
gc.freeze()


def predict(operation: Operation) -> Answer:
    return _warm(operation.request["model"]).answer(operation.request["inputs"]), []


def export(operation: Operation) -> Answer:
    stored, key = _stored(operation.request["model"]), operation.request["key"]
    if not files.exists(key):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "export")
            resolve_name(WRITERS[operation.request["format"]])(load(_path(stored)), stored.description, path)
            with path.open("rb") as written:
                files.put(key, written)
    try:
        _stored(stored.id)
    except NotFound:
        files.remove(files.job_folder(stored.job_id))
        raise
    return {}, []


@lru_cache(maxsize=WARM_MODELS)
def _warm(model_id: str) -> Delivered:
    stored = _stored(model_id)
    return Delivered(_path(stored), stored.description)


def _stored(model_id: str) -> Model:
    with reading() as session:
        if (model := session.get(Model, model_id)) is None:
            raise NotFound("The job was deleted.")
        return model


def _path(stored: Model) -> Path:
    return files.local(files.model_key(stored.job_id, stored.id))
