"""A trial: what to train, and how it went."""

import hashlib
import json
import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, get_args

from pydantic import ConfigDict, Field

from app.datasets.profile import Array
from app.evolution.genes import Params
from app.evolution.records import Record
from app.evolution.state import Genome, Module
from app.modules import published
from app.modules.builtin import WHOLE_MODELS
from app.modules.probes import PROBES

Rung = Literal["screening", "promotion", "playoff", "final"]
RUNGS: tuple[Rung, ...] = get_args(Rung)
NETWORK = "network"


class Order(Record):
    """One training of one candidate: on each fold if the job cross-validates, else once."""

    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)

    number: int
    candidate: int
    rung: Rung = Field(alias="stage")
    epochs: int
    """For a whole model, only its ratio to `training.epochs` counts."""
    seconds: float | None = None
    """For each fold. A network's learning-rate schedule is compressed so as to end by then."""
    repeat: int = 0
    """Repeats of one candidate start from different weights."""
    inherits: int | None = None
    """The earlier order whose trained weights this one starts from."""
    most_flops: int | None = None
    """A network with more would overrun its seconds just to be scored."""
    fold: int | None = None
    """A final training leaves out this half of the validation rows. None: it learns them all."""


@dataclass
class Trial:
    """It has a loss, or else a failure with its error. Sizes are those of one fold's model."""

    order: Order
    fitness: float | None = None
    """A final training lacks it if the metric means nothing on its half of the rows."""
    loss: float | None = None
    """The mean square of the residuals: half the Brier score, or the squared error in standard scores."""
    failure: str | None = None
    error: str | None = None
    parameters: int | None = None
    flops: int | None = None
    trees: int = 0
    network: dict[str, Any] | None = None
    epochs: float = 0.0
    """For a forest, its rounds of boosting; for a probe, its steps."""
    seconds: float = 0.0
    setup_seconds: float = 0.0
    curve: list[Any] = field(default_factory=list)
    pace: list[Any] = field(default_factory=list)
    weights: str | None = None
    """The key of its file, while that is kept."""
    residuals: Array | None = None
    """Its out-of-fold predictions less the truth, flattened. NaN on the rows that a final training learnt."""

    @property
    def training_seconds(self) -> float:
        """A single step counts as set-up, because it pays for the trace."""
        return max(self.seconds - self.setup_seconds, 1e-3)

    def cut_short(self, folds: int) -> bool:
        """Whether the clock ended it, and not its epochs."""
        return self.training_seconds > 0.8 * (self.order.seconds or math.inf) * folds


@dataclass(frozen=True)
class Candidate:
    number: int
    genome: Genome
    digest: str
    trials: list[Trial] = field(default_factory=list)

    @cached_property
    def family(self) -> str:
        return family(self.genome)

    def at(self, rung: Rung) -> Trial | None:
        """Its trial on this rung, if that succeeded."""
        return next((each for each in self.trials if each.order.rung == rung and not each.failure), None)

    @cached_property
    def ladder(self) -> list[Trial]:
        """Its successes in the search, from the lowest rung up. Finals learn from the validation rows."""
        return [trial for rung in RUNGS[:-1] if (trial := self.at(rung))]


def whole_model(genome: Genome) -> Module | None:
    """A module such as a forest is the whole model of any genome that has one."""
    return next((module for module in genome.modules.values() if module.type in WHOLE_MODELS), None)


def probe(genome: Genome) -> Module | None:
    """Its whole model, if that is a linear one on frozen features."""
    return module if (module := whole_model(genome)) and module.type in PROBES else None


def pretrained(genome: Genome) -> str | None:
    return next(iter(published.among(module.params)), None) if (module := probe(genome)) else None


def pretrained_features(genome: Genome) -> tuple[Any, ...] | None:
    """Equal for genomes that share one run of a pretrained network."""
    module = probe(genome)
    return (
        (module.type, *(module.params[gene] for gene in PROBES[module.type].costly))
        if module and pretrained(genome)
        else None
    )


def family(genome: Genome) -> str:
    return module.type if (module := whole_model(genome)) else NETWORK


def training_genes(genome: Genome) -> Params:
    """Those that say how the data is encoded, and which loss is minimised."""
    return module.params if (module := whole_model(genome)) else genome.blueprint.hyperparameters


def derived_seed(job_seed: int, candidate: int, copy: int = 0) -> int:
    """Of one training. `copy` counts a candidate's repeats and folds."""
    return int.from_bytes(hashlib.sha256(repr((job_seed, str(candidate), copy)).encode()).digest()[:4]) >> 1


def digest(genome: Genome) -> str:
    """Equal for genomes that give the same model and the same training."""
    content = [whole.type, whole.params] if (whole := whole_model(genome)) else _network_content(genome)
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]


def _network_content(genome: Genome) -> list[Any]:
    graph = genome.blueprint.graph
    position = {node: index for index, node in enumerate(graph.levels())}

    def module_at(node: int) -> object:
        module = genome.modules[graph.nodes[node]]
        unused = {"merge_method": None} if len(graph.sources(node)) == 1 else {}
        return module.type, module.params | unused

    return [
        [module_at(node) for node in list(position)[1:]],
        [(position[start], position[end]) for start, end in graph.enabled()],
        genome.blueprint.optimizer.model_dump(),
        genome.blueprint.hyperparameters,
    ]
