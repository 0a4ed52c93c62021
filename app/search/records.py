"""What the planner reads and writes."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Literal

from app.datasets.profile import Array
from app.evolution.records import Record
from app.evolution.state import Genome, State
from app.search.config import Budget

Stage = Literal["screening", "promotion", "final"]


class Order(Record):
    """One training of one candidate."""

    number: int
    candidate: int
    stage: Stage
    epochs: int
    seconds: float | None = None
    """The learning-rate schedule is compressed so as to end by then."""
    repeat: int = 0
    """Repeats of one genome start from different weights."""


class Reading(Record):
    """What a decision knew of the machine."""

    seconds: float
    slots: int


class Search(Record):
    """A job's whole stored state."""

    version: Literal[1] = 1
    evolution: State
    phase: Stage | Literal["closed"] = "closed"
    entrants: list[int] = []
    """The candidates of the current generation."""
    orders: list[Order] = []
    last_candidate: int = 0
    last_order: int = 0
    readings: dict[int, Reading] | None = {}
    """Of each decision, by the last order before it. None once a resumption has changed the job's course."""


@dataclass(frozen=True)
class Trial:
    """A successful training, as the planner sees it."""

    order: int
    stage: str
    score: float
    loss: float
    epochs: float
    seconds: float
    setup_seconds: float


@dataclass(frozen=True)
class Entrant:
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
class Situation:
    budget: Budget
    spent: Spent
    slots: int
    entrants: list[Entrant]
    leaders: list[Entrant]
    """The job's best distinct candidates, best first."""
    unfinished: list[Order]
    errors: dict[int, Array] = field(default_factory=dict)
    """Of the best few candidates, on each validation row."""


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
