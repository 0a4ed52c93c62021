"""A job's delivered models: their list, downloads, descriptions, explanations and predictions."""

from datetime import datetime
from functools import lru_cache, partial
from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select
from sqlalchemy.orm import defer

from app.api import serving
from app.api.explanation_view import Contribution, Explanation
from app.api.guard import Owner, v1_router
from app.api.paging import DEFAULT_LIMIT, IdCursor, Limit, Page, page
from app.api.problems import documented
from app.api.result_view import Result
from app.api.waiting import poll
from app.datasets.profile import Label, Profile
from app.errors import Conflict, NotFound, TooLarge, quoted
from app.evolution.records import Form
from app.kinds.base import PredictionForm
from app.kinds.input_sizes import Scale
from app.kinds.registry import kind_named
from app.settings import settings
from app.store import files, jobs, tables
from app.store.database import reading
from app.store.tables import Json

router = v1_router("models")

SECONDS_FOR_A_DELIVERY = 60
SUFFIXES = {"keras": "keras", "savedmodel": "savedmodel.zip", "onnx": "onnx"}
STORED_AS = {"keras": "model.keras", "savedmodel": "servable.zip", "onnx": "model.onnx"}
"""Release 0.1 kept a SavedModel without its version folder as model.savedmodel.zip."""

Format = Literal["keras", "savedmodel", "onnx"]
ModelId = Annotated[str | None, Query(description="The id of one of the job's models. Default: the current.")]


class Model(BaseModel):
    id: str
    created_at: datetime
    current: bool = Field(description="Whether this is the model that the job's `model_id` names.")
    result: Result


class PredictionRequest(Form):
    model_config = ConfigDict(json_schema_extra={"examples": [{"inputs": [{"age": 41, "plan": "basic"}]}]})

    inputs: list[Any] = Field(
        min_length=1, description="Objects keyed by column for a table; otherwise nested lists of numbers."
    )
    threshold: float | None = Field(
        None, ge=0, le=1, description="Of two labels, predict the second where its probability is above this."
    )
    explain: bool = Field(False, description="Add `contributions`, for up to 100 inputs.")


class InputWarning(BaseModel):
    column: str = Field(description="`x` for data without columns.")
    kind: Literal["unseen", "out_of_range"]
    count: int = Field(description="Of inputs, or of a graph's nodes.")
    examples: list[str | float]
    message: str = Field(description="What is wrong with such values, whatever their count.")


class Predictions(BaseModel):
    """With several targets, each entry is an object by their names, and so is `labels`."""

    predictions: list[Label] | list[dict[str, Label]] = Field(
        description="A label or a number for each input."
    )
    probabilities: list[list[float]] | list[dict[str, list[float]]] | None = Field(
        None, description="For each input, one for each label."
    )
    labels: list[Label] | dict[str, list[Label]] | None = None
    intervals: list[tuple[float, float]] | list[dict[str, tuple[float, float]]] | None = Field(
        None, description="For each input, the range that holds a quantity nine times in ten."
    )
    contributions: list[list[Contribution]] | list[dict[str, list[Contribution]]] | None = Field(
        None, description="For each input, every column's effect, the largest in size first."
    )
    base_values: list[float] | list[dict[str, float]] | None = Field(
        None, description="What typical rows get. With an input's effects, it adds up to what the input gets."
    )
    warnings: list[InputWarning] = Field([], description="Values unlike those that the model learnt from.")


@router.get("/jobs/{job_id}/models")
def list_models(
    job_id: str, owner: Owner, cursor: IdCursor = None, limit: Limit = DEFAULT_LIMIT
) -> Page[Model]:
    """Every model that the job has delivered, newest first."""
    query = select(tables.Model).where(tables.Model.job_id == job_id).order_by(tables.Model.id.desc())
    if cursor:
        query = query.where(tables.Model.id < cursor)
    with reading() as session:
        current = jobs.get(session, owner, job_id).model_id
        rows = session.scalars(query.options(defer(tables.Model.description)).limit(limit + 1)).all()
        return page(rows, limit, partial(_view, current), lambda row: row.id)


def _view(current: str | None, row: tables.Model) -> Model:
    fields = {"id": row.id, "created_at": row.created_at, "current": row.id == current, "result": row.result}
    return Model.model_validate(fields)


@router.get("/jobs/{job_id}/model", response_class=FileResponse, responses=documented(503))
async def download_model(
    job_id: str, owner: Owner, format: Format = "keras", model: ModelId = None
) -> FileResponse:
    """The first request for `savedmodel` (a zip archive) or `onnx` waits for a worker to export it."""
    model_id = await delivered_model(job_id, owner, model)
    key = files.model_key(job_id, model_id, STORED_AS[format])
    if format != "keras" and not await run_in_threadpool(files.exists, key):
        await serving.ask(owner, "export", {"model": model_id, "format": format, "key": key})
    path = await run_in_threadpool(files.local, key)
    return FileResponse(path, filename=f"{job_id}.{SUFFIXES[format]}", media_type="application/octet-stream")


@router.get("/jobs/{job_id}/model/description")
async def describe_model(job_id: str, owner: Owner, model: ModelId = None) -> dict[str, Any]:
    """The model's inputs, labels and output. Every download holds the same."""
    return await run_in_threadpool(description_of, await delivered_model(job_id, owner, model))


@router.get("/jobs/{job_id}/model/explanation", responses=documented(503))
async def explain_model(job_id: str, owner: Owner, model: ModelId = None) -> Explanation:
    """The first request waits for a worker to compute what the job's result lacks."""
    model_id = await delivered_model(job_id, owner, model)
    key = files.model_key(job_id, model_id, "explanation.json")
    if not await run_in_threadpool(files.exists, key):
        return Explanation(**await serving.ask(owner, "explain", {"model": model_id, "key": key}))
    return Explanation.model_validate_json(await run_in_threadpool(files.read, key))


@router.get("/jobs/{job_id}/model/form")
async def prediction_form(job_id: str, owner: Owner, model: ModelId = None) -> PredictionForm:
    """How a page can ask for one input of this model."""
    profile = Profile.model_validate((await describe_model(job_id, owner, model))["profile"])
    return kind_named(profile.kind).form(profile)


@router.post("/jobs/{job_id}/predict", response_model=Predictions, responses=documented(503))
async def predict(
    job_id: str, request: PredictionRequest, sent: Request, owner: Owner, model: ModelId = None
) -> Response:
    """A table's row needs the columns that the model uses, in any order. Others are ignored."""
    model_id = await delivered_model(job_id, owner, model)
    scale, body = await run_in_threadpool(_scale, model_id), await sent.body()
    _check_size(scale.answers(request.inputs), scale.values, job_id)
    small = not request.explain and scale.is_small(request.inputs, len(body))
    options = {"model": model_id, "threshold": request.threshold, "explain": request.explain}
    reply = await serving.predict(owner, "serve" if small else "bulk", options, body)
    return Response(reply, media_type="application/json")


def _check_size(answers: int, values: int, job_id: str) -> None:
    if answers * values > (most := settings().max_prediction_values):
        raise TooLarge(
            f"{answers:,} answers of {values:,} values each are {answers * values:,} values, and the limit "
            f"is {most:,} (NEATWORK_MAX_PREDICTION_VALUES). Ask for at most {most // values:,} at a time, "
            f"or send a file for batch prediction: POST /v1/jobs/{job_id}/batches.",
            "inputs",
        )


@lru_cache(maxsize=256)
def _scale(model_id: str) -> Scale:
    return Scale.of(Profile.model_validate(description_of(model_id)["profile"]))


async def delivered_model(job_id: str, owner: str, named: str | None) -> str:
    """The model's id. Unless one is named, waits for a model that is being put together just now."""
    if named is not None:
        return await run_in_threadpool(_own_model, job_id, owner, named)
    job = await poll(
        partial(_job, job_id, owner), lambda job: job.stage != "delivery", SECONDS_FOR_A_DELIVERY
    )
    if job.model_id:
        return job.model_id
    if job.is_external:
        raise Conflict(
            "The job has no model, as its networks are trained by the caller. "
            f"GET /v1/jobs/{job.id}/candidates/best/network gives the best one."
        )
    hint = " Wait for it to end, or cancel it to get the best so far." if job.status in jobs.OPEN else ""
    raise Conflict(f"The job has no model; its status is {job.status}.{hint}")


def _own_model(job_id: str, owner: str, model_id: str) -> str:
    with reading() as session:
        job = jobs.get(session, owner, job_id)
        if not session.scalar(select(tables.Model.id).filter_by(id=model_id, job_id=job.id)):
            raise NotFound(f"Job {job.id} has no model {quoted(model_id)}.")
    return model_id


def _job(job_id: str, owner: str) -> tables.Job:
    with reading() as session:
        return jobs.get(session, owner, job_id)


def description_of(model_id: str) -> Json:
    return jobs.model(model_id).description
