"""Evolution one birth at a time, for a search that never waits for a whole generation.

A draft is a genome whose new members have no id and no species yet. Only `admit` changes the populations.
"""

from collections.abc import Sequence
from functools import partial
from itertools import repeat
from random import Random

from app.evolution import blueprints, modules
from app.evolution.blueprints import Breeder
from app.evolution.rules import Rules
from app.evolution.selection import survivors
from app.evolution.speciation import home, joined, with_adjusted_threshold
from app.evolution.state import Genome, Module, State

UNBORN = 0
MOST_FRESH_MODULES = 3
MODULE_CHANGES = 0.5
"""The share of a network's children that differ in a module, and not in the blueprint."""


def immigrant(rules: Rules, state: State, rng: Random) -> Genome:
    """A random draft. Networks, and each type of whole model, are equally likely."""
    parts = [name for name in rules.modules if name not in rules.whole_models]
    types = rng.choice([*([name] for name in rules.modules if name not in parts), *[parts] * bool(parts)])
    count = MOST_FRESH_MODULES if types is parts else 1
    fresh = {-n: modules.sample(rules, UNBORN, rng.choice(types), rng) for n in range(1, count + 1)}
    breeder = Breeder(rules, state.markings, list(fresh), repeat(UNBORN), rng)
    blueprint = breeder.grown() if types is parts else breeder.minimal()
    return Genome(blueprint=blueprint, modules={label: fresh[label] for label in blueprint.species()})


def child(rules: Rules, state: State, parent: Genome, mates: Sequence[Genome], rng: Random) -> Genome:
    """A draft with one change, so that its score says what the change was worth."""
    whole = [species for species, module in parent.modules.items() if module.type in rules.whole_models]
    if not whole and rng.random() >= MODULE_CHANGES:
        return _with_another_blueprint(rules, state, parent, mates, rng)
    module = parent.modules[species := whole[0] if whole else rng.choice(list(parent.modules))]
    kin = [m for mate in mates for m in mate.modules.values() if m.type == module.type and m.id != module.id]
    return parent.replace(modules=parent.modules | {species: modules.vary(rules, UNBORN, module, kin, rng)})


def _with_another_blueprint(
    rules: Rules, state: State, parent: Genome, mates: Sequence[Genome], rng: Random
) -> Genome:
    """A new node gets one of the parent's modules, or one of a mate's."""
    networks = [m for m in mates if not any(each.type in rules.whole_models for each in m.modules.values())]
    mate = rng.choice(networks or [parent])
    offered = mate.modules | parent.modules
    breeder = Breeder(rules, state.markings, list(offered), repeat(UNBORN), rng)
    blueprint = breeder.vary(parent.blueprint, [mate.blueprint])
    return Genome(blueprint=blueprint, modules={species: offered[species] for species in blueprint.species()})


def admit(rules: Rules, state: State, draft: Genome) -> tuple[State, Genome]:
    """The draft's new members get their ids and species. The blueprint follows a module that moves."""
    population, speciation = state.modules, rules.speciation.modules
    distance = partial(modules.distance, rules.modules)
    chosen: dict[int, Module] = {label: each for label, each in draft.modules.items() if each.id != UNBORN}
    moved: dict[int, int] = {}
    for label in [label for label in draft.modules if label not in chosen]:
        module = draft.modules[label].replace(id=population.last_member_id + 1)
        species = home(population, module, speciation, distance)
        # A genome has one module of each species. So a child stays with its parent, and a stranger gives way.
        moved[label] = species = label if species in chosen and label in population.species else species
        if species not in chosen:
            population, chosen[species] = joined(population, module, species, speciation), module
    state = state.replace(modules=population)
    genome = Genome(blueprint=blueprints.relabelled(draft.blueprint, moved, state.markings), modules=chosen)
    return _with_blueprint(rules, state, genome) if genome.blueprint.id == UNBORN else (state, genome)


def _with_blueprint(rules: Rules, state: State, genome: Genome) -> tuple[State, Genome]:
    population, speciation = state.blueprints, rules.speciation.blueprints
    blueprint = genome.blueprint.replace(id=population.last_member_id + 1)
    species = home(population, blueprint, speciation, blueprints.distance)
    population = joined(population, blueprint, species, speciation)
    return state.replace(blueprints=population), genome.replace(blueprint=blueprint)


def thinned(rules: Rules, state: State, spared: Sequence[Genome]) -> State:
    """The end of a generation. Each population is cut to its size, but for the members of `spared`."""
    speciation, distance = rules.speciation, partial(modules.distance, rules.modules)
    spared_blueprints = {genome.blueprint.id for genome in spared}
    plans = survivors(
        state.blueprints,
        rules.sizes.blueprints,
        speciation.blueprints,
        blueprints.distance,
        spared_blueprints,
    )
    spared_modules = {module.id for genome in spared for module in genome.modules.values()}
    # A blueprint cannot be built without the species that it names.
    named = {
        species
        for each in (*plans.members.values(), *(g.blueprint for g in spared))
        for species in each.species()
    }
    for species in named & state.modules.species.keys():
        spared_modules.add(max(state.modules.of_species(species), key=lambda module: module.standing).id)
    parts = survivors(state.modules, rules.sizes.modules, speciation.modules, distance, spared_modules)
    return state.replace(
        generation=state.generation + 1,
        modules=with_adjusted_threshold(parts, speciation.modules, distance),
        blueprints=with_adjusted_threshold(plans, speciation.blueprints, blueprints.distance),
    )


def can_breed(state: State, genome: Genome) -> bool:
    return genome.modules.keys() <= state.modules.species.keys()
