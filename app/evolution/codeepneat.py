"""The generation loop: `ask` for genomes, `credit` their scores, then `breed`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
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
Summary = Callable[[list[float]], float]


def ask(rules: Rules, state: State) -> list[Genome]:
    """Blueprints take turns, so a generation that is cut short has still tried most of them."""
    rng = rules.rng("ask", state.generation)
    decks = {species: _deal(state.modules.of_species(species), rng) for species in state.modules.species}
    return [
        Genome(
            blueprint=blueprint, modules={species: next(decks[species]) for species in blueprint.species()}
        )
        for _ in range(rules.sizes.genomes_per_blueprint)
        for blueprint in state.blueprints.members.values()
    ]


def _deal(members: list[Module], rng: Random) -> Iterator[Module]:
    """Draws without replacement, so that as few modules as possible go unscored."""
    while True:
        yield from rng.sample(members, len(members))


def credit(rules: Rules, state: State, scored: Scored) -> State:
    """Give members their fitness. A failure scores 0, or the generation's worst score if that is lower."""
    successes = [score for _, score in scored if score is not None]
    if not successes:
        return state
    floor = min(0.0, *successes)
    return _credit(state, [(genome, floor if score is None else score) for genome, score in scored], fmean)


def credit_with_leaders(state: State, ranked: Sequence[tuple[Genome, float]]) -> State:
    """Each member gets the score of the first of these genomes that has it."""
    return _credit(state, ranked, lambda scores: scores[0])


def uncredited(state: State) -> State:
    def cleared(population: Population[M]) -> Population[M]:
        return population.replace(members={n: m.replace(fitness=None) for n, m in population.members.items()})

    return state.replace(modules=cleared(state.modules), blueprints=cleared(state.blueprints))


def _credit(state: State, scored: Sequence[tuple[Genome, float]], summary: Summary) -> State:
    by_module: dict[int, list[float]] = defaultdict(list)
    by_blueprint: dict[int, list[float]] = defaultdict(list)
    for genome, score in scored:
        by_blueprint[genome.blueprint.id].append(score)
        for module in genome.modules.values():
            by_module[module.id].append(score)
    return state.replace(
        modules=_credited(state.modules, by_module, summary, state.generation),
        blueprints=_credited(state.blueprints, by_blueprint, summary, state.generation),
    )


def _credited(
    population: Population[M], scores: dict[int, list[float]], summary: Summary, generation: int
) -> Population[M]:
    members = {
        number: member.replace(fitness=summary(scores[number])) if number in scores else member
        for number, member in population.members.items()
    }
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
