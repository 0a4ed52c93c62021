"""The generation loop: `ask` for genomes, `credit` their scores, then `breed`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count, cycle
from random import Random
from statistics import fmean

from app.evolution import blueprints, modules
from app.evolution.rules import Rules
from app.evolution.selection import mean_fitness, select
from app.evolution.speciation import speciate
from app.evolution.state import Blueprint, Genome, M, Module, Population, State

Scored = Sequence[tuple[Genome, float | None]]
"""Genomes with their scores. Higher is better, and None is a failure."""


def ask(rules: Rules, state: State) -> list[Genome]:
    """Blueprints take turns, so a generation that is cut short has still tried most of them."""
    rng = rules.rng("ask", state.generation)
    decks = {s: _deal(state.modules.of_species(s), rules.adaptive, rng) for s in state.modules.species}
    genomes = []
    for turn in range(rules.sizes.genomes_per_blueprint):
        for blueprint in state.blueprints.members.values():
            kept = _partners(state, blueprint, turn, rng) if rules.adaptive else {}
            chosen = {species: kept.get(species) or next(decks[species]) for species in blueprint.species()}
            genomes.append(Genome(blueprint=blueprint, modules=chosen))
    return genomes


def _deal(members: list[Module], untried_first: bool, rng: Random) -> Iterator[Module]:
    """Draws without replacement, so that as few modules as possible go unscored."""
    while True:
        deck = rng.sample(members, len(members))
        yield from sorted(deck, key=lambda module: untried_first and module.fitness is not None)


def _partners(state: State, blueprint: Blueprint, turn: int, rng: Random) -> dict[int, Module]:
    """A new blueprint is tried with its parent's modules. After that, one module changes at a time."""
    kept = {}
    for species in blueprint.species():
        members = state.modules.of_species(species)
        partner = next((module for module in members if module.id == blueprint.partners.get(species)), None)
        if partner or state.generation:
            kept[species] = partner or max(members, key=lambda module: module.standing)
    if kept and (turn or blueprint.fitness is not None):
        del kept[rng.choice(list(kept))]
    return kept


def tell(rules: Rules, state: State, scored: Scored) -> State:
    return breed(rules, credit(rules, state, scored))


def credit(rules: Rules, state: State, scored: Scored) -> State:
    """Give members their fitness. A failure scores 0, or the generation's worst score if that is lower."""
    successes = [score for _, score in scored if score is not None]
    if not successes:
        return state
    floor = min(0.0, *successes)
    by_module: dict[int, list[float]] = defaultdict(list)
    by_blueprint: dict[int, list[float]] = defaultdict(list)
    members = dict(state.blueprints.members)
    for genome, outcome in scored:
        score, blueprint = floor if outcome is None else outcome, genome.blueprint
        if rules.adaptive and score > max(by_blueprint[blueprint.id], default=blueprint.standing):
            partners = {species: module.id for species, module in genome.modules.items()}
            members[blueprint.id] = members[blueprint.id].replace(partners=partners)
        by_blueprint[blueprint.id].append(score)
        for module in genome.modules.values():
            by_module[module.id].append(score)
    return state.replace(
        modules=_credited(rules, state.modules, by_module, state.generation),
        blueprints=_credited(
            rules, state.blueprints.replace(members=members), by_blueprint, state.generation
        ),
    )


def _credited(
    rules: Rules, population: Population[M], scores: dict[int, list[float]], generation: int
) -> Population[M]:
    members = dict(population.members)
    for member_id, own in scores.items():
        member = members[member_id]
        members[member_id] = member.replace(
            fitness=max(member.standing, *own) if rules.adaptive else fmean(own)
        )
    species = dict(population.species)
    for number, group in population.species.items():
        if (mean := mean_fitness([members[member] for member in group.members])) is not None:
            species[number] = group.replace(history=group.history | {generation: mean})
    return population.replace(members=members, species=species)


def breed(rules: Rules, state: State) -> State:
    rng, markings = rules.rng("breed", state.generation), state.markings.model_copy(deep=True)
    next_modules, living = _breed_modules(rules, state.modules, rng)
    breeder = blueprints.Breeder(rules, markings, living, count(state.blueprints.last_member_id + 1), rng)
    return State(
        generation=state.generation + 1,
        modules=next_modules,
        blueprints=_breed_blueprints(breeder, state.blueprints),
        markings=markings,
    )


def _breed_modules(
    rules: Rules, population: Population[Module], rng: Random
) -> tuple[Population[Module], list[int]]:
    distance = partial(modules.distance, rules.modules)
    selection = select(population, rules.sizes.modules, rules.speciation.modules, distance)
    ids = count(population.last_member_id + 1)
    children = {
        species: [modules.breed(rules, next(ids), brood.parents, rng) for _ in range(brood.offspring)]
        for species, brood in selection.broods.items()
    }
    types = cycle(rules.modules)
    fresh = [modules.sample(rules, next(ids), next(types), rng) for _ in range(selection.fresh)]
    elites = {species: brood.elites for species, brood in selection.broods.items()}
    bred = speciate(selection.population, elites, children, fresh, rules.speciation.modules, distance)
    return bred, list(selection.broods)


def _breed_blueprints(
    breeder: blueprints.Breeder, population: Population[Blueprint]
) -> Population[Blueprint]:
    rules = breeder.rules.speciation.blueprints
    selection = select(population, breeder.rules.sizes.blueprints, rules, blueprints.distance)
    elites = {s: [breeder.repaired(elite) for elite in brood.elites] for s, brood in selection.broods.items()}
    children = {
        species: [breeder.breed(brood.parents) for _ in range(brood.offspring)]
        for species, brood in selection.broods.items()
    }
    fresh = [breeder.minimal() for _ in range(selection.fresh)]
    return speciate(selection.population, elites, children, fresh, rules, blueprints.distance)
