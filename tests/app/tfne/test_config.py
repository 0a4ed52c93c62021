import pytest

from tests.support.shared import needs_shared
from tests.support.tfne import CONFIGS, accepted, mnist_config, refused

TIDY = """\
[POPULATION]
bp_pop_size = 6
[GENOME]
available_modules = ['DenseDropout']
[MODULE_EVOLUTION]
mod_mutation_prob = 0.7
mod_crossover_prob = 0.3
[MODULE_DENSEDROPOUT]
activation = ['relu', 'linear']
units = {'min': 4, 'max': 32, 'step': 4, 'stddev': 6}
"""
EDITED = """\ufeff# My experiment, 100% mine
[POPULATION]  ; sizes [small]
bp_pop_size: 6  # was 10
[GENOME]
available_modules = ('DenseDropout',)# only this
[MODULE_EVOLUTION]
mod_mutation_prob = 0.7
mod_crossover_prob = 0.2999999999999999
[MODULE_DENSEDROPOUT]
activation = ("relu",  # the usual
\t# 'tanh',
\tNone)
units =
    {'min': 4, 'max': 32, 'step': 4, 'stddev': 6,}  ; narrow
""".replace("\n", "\r\n")


def config_of(api, text, dataset="xor", **settings):
    return accepted(api, dataset=dataset, tfne_config=text, **settings)["config"]


@needs_shared
@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_each_of_tfnes_own_files_is_accepted(api, path):
    text = path.read_text()
    config = config_of(api, text, "digits_8x8" if "Conv2D" in text else "xor")
    assert config["strategy"] == "classic"
    assert config["training"]["dtype"] == ("float16" if "float16" in text else "float32")


@needs_shared
def test_keys_become_their_settings(api):
    config = config_of(api, mnist_config(), "digits_8x8")
    assert config["population"] == {"blueprints": 25, "modules": 45, "genomes_per_blueprint": 4}
    assert (config["training"]["epochs"], config["training"]["batch_size"]) == (8, 32)
    assert config["speciation"]["modules"] == {
        "type": "dynamic",
        "elitism": 2,
        "min_offspring": 1,
        "reproduction_threshold": 0.5,
        "distance": 0.3,
        "max_stagnation": 15,
        "species_elitism": 2,
        "rebase_representative": True,
        "reinit_extinct": False,
        "species_count": 4,
    }
    assert config["breeding"]["blueprints"]["node_spec"] == 0.3
    assert config["modules"]["Conv2DMaxPool2DDropout"]["filters"]["max"] == 256
    assert [layer["class_name"] for layer in config["output_layers"]] == ["Flatten", "Dense"]


def test_a_file_as_people_edit_it_reads_like_a_tidy_one(api):
    edited, tidy = config_of(api, EDITED), config_of(api, TIDY)
    assert edited.pop("breeding")["modules"] == pytest.approx(tidy.pop("breeding")["modules"])
    assert edited == tidy
    assert tidy["modules"]["DenseDropout"]["activation"] == ["relu", "linear"]


def test_omitted_probabilities_share_what_is_left(api):
    rates = config_of(api, "[MODULE_EVOLUTION]\nmod_mutation_prob = 0.4")["breeding"]["modules"]
    assert (rates["mutation"], rates["crossover"]) == (0.4, 0.6)


def test_sections_stand_in_for_an_omitted_list(api):
    config = config_of(api, "[MODULE_CONV2DMAXPOOL2DDROPOUT]\nkernel_size = [(3, 1), 2]", "digits_8x8")
    assert config["modules"]["Conv2DMaxPool2DDropout"]["kernel_size"] == [[3, 1], 2]


def test_an_optimizers_number_is_fixed_and_its_flag_is_a_probability(api):
    genes = config_of(api, "[OPTIMIZER_SGD]\nmomentum = 0.7\nnesterov = 0.5")["optimizers"]["SGD"]
    assert (genes["momentum"], genes["nesterov"]) == (0.7, [True, False])


def test_json_settings_override_the_file_gene_by_gene(api):
    config = config_of(api, TIDY, strategy="adaptive", modules={"DenseDropout": {"units": 8}})
    genes = config["modules"]["DenseDropout"]
    assert (genes["units"], genes["activation"]) == (8, ["relu", "linear"])
    assert (config["strategy"], config["population"]["blueprints"]) == ("adaptive", 6)


def test_betas_that_cannot_train_are_clamped_in_a_file_and_refused_in_json(api):
    beta_1 = {"min": 0.6, "max": 1.5, "step": 0.05, "stddev": 0.2}
    job = accepted(api, dataset="xor", tfne_config=f"[OPTIMIZER_ADAM]\nbeta_1 = {beta_1}\nbeta_2 = [0.9, 1]")
    adam = job["config"]["optimizers"]["Adam"]
    assert (adam["beta_1"], adam["beta_2"]) == (beta_1 | {"max": 0.99}, [0.9, 0.999])
    assert ["beta_1" in note and "clamped to 0.99" in note for note in job["notes"]] == [True, False]
    for file in ({}, {"tfne_config": TIDY}):
        message = refused(api, dataset="xor", optimizers={"Adam": {"beta_1": beta_1}}, **file)
        assert message.startswith("optimizers.Adam.beta_1")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[POPULATION]\nbp_popsize = 3", ["[POPULATION]", "'bp_popsize'", "mean 'bp_pop_size'"]),
        ("[POPULATON]\nbp_pop_size = 3", ["'POPULATON'", "mean 'POPULATION'"]),
        ("[MODULE_DENSEDROPOUT]\nunit = 3", ["[MODULE_DENSEDROPOUT] unit:", "mean 'units'"]),
        ("[OPTIMIZER_SGD]\nmomentom = 0.5", ["[OPTIMIZER_SGD] momentom:", "mean 'momentum'"]),
        ("[GENOME]\navailable_modules = ['DenseDropot']", ["[GENOME]", "mean 'DenseDropout'"]),
        ("[GENOME]\navailable_optimizers = ['Adan']", ["[GENOME]", "mean 'Adam'"]),
        ("[BP_SPECIATION]\nbp_spec_type = 'gene-overlap-fix'", ["[BP_SPECIATION]", "'gene-overlap-fixed'?"]),
        ("[POPULATION]\nbp_pop_size = 0", ["[POPULATION] bp_pop_size:", "not 0"]),
        ("[MODULE_DENSEDROPOUT]\nunits = {'min': 9, 'max': 2}", ["[MODULE_DENSEDROPOUT] units:", "above"]),
        ("[MODULE_EVOLUTION]\nmod_mutation_prob = 0.5\nmod_crossover_prob = 0.2", ["sum to 0.7"]),
        ("[GENOME]\noutput_layers = [{'class_name': 'Lambda'}]", ["[GENOME] output_layers.0", "Lambda"]),
        ("[GENOME]\ndtype = float32", ["[GENOME] dtype:", "quoted text"]),
        ("[EVALUATION]\nepochs = len('abc')", ["[EVALUATION] epochs:", "is not a number"]),
        ("[EVALUATION]\nepochs = 1e999", ["[EVALUATION] epochs:"]),
        ("[EVALUATION]\nepochs = " + "[" * 500, ["[EVALUATION] epochs:"]),
        ("[EVALUATION]\nepochs = 1\nepochs = 2", ["line 3", "'epochs'"]),
        ("experiment.cfg", ["no section"]),
        ("", ["no sections"]),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "",
)
def test_a_mistake_is_named_with_its_place_in_the_file(api, text, expected):
    message = refused(api, dataset="xor", tfne_config=text)
    assert message.startswith("tfne_config: ")
    assert [part for part in expected if part not in message] == [], message
