"""TFNE's two JSON files: a state backup and a genotype. Keys that are not read are ignored."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from app.evolution.genes import Params

Id = Annotated[int, Field(ge=1, le=10**9)]
Counter = Annotated[int, Field(ge=0, le=10**9)]
Family = Literal["CoDeepNEAT"]
FAMILY: Family = "CoDeepNEAT"


class Lineage(BaseModel):
    model_config = ConfigDict(extra="allow")

    parent_id: Id | list[Id] | None = None
    mutation: str = Field("init", max_length=100)


class ModuleFile(BaseModel):
    """Its other keys are its genes."""

    model_config = ConfigDict(extra="allow")

    module_type: str
    module_id: Id
    parent_mutation: Lineage = Lineage()


class NodeGene(BaseModel):
    node: Id
    species: Id | None


class ConnectionGene(BaseModel):
    conn_start: Id
    conn_end: Id
    enabled: bool


class OptimizerFile(BaseModel):
    class_name: str
    config: Params


class BlueprintFile(BaseModel):
    blueprint_type: Family = FAMILY
    blueprint_id: Id
    parent_mutation: Lineage = Lineage()
    blueprint_graph: dict[Id, NodeGene | ConnectionGene] = Field(max_length=1000)
    optimizer_factory: OptimizerFile
    neatwork: Params = Field({}, description="The values of the training genes, which TFNE does not have.")


class OwnSettings(BaseModel):
    """What a job's export needs besides TFNE's keys, so that importing it gives the same networks."""

    modules: dict[str, Params]
    module_types: dict[str, Params]
    optimizers: dict[str, Params]
    output_layers: list[Params] | None


class GenotypeFile(BaseModel):
    genome_type: Family = FAMILY
    genome_id: Counter = 0
    fitness: float | None = None
    blueprint: BlueprintFile
    bp_assigned_modules: dict[Id, ModuleFile]
    output_layers: list[Params]
    input_shape: list[int | None] = []
    dtype: str = "float32"
    origin_generation: Counter = 0
    neatwork: OwnSettings | None = None


Representatives = Annotated[dict[Id, Id | None], BeforeValidator(lambda given: given or {})]


class PopulationFile(BaseModel):
    population_type: Family = FAMILY
    generation_counter: Counter
    modules: dict[Id, ModuleFile] = Field(min_length=1, max_length=4000)
    mod_species: dict[Id, list[Id]]
    mod_species_repr: Representatives = {}
    mod_species_fitness_history: Any = None
    mod_species_counter: Counter = 0
    blueprints: dict[Id, BlueprintFile] = Field(min_length=1, max_length=2000)
    bp_species: dict[Id, list[Id]]
    bp_species_repr: Representatives = {}
    bp_species_fitness_history: Any = None
    bp_species_counter: Counter = 0
    best_genome: GenotypeFile | None = None
    best_fitness: float | None = None


GeneKey = Annotated[str, Field(pattern=r"^\([0-9]{1,9}, ?([0-9]{1,9})?\)$")]


class EncodingFile(BaseModel):
    encoding_type: Family = FAMILY
    genome_id_counter: Counter = 0
    mod_id_counter: Counter
    bp_id_counter: Counter
    bp_gene_id_counter: Counter = 0
    gene_to_gene_id: dict[GeneKey, Id] = Field(max_length=100_000)
    node_counter: Counter = 0
    conn_split_history: dict[GeneKey, Annotated[Id, Field(ge=3)]]


class StateFile(BaseModel):
    type: Family = FAMILY
    population: PopulationFile
    encoding: EncodingFile
    neatwork: OwnSettings | None = None
