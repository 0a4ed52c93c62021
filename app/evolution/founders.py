"""The first generation: random members, and any designs that are known to be sound."""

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


def fitting(rules: Rules, designs: Sequence[Design]) -> list[Design]:
    """Those that the job's module types and population sizes allow."""
    chosen, room = [], rules.sizes.modules
    for design in designs:
        if all(part.type in rules.modules for part in design.parts) and len(design.roles()) <= room:
            chosen.append(design)
            room -= len(design.roles())
    return chosen[: rules.sizes.blueprints]


def init(rules: Rules, designs: Sequence[Design] = ()) -> State:
    """The designs, which `fitting` has chosen, become the first blueprints."""
    rng, markings = rules.rng("init"), Markings()
    planted, groups = _plant(rules, designs, rng)
    _fill(rules, groups, rng, first_id=sum(map(len, groups.values())) + 1)
    species = {role: number for number, role in enumerate(groups, 1)}
    breeder = Breeder(rules, markings, list(species.values()), count(1), rng)
    blueprints = [_blueprint(breeder, design, chosen, species) for design, chosen in planted]
    sample = breeder.grown if rules.adaptive else breeder.minimal
    blueprints += [sample() for _ in range(rules.sizes.blueprints - len(blueprints))]
    return _state(rules, list(groups.values()), blueprints, markings)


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
    return _state(rules, groups, [blueprint], markings)


def redraw(rules: Rules, state: State) -> State:
    """Random search's next generation: the same space, and nothing learnt from the last one."""
    rng, markings = rules.rng("redraw", state.generation), state.markings.model_copy(deep=True)
    groups: dict[Role, list[Module]] = {}
    roles = [
        (name, level) for level in range(rules.speciation.modules.species_count) for name in rules.modules
    ]
    for number, role in zip(range(1, rules.sizes.modules + 1), cycle(roles)):
        module = modules.sample(rules, state.modules.last_member_id + number, role[0], rng)
        groups.setdefault(role, []).append(module)
    ids = count(state.blueprints.last_member_id + 1)
    breeder = Breeder(rules, markings, list(range(1, len(groups) + 1)), ids, rng)
    blueprints = [breeder.grown() for _ in range(rules.sizes.blueprints)]
    return _state(rules, list(groups.values()), blueprints, markings).replace(generation=state.generation + 1)


def _state(
    rules: Rules, groups: list[list[Module]], blueprints: list[Blueprint], markings: Markings
) -> State:
    return State(
        modules=Population[Module](**_founded(groups, rules.speciation.modules)),
        blueprints=Population[Blueprint](**_founded([blueprints], rules.speciation.blueprints)),
        markings=markings,
    )


def _plant(
    rules: Rules, designs: Sequence[Design], rng: Random
) -> tuple[list[tuple[Design, dict[Role, Module]]], dict[Role, list[Module]]]:
    """Each design with its modules; and those modules by role."""
    planted: list[tuple[Design, dict[Role, Module]]] = []
    groups: dict[Role, list[Module]] = {}
    ids = count(1)
    for design in designs:
        chosen = {}
        for role, part in design.roles().items():
            params = rules.modules[part.type].sample(rng, part.params)
            chosen[role] = Module(id=next(ids), type=part.type, params=params)
            groups.setdefault(role, []).append(chosen[role])
        planted.append((design, chosen))
    return planted, groups


def _fill(rules: Rules, groups: dict[Role, list[Module]], rng: Random, first_id: int) -> None:
    missing = [(name, 0) for name in rules.modules if all(name != role[0] for role in groups)]
    for module_id, role in zip(range(first_id, rules.sizes.modules + 1), cycle([*missing, *groups])):
        groups.setdefault(role, []).append(modules.sample(rules, module_id, role[0], rng))


def _blueprint(
    breeder: Breeder, design: Design, chosen: dict[Role, Module], species: dict[Role, int]
) -> Blueprint:
    rules, rng = breeder.rules, breeder.rng
    graph = Graph.chain([species[part.type, part.level] for part in design.parts], breeder.markings.split)
    breeder.markings.gene_ids(graph.genes())
    name = next(iter(rules.optimizers))
    return Blueprint(
        id=next(breeder.ids),
        graph=graph,
        optimizer=Optimizer(class_name=name, config=rules.optimizers[name].sample(rng, design.optimizer)),
        hyperparameters=rules.hyperparameters.sample(rng, design.hyperparameters),
        partners={species[role]: module.id for role, module in chosen.items()},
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
        "last_member_id": max(members),
        "last_species_id": len(species),
    }
