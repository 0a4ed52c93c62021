"""Placing a new generation's members in species."""

from statistics import fmean

from app.evolution.rules import Speciation
from app.evolution.selection import Distance, representatives
from app.evolution.state import M, Population, Species


def speciate(
    previous: Population[M],
    elites: dict[int, list[M]],
    children: dict[int, list[M]],
    fresh: list[M],
    rules: Speciation,
    distance: Distance[M],
) -> Population[M]:
    """`elites` and `children` are keyed by the species they come from. None of those is left empty."""
    settled = {species: elites[species] or children[species][:1] for species in elites}
    newcomers = [child for s, brood in children.items() for child in brood[0 if elites[s] else 1 :]] + fresh
    everyone = sorted([*(m for group in settled.values() for m in group), *newcomers], key=lambda m: m.id)
    population = previous.replace(
        members={member.id: member for member in everyone},
        species={s: _reseat(previous.species[s], members, rules) for s, members in settled.items()},
        last_member_id=max(previous.last_member_id, everyone[-1].id),
    )
    for member in newcomers:
        population = joined(population, member, home(population, member, rules, distance), rules)
    return with_adjusted_threshold(population, rules, distance)


def _reseat(species: Species, members: list[M], rules: Speciation) -> Species:
    ids = [member.id for member in members]
    representative = species.representative if species.representative in ids else ids[0]
    return species.replace(members=ids, representative=None if rules.type == "basic" else representative)


def home(population: Population[M], member: M, rules: Speciation, distance: Distance[M]) -> int:
    """The species that a newcomer belongs to. It may be one that does not exist yet."""
    distances = {
        species: 0.0 if rules.type == "basic" else distance(member, representative)
        for species, representative in representatives(population).items()
        if representative.niche == member.niche
    }
    crowded = (rules.elitism + rules.min_offspring + 1) * len(population.species) >= len(population.members)
    if distances and (crowded or min(distances.values()) <= population.threshold):
        return min(distances, key=lambda species: distances[species])
    return population.last_species_id + 1


def joined(population: Population[M], member: M, number: int, rules: Speciation) -> Population[M]:
    founded = Species(members=[], representative=None if rules.type == "basic" else member.id)
    species = population.species.get(number, founded)
    return population.replace(
        members=population.members | {member.id: member},
        species=population.species | {number: species.replace(members=[*species.members, member.id])},
        last_member_id=max(population.last_member_id, member.id),
        last_species_id=max(population.last_species_id, number),
    )


def with_adjusted_threshold(
    population: Population[M], rules: Speciation, distance: Distance[M]
) -> Population[M]:
    if rules.type != "dynamic":
        return population
    return population.replace(threshold=_adjusted_threshold(population, rules.species_count, distance))


def _adjusted_threshold(population: Population[M], target: int, distance: Distance[M]) -> float:
    leaders = list(representatives(population).values())
    if len(leaders) < target:
        return population.threshold * 0.95
    if len(leaders) == target:
        return population.threshold
    return fmean(sorted(distance(a, b) for b in leaders if b is not a)[target - 1] for a in leaders)
