"""What a run of evolution is given: its search spaces, sizes and rates."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from random import Random
from typing import Annotated, Literal, Protocol, Self

from pydantic import Field, model_validator

from app.evolution.genes import GeneSet, Params
from app.evolution.records import Form

Fraction = Annotated[float, Field(ge=0, le=1)]
Degree = Annotated[float, Field(gt=0, le=1)]
Count = Annotated[int, Field(ge=0, le=10_000)]


class ModuleSpace(Protocol):
    """A module type, as evolution sees it. Params are JSON, so they need no further serialization."""

    def sample(self, rng: Random, preferred: Params | None = None) -> Params: ...
    def mutate(self, params: Params, degree: float, rng: Random) -> Params: ...
    def cross(self, fitter: Params, other: Params, degree: float, rng: Random) -> Params: ...
    def distance(self, a: Params, b: Params) -> float: ...


class Sizes(Form):
    blueprints: int = Field(10, ge=1, le=1000)
    modules: int = Field(20, ge=1, le=2000)
    genomes_per_blueprint: int = Field(4, ge=1, le=100)

    @property
    def genomes(self) -> int:
        """Of a generation."""
        return self.blueprints * self.genomes_per_blueprint


class Speciation(Form):
    type: Literal["basic", "fixed", "dynamic"] = "dynamic"
    elitism: Count = 1
    min_offspring: Count = 1
    reproduction_threshold: Fraction = 0.5
    distance: Fraction = 0.3
    max_stagnation: int = Field(10, ge=1, le=10_000)
    species_elitism: Count = 2
    rebase_representative: bool = True
    reinit_extinct: bool = True
    species_count: int = Field(3, ge=1, le=1000)


class Speciations(Form):
    modules: Speciation = Speciation()
    blueprints: Speciation = Speciation()


class Rates(Form):
    """`max_mutation`, and one weight for each operator. Operators are drawn in proportion."""

    max_mutation: Degree = 0.3

    def weights(self) -> dict[str, float]:
        return {name: weight for name, weight in self if name != "max_mutation"}

    def draw(self, rng: Random) -> tuple[str, float]:
        """An operator, and a degree in (0, max_mutation]."""
        weights = self.weights()
        [operator] = rng.choices(list(weights), list(weights.values()))
        return operator, self.max_mutation * (1 - rng.random())

    @model_validator(mode="after")
    def _some_operator(self) -> Self:
        if not any(self.weights().values()):
            raise ValueError("every operator has weight 0; give at least one a weight above 0")
        return self


class ModuleRates(Rates):
    mutation: Fraction = 0.8
    crossover: Fraction = 0.2


class BlueprintRates(Rates):
    add_conn: Fraction = 0.15
    add_node: Fraction = 0.25
    rem_conn: Fraction = 0.05
    rem_node: Fraction = 0.1
    node_spec: Fraction = 0.15
    optimizer: Fraction = 0.2
    crossover: Fraction = 0.1


class Breeding(Form):
    modules: ModuleRates = ModuleRates()
    blueprints: BlueprintRates = BlueprintRates()


@dataclass(frozen=True)
class Rules:
    seed: int
    modules: Mapping[str, ModuleSpace]
    optimizers: Mapping[str, GeneSet]
    hyperparameters: GeneSet = field(default_factory=lambda: GeneSet({}))
    sizes: Sizes = field(default_factory=Sizes)
    speciation: Speciations = field(default_factory=Speciations)
    breeding: Breeding = field(default_factory=Breeding)
    whole_models: frozenset[str] = frozenset()
    """The module types that are no part of a network."""

    def rng(self, *purpose: object) -> Random:
        return Random(repr((self.seed, *purpose)))
