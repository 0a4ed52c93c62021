from random import Random

from hypothesis import given
from hypothesis import strategies as st

from app.evolution import codeepneat, founders, steady
from app.evolution.selection import survivors
from app.evolution.state import Species
from tests.support.evolution import assert_acyclic_and_connected, make_rules

RULES = st.builds(
    make_rules,
    seed=st.integers(0, 2**32 - 1),
    blueprints=st.integers(1, 8),
    modules=st.integers(1, 10),
    speciation=st.sampled_from(["basic", "fixed", "dynamic"]),
    types=st.just(["DenseBlock", "DenseDropout", "Forest"]),
    whole_models=st.just(frozenset({"Forest"})),
)


def births(rules, count=40):
    """Each genome, with the state that it was born into."""
    (state, genomes), rng = founders.planted(rules, []), Random(rules.seed)
    for number in range(1, count + 1):
        living = [each for each in genomes if steady.can_breed(state, each)]
        bred = living and rng.random() < 0.7
        draft = steady.child(rules, state, rng.choice(living), living, rng) if bred else None
        state, genome = steady.admit(rules, state, draft or steady.immigrant(rules, state, rng))
        genomes.append(genome)
        yield state, genome
        if number % 5 == 0:
            scored = [(each, rng.random()) for each in genomes]
            state = steady.thinned(rules, codeepneat.credit_with_leaders(state, scored), [genome])
            assert len(state.blueprints.members) <= rules.sizes.blueprints + 1


@given(RULES)
def test_every_genome_is_whole_and_its_new_members_are_in_the_species_that_it_names(rules):
    newest = 0
    for state, genome in births(rules):
        assert_acyclic_and_connected(genome.blueprint.graph)
        assert genome.blueprint.species() == sorted(genome.modules)
        for species, module in genome.modules.items():
            assert module.id <= newest or module.id in state.modules.species[species].members
            assert module.type != "Forest" or len(genome.blueprint.graph.nodes) == 2
        newest = state.modules.last_member_id


@given(RULES)
def test_species_divide_the_populations_and_blueprints_name_living_ones(rules):
    for state, _ in births(rules):
        for population in (state.modules, state.blueprints):
            listed = [member for species in population.species.values() for member in species.members]
            assert sorted(listed) == sorted(population.members)
            assert all(len({m.niche for m in population.of_species(s)}) == 1 for s in population.species)
        assert all(
            set(each.species()) <= state.modules.species.keys() for each in state.blueprints.members.values()
        )


def test_a_species_share_goes_by_its_rank_whatever_the_metrics_scale():
    rules = make_rules(blueprints=20, patience=99)
    population = founders.init(rules).blueprints
    species = {1: Species(members=list(range(1, 11))), 2: Species(members=list(range(11, 21)))}

    def sizes(better, worse):
        members = {n: m.replace(fitness=better if n <= 10 else worse) for n, m in population.members.items()}
        scored = population.replace(members=members, species=species)
        kept = survivors(scored, 12, rules.speciation.blueprints, lambda a, b: 1, set())
        return [len(each.members) for each in kept.species.values()]

    assert sizes(0.98, 0.97) == sizes(-0.1, -50) == [8, 4]
