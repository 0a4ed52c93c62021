"""A job's population, or one of its genomes, in TFNE's JSON."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from app.datasets.profile import Profile
from app.errors import Conflict
from app.evolution.genes import Params
from app.evolution.graph import INPUT, OUTPUT
from app.evolution.state import Blueprint, Genome, Markings, Module, Optimizer, Population, State
from app.kinds.registry import kind_named
from app.modules.containment import without_fault
from app.modules.layers import LayerSpec
from app.search.config import JobConfig
from app.search.optimizers import CLIPPING
from app.targets.registry import traits_of
from app.tfne import formats
from app.tfne.values import with_dtype


@dataclass(frozen=True)
class Candidate:
    number: int
    generation: int
    genome: Genome
    score: float | None
    shapes: dict[int, list[int]]
    """The output shape of each node, if the network has been built."""


@dataclass(frozen=True)
class Exporter:
    config: JobConfig
    profile: Profile
    markings: Markings

    def state(self, state: State, best: Candidate | None, genomes: int) -> formats.StateFile:
        genotype = self.genotype(best) if best else None
        population = formats.PopulationFile(
            generation_counter=state.generation,
            modules={key: self._module(each) for key, each in state.modules.members.items()},
            blueprints={key: self._blueprint(each) for key, each in state.blueprints.members.items()},
            best_genome=genotype,
            best_fitness=genotype.fitness if genotype else 0,
            **_species("mod", state.modules, self._fitness),
            **_species("bp", state.blueprints, self._fitness),
        )
        nodes = [int(key) for key in self.markings.genes if "," not in key]
        encoding = formats.EncodingFile(
            genome_id_counter=genomes,
            mod_id_counter=state.modules.last_member_id,
            bp_id_counter=state.blueprints.last_member_id,
            bp_gene_id_counter=max(self.markings.genes.values()),
            gene_to_gene_id=_keyed_by_tuples(self.markings.genes),
            node_counter=max(*nodes, *self.markings.splits.values()),
            conn_split_history=_keyed_by_tuples(self.markings.splits),
        )
        return formats.StateFile(population=population, encoding=encoding, neatwork=self._own_settings())

    def genotype(self, candidate: Candidate) -> formats.GenotypeFile:
        genome, dtype = candidate.genome, self.config.training.dtype
        layers = self.config.output_layers or self._default_output_layers(candidate)
        return formats.GenotypeFile(
            genome_id=candidate.number,
            fitness=candidate.score and self._fitness(candidate.score),
            blueprint=self._blueprint(genome.blueprint),
            bp_assigned_modules={species: self._module(each) for species, each in genome.modules.items()},
            output_layers=[with_dtype(layer, dtype) for layer in layers],
            input_shape=list(candidate.shapes.get(INPUT) or self._input_shape()),
            dtype=dtype,
            origin_generation=candidate.generation,
            neatwork=self._own_settings(),
        )

    def _fitness(self, score: float) -> float:
        """In percent, unless the scale is the caller's own."""
        return score if self.config.is_external else round(100 * score, 4)

    def _own_settings(self) -> formats.OwnSettings:
        return formats.OwnSettings.model_validate(self.config, from_attributes=True)

    def _module(self, module: Module) -> formats.ModuleFile:
        genes = without_fault(module.params)
        if isinstance(merge := genes.get("merge_method"), dict):
            genes["merge_method"] = with_dtype(merge, self.config.training.dtype)
        record = {
            "module_type": module.type,
            "module_id": module.id,
            "parent_mutation": module.parent_mutation,
        }
        return formats.ModuleFile.model_validate(genes | record)

    def _blueprint(self, blueprint: Blueprint) -> formats.BlueprintFile:
        graph, gene_id = blueprint.graph, self.markings.gene_id
        genes: dict[int, formats.NodeGene | formats.ConnectionGene] = {
            gene_id((node,)): formats.NodeGene(node=node, species=species)
            for node, species in graph.nodes.items()
        }
        for (start, end), enabled in graph.links().items():
            genes[gene_id((start, end))] = formats.ConnectionGene(
                conn_start=start, conn_end=end, enabled=enabled
            )
        return formats.BlueprintFile(
            blueprint_id=blueprint.id,
            parent_mutation=formats.Lineage.model_validate(blueprint.parent_mutation),
            blueprint_graph=dict(sorted(genes.items())),
            optimizer_factory=_optimizer(blueprint.optimizer),
            neatwork=blueprint.hyperparameters,
        )

    def _input_shape(self) -> list[int]:
        return kind_named(self.profile.kind).network_shape(self.profile)

    def _default_output_layers(self, candidate: Candidate) -> list[LayerSpec]:
        """The head that a job without `output_layers` builds."""
        genes = candidate.genome.blueprint.hyperparameters
        layers = _pooling(genes.get("pooling"), candidate.shapes.get(OUTPUT) or self._input_shape())
        if rate := genes.get("head_dropout"):
            layers.append(_layer("Dropout", rate=rate))
        if shape := self.config.output_shape:
            reshaping = [_layer("Reshape", target_shape=shape)] if shape[1:] else []
            return [*layers, _layer("Dense", units=math.prod(shape), activation="linear"), *reshaping]
        if not (traits := traits_of(self.profile)).output_widths:
            raise Conflict("TFNE's files hold networks with one target, and this job has several.")
        activation = "softmax" if traits.has_classes else "linear"
        return [*layers, _layer("Dense", units=traits.output_widths[-1], activation=activation)]


def _pooling(how: str | None, shape: list[int]) -> list[LayerSpec]:
    if len(shape) == 1:
        return []
    if how in ("average", "max"):
        return [_layer(f"Global{how.title()}Pooling{len(shape) - 1}D")]
    last_step = [_layer("Cropping1D", cropping=[shape[0] - 1, 0])] if how == "last" else []
    return [*last_step, _layer("Flatten")]


def _layer(class_name: str, **config: Any) -> LayerSpec:
    return {"class_name": class_name, "config": config}


def _optimizer(optimizer: Optimizer) -> formats.OptimizerFile:
    """Options that are off are left out: the optimizers that TFNE builds refuse them."""
    optional = CLIPPING if optimizer.class_name == "AdamW" else (*CLIPPING, "weight_decay")
    config = {name: value for name, value in optimizer.config.items() if value or name not in optional}
    return formats.OptimizerFile(class_name=optimizer.class_name, config=config)


def _species(prefix: str, population: Population[Any], fitness: Callable[[float], float]) -> Params:
    """Under basic speciation too each species gets a representative, or TFNE could not load the file."""
    species = population.species.items()
    return {
        f"{prefix}_species": {number: each.members for number, each in species},
        f"{prefix}_species_repr": {
            number: each.representative or each.members[0] for number, each in species
        },
        f"{prefix}_species_fitness_history": {
            number: {generation: fitness(mean) for generation, mean in each.history.items()}
            for number, each in species
        },
        f"{prefix}_species_counter": population.last_species_id,
    }


def _keyed_by_tuples(numbers: dict[str, int]) -> dict[str, int]:
    return {str(tuple(map(int, key.split(",")))): number for key, number in numbers.items()}
