from functools import reduce
from operator import getitem
from random import Random

import pytest

from app.datasets.builtin import PROFILES
from app.evolution import codeepneat
from app.modules import registry
from app.search.config import JobConfig, Start
from app.search.resolve import rules_for
from app.store import tables
from app.store.database import reading
from app.tfne.exporting import Exporter
from tests.support.shared import needs_shared
from tests.support.tfne import accepted, backup, mnist_config, refused

pytestmark = needs_shared
DATASET = "digits_8x8"
BEST = ("population", "best_genome")
GRAPH = ("population", "blueprints", "1173", "blueprint_graph")


def imported(api, **request):
    job = accepted(api, dataset=DATASET, **request)
    with reading() as session:
        start = Start.model_validate(session.get_one(tables.Job, job["id"]).start)
    return job, JobConfig.model_validate(job["config"]), start


def edited(path, value):
    file = backup(72)
    reduce(getitem, path[:-1], file)[path[-1]] = value
    return file


@pytest.mark.parametrize("generation", [0, 36, 72])
@pytest.mark.parametrize("with_config", [True, False])
def test_a_backup_goes_on_breeding_with_new_ids(api, generation, with_config):
    file = backup(generation)
    _, config, start = imported(api, tfne_state=file, tfne_config=mnist_config() if with_config else None)
    rules = rules_for(config, PROFILES[DATASET], registry.configured(config.modules, {}))
    state, rng = start.state, Random(0)
    for _ in range(3):
        scored = [(each, rng.random()) for each in codeepneat.ask(rules, state)]
        state = codeepneat.breed(rules, codeepneat.credit(rules, state, scored))
    assert state.generation == generation + 3
    assert (len(state.modules.members), len(state.blueprints.members)) == (45, 25)
    born = state.modules.members.keys() - start.state.modules.members.keys()
    assert min(born) > file["encoding"]["mod_id_counter"]


def test_an_import_forgets_fitness_and_says_what_it_changed(api):
    job, _, start = imported(api, tfne_state=backup(0))
    for population in (start.state.modules, start.state.blueprints):
        assert {member.fitness for member in population.members.values()} == {None}
        assert not any(species.history for species in population.species.values())
    optimizers = [blueprint.optimizer.config for blueprint in start.state.blueprints.members.values()]
    assert max(config[beta] for config in optimizers for beta in ("beta_1", "beta_2")) < 1
    assert job["best"] is None
    assert ["afresh" in job["notes"][0], "beta_1" in job["notes"][1]] == [True, True]


def test_an_export_gives_back_the_backups_structure(api):
    file = backup(72)
    _, config, start = imported(api, tfne_state=file)
    exporter = Exporter(config, PROFILES[DATASET], start.state.markings)
    export = exporter.state(start.state, None, 7300).model_dump(mode="json")
    ours, theirs = export["population"], file["population"]
    assert export["encoding"] == file["encoding"]
    assert ours.keys() == theirs.keys()
    for key in ("mod_species", "mod_species_repr", "mod_species_counter", "bp_species", "bp_species_repr"):
        assert ours[key] == theirs[key]
    for key, module in theirs["modules"].items():
        assert ours["modules"][key] == module | {"dropout_rate": round(module["dropout_rate"], 9)}
    for key, blueprint in theirs["blueprints"].items():
        assert ours["blueprints"][key]["blueprint_graph"] == blueprint["blueprint_graph"]
        assert ours["blueprints"][key]["parent_mutation"] == blueprint["parent_mutation"]
    assert imported(api, tfne_state=export)[2] == start


def test_a_backup_of_basic_speciation_has_no_representatives(api):
    start = imported(api, tfne_state=edited(("population", "mod_species_repr"), None))[2]
    assert start.state.modules.species[10].representative == 2192


def test_a_node_without_inputs_or_a_living_species_is_repaired(api):
    file = edited((*GRAPH, "12", "enabled"), False)
    reduce(getitem, GRAPH, file)["2"]["species"] = 3
    job, _, start = imported(api, tfne_state=file)
    graph = start.state.blueprints.members[1173].graph
    assert graph.sources(5) == [1]
    assert graph.nodes[2] in start.state.modules.species
    assert "repaired" in job["notes"][-1]


def test_a_genotype_brings_its_own_settings_and_a_budget_of_one_network(api):
    job, config, start = imported(api, tfne_genotype=reduce(getitem, BEST, backup(72)))
    assert job["budget"]["candidates"] == 1
    assert config.output_layers[-1] == {
        "class_name": "Dense",
        "config": {"units": 10, "activation": "softmax"},
    }
    assert [module.params["filters"] for module in start.genome.modules.values()] == [96, 192]
    assert start.genome.blueprint.optimizer.config["beta_1"] == 0.7


@pytest.mark.parametrize(
    ("path", "value", "expected"),
    [
        (("population", "modules", "2159", "filters"), -1, "modules.2159.filters: -1 is less"),
        (("population", "modules", "2159", "filter"), 8, "mean 'filters'"),
        (("population", "modules", "2159", "module_type"), "DenseDropot", "mean 'DenseDropout'"),
        (("population", "modules", "2159", "merge_method"), {"class_name": "Lambda"}, "'Lambda' is not"),
        (("population", "mod_species", "10"), [2192], "exactly one species"),
        (("population", "generation_counter"), "soon", "generation_counter: Input should be"),
        ((*GRAPH, "99"), {"conn_start": 3, "conn_end": 5, "enabled": True}, "cycle"),
        ((*GRAPH, "99"), {"conn_start": 3, "conn_end": 77, "enabled": True}, "to node 77"),
        ((*GRAPH[:-1], "optimizer_factory", "class_name"), "adan", "not a known optimizer"),
        (("encoding", "gene_to_gene_id", "print(1)"), 500, "gene_to_gene_id"),
        (("encoding",), None, "tfne_state.encoding"),
    ],
)
def test_a_damaged_backup_is_refused_with_its_place(api, path, value, expected):
    message = refused(api, dataset=DATASET, tfne_state=edited(path, value))
    assert message.startswith("tfne_state.")
    assert expected in message


def test_a_backup_must_fit_the_data_and_the_settings(api):
    file = backup(72)
    assert "10 units do not fit data with 3 classes" in refused(api, dataset="iris", tfne_state=file)
    other = {"modules": {"DenseDropout": {}}}
    assert "uses the module type Conv2D" in refused(api, dataset=DATASET, tfne_state=file, **other)
    assert "not both" in refused(api, dataset=DATASET, tfne_state=file, tfne_genotype={})
