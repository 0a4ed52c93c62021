"""Operations on modules. A worker runs each, on the slot that never trains."""

import secrets
from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Body, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from app import broker
from app.api.guard import Owner, v1_router
from app.api.job_view import Status
from app.api.waiting import poll
from app.errors import Invalid, NotFound, Problem, quoted
from app.evolution.records import Form
from app.evolution.rules import Degree
from app.modules.builtin import BUILT_IN
from app.modules.containment import FAULT
from app.modules.standalone import Module
from app.search.config import Seed
from app.store import modules, operations, tables
from app.store.database import reading, writing

router = v1_router("modules")

MOST_COMPARED = 1000
NEEDS: dict[str, tuple[str, ...]] = {
    "mutate": (),
    "crossover": (),
    "distance": (),
    "build": ("input_shape",),
    "downsample": ("input_shape", "output_shape"),
    "rules": ("in_channels", "output_name", "feature_name", "edge_name"),
}
BREEDING_FIELDS = ("max_degree_of_mutation", "seed")
MODULE_COUNTS = {"crossover": (2, 2), "distance": (1, MOST_COMPARED)}

Wait = Annotated[
    float, Query(ge=0, le=600, description="Hold the reply until it ends, for this many seconds.")
]
Side = Annotated[int, Field(ge=1, le=1_000_000)]
Shape = Annotated[list[Side], Field(min_length=1, max_length=4, description="Without the batch axis.")]
Text = Annotated[str, Field(max_length=200)]


class OperationRequest(Form):
    op: Literal["mutate", "crossover", "distance", "build", "downsample", "rules"]
    modules: list[Text] = Field(min_length=1, max_length=MOST_COMPARED)
    max_degree_of_mutation: Degree = 0.3
    seed: Seed | None = None
    input_shape: Shape | None = None
    output_shape: Shape | None = None
    in_channels: Side | None = None
    output_name: Text | None = None
    feature_name: Text | None = None
    edge_name: Text | None = None


class Operation(BaseModel):
    id: str
    status: Status
    result: dict[str, Any] | None
    error: str | None
    created_at: datetime


EXAMPLES = [
    {"op": "mutate", "modules": ["MODULE_ID"], "max_degree_of_mutation": 0.3, "seed": 1},
    {"op": "build", "modules": ["MODULE_ID"], "input_shape": [28, 28, 1]},
]


@router.post("/operations", responses={202: {"model": Operation, "description": "It has not ended yet."}})
async def create_operation(
    request: Annotated[OperationRequest, Body(examples=EXAMPLES)],
    owner: Owner,
    response: Response,
    wait: Wait = 0,
) -> Operation:
    _check_fields(request)
    operation_id = await run_in_threadpool(lambda: submit(owner, _with_its_modules(request, owner)))
    row = await ended(owner, operation_id, wait)
    response.status_code = 200 if wait and _has_ended(row) else 202
    response.headers["Location"] = f"/v1/operations/{operation_id}"
    return _view(row)


@router.get("/operations/{operation_id}")
async def get_operation(operation_id: str, owner: Owner, wait: Wait = 0) -> Operation:
    """An operation is kept for a day. The modules that it made stay."""
    return _view(await ended(owner, operation_id, wait))


def submit(owner: str, request: tables.Json) -> str:
    operation = tables.Operation(owner=owner, kind="module", request=request)
    with writing() as session:
        task_ids = operations.submit(session, "control", operation)
    broker.announce("control", task_ids)
    return operation.id


async def ended(owner: str, operation_id: str, seconds: float) -> tables.Operation:
    """The operation once it has ended, or as it stands when the time is up."""
    return await poll(partial(_read, owner, operation_id), _has_ended, seconds)


def _read(owner: str, operation_id: str) -> tables.Operation:
    with reading() as session:
        if (row := operations.get(session, owner, operation_id)).kind != "module":
            raise NotFound(f"There is no operation {quoted(operation_id)}.")
        return row


def _has_ended(row: tables.Operation) -> bool:
    return row.status in ("succeeded", "failed")


def _view(row: tables.Operation) -> Operation:
    error = row.error and str(Problem(row.error["cause"], row.error["field"]))
    return Operation.model_validate(
        {
            "id": row.id,
            "status": row.status,
            "result": row.result,
            "error": error,
            "created_at": row.created_at,
        }
    )


def _check_fields(request: OperationRequest) -> None:
    needed = NEEDS[request.op]
    optional = BREEDING_FIELDS if request.op in ("mutate", "crossover") else ()
    given = request.model_dump(exclude_unset=True, exclude_none=True, exclude={"op", "modules"})
    for field in needed:
        if field not in given:
            raise Invalid(f"{request.op} needs it.", field)
    for field in given:
        if field not in needed + optional:
            raise Invalid(f"{request.op} does not take it.", field)
    fewest, most = MODULE_COUNTS.get(request.op, (1, 1))
    if not fewest <= len(request.modules) <= most:
        raise Invalid(f"{request.op} takes exactly {most}, not {len(request.modules)}.", "modules")
    if request.input_shape and request.output_shape:
        _check_downsampling(request.input_shape, request.output_shape)


def _check_downsampling(shape: list[int], target: list[int]) -> None:
    if len(shape) != len(target):
        raise Invalid(f"It has {len(target)} axes, and input_shape has {len(shape)}.", "output_shape")
    if any(goal > side for side, goal in zip(shape[:-1], target[:-1], strict=True)):
        raise Invalid(
            f"{target} is larger than input_shape {shape}; only the last axis can grow.", "output_shape"
        )


def _with_its_modules(request: OperationRequest, owner: str) -> tables.Json:
    """The worker gets the modules themselves and a seed, so that running it twice gives one result."""
    with reading() as session:
        operands = modules.get_all(session, owner, request.modules)
        if request.op == "crossover":
            operands = _fitter_first(session, operands)
    for module in operands:
        if FAULT in module.params:
            raise Invalid(f"Module {module.id} was never made: {module.params[FAULT]}", "modules")
    if request.op == "rules":
        _check_rules(operands[0])
    seed = secrets.randbits(32) if request.seed is None else request.seed
    return request.model_dump() | {"modules": [dict(module) for module in operands], "seed": seed}


def _fitter_first(session: Session, parents: list[Module]) -> list[Module]:
    first, second = parents
    if first.type != second.type:
        raise Invalid(f"A {first.type} cannot be crossed with a {second.type}.", "modules")
    if first.definition != second.definition:
        raise Invalid(f"The two modules have different definitions of {first.type}.", "modules")
    return sorted(parents, key=partial(modules.standing, session), reverse=True)


def _check_rules(module: Module) -> None:
    """Only a worker knows whether a plug-in has rules."""
    plug_in = module.type not in BUILT_IN and module.definition is None
    if not plug_in and not hasattr(BUILT_IN.get(module.type), "rules"):
        raise Invalid(f"{module.type} has no logic form; rules is for graph modules.", "modules")
