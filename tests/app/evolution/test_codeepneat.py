import json
from itertools import combinations, pairwise
from random import Random
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.evolution import blueprints, codeepneat, founders, modules
from app.evolution.selection import select
from app.evolution.state import Species, State
from tests.support.evolution import assert_acyclic_and_connected, generations, make_rules

SCORES = {
    "positive": lambda rng: rng.random(),
    "zero": lambda rng: 0.0,
    "negative": lambda rng: -100 * rng.random(),
    "missing": lambda rng: None,
    "mixed": lambda rng: rng.choice([None, 0.0, -3.0, rng.random()]),
}
RULES = st.builds(
    make_rules,
    seed=st.integers(0, 2**32 - 1),
    blueprints=st.integers(1, 12),
    modules=st.integers(1, 14),
    speciation=st.sampled_from(["basic", "fixed", "dynamic"]),
)


def run(rules, count=8, scores="positive"):
    rng = Random(rules.seed)
    return list(generations(rules, count, lambda genome: SCORES[scores](rng)))


def assert_partitioned(state, blueprint_count, module_count):
    for population, size in ((state.blueprints, blueprint_count), (state.modules, module_count)):
        assert len(population.members) == size
        assert sorted(m for s in population.species.values() for m in s.members) == sorted(population.members)
        assert all(species.members for species in population.species.values())


@given(RULES, st.sampled_from(list(SCORES)))
def test_populations_keep_their_size_whatever_the_fitness(rules, scores):
    for state in run(rules, scores=scores):
        assert_partitioned(state, rules.sizes.blueprints, rules.sizes.modules)


@pytest.mark.parametrize("speciation", ["basic", "fixed", "dynamic"])
@pytest.mark.parametrize("scores", SCORES)
def test_a_population_of_one_goes_on_breeding(speciation, scores):
    states = run(make_rules(blueprints=1, modules=1, speciation=speciation), scores=scores)
    assert_partitioned(states[-1], 1, 1)
    assert states[-1].blueprints.members.keys() != states[0].blueprints.members.keys()


@given(RULES)
def test_every_blueprint_is_acyclic_connected_and_names_living_species(rules):
    for state in run(rules, 12):
        for blueprint in state.blueprints.members.values():
            assert_acyclic_and_connected(blueprint.graph)
            assert set(blueprint.species()) <= state.modules.species.keys()


@given(RULES)
def test_every_gene_stays_in_its_domain(rules):
    for state in run(rules):
        held = [(rules.modules[m.type], m.params) for m in state.modules.members.values()]
        for blueprint in state.blueprints.members.values():
            held.append((rules.optimizers[blueprint.optimizer.class_name], blueprint.optimizer.config))
        for genes, params in held:
            assert params.keys() == genes.domains.keys()
            assert all(value in genes.domains[name] for name, value in params.items())


@given(RULES)
def test_distance_is_symmetric_bounded_and_zero_to_itself(rules):
    state = run(rules, 5)[-1]
    for distance, population in (
        (blueprints.distance, state.blueprints),
        (lambda a, b: modules.distance(rules.modules, a, b), state.modules),
    ):
        assert all(distance(member, member) == 0 for member in population.members.values())
        for a, b in combinations(population.members.values(), 2):
            assert 0 <= distance(a, b) == distance(b, a) <= 1
            assert a.niche == b.niche or distance(a, b) == 1


@given(RULES)
def test_state_survives_json_and_breeds_the_same_afterwards(rules):
    state = run(rules, 5)[-1]
    restored = State.model_validate(json.loads(json.dumps(state.model_dump(mode="json"))))
    assert restored == state
    futures = [list(generations(rules, 2, lambda g: g.blueprint.id % 5, each)) for each in (state, restored)]
    assert futures[0] == futures[1]


def test_the_seed_decides_the_run():
    assert run(make_rules(seed=1)) == run(make_rules(seed=1)) != run(make_rules(seed=2))


def test_every_operator_is_used_and_names_parents_of_the_generation_before():
    states, used = run(make_rules(blueprints=20, modules=20), 12), set()
    for before, after in pairwise(states):
        for blueprint in after.blueprints.members.values():
            if blueprint.id not in before.blueprints.members and (
                ids := blueprint.parent_mutation["parent_id"]
            ):
                assert set(ids if isinstance(ids, list) else [ids]) <= before.blueprints.members.keys()
                used.add(blueprint.parent_mutation["mutation"])
    assert used == {"add_conn", "add_node", "rem_conn", "rem_node", "node_spec", "optimizer", "crossover"}


@pytest.mark.parametrize("speciation", ["basic", "fixed", "dynamic"])
def test_selection_climbs(speciation):
    def width(genome):
        return fmean(module.params["units"] for module in genome.modules.values())

    rules = make_rules(modules=20, speciation=speciation, types=["DenseDropout"], patience=10)
    *_, last = generations(rules, 20, width)
    before, after = (fmean(map(width, codeepneat.ask(rules, s))) for s in (founders.init(rules), last))
    assert after > before + 30


def test_the_best_blueprint_survives():
    rules = make_rules(speciation="basic", types=["DenseDropout"])
    assert all(3 in s.blueprints.members for s in generations(rules, 6, lambda g: float(g.blueprint.id == 3)))


def test_a_stagnant_species_dies_and_fresh_members_take_its_share():
    rules = make_rules()
    population = founders.init(rules).blueprints
    species = {
        1: Species(members=[1, 2, 3, 4], representative=1, history={0: 0.5, 1: 0.5, 2: 0.4}),
        2: Species(members=[5, 6, 7, 8], representative=5, history={0: 0.1, 1: 0.2, 2: 0.3}),
    }
    selection = select(
        population.replace(species=species), 8, rules.speciation.blueprints, blueprints.distance
    )
    assert (list(selection.broods), selection.fresh) == ([2], 4)


def test_a_population_made_around_a_genome_asks_for_it_and_evolves():
    rules = make_rules()
    genome = max(codeepneat.ask(rules, run(rules)[-1]), key=lambda each: len(each.blueprint.graph.nodes))
    state = founders.around(rules, genome)
    asked = codeepneat.ask(rules, state)[0]
    assert asked.blueprint.graph.connections == genome.blueprint.graph.connections
    assert [m.params for m in asked.modules.values()] == [m.params for m in genome.modules.values()]
    assert_partitioned(list(generations(rules, 2, lambda each: 1.0, state))[-1], 8, 10)
