"""The first generation: random members, or designs that are known to be sound."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count, cycle
from random import Random

from app.evolution import modules
from app.evolution.blueprints import Breeder
from app.evolution.genes import Params
from app.evolution.graph import INPUT, OUTPUT, Graph
from app.evolution.rules import Rules, Speciation
from app.evolution.state import Blueprint, Genome, M, Markings, Module, Optimizer, Population, Species, State

Role = tuple[str, int]


@dataclass(frozen=True)
class Part:
    """A module of a design. Parts of one type and level start in the same species."""

    type: str
    params: Params
    level: int = 0


@dataclass(frozen=True)
class Design:
    """A chain of modules. Its values are wishes: one outside its gene's domain is not taken."""

    parts: list[Part]
    optimizer: Params
    hyperparameters: Params = field(default_factory=dict)

    def roles(self) -> dict[Role, Part]:
        return {(part.type, part.level): part for part in self.parts}


def init(rules: Rules) -> State:
    """Random modules, with a species for each type, and blueprints of one node."""
    rng, markings = rules.rng("init"), Markings()
    groups: dict[str, list[Module]] = {}
    for module_id, name in zip(range(1, rules.sizes.modules + 1), cycle(rules.modules)):
        groups.setdefault(name, []).append(modules.sample(rules, module_id, name, rng))
    breeder = Breeder(rules, markings, list(range(1, len(groups) + 1)), count(1), rng)
    blueprints = [breeder.minimal() for _ in range(rules.sizes.blueprints)]
    return populated(rules, list(groups.values()), blueprints, markings)


def planted(rules: Rules, designs: Sequence[Design]) -> tuple[State, list[Genome]]:
    """Populations of just those designs that the job's module types and sizes allow; and their genomes."""
    rng, markings = rules.rng("init"), Markings()
    chosen, groups = _plant(rules, _fitting(rules, designs), rng)
    species = {role: number for number, role in enumerate(groups, 1)}
    breeder = Breeder(rules, markings, list(species.values()), count(1), rng)
    genomes = [
        Genome(
            blueprint=_blueprint(breeder, design, species),
            modules={species[role]: module for role, module in own.items()},
        )
        for design, own in chosen
    ]
    return populated(rules, list(groups.values()), [each.blueprint for each in genomes], markings), genomes


def _fitting(rules: Rules, designs: Sequence[Design]) -> list[Design]:
    chosen, room = [], rules.sizes.modules
    for design in designs:
        if all(part.type in rules.modules for part in design.parts) and len(design.roles()) <= room:
            chosen.append(design)
            room -= len(design.roles())
    return chosen[: rules.sizes.blueprints]


def around(rules: Rules, genome: Genome) -> State:
    """Populations that hold one given genome and nothing else."""
    graph, markings = genome.blueprint.graph, Markings()
    species = {old: new for new, old in enumerate(genome.modules, 1)}
    markings.gene_ids(graph.genes())
    for node in sorted(graph.nodes.keys() - {INPUT, OUTPUT}):
        target = next(end for start, end in graph.enabled() if start == node)
        markings.splits[f"{graph.sources(node)[0]},{target}"] = node
    blueprint = Blueprint(
        id=1,
        graph=graph.replace(nodes={node: species.get(label) for node, label in graph.nodes.items()}),
        optimizer=genome.blueprint.optimizer,
        hyperparameters=genome.blueprint.hyperparameters,
    )
    groups = [[Module(id=species[s], type=m.type, params=m.params)] for s, m in genome.modules.items()]
    return populated(rules, groups, [blueprint], markings)


def populated(
    rules: Rules, groups: list[list[Module]], blueprints: list[Blueprint], markings: Markings
) -> State:
    """Each group of modules is a species, and all the blueprints are one."""
    return State(
        modules=Population[Module](**_founded(groups, rules.speciation.modules)),
        blueprints=Population[Blueprint](
            **_founded([blueprints] if blueprints else [], rules.speciation.blueprints)
        ),
        markings=markings,
    )


def _plant(
    rules: Rules, designs: Sequence[Design], rng: Random
) -> tuple[list[tuple[Design, dict[Role, Module]]], dict[Role, list[Module]]]:
    """Each design with its modules; and those modules by role."""
    chosen_by_design: list[tuple[Design, dict[Role, Module]]] = []
    groups: dict[Role, list[Module]] = {}
    ids = count(1)
    for design in designs:
        chosen = {}
        for role, part in design.roles().items():
            params = rules.modules[part.type].sample(rng, part.params)
            chosen[role] = Module(id=next(ids), type=part.type, params=params)
            groups.setdefault(role, []).append(chosen[role])
        chosen_by_design.append((design, chosen))
    return chosen_by_design, groups


def _blueprint(breeder: Breeder, design: Design, species: dict[Role, int]) -> Blueprint:
    rules, rng = breeder.rules, breeder.rng
    graph = Graph.chain([species[part.type, part.level] for part in design.parts], breeder.markings.split)
    breeder.markings.gene_ids(graph.genes())
    name = next(iter(rules.optimizers))
    return Blueprint(
        id=next(breeder.ids),
        graph=graph,
        optimizer=Optimizer(class_name=name, config=rules.optimizers[name].sample(rng, design.optimizer)),
        hyperparameters=rules.hyperparameters.sample(rng, design.hyperparameters),
    )


def _founded(groups: list[list[M]], rules: Speciation) -> Params:
    members = {member.id: member for member in sorted((m for g in groups for m in g), key=lambda m: m.id)}
    species = {
        number: Species(
            members=[member.id for member in group],
            representative=None if rules.type == "basic" else group[0].id,
        )
        for number, group in enumerate(groups, 1)
    }
    return {
        "members": members,
        "species": species,
        "threshold": rules.distance,
        "last_member_id": max(members, default=0),
        "last_species_id": len(species),
    }
