"""From TFNE's JSON files to a population or a genome. Nothing that they say of fitness is kept."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError
from random import Random
from typing import Any

from app.errors import Invalid, unknown
from app.evolution import graph as graphs
from app.evolution.genes import Params
from app.evolution.graph import INPUT, OUTPUT, Graph
from app.evolution.rules import Speciation
from app.evolution.state import Blueprint, Genome, M, Markings, Module, Optimizer, Population, Species, State
from app.modules.base import Description
from app.modules.builtin import BUILT_IN
from app.modules.declaration import Genes, gene_set, legal_values
from app.search.config import JobConfig
from app.search.optimizers import OPTIMIZERS
from app.tfne.formats import (
    BlueprintFile,
    ConnectionGene,
    EncodingFile,
    GenotypeFile,
    ModuleFile,
    NodeGene,
    StateFile,
)
from app.tfne.values import Clamp, plain_gene, plain_layer, without_noise


@dataclass
class Reader:
    """Reads members, and checks each value against what its gene may ever take."""

    catalog: Mapping[str, Description]
    clamp: Clamp = field(default_factory=Clamp)
    repaired: int = 0

    def module(self, file: ModuleFile, place: str) -> Module:
        if file.module_type not in self.catalog:
            raise unknown("module type", file.module_type, self.catalog, f"{place}.module_type")
        params = dict(file.model_extra or {})
        if (genes := self.catalog[file.module_type].genes) is not None:
            params = _module_params(file.module_type, genes, params, place)
        elif "merge_method" in params:
            params["merge_method"] = plain_layer(params["merge_method"])
        lineage = file.parent_mutation.model_dump()
        return Module(id=file.module_id, type=file.module_type, params=params, parent_mutation=lineage)

    def blueprint(self, file: BlueprintFile, place: str) -> Blueprint:
        written = _graph(file, f"{place}.blueprint_graph")
        graph = graphs.repaired(written)
        self.repaired += graph != written
        return Blueprint(
            id=file.blueprint_id,
            parent_mutation=file.parent_mutation.model_dump(),
            graph=graph,
            optimizer=self._optimizer(file, f"{place}.optimizer_factory"),
            hyperparameters=file.neatwork,
        )

    def notes(self, source: str) -> list[str]:
        repairs = [f"{source}: {self.repaired} blueprint graph(s) had a loose node or a cycle, now repaired."]
        return self.clamp.notes(source) + repairs * bool(self.repaired)

    def _optimizer(self, file: BlueprintFile, place: str) -> Optimizer:
        written, names = file.optimizer_factory, {name.lower(): name for name in OPTIMIZERS}
        if (name := names.get(written.class_name.lower())) is None:
            raise unknown("optimizer", written.class_name, OPTIMIZERS, f"{place}.class_name")
        config = {key: self.clamp(key, without_noise(value)) for key, value in written.config.items()}
        return Optimizer(class_name=name, config=_checked(OPTIMIZERS[name], config, f"{place}.config"))


def _module_params(type_name: str, genes: Genes, written: Params, place: str) -> Params:
    """A built-in type checks its own, which need not be flat. Of any other the API knows only the genes."""
    params = {name: without_noise(plain_gene(name, value)) for name, value in written.items()}
    if built_in := BUILT_IN.get(type_name):
        params = built_in({}).complete_params(params, Random(0), place)
    else:
        params = _checked(genes, params, place)
    if missing := [name for name in (params if built_in else genes) if name not in written]:
        raise Invalid(f"It lacks {', '.join(missing)}.", place)
    return params


def _checked(genes: Genes, params: Params, place: str) -> Params:
    for name in params:
        if name not in genes:
            raise unknown("gene", name, genes, f"{place}.{name}")
    return legal_values(genes, params, place)


def _graph(file: BlueprintFile, place: str) -> Graph:
    genes = file.blueprint_graph.values()
    nodes = {gene.node: gene.species for gene in genes if isinstance(gene, NodeGene)}
    links = {(g.conn_start, g.conn_end): g.enabled for g in genes if isinstance(g, ConnectionGene)}
    if not {INPUT, OUTPUT} <= nodes.keys():
        raise Invalid("It needs node 1, the input, and node 2, the output.", place)
    graph = Graph.of(nodes | {INPUT: None}, links)
    if None in graph.labels().values():
        raise Invalid("Every node but node 1 needs a species.", place)
    for start, end in links:
        if not {start, end} <= nodes.keys() or start == OUTPUT or end == INPUT:
            raise Invalid(f"There can be no connection from node {start} to node {end}.", place)
    try:
        graph.levels()
    except CycleError as error:
        raise Invalid(f"Its connections form a cycle through nodes {error.args[1]}.", place) from error
    return graph


def read_genome(file: GenotypeFile, reader: Reader, place: str) -> Genome:
    blueprint = reader.blueprint(file.blueprint, f"{place}.blueprint")
    place = f"{place}.bp_assigned_modules"
    if missing := [species for species in blueprint.species() if species not in file.bp_assigned_modules]:
        raise Invalid(f"The blueprint names species {missing[0]}, which has no module here.", place)
    modules = {s: reader.module(file.bp_assigned_modules[s], f"{place}.{s}") for s in blueprint.species()}
    if len({module.id for module in modules.values()}) < len(modules):
        raise Invalid("Two species have modules with the same module_id.", place)
    return Genome(blueprint=blueprint, modules=modules)


def read_state(file: StateFile, reader: Reader, place: str) -> State:
    saved, encoding, within = file.population, file.encoding, f"{place}.population"
    modules = Population[Module](
        **_population(
            [reader.module(each, f"{within}.modules.{key}") for key, each in saved.modules.items()],
            (saved.mod_species, saved.mod_species_repr),
            (encoding.mod_id_counter, saved.mod_species_counter),
            f"{within}.mod_species",
        )
    )
    read = [reader.blueprint(each, f"{within}.blueprints.{key}") for key, each in saved.blueprints.items()]
    blueprints = Population[Blueprint](
        **_population(
            [_on_living_species(blueprint, list(modules.species)) for blueprint in read],
            (saved.bp_species, saved.bp_species_repr),
            (encoding.bp_id_counter, saved.bp_species_counter),
            f"{within}.bp_species",
        )
    )
    markings = _markings(encoding, read, f"{place}.encoding")
    return State(
        generation=saved.generation_counter, modules=modules, blueprints=blueprints, markings=markings
    )


def _population(
    listed: list[M],
    grouping: tuple[dict[int, list[int]], dict[int, int | None]],
    counters: tuple[int, int],
    place: str,
) -> Params:
    members = {member.id: member for member in sorted(listed, key=lambda member: member.id)}
    groups, leaders = {number: ids for number, ids in sorted(grouping[0].items()) if ids}, grouping[1]
    if sorted(each for ids in groups.values() for each in ids) != sorted(member.id for member in listed):
        raise Invalid("Each member must be in exactly one species, and a species may list no other.", place)
    if len(members) < len(listed):
        raise Invalid("Two members have the same id.", place)
    for number, ids in groups.items():
        if len({members[each].niche for each in ids}) > 1:
            raise Invalid("Its modules are of different types.", f"{place}.{number}")
    return {
        "members": members,
        "species": {
            number: Species(
                members=ids, representative=leaders[number] if leaders.get(number) in ids else ids[0]
            )
            for number, ids in groups.items()
        },
        "threshold": 0,
        "last_member_id": max(counters[0], *members),
        "last_species_id": max(counters[1], *groups),
    }


def _on_living_species(blueprint: Blueprint, living: list[int]) -> Blueprint:
    """TFNE can leave a node on an extinct species."""
    rng, graph = Random(blueprint.id), blueprint.graph
    moved = {node: rng.choice(living) for node, species in graph.labels().items() if species not in living}
    return blueprint.replace(graph=graph.replace(nodes=graph.nodes | moved))


def _markings(encoding: EncodingFile, blueprints: Iterable[Blueprint], place: str) -> Markings:
    def rekeyed(numbers: dict[str, int]) -> dict[str, int]:
        return {key.strip("(,)").replace(" ", ""): number for key, number in numbers.items()}

    genes = Markings().genes | rekeyed(encoding.gene_to_gene_id)
    if len(set(genes.values())) < len(genes):
        raise Invalid("Two genes have the same id.", f"{place}.gene_to_gene_id")
    markings = Markings(genes=genes, splits=rekeyed(encoding.conn_split_history))
    for blueprint in blueprints:
        markings.gene_ids(blueprint.graph.genes())
    return markings


def fit_state(state: State, config: JobConfig, training_genes: Genes) -> State:
    """What a backup does not hold comes from the job's settings."""
    members = {key: fit_blueprint(b, config, training_genes) for key, b in state.blueprints.members.items()}
    return state.replace(
        modules=_speciated(state.modules, config.speciation.modules),
        blueprints=_speciated(state.blueprints.replace(members=members), config.speciation.blueprints),
    )


def _speciated(population: Population[Any], rules: Speciation) -> Population[Any]:
    species = population.species
    if rules.type == "basic":
        species = {number: each.replace(representative=None) for number, each in species.items()}
    return population.replace(species=species, threshold=rules.distance)


def fit_blueprint(blueprint: Blueprint, config: JobConfig, training_genes: Genes) -> Blueprint:
    """Values that the file leaves out are sampled from the job's domains."""
    rng, optimizer = Random(f"{config.seed} {blueprint.id}"), blueprint.optimizer
    domains = gene_set(OPTIMIZERS[optimizer.class_name], config.optimizers[optimizer.class_name])
    known = {name: value for name, value in blueprint.hyperparameters.items() if name in training_genes}
    return blueprint.replace(
        optimizer=optimizer.replace(config=domains.sample(rng) | optimizer.config),
        hyperparameters=gene_set(training_genes, config.training.genes).sample(rng)
        | legal_values(training_genes, known, f"blueprints.{blueprint.id}.neatwork"),
    )
