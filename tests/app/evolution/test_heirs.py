from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from app.evolution import codeepneat, heirs
from app.modules.builtin import BUILT_IN
from app.search.trial import digest
from tests.support.evolution import assert_acyclic_and_connected, generations, make_rules


def evolved(rules):
    *_, state = generations(rules, 4, lambda genome: len(genome.blueprint.graph.nodes))
    return codeepneat.ask(rules, state), state.markings


@given(st.integers(0, 2**32 - 1))
def test_heirs_are_the_same_networks_and_breed_on(seed):
    ancestors, markings = evolved(rules := make_rules(seed))
    state, genomes = heirs.settled(rules, ancestors, markings)

    assert list(map(digest, genomes)) == list(map(digest, ancestors))
    for genome in genomes:
        assert state.blueprints.members[genome.blueprint.id] == genome.blueprint
        assert all(each in state.modules.of_species(species) for species, each in genome.modules.items())
    *_, later = generations(rules, 2, lambda genome: 1, state)
    for genome in codeepneat.ask(rules, later):
        assert_acyclic_and_connected(genome.blueprint.graph)


def test_narrower_rules_replace_values_and_leave_out_other_module_types():
    ancestors, markings = evolved(rules := make_rules(types=["DenseDropout"]))
    narrow = {"DenseDropout": BUILT_IN["DenseDropout"]({"units": 24}).space()}
    rules = replace(rules, modules=narrow, optimizers={"SGD": rules.optimizers["SGD"]})

    genomes = heirs.settled(rules, ancestors, markings)[1]
    assert {each.params["units"] for genome in genomes for each in genome.modules.values()} == {24}
    assert {genome.blueprint.optimizer.class_name for genome in genomes} == {"SGD"}
    assert heirs.settled(make_rules(types=["DenseBlock"]), ancestors, markings)[1] == []
