"""A job's settings: as a user writes them, and complete."""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from app.datasets.profile import FOLDS
from app.evolution.genes import Params
from app.evolution.records import Form, Record
from app.evolution.rules import Breeding, Sizes, Speciations
from app.evolution.state import Genome, Markings, State
from app.targets.metrics import Metric

Strategy = Literal["adaptive", "classic", "random"]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Shape = Annotated[list[Annotated[int, Field(ge=1, le=1_000_000)]], Field(min_length=1, max_length=3)]
LARGEST_FITNESS = 1e30
DEFAULT_SECONDS = 120
MOST_GENOMES = 10_000
MERGED_LEVELS = 3
"""Settings merge down to a single gene. A gene's domain is replaced as a whole."""


class Budget(Form):
    """The search stops at the first limit that it reaches."""

    generations: int | None = Field(None, ge=1, le=1_000_000)
    seconds: float | None = Field(None, ge=1, le=30 * 86_400)
    candidates: int | None = Field(None, ge=1, le=10_000_000)
    target_fitness: float | None = Field(None, ge=-LARGEST_FITNESS, le=LARGEST_FITNESS)

    def bounded(self) -> Self:
        limited = self.generations or self.seconds or self.candidates
        return self if limited else self.replace(seconds=DEFAULT_SECONDS)


class Training(Form):
    epochs: int = Field(10, ge=1, le=100_000)
    batch_size: int = Field(32, ge=1, le=1_000_000)
    dtype: Literal["float32", "float16", "bfloat16"] = "float32"
    class_weights: bool = Field(False, description="Weigh each class by the inverse of its frequency.")
    loss: Literal["auto", "squared_error", "poisson", "gamma", "tweedie"] | None = Field(
        None, description="For regression. The default, auto, goes by the training rows' targets."
    )
    category_effects: bool | None = Field(
        None,
        description="Encode columns of many categories or codes by their effect on the target. Default: on.",
    )
    cross_validation: bool | None = Field(
        None, description="Score each candidate on five folds. Default: where the data is small."
    )
    sample_rows: int | None = Field(
        None,
        ge=100,
        description="Of larger data, encodings and screenings use so many rows, and the rest stays on disk.",
    )
    genes: Params = Field({}, description="Domains of the settings that evolve with each blueprint.")

    @property
    def folds(self) -> int:
        return FOLDS if self.cross_validation else 1

    @property
    def is_of_schema_0001(self) -> bool:
        """Of a resolved config. Every later job has `category_effects` filled in."""
        return self.category_effects is None


class Limits(Form):
    """Limits on one candidate. `parameters` also bounds the delivered model."""

    parameters: int = Field(20_000_000, ge=1, le=200_000_000)
    flops: int = Field(5_000_000_000, ge=1, le=10**12, description="Of one row's forward pass.")
    seconds: float = Field(3600, gt=0, le=30 * 86_400, description="A training that takes longer fails.")


class Settings(Form):
    """Whatever is left out, down to a single gene, gets a default that suits the data."""

    seed: Seed = 0
    strategy: Strategy = "adaptive"
    metric: Metric | None = None
    minimize: Literal["parameters", "flops"] | None = Field(
        None, description="A second objective. Candidates are then ranked by Pareto front."
    )
    pretrained: bool | str = Field(
        True,
        description="Whether pretrained networks are used where they suit; or one that the operator offers.",
    )
    population: Sizes = Sizes()
    training: Training = Training()
    limits: Limits = Limits()
    speciation: Speciations = Speciations()
    breeding: Breeding = Breeding()
    modules: dict[str, Params] = Field({}, description="Module types, each with its genes' domains.")
    module_types: dict[str, Params] = Field({}, description="Module types defined in JSON.")
    optimizers: dict[str, Params] = {}
    output_layers: list[dict[str, Any]] | None = Field(None, min_length=1, max_length=20)
    evaluator: Literal["internal", "external"] = Field(
        "internal", description="Who scores the networks: the service, or callers of `ask` and `tell`."
    )
    input_shape: Shape | None = Field(None, description="For an external evaluator; without the batch axis.")
    output_shape: Shape | None = Field(None, description="For an external evaluator; without the batch axis.")
    lease_seconds: float | None = Field(
        None, ge=1, le=86_400, description="How long an external caller may stay silent. Default: 60."
    )

    @model_validator(mode="after")
    def _generation_fits(self) -> Self:
        if (genomes := self.population.genomes) > MOST_GENOMES:
            raise ValueError(f"population gives {genomes} genomes a generation; the most is {MOST_GENOMES}")
        return self

    def written(self) -> Params:
        """Those that were given, without what else a request holds."""
        return self.model_dump(exclude_unset=True, include=set(Settings.model_fields))

    @property
    def is_external(self) -> bool:
        return self.evaluator == "external"

    @property
    def size_counts(self) -> bool:
        return bool(self.minimize) or self.limits.parameters < Limits().parameters


class JobConfig(Settings):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    metric: Metric

    @property
    def limits_of_a_fold(self) -> Limits:
        """A trial's folds are delivered together, so they share the limit on parameters."""
        return self.limits.replace(parameters=max(1, self.limits.parameters // self.training.folds))


class Start(Record):
    """Where a job starts instead of a new population: an imported state, one genome, or a warm start."""

    state: State | None = None
    genome: Genome | None = None
    replays: str | None = None
    """The job whose readings of the clock stand in for this one's."""
    ancestors: list[Genome] = []
    markings: Markings | None = None
    """The best genomes of the job's `warm_start`, and that one's markings."""
    weights: dict[str, str] | None = None
    """The keys of the weights that it handed on, by their genomes' digests. None until that is settled."""


def unless_listed(under: Params, over: Params) -> Params:
    """Without its module types or its optimizers, if `over` lists its own."""
    return {k: v for k, v in under.items() if k not in ("modules", "optimizers") or not over.get(k)}


def merged(under: Any, over: Any, levels: int) -> Any:
    """Settings, down to so many levels."""
    if not (levels and isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: merged(under.get(key), value, levels - 1) for key, value in over.items()}
