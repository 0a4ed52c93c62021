"""One candidate: its genome, its network and its trainings."""

from typing import Any

from pydantic import AliasChoices, BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from app.api.guard import Owner, v1_router
from app.api.job_view import Status
from app.api.results import Blueprint, Module, member_fields
from app.errors import Conflict, NotFound, quoted
from app.evolution.state import Genome
from app.search.config import JobConfig
from app.search.trial import derived_seed
from app.store import ids, jobs, tables
from app.store.database import reading

router = v1_router("results")


class Candidate(BaseModel):
    id: str
    number: int
    generation: int
    blueprint: str
    status: Status
    fitness: float | None
    parameters: int | None
    flops: int | None
    seconds: float | None
    elapsed: float | None
    failure: str | None
    error: str | None


class Trial(BaseModel):
    stage: str = Field(validation_alias=AliasChoices("rung", "stage"), description="Its rung.")
    fitness: float | None
    epochs: float
    seconds: float
    failure: str | None
    error: str | None
    order: dict[str, Any]
    curve: list[dict[str, float]]
    pace: list[list[float]]


class CandidateGenome(BaseModel):
    blueprint: Blueprint
    modules: dict[int, Module]


class Layer(BaseModel):
    class_name: str
    output_shape: list[int | None]
    parameters: int
    flops: int


class Node(BaseModel):
    id: int = Field(description="The blueprint's node. The input is 1, and the output layers are 0.")
    type: str
    module: str | None
    species: int | None
    output_shape: list[int | None]
    parameters: int
    flops: int
    layers: list[Layer]


class Edge(BaseModel):
    source: int
    target: int


class Network(BaseModel):
    nodes: list[Node]
    edges: list[Edge]


class Buildable(BaseModel):
    """What an external caller needs to train a candidate."""

    candidate: str
    parameters: int
    flops: int
    model: dict[str, Any] = Field(description="For `keras.saving.deserialize_keras_object`. It is untrained.")
    optimizer: dict[str, Any] = Field(description="For the same function.")
    hyperparameters: dict[str, Any] = Field(description="The job's `epochs` and `batch_size`.")
    seed: int = Field(description="Derived from the job's, for a repeatable score.")


class ExternalNetwork(Buildable, Network):
    fitness: float | None
    genome: CandidateGenome


class CandidateDetail(Candidate):
    genome: CandidateGenome
    network: Network | None
    evaluations: list[Trial]


def candidate_view(row: tables.Candidate) -> Candidate:
    named = {
        "id": ids.public(row.job_id, "candidate", row.number),
        "blueprint": ids.public(row.job_id, "blueprint", row.blueprint),
    }
    return Candidate.model_validate(
        {name: getattr(row, name, None) for name in Candidate.model_fields} | named
    )


def find_candidate(session: Session, owner: str, job_id: str, candidate_id: str) -> tables.Candidate:
    job = jobs.get(session, owner, job_id)
    if candidate_id == "best":
        if not job.best:
            raise Conflict(f"No candidate has a fitness; the job's status is {job.status}.")
        return session.get_one(tables.Candidate, (job_id, job.best["number"]))
    key = ids.parse(candidate_id, "candidate")
    if key[0] != job_id or (row := session.get(tables.Candidate, key)) is None:
        raise NotFound(f"The job has no candidate {quoted(candidate_id)}.")
    return row


@router.get("/jobs/{job_id}/candidates/{candidate_id}")
def get_candidate(job_id: str, candidate_id: str, owner: Owner) -> CandidateDetail:
    """With its genome, its network as nodes and edges, and each of its trainings."""
    table = tables.Trial
    with reading() as session:
        row = find_candidate(session, owner, job_id, candidate_id)
        trainings = select(table).where(table.job_id == job_id, table.candidate == row.number)
        evaluations = session.scalars(trainings.options(undefer("*")).order_by(table.candidate, table.number))
        return CandidateDetail(
            **dict(candidate_view(row)),
            genome=_genome_view(session, job_id, Genome.model_validate(row.genome)),
            network=_network_view(job_id, row.network) if row.network else None,
            evaluations=[Trial.model_validate(each, from_attributes=True) for each in evaluations],
        )


@router.get("/jobs/{job_id}/candidates/{candidate_id}/network")
def get_network(job_id: str, candidate_id: str, owner: Owner) -> ExternalNetwork | Network:
    """A node for each module, with its layers; shapes leave out the batch. `best` stands for that candidate.

    An external job's also has its genome, and its configs for Keras.
    """
    with reading() as session:
        row = find_candidate(session, owner, job_id, candidate_id)
        if row.network is None:
            raise Conflict(f"The candidate's network has not been built; its status is {row.status}.")
        network, job = _network_view(job_id, row.network), jobs.get(session, owner, job_id)
        if not job.is_external:
            return network
        return ExternalNetwork(
            **dict(network) | dict(buildable(JobConfig.model_validate(job.config), row)),
            fitness=row.fitness,
            genome=_genome_view(session, job_id, Genome.model_validate(row.genome)),
        )


def buildable(config: JobConfig, row: tables.Candidate) -> Buildable:
    assert row.network
    own = {
        "candidate": ids.public(row.job_id, "candidate", row.number),
        "parameters": row.parameters,
        "flops": row.flops,
        "hyperparameters": config.training.model_dump(include={"epochs", "batch_size"}),
        "seed": derived_seed(config.seed, row.number),
    }
    return Buildable.model_validate(row.network | own)


def _network_view(job_id: str, network: tables.Json) -> Network:
    nodes = [
        node | {"module": None if node["module"] is None else ids.public(job_id, "module", node["module"])}
        for node in network["nodes"]
    ]
    return Network.model_validate(network | {"nodes": nodes})


def _genome_view(session: Session, job_id: str, genome: Genome) -> CandidateGenome:
    def fields(kind: str, number: int) -> dict[str, Any]:
        return member_fields(session.get_one(tables.Member, (job_id, kind, number)))

    return CandidateGenome(
        blueprint=Blueprint(**fields("blueprint", genome.blueprint.id)),
        modules={
            species: Module(**fields("module", module.id)) for species, module in genome.modules.items()
        },
    )
