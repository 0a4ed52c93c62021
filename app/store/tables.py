"""The schema. Times are seconds since 1970, on the database's clock."""

import secrets
import time
from typing import Annotated, Any, ClassVar

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, Integer, Text, TypeDecorator, false
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from app.store.database import Now

Json = dict[str, Any]


class SafeText(TypeDecorator[str]):
    """PostgreSQL refuses NUL, and both databases refuse lone surrogates."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return value and value.replace("\0", "?").encode(errors="replace").decode()


class Base(DeclarativeBase):
    # JSON, not JSONB, which reorders keys: the order of genes decides what a seed gives.
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: SafeText,
        int: BigInteger,
        float: Double,
        Json: JSON(none_as_null=True),
        list[Any]: JSON(none_as_null=True),
    }


def new_id() -> str:
    """Sorts by time, so that an id is also a paging cursor."""
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(4)}"


Id = Annotated[str, mapped_column(primary_key=True, default=new_id)]
JobKey = Annotated[str, mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)]
Number = Annotated[int, mapped_column(primary_key=True)]
Created = Annotated[float, mapped_column(default=Now())]


class Dataset(Base):
    __tablename__ = "datasets"

    id: Mapped[Id]
    owner: Mapped[str] = mapped_column(index=True)
    name: Mapped[str]
    profile: Mapped[Json]
    report: Mapped[Json]
    """How the file was read."""
    created_at: Mapped[Created]


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (
        Index("jobs_by_idempotency_key", "owner", "idempotency_key", unique=True),
        Index("jobs_by_owner", "owner", "id"),
    )

    id: Mapped[Id]
    owner: Mapped[str]
    name: Mapped[str]
    idempotency_key: Mapped[str | None]
    request_digest: Mapped[str]
    dataset: Mapped[str]
    """Empty if external callers score the networks."""
    profile: Mapped[Json] = mapped_column(deferred=True)
    config: Mapped[Json]
    notes: Mapped[list[Any]]
    start: Mapped[Json] = mapped_column(deferred=True)
    budget: Mapped[Json]
    spent_before: Mapped[Json] = mapped_column(default=dict)
    """What earlier budgets used."""
    status: Mapped[str] = mapped_column(default="queued", index=True)
    stage: Mapped[str | None]
    stop_reason: Mapped[str | None]
    error: Mapped[str | None]
    search: Mapped[Json | None] = mapped_column(deferred=True)
    generation: Mapped[int] = mapped_column(default=0)
    evaluated: Mapped[int] = mapped_column(default=0)
    failed: Mapped[int] = mapped_column(default=0)
    best: Mapped[Json | None]
    fronts: Mapped[Json] = mapped_column(default=dict)
    """For each measure of size, the Pareto front as [candidate, score, size], smallest first."""
    model_id: Mapped[str | None]
    result: Mapped[Json | None]
    elapsed: Mapped[float] = mapped_column(default=0.0)
    """Seconds of running time, as of `clock_at`."""
    clock_at: Mapped[float | None]
    served_at: Mapped[float] = mapped_column(default=0.0)
    created_at: Mapped[Created]
    started_at: Mapped[float | None]
    finished_at: Mapped[float | None]
    warm_start: Mapped[str | None]
    """The job that it started from, which may have been deleted."""
    waited: Mapped[float] = mapped_column(server_default="0")
    """Seconds of its present budget in which other work held every training slot."""

    @hybrid_property
    def is_external(self) -> bool:
        return self.dataset == ""


class Generation(Base):
    __tablename__ = "generations"

    job_id: Mapped[JobKey]
    number: Mapped[Number]
    evaluated: Mapped[int]
    failed: Mapped[int]
    best_fitness: Mapped[float | None]
    mean_fitness: Mapped[float | None]
    elapsed: Mapped[float]
    species: Mapped[list[Any]] = mapped_column(deferred=True)


class Member(Base):
    """A module or a blueprint of a job's populations, living or not."""

    __tablename__ = "members"

    job_id: Mapped[JobKey]
    kind: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[Number]
    generation: Mapped[int]
    species: Mapped[int]
    fitness: Mapped[float | None]
    genotype: Mapped[Json]


class Candidate(Base):
    """A genome, with the outcome of its trial on the highest rung."""

    __tablename__ = "candidates"
    __table_args__ = (
        Index("candidates_by_generation", "job_id", "generation", "number"),
        Index("candidates_by_status", "job_id", "status", "number"),
        Index("candidates_by_score", "job_id", "score", "number"),
        Index("candidates_by_parameters", "job_id", "parameters", "number"),
        Index("candidates_by_seconds", "job_id", "seconds", "number"),
    )

    job_id: Mapped[JobKey]
    number: Mapped[Number]
    generation: Mapped[int]
    blueprint: Mapped[int]
    genome: Mapped[Json] = mapped_column(deferred=True)
    digest: Mapped[str]
    status: Mapped[str] = mapped_column(default="queued")
    fitness: Mapped[float | None]
    score: Mapped[float | None]
    """Fitness times the metric's direction."""
    loss: Mapped[float | None]
    parameters: Mapped[int | None]
    flops: Mapped[int | None]
    seconds: Mapped[float | None]
    elapsed: Mapped[float | None]
    """The job's clock when it got its fitness."""
    failure: Mapped[str | None]
    error: Mapped[str | None]
    network: Mapped[Json | None] = mapped_column(deferred=True)


class Trial(Base):
    """One finished training. It never changes, except that its `weights` are dropped."""

    __tablename__ = "evaluations"
    __table_args__ = (
        Index("evaluations_by_candidate", "job_id", "candidate", "number"),
        Index("evaluations_by_digest", "job_id", "digest"),
        Index("evaluations_by_weights", "job_id", "weights"),
    )

    job_id: Mapped[JobKey]
    number: Mapped[Number]
    candidate: Mapped[int]
    digest: Mapped[str]
    rung: Mapped[str] = mapped_column("stage")
    fitness: Mapped[float | None]
    score: Mapped[float | None]
    loss: Mapped[float | None]
    epochs: Mapped[float]
    seconds: Mapped[float]
    setup_seconds: Mapped[float]
    elapsed: Mapped[float]
    failure: Mapped[str | None]
    error: Mapped[str | None]
    order: Mapped[Json] = mapped_column(deferred=True)
    curve: Mapped[list[Any]] = mapped_column(deferred=True)
    pace: Mapped[list[Any]] = mapped_column(deferred=True)
    weights: Mapped[str | None]
    residuals: Mapped[bytes | None] = mapped_column(deferred=True)
    """In little-endian float16."""
    parameters: Mapped[int | None]
    flops: Mapped[int | None]
    trees: Mapped[int] = mapped_column(server_default="0")


class Decision(Base):
    """What the planner of a timed job knew of the machine."""

    __tablename__ = "decisions"

    job_id: Mapped[JobKey]
    number: Mapped[Number]
    reading: Mapped[Json]


class Model(Base):
    __tablename__ = "models"

    id: Mapped[Id]
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), index=True)
    candidate: Mapped[int]
    description: Mapped[Json]
    result: Mapped[Json]
    created_at: Mapped[Created]


class StoredModule(Base):
    """A module made by a request or an operation, outside any job."""

    __tablename__ = "modules"

    id: Mapped[Id]
    owner: Mapped[str] = mapped_column(index=True)
    type: Mapped[str]
    definition: Mapped[Json | None]
    config: Mapped[Json]
    params: Mapped[Json]
    fitness: Mapped[float | None]
    parent_mutation: Mapped[Json]
    created_at: Mapped[Created]


class Operation(Base):
    """A request that a worker answers: a module operation, a prediction or an export."""

    __tablename__ = "operations"

    id: Mapped[Id]
    owner: Mapped[str]
    kind: Mapped[str]
    request: Mapped[Json] = mapped_column(deferred=True)
    status: Mapped[str] = mapped_column(default="queued")
    result: Mapped[Json | None]
    error: Mapped[Json | None]
    created_at: Mapped[Created]


class Batch(Base):
    """A batch prediction. Its file is read into pieces, which are answered in order."""

    __tablename__ = "batches"

    id: Mapped[Id]
    owner: Mapped[str] = mapped_column(index=True)
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), index=True)
    model_id: Mapped[str]
    name: Mapped[str]
    request: Mapped[Json]
    status: Mapped[str] = mapped_column(default="queued")
    rows: Mapped[int | None]
    rows_read: Mapped[int] = mapped_column(default=0)
    answered: Mapped[int] = mapped_column(default=0)
    answers: Mapped[int] = mapped_column(default=0)
    pieces: Mapped[int] = mapped_column(default=0)
    pieces_answered: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[Created]
    finished_at: Mapped[float | None]
    expires_at: Mapped[float]


class Task(Base):
    """Work still to do. The row is deleted in the transaction that stores the work's result."""

    __tablename__ = "tasks"
    __table_args__ = (
        Index("tasks_by_queue", "queue", "slot", "job_id", "id"),
        # Without this SQLite reuses ids, and a late worker could finish someone else's task.
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(BigInteger().with_variant(Integer, "sqlite"), primary_key=True)
    queue: Mapped[str]
    kind: Mapped[str]
    job_id: Mapped[str | None] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), index=True)
    owner: Mapped[str] = mapped_column(server_default="")
    request: Mapped[Json]
    slot: Mapped[str | None]
    """Who holds the lease. A task without a slot is queued."""
    lease_ends: Mapped[float | None]
    claimed_at: Mapped[float] = mapped_column(server_default="0")
    attempt: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0)
    """How often its process was seen to die."""
    losses: Mapped[int] = mapped_column(default=0)
    """How often its slot went missing, which is less likely to be the task's fault."""
    gave_way: Mapped[bool] = mapped_column(server_default=false())
    """It had to leave a spare slot, and now waits for a regular one."""
    outage: Mapped[str | None]
    """How storage failed its last try."""
    death: Mapped[str | None]
    """Why its process died, where that is known."""


class Share(Base):
    """By how many seconds an owner, or a job among its owner's, has held a queue's slots more than rivals."""

    __tablename__ = "shares"

    queue: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[str] = mapped_column(primary_key=True)
    work: Mapped[str] = mapped_column(primary_key=True)
    lead: Mapped[float]


class Leftover(Base):
    """A place in storage that may hold files which no row names."""

    __tablename__ = "leftovers"

    key: Mapped[str] = mapped_column(primary_key=True)
    state: Mapped[str]
    due_at: Mapped[float]
    error: Mapped[str | None]
    """Why the last try to clear it failed."""


class Slot(Base):
    """The heartbeat of one worker process."""

    __tablename__ = "slots"

    id: Mapped[Id]
    queue: Mapped[str]
    host: Mapped[str]
    machine: Mapped[str]
    pid: Mapped[int]
    device: Mapped[str]
    gigaflops: Mapped[float | None]
    """Of a training slot's core, in a matrix product."""
    module_types: Mapped[list[Any]] = mapped_column(deferred=True)
    started_at: Mapped[Created]
    seen_at: Mapped[Created]


class ApiKey(Base):
    __tablename__ = "api_keys"

    id: Mapped[Id]
    name: Mapped[str]
    owner: Mapped[str]
    kind: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    parent_id: Mapped[str | None] = mapped_column(ForeignKey("api_keys.id", ondelete="CASCADE"))
    """Revoking a key also revokes those derived from it."""
    created_at: Mapped[Created]
    expires_at: Mapped[float | None]


class StorageFolder(Base):
    """A path at which a service has started with its storage."""

    __tablename__ = "storage_folders"

    path: Mapped[str] = mapped_column(primary_key=True)
