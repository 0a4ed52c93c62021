"""What the planner reads and writes."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Literal, Self

from pydantic import ConfigDict, Field

from app.datasets.profile import Array
from app.evolution.records import Record
from app.evolution.state import Genome, State
from app.search.config import Budget

Rung = Literal["screening", "promotion", "playoff", "final"]


class _Stored(Record):
    """The aliases are the names in schema 0001."""

    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)


class Order(_Stored):
    """One training of one candidate."""

    number: int
    candidate: int
    rung: Rung = Field(alias="stage")
    epochs: int
    seconds: float | None = None
    """The learning-rate schedule is compressed so as to end by then."""
    repeat: int = 0
    """Repeats of one genome start from different weights."""
    inherits: int | None = None
    """The earlier order whose trained weights this one starts from."""
    fold: int | None = None
    """A final training leaves out this fold of the validation rows, to be checked and calibrated on."""


class ClockReading(Record):
    """What a decision knew of the machine."""

    seconds: float
    slots: int


class Tally(Record):
    """How many trainings a job has carried out."""

    succeeded: int
    failed: int


class Search(_Stored):
    """A job's whole stored state."""

    version: Literal[1] = 1
    evolution: State
    rung: Rung | Literal["closed"] = Field("closed", alias="phase")
    candidates: list[int] = Field([], alias="entrants")
    """The candidates of the current generation."""
    designs: int = 0
    """How many of the first candidates are the preset's designs."""
    playoff_due: bool = True
    orders: list[Order] = []
    last_candidate: int = 0
    last_order: int = 0
    readings: dict[int, ClockReading] | None = {}
    """Of each decision, by the last order before it. None once a resumption has changed the job's course."""
    before_resuming: Tally | None = None

    @property
    def resumed(self) -> bool:
        return self.readings is None

    @property
    def finals(self) -> list[int]:
        return [order.number for order in self.orders if order.rung == "final"]

    def reopened(self, tally: Tally | None = None) -> Self:
        """For a job that is resumed."""
        search = self.replace(readings=None, playoff_due=True, before_resuming=tally)
        return search.replace(rung="closed", orders=[]) if self.rung in ("playoff", "final") else search


@dataclass(frozen=True)
class Trial:
    """A successful training, as the planner sees it."""

    order: int
    rung: str
    score: float
    loss: float
    epochs: float
    seconds: float
    setup_seconds: float

    @property
    def training_seconds(self) -> float:
        """A single step counts as set-up, because it pays for the trace."""
        return max(self.seconds - self.setup_seconds, 1e-3)


@dataclass(frozen=True)
class Candidate:
    number: int
    genome: Genome
    digest: str
    parameters: int
    flops: int
    failed: bool
    trials: list[Trial]

    @property
    def best(self) -> Trial:
        return max(self.trials, key=lambda trial: (trial.score, -trial.loss))

    @property
    def epoch_seconds(self) -> float:
        return self.trials[-1].training_seconds / self.trials[-1].epochs

    @property
    def rank(self) -> tuple[float, float, int]:
        """Sorts the best first."""
        return -self.best.score, self.best.loss, self.number


@dataclass(frozen=True)
class Spent:
    """What has been used of the current budget."""

    generations: int = 0
    candidates: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class Sole:
    """How far a job has got that trains one given network. Its final trainings count too."""

    most_epochs: float = 0.0
    latest_weights: int | None = None
    """The last order whose weights are still kept."""


@dataclass(frozen=True)
class Situation:
    budget: Budget
    spent: Spent
    slots: int
    candidates: list[Candidate]
    leaders: list[Candidate]
    """The job's best distinct candidates, best first."""
    unfinished: list[Order]
    errors: dict[int, Array] = field(default_factory=dict)
    """Of the best few candidates, on each validation row."""
    favoured: list[Candidate] = field(default_factory=list)
    """Who may enter the playoff without leading: the first designs, and the Pareto front if size counts."""
    sole: Sole | None = None
    """None in a job that evolves."""


@dataclass
class Step:
    """What happens next: trainings, or else the end of the job."""

    search: Search
    orders: list[Order] = field(default_factory=list)
    deadline: float | None = None
    """When the orders must have ended, in seconds of the current budget."""
    candidates: dict[int, Genome] = field(default_factory=dict)
    closed: State | None = None
    """The generation that just ended, with its fitness credited."""
    stop_reason: str | None = None


def digest(genome: Genome) -> str:
    """Equal for genomes that give the same network and the same training."""
    graph = genome.blueprint.graph
    position = {node: index for index, node in enumerate(graph.levels())}

    def module_at(node: int) -> object:
        module = genome.modules[graph.nodes[node]]
        unused = {"merge_method": None} if len(graph.sources(node)) == 1 else {}
        return module.type, module.params | unused

    content = [
        [module_at(node) for node in list(position)[1:]],
        [(position[start], position[end]) for start, end in graph.enabled()],
        genome.blueprint.optimizer.model_dump(),
        genome.blueprint.hyperparameters,
    ]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]
