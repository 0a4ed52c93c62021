"""Predictions, exports and explanations. Only the last need more than the stored model."""

import gc
import io
import json
import tempfile
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from pkgutil import resolve_name
from typing import cast

from pydantic_core import from_json, to_json

from app.datasets.profile import Profile
from app.datasets.splits import split
from app.errors import Conflict, NotFound
from app.kinds.pipeline import Pipeline
from app.kinds.registry import kind_named
from app.search.config import JobConfig
from app.store import datasets, exchanges, files, jobs
from app.store.database import reading
from app.store.tables import Job, Model, Operation
from workers.delivered import Delivered, load
from workers.explaining import CURVES
from workers.explaining.on_request import Explanation
from workers.networks import runtime
from workers.operations import Answer

WARM_MODELS = 4
FIELDS = ("predictions", "probabilities", "labels", "intervals", "contributions", "base_values")
WRITERS = {
    "savedmodel": "workers.networks.export:save_savedmodel",
    "onnx": "workers.networks.onnx_export:save_onnx",
}

runtime.configure()
gc.freeze()


def predict(operation: Operation) -> Answer:
    """The reply is written whole here, so that a large one costs the API nothing."""
    request, inputs = operation.request, from_json(exchanges.read(operation.id, "request"))["inputs"]
    answer = _warm(request["model"]).answer(inputs, request["threshold"], request["explain"])
    exchanges.reply(operation.id, to_json(dict.fromkeys(FIELDS) | answer, inf_nan_mode="null"))
    return {}, []


def export(operation: Operation) -> Answer:
    stored, key = jobs.model(operation.request["model"]), operation.request["key"]
    if not files.exists(key):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "export")
            resolve_name(WRITERS[operation.request["format"]])(load(_path(stored)), stored.description, path)
            with path.open("rb") as written:
                files.put(key, written)
    _tidy_if_deleted(stored)
    return {}, []


def explain(operation: Operation) -> Answer:
    """It is kept, unless a part failed that another try may get."""
    stored, key = jobs.model(operation.request["model"]), operation.request["key"]
    if files.exists(key):
        return json.loads(files.read(key)), []
    profile = Profile.model_validate(stored.description["profile"])
    explanation = Explanation(profile, stored.result, partial(_warm, stored.id), _pipeline_loader(stored))
    curves = files.model_key(stored.job_id, stored.id, CURVES)
    answer = explanation.completed(json.loads(files.read(curves)) if files.exists(curves) else {})
    if not explanation.failed:
        files.put(key, io.BytesIO(json.dumps(answer).encode()))
    _tidy_if_deleted(stored)
    return answer, []


def _pipeline_loader(stored: Model) -> Callable[[], Pipeline] | None:
    """None if the upload was deleted. The pipeline is not cached, as this slot's memory is for models."""
    with reading() as session:
        if (job := session.get(Job, stored.job_id)) is None:
            raise NotFound("The job was deleted.")
        try:
            datasets.check_kept(session, job)
        except Conflict:
            return None
        profile, config = Profile.model_validate(job.profile), JobConfig.model_validate(job.config)

    def load_pipeline() -> Pipeline:
        data = datasets.load(job.dataset, profile)
        return cast(
            Pipeline, kind_named(profile.kind).pipeline()(data, split(data, config.seed), config.training)
        )

    return load_pipeline


def _tidy_if_deleted(stored: Model) -> None:
    """A file that was written meanwhile would outlive its job."""
    try:
        jobs.model(stored.id)
    except NotFound:
        files.remove(files.job_folder(stored.job_id))
        raise


@lru_cache(maxsize=WARM_MODELS)
def _warm(model_id: str) -> Delivered:
    stored = jobs.model(model_id)
    return Delivered(_path(stored), stored.description)


def _path(stored: Model) -> Path:
    return files.local(files.model_key(stored.job_id, stored.id))
