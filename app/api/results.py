"""A job's generations, species, modules and blueprints."""

from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import undefer

from app.api.guard import Owner, v1_router
from app.api.paging import DEFAULT_LIMIT, Limit, NumberCursor, Page, page
from app.evolution.graph import Graph
from app.evolution.state import Optimizer
from app.store import ids, jobs, tables
from app.store.database import reading

router = v1_router("results")

GenerationNumber = Annotated[int | None, Query(ge=0, le=2**31)]


class Generation(BaseModel):
    generation: int
    evaluated: int
    failed: int
    best_fitness: float | None
    mean_fitness: float | None
    seconds: float


class Species(BaseModel):
    generation: int
    kind: Literal["module", "blueprint"]
    id: int
    type: str | None
    size: int
    mean_fitness: float | None
    representative: str | None
    members: list[str]


class Member(BaseModel):
    id: str
    generation: int
    species: int
    fitness: float | None
    parent_mutation: dict[str, Any]


class Module(Member):
    type: str
    params: dict[str, Any]


class Blueprint(Member):
    graph: Graph
    optimizer: Optimizer
    hyperparameters: dict[str, Any]


def generation_view(row: tables.Generation) -> Generation:
    names = ("evaluated", "failed", "best_fitness", "mean_fitness")
    return Generation(
        generation=row.number, seconds=row.elapsed, **{name: getattr(row, name) for name in names}
    )


def member_fields(row: tables.Member) -> dict[str, Any]:
    return row.genotype | {
        "id": ids.public(row.job_id, row.kind, row.number),
        "generation": row.generation,
        "species": row.species,
        "fitness": row.fitness,
        "parent_mutation": ids.public_lineage(row.job_id, row.kind, row.genotype["parent_mutation"]),
    }


@router.get("/jobs/{job_id}/generations")
def list_generations(
    job_id: str, owner: Owner, cursor: NumberCursor = None, limit: Limit = DEFAULT_LIMIT
) -> Page[Generation]:
    """The generations that have ended, counted from 0."""
    table = tables.Generation
    query = (
        select(table).where(table.job_id == job_id, table.number > int(cursor or -1)).order_by(table.number)
    )
    with reading() as session:
        jobs.get(session, owner, job_id)
        return page(
            session.scalars(query.limit(limit + 1)).all(), limit, generation_view, lambda row: row.number
        )


@router.get("/jobs/{job_id}/species")
def list_species(
    job_id: str,
    owner: Owner,
    generation: GenerationNumber = None,
    cursor: NumberCursor = None,
    limit: Limit = 20,
) -> Page[Species]:
    """Each species in each generation that has ended. `limit` counts generations."""
    table = tables.Generation
    query = (
        select(table).where(table.job_id == job_id, table.number > int(cursor or -1)).order_by(table.number)
    )
    query = query if generation is None else query.where(table.number == generation)
    with reading() as session:
        jobs.get(session, owner, job_id)
        rows = session.scalars(query.options(undefer(table.species)).limit(limit + 1)).all()
    grouped = page(rows, limit, _species_views, lambda row: row.number)
    return Page(items=[species for group in grouped.items for species in group], next=grouped.next)


def _species_views(row: tables.Generation) -> list[Species]:
    return [
        Species(
            generation=row.number,
            kind=species["kind"],
            id=species["number"],
            type=species["type"],
            size=len(species["members"]),
            mean_fitness=species["mean_fitness"],
            representative=species["representative"]
            and ids.public(row.job_id, species["kind"], species["representative"]),
            members=[ids.public(row.job_id, species["kind"], number) for number in species["members"]],
        )
        for species in row.species
    ]


@router.get("/jobs/{job_id}/modules")
def list_modules(
    job_id: str, owner: Owner, cursor: NumberCursor = None, limit: Limit = DEFAULT_LIMIT
) -> Page[Module]:
    """Every module that the job has bred, with the generation and species of its birth."""
    rows = _members(job_id, owner, "module", cursor, limit)
    return page(rows, limit, lambda row: Module(**member_fields(row)), lambda row: row.number)


@router.get("/jobs/{job_id}/blueprints")
def list_blueprints(
    job_id: str, owner: Owner, cursor: NumberCursor = None, limit: Limit = DEFAULT_LIMIT
) -> Page[Blueprint]:
    """Every blueprint that the job has bred. Its graph's nodes name module species."""
    rows = _members(job_id, owner, "blueprint", cursor, limit)
    return page(rows, limit, lambda row: Blueprint(**member_fields(row)), lambda row: row.number)


def _members(job_id: str, owner: str, kind: str, cursor: str | None, limit: int) -> list[tables.Member]:
    table = tables.Member
    query = select(table).where(table.job_id == job_id, table.kind == kind, table.number > int(cursor or 0))
    with reading() as session:
        jobs.get(session, owner, job_id)
        return list(session.scalars(query.order_by(table.number).limit(limit + 1)))
