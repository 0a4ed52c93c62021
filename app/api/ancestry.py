"""Where a candidate's blueprint and modules came from."""

from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from app.api.candidates import find_candidate
from app.api.guard import Owner, v1_router
from app.errors import NotFound, quoted
from app.evolution.state import Genome
from app.store import ids, jobs, tables
from app.store.database import reading

router = v1_router("results")

Members = Annotated[int, Query(ge=1, le=1000)]


class Change(BaseModel):
    gene: str
    before: Any = Field(description="Null if the gene was added.")
    after: Any = Field(description="Null if the gene was removed.")


class Ancestor(BaseModel):
    id: str
    generation: int
    species: int
    fitness: float | None
    type: str | None = Field(description="Of a module.")
    genes: dict[str, Any]
    mutation: str
    parents: list[str]
    changes: list[Change] = Field(description="From the first parent.")


class Lineage(BaseModel):
    members: list[Ancestor] = Field(description="The member itself, then its ancestors, youngest first.")
    truncated: bool


class Ancestry(BaseModel):
    blueprint: Lineage
    modules: dict[int, Lineage] = Field(description="By the module species that the blueprint names.")


@router.get("/jobs/{job_id}/candidates/{candidate_id}/ancestry")
def get_ancestry(job_id: str, candidate_id: str, owner: Owner, limit: Members = 30) -> Ancestry:
    """Each lineage, with what every mutation or crossover changed. `limit` counts one lineage's members."""
    with reading() as session:
        genome = Genome.model_validate(find_candidate(session, owner, job_id, candidate_id).genome)

        def lineage(kind: str, number: int) -> Lineage:
            return _lineage(session, session.get_one(tables.Member, (job_id, kind, number)), limit)

        return Ancestry(
            blueprint=lineage("blueprint", genome.blueprint.id),
            modules={species: lineage("module", module.id) for species, module in genome.modules.items()},
        )


@router.get("/jobs/{job_id}/modules/{module_id}/ancestry")
def get_module_ancestry(job_id: str, module_id: str, owner: Owner, limit: Members = 30) -> Lineage:
    """The lineage of any module that the job has bred."""
    return _lineage_of(owner, job_id, "module", module_id, limit)


@router.get("/jobs/{job_id}/blueprints/{blueprint_id}/ancestry")
def get_blueprint_ancestry(job_id: str, blueprint_id: str, owner: Owner, limit: Members = 30) -> Lineage:
    """The lineage of any blueprint that the job has bred."""
    return _lineage_of(owner, job_id, "blueprint", blueprint_id, limit)


def _lineage_of(owner: str, job_id: str, kind: str, member_id: str, limit: int) -> Lineage:
    with reading() as session:
        jobs.get(session, owner, job_id)
        home, number = ids.parse(member_id, kind)
        if home != job_id or (row := session.get(tables.Member, (job_id, kind, number))) is None:
            raise NotFound(f"The job has no {kind} {quoted(member_id)}.")
        return _lineage(session, row, limit)


def _lineage(session: Session, youngest: tables.Member, limit: int) -> Lineage:
    waiting, members = {youngest.number: youngest}, list[Ancestor]()
    while waiting and len(members) < limit:
        row = waiting.pop(max(waiting))
        parents = _parents(session, row)
        waiting |= {parent.number: parent for parent in parents}
        members.append(
            Ancestor(
                id=ids.public(row.job_id, row.kind, row.number),
                generation=row.generation,
                species=row.species,
                fitness=row.fitness,
                type=row.genotype.get("type"),
                genes=_genes(row),
                mutation=str(row.genotype["parent_mutation"].get("mutation", "init")),
                parents=[ids.public(row.job_id, row.kind, parent.number) for parent in parents],
                changes=_changes(_genes(parents[0]), _genes(row)) if parents else [],
            )
        )
    return Lineage(members=members, truncated=bool(waiting))


def _parents(session: Session, row: tables.Member) -> list[tables.Member]:
    """An imported member may name parents that this job never had."""
    named = row.genotype["parent_mutation"].get("parent_id")
    numbers = named if isinstance(named, list) else [named]
    older = [number for number in numbers if isinstance(number, int) and 0 <= number < row.number]
    found = (session.get(tables.Member, (row.job_id, row.kind, number)) for number in older)
    return [parent for parent in found if parent]


def _genes(row: tables.Member) -> dict[str, Any]:
    genotype = row.genotype
    if row.kind == "module":
        return _flat(genotype["params"])
    graph, optimizer = genotype["graph"], genotype["optimizer"]
    return {
        **{f"node {node}": species and f"species {species}" for node, species in graph["nodes"].items()},
        **{f"connection {c['start']} → {c['end']}": True for c in graph["connections"] if c["enabled"]},
        "optimizer": optimizer["class_name"],
        **_flat(optimizer["config"] | genotype["hyperparameters"]),
    }


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """A layer's config is one gene. Other nested values, such as a module's own graph, hold many."""
    genes: dict[str, Any] = {}
    for name, value in values.items():
        nested = isinstance(value, dict) and "class_name" not in value
        genes |= _flat(value, f"{prefix}{name}.") if nested else {prefix + name: value}
    return genes


def _changes(before: dict[str, Any], after: dict[str, Any]) -> list[Change]:
    pairs = {gene: (before.get(gene), after.get(gene)) for gene in before | after}
    return [Change(gene=gene, before=old, after=new) for gene, (old, new) in pairs.items() if old != new]
