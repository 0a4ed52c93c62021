"""Which species survive, who may breed, and how many seats each species gets."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import Generic

from app.evolution.rules import Speciation
from app.evolution.state import M, Population, Species

Distance = Callable[[M, M], float]


@dataclass(frozen=True)
class Brood(Generic[M]):
    elites: list[M]
    parents: list[M]
    offspring: int


@dataclass(frozen=True)
class Selection(Generic[M]):
    """Elites, offspring and fresh members add up to the population's size."""

    population: Population[M]
    broods: dict[int, Brood[M]]
    fresh: int


def select(
    population: Population[M], size: int, rules: Speciation, distance: Distance[M], *, by_rank: bool = False
) -> Selection[M]:
    """CoDeepNEAT shares the seats by fitness. Only `by_rank` do they not depend on the metric's scale."""
    fitness = _species_fitness(population)
    living = sorted(fitness, key=lambda species: fitness[species])
    shares = (
        {species: float(place) for place, species in enumerate(living, 1)} if by_rank else _shares(fitness)
    )
    if rules.type != "basic":
        living = _unstagnant(population, living, rules)
    living = living[-size:]
    population = population.replace(species={s: population.species[s] for s in sorted(living)})
    if rules.type != "basic" and rules.rebase_representative:
        population = _rebase(population, distance)

    extinct_share = sum(share for species, share in shares.items() if species not in living)
    fresh = math.floor(size * extinct_share / sum(shares.values())) if rules.reinit_extinct else 0
    fresh = min(fresh, size - len(living))
    elites = {species: _elites(population, species, rules) for species in reversed(living)}
    wanted = {species: len(members) + rules.min_offspring for species, members in elites.items()}
    seats = _allot(size - fresh, wanted, shares)
    broods = {s: _brood(population, s, elites[s], seats[s], rules) for s in population.species}
    return Selection(population, broods, fresh)


def survivors(
    population: Population[M], size: int, rules: Speciation, distance: Distance[M], spared: set[int]
) -> Population[M]:
    """Each species' best, as many as it has seats; and the `spared` members, whatever their species."""
    selection = select(population, size, rules, distance, by_rank=True)
    kept = set(spared)
    for number, brood in selection.broods.items():
        ranked = [*brood.elites, *(m for m in _ranked(population, number) if m not in brood.elites)]
        kept |= {member.id for member in ranked[: len(brood.elites) + brood.offspring]}
    species = {}
    for number, group in (population.species | selection.population.species).items():
        if members := [member for member in group.members if member in kept]:
            leader = group.representative and (
                group.representative if group.representative in kept else members[0]
            )
            species[number] = group.replace(members=members, representative=leader)
    return population.replace(
        members={n: m for n, m in population.members.items() if n in kept}, species=species
    )


def mean_fitness(members: list[M]) -> float | None:
    """Members that no genome has drawn yet have no fitness, and do not count."""
    known = [member.fitness for member in members if member.fitness is not None]
    return fmean(known) if known else None


def _species_fitness(population: Population[M]) -> dict[int, float]:
    overall = mean_fitness(list(population.members.values())) or 0.0
    means = {species: mean_fitness(population.of_species(species)) for species in population.species}
    return {species: overall if mean is None else mean for species, mean in means.items()}


def _shares(fitness: dict[int, float]) -> dict[int, float]:
    """Positive weights in the order of fitness, proportional to it where all of it is positive."""
    low, high = min(fitness.values()), max(fitness.values())
    if low > 0:
        return fitness
    return {species: value - low + (high - low or 1.0) / 2 for species, value in fitness.items()}


def _ranked(population: Population[M], species: int) -> list[M]:
    members = population.of_species(species)
    neutral = mean_fitness(members) or 0.0
    return sorted(members, key=lambda m: (-(neutral if m.fitness is None else m.fitness), m.fitness is None))


def _stagnant(species: Species, window: int) -> bool:
    means = list(species.history.values())
    return len(means) > window and max(means[-window:]) <= means[-window - 1]


def _unstagnant(population: Population[M], worst_first: list[int], rules: Speciation) -> list[int]:
    niche = {species: population.of_species(species)[0].niche for species in worst_first}
    keeps_niches = rules.species_elitism >= len(set(niche.values()))
    living = list(worst_first)
    for species in worst_first:
        last_of_niche = sum(niche[other] == niche[species] for other in living) == 1
        spared = len(living) <= max(rules.species_elitism, 1) or (keeps_niches and last_of_niche)
        if not spared and _stagnant(population.species[species], rules.max_stagnation):
            living.remove(species)
    return living


def representatives(population: Population[M]) -> dict[int, M]:
    return {
        species_id: population.members[species.representative or species.members[0]]
        for species_id, species in population.species.items()
    }


def _rebase(population: Population[M], distance: Distance[M]) -> Population[M]:
    before = representatives(population)
    rebased = {}
    for species_id, species in population.species.items():
        others = [member for other, member in before.items() if other != species_id]
        successor = next(
            member
            for member in _ranked(population, species_id)
            if member.id == before[species_id].id
            or all(distance(member, other) >= population.threshold for other in others)
        )
        rebased[species_id] = species.replace(representative=successor.id)
    return population.replace(species=rebased)


def _elites(population: Population[M], species: int, rules: Speciation) -> list[M]:
    representative = population.species[species].representative
    ranked = _ranked(population, species)
    return [m for rank, m in enumerate(ranked) if rank < rules.elitism or m.id == representative]


def _allot(total: int, wanted: dict[int, int], shares: dict[int, float]) -> dict[int, int]:
    """One seat each, then what each species needs at least, then the rest by share of fitness."""
    seats = dict.fromkeys(wanted, 1)
    scale = total / sum(shares[species] for species in wanted)
    for _ in range(total - len(seats)):
        if needy := [species for species in seats if seats[species] < wanted[species]]:
            seats[min(needy, key=lambda species: seats[species])] += 1
        else:
            seats[max(seats, key=lambda species: shares[species] * scale - seats[species])] += 1
    return seats


def _brood(
    population: Population[M], species: int, elites: list[M], seats: int, rules: Speciation
) -> Brood[M]:
    ranked = _ranked(population, species)
    breeding = max(1, len(ranked) - math.ceil(len(ranked) * rules.reproduction_threshold))
    elite_ids = {member.id for member in elites}
    parents = [member for rank, member in enumerate(ranked) if rank < breeding or member.id in elite_ids]
    # Where seats are short an elite gives way to one child, or a tiny population could never change.
    kept = elites[: seats - min(1, rules.min_offspring)]
    return Brood(kept, parents, seats - len(kept))
