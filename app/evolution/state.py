"""Everything that evolution remembers. It is stored as JSON."""

from collections.abc import Container, Iterable
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from app.evolution.genes import Params
from app.evolution.graph import Gene, Graph
from app.evolution.records import Record


class Member(Record):
    id: int
    parent_mutation: dict[str, Any] = Field(default_factory=lambda: {"parent_id": None, "mutation": "init"})
    fitness: float | None = None

    @property
    def niche(self) -> str:
        """Members of different niches never share a species."""
        return ""

    @property
    def standing(self) -> float:
        return float("-inf") if self.fitness is None else self.fitness


class Module(Member):
    type: str
    params: Params

    @property
    def niche(self) -> str:
        return self.type


class Optimizer(Record):
    class_name: str
    config: Params


class Blueprint(Member):
    # Those of schema 0001 also list their `partners`.
    model_config = ConfigDict(extra="ignore")

    graph: Graph
    optimizer: Optimizer
    hyperparameters: Params = Field(default_factory=dict)

    def species(self) -> list[int]:
        return sorted(set(self.graph.labels().values()))


class Genome(Record):
    blueprint: Blueprint
    modules: dict[int, Module]
    """One module for each species that the blueprint names."""

    def uses_only(self, types: Container[str]) -> bool:
        return all(module.type in types for module in self.modules.values())


class Species(Record):
    members: list[int]
    representative: int | None = None
    history: dict[int, float] = Field(default_factory=dict)
    """Mean fitness by generation."""


M = TypeVar("M", bound=Member)


class Population(Record, Generic[M]):
    members: dict[int, M]
    species: dict[int, Species]
    threshold: float
    last_member_id: int
    last_species_id: int

    def of_species(self, species_id: int) -> list[M]:
        return [self.members[member] for member in self.species[species_id].members]


class Markings(BaseModel):
    """Historical markings. They grow during breeding, so breed on a copy."""

    genes: dict[str, int] = Field(default_factory=lambda: {"1": 1, "2": 2, "1,2": 3})
    splits: dict[str, int] = Field(default_factory=dict)

    def gene_id(self, gene: Gene) -> int:
        key = ",".join(map(str, gene))
        if key not in self.genes:
            self.genes[key] = max(self.genes.values()) + 1
        return self.genes[key]

    def gene_ids(self, genes: Iterable[Gene]) -> list[int]:
        return sorted(self.gene_id(gene) for gene in sorted(genes, key=lambda gene: (len(gene), gene)))

    def split(self, start: int, end: int) -> int:
        return self.splits.setdefault(f"{start},{end}", max(self.splits.values(), default=2) + 1)


class State(Record):
    version: Literal[1] = 1
    generation: int = 0
    modules: Population[Module]
    blueprints: Population[Blueprint]
    markings: Markings
