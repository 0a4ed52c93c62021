"""Module types, and modules that are stored outside any job."""

import secrets
from typing import Annotated

from fastapi import Body, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field
from sqlalchemy import delete, select

from app.api import operations as operation_routes
from app.api.guard import Owner, v1_router
from app.api.paging import DEFAULT_LIMIT, IdCursor, Limit, Page, page
from app.errors import Invalid, NotFound, Unavailable, quoted, unknown
from app.evolution.genes import Params
from app.evolution.records import Form
from app.modules import stacks, standalone
from app.modules.base import Description, ModuleType
from app.modules.builtin import BUILT_IN
from app.modules.declaration import Gene, config_schema
from app.modules.standalone import Module
from app.modules.values import Schema
from app.search.config import Seed
from app.store import modules, operations, slots, tables
from app.store.database import reading, writing

router = v1_router("modules")

SECONDS_FOR_A_PLUG_IN = 60


class ModuleTypeView(BaseModel):
    name: str
    description: str
    kinds: list[str]
    built_in: bool
    genes: dict[str, Gene] | None = Field(description="Null for a class that reads its own config.")
    defaults: Params
    config_schema: Schema = Field(serialization_alias="schema", description="The JSON schema of a config.")


class ModuleRequest(Form):
    type: str = Field(max_length=200)
    definition: Params | None = Field(None, description="Defines `type` in JSON.")
    config: Params = Field({}, description="The genes' domains. Those left out get defaults.")
    params: Params = Field({}, description="The genes' values. Those left out are sampled.")
    fitness: float | None = None
    seed: Seed | None = None


EXAMPLES = [{"type": "DenseDropout", "config": {"activation": ["relu", "tanh"]}, "params": {"units": 32}}]


def _type_view(description: Description) -> ModuleTypeView:
    genes = description.genes
    return ModuleTypeView(
        **dict(description),
        built_in=description.name in BUILT_IN,
        defaults={name: gene.default for name, gene in (genes or {}).items()},
        config_schema={"type": "object"} if genes is None else config_schema(genes),
    )


@router.get("/module-types")
def list_module_types() -> Page[ModuleTypeView]:
    """The built-in types, and the plug-ins that workers have loaded."""
    with reading() as session:
        return Page(items=[_type_view(each) for each in slots.catalog(session).values()], next=None)


@router.post("/modules", status_code=201)
async def create_module(
    request: Annotated[ModuleRequest, Body(examples=EXAMPLES)], owner: Owner, response: Response
) -> Module:
    seed = secrets.randbits(32) if request.seed is None else request.seed
    origin = {"parent_id": None, "mutation": "init"}
    draft = Module(id=tables.new_id(), parent_mutation=origin, **request.model_dump(exclude={"seed"}))
    if module_type := await run_in_threadpool(_type_without_plug_in, request):
        module = await run_in_threadpool(_create_here, owner, module_type, draft, seed)
    else:
        module = await _create_on_a_worker(owner, draft, seed)
    response.headers["Location"] = f"/v1/modules/{module.id}"
    return module


def _type_without_plug_in(request: ModuleRequest) -> type[ModuleType] | None:
    with reading() as session:
        catalog = slots.catalog(session)
    if request.definition is not None:
        return stacks.define(request.type, request.definition, "definition", catalog)
    if request.type not in catalog:
        raise unknown("module type", request.type, catalog, "type")
    return BUILT_IN.get(request.type)


def _create_here(owner: str, module_type: type[ModuleType], draft: Module, seed: int) -> Module:
    module = standalone.found(module_type, draft, seed)
    with writing() as session:
        session.add(modules.row(owner, module))
    return module


async def _create_on_a_worker(owner: str, draft: Module, seed: int) -> Module:
    request = {"op": "create", "modules": [draft.model_dump()], "seed": seed}
    operation_id = await run_in_threadpool(operation_routes.submit, owner, request)
    operation = await operation_routes.ended(owner, operation_id, SECONDS_FOR_A_PLUG_IN)
    await run_in_threadpool(_discard, operation_id)
    if operation.error:
        raise Invalid(operation.error["cause"], operation.error["field"])
    if operation.result is None:
        raise Unavailable(
            f"{draft.type} is a plug-in, and no worker answered. Start one with `neatwork worker`."
        )
    return Module(**operation.result["module"])


def _discard(operation_id: str) -> None:
    with writing() as session:
        operations.discard(session, operation_id)


@router.get("/modules")
def list_stored_modules(owner: Owner, cursor: IdCursor = None, limit: Limit = DEFAULT_LIMIT) -> Page[Module]:
    """Newest first. A job's modules are listed under the job."""
    table = tables.StoredModule
    query = select(table).where(table.owner == owner).order_by(table.id.desc()).limit(limit + 1)
    with reading() as session:
        rows = session.scalars(query.where(table.id < cursor) if cursor else query).all()
    return page(rows, limit, modules.view, lambda row: row.id)


@router.get("/modules/{module_id}")
def get_module(module_id: str, owner: Owner) -> Module:
    """A stored module, or one that a job evolved."""
    with reading() as session:
        return modules.get_all(session, owner, [module_id])[0]


@router.delete("/modules/{module_id}", status_code=204)
def delete_module(module_id: str, owner: Owner) -> None:
    """Its children stay, and still name it as their parent."""
    table = tables.StoredModule
    with writing() as session:
        if not session.scalar(
            delete(table).where(table.id == module_id, table.owner == owner).returning(table.id)
        ):
            raise NotFound(f"There is no stored module {quoted(module_id)}.")
