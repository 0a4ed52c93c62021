import json

import psutil
import pytest

from tests.support.operations import operate, result, store
from tests.support.service import Service
from tests.support.tfne import EXAMPLES

SMALL = {
    "dataset": "iris",
    "strategy": "classic",
    "budget": {"generations": 2},
    "population": {"blueprints": 3, "modules": 4, "genomes_per_blueprint": 1},
    "training": {"epochs": 20},
    "optimizers": {"Adam": {"learning_rate": 0.01}},
}
TFNE_CONFIG = (EXAMPLES / "leaky_dense.cfg").read_text()
KINDS = {
    "Bottleneck": json.loads((EXAMPLES / "bottleneck.json").read_text()),
    "NoisyDense": {"modules": {"NoisyDense": {}}},
    "LeakyDense": {"tfne_config": TFNE_CONFIG},
}
LEAKY = {
    "merge_method": [{"class_name": "Add", "config": {}}],
    "units": {"min": 8, "max": 32, "step": 8, "stddev": 8},
    "slope": {"min": 0.0, "max": 0.5, "step": 0.1, "stddev": 0.1},
}


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    paths = [
        EXAMPLES / "noisy_dense.py",
        EXAMPLES / "leaky_dense.py",
        EXAMPLES.parents[1] / "tests/support/plugins.py",
    ]
    environment = {"NEATWORK_MODULE_TYPES": ",".join(map(str, paths)), "PYTHONPATH": str(EXAMPLES.parents[1])}
    with Service(tmp_path_factory.mktemp("extended"), workers=1, environment=environment) as service:
        yield service


def predicted(service, job):
    return service.call("POST", f"/v1/jobs/{job['id']}/predict", json={"inputs": [[5.0, 3.5, 1.4, 0.2]]})


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_of_type_evolves_a_network(extended, name):
    job = extended.run(SMALL | KINDS[name])
    assert (job["status"], job["progress"]["failed"]) == ("succeeded", 0), job["error"]
    assert job["result"]["test"] > 0.7
    assert predicted(extended, job)["predictions"] == ["setosa"]
    modules = extended.items(f"/v1/jobs/{job['id']}/modules")
    assert {(module["type"], module["generation"]) for module in modules} == {(name, 0), (name, 1)}
    child = result(extended, "mutate", modules[-1])["module"]
    assert result(extended, "build", child, input_shape=[4])["parameters"] > 0

    genotype = extended.call("GET", f"/v1/jobs/{job['id']}/candidates/{job['best']['id']}/tfne-genotype")
    again = extended.run({"dataset": "iris", "tfne_genotype": genotype})
    assert again["best"]["parameters"] == job["best"]["parameters"]


def test_a_job_with_a_tfne_class_repeats_from_its_seed(extended):
    def history(seed):
        job = extended.run(SMALL | {"seed": seed, "tfne_config": TFNE_CONFIG, "training": {"epochs": 1}})
        return extended.outcome(job["id"]), [
            m["params"] for m in extended.items(f"/v1/jobs/{job['id']}/modules")
        ]

    assert history(1) == history(1)


def test_tensorflow_functions_train_under_float16_and_are_served(extended):
    settings = {"modules": {"RawOps": LEAKY}, "training": {"epochs": 30, "dtype": "float16"}}
    job = extended.run(SMALL | settings | {"budget": {"candidates": 1}})
    assert job["status"] == "succeeded", job["error"]
    assert predicted(extended, job)["predictions"] == ["setosa"]


@pytest.mark.parametrize(
    ("modules", "message"), [({"Picky": {}}, "13 is unlucky"), ({"Barren": LEAKY}, "no children today")]
)
def test_an_exception_fails_only_the_candidates_that_use_that_module(extended, modules, message):
    population = {"blueprints": 4, "modules": 4, "genomes_per_blueprint": 1}
    job = extended.run(SMALL | {"modules": modules, "population": population, "training": {"epochs": 1}})
    assert (job["status"], job["progress"]["generation"]) == ("succeeded", 2)
    errors = [each["error"] for each in extended.items(f"/v1/jobs/{job['id']}/candidates", status="failed")]
    assert 0 < len(errors) < job["progress"]["evaluated"]
    assert all(message in error for error in errors)


def test_an_exception_fails_only_its_operation(extended):
    module = store(extended, "Barren", config=LEAKY, params={"units": 16})
    failed = operate(extended, "mutate", module)
    assert (failed["status"], failed["error"]) == ("failed", "RuntimeError: no children today")
    assert result(extended, "crossover", module, module)["module"]["params"] == module["params"]
    assert result(extended, "downsample", module, input_shape=[9], output_shape=[5])["output_shape"] == [5]


def test_a_definition_stays_with_its_module_and_its_children(extended):
    definition = KINDS["Bottleneck"]["module_types"]["Bottleneck"]
    child = result(extended, "mutate", store(extended, "Bottleneck", definition=definition))["module"]
    assert child["definition"] == definition


def test_the_api_lists_plug_ins_without_loading_tensorflow(extended):
    types = {each["name"]: each for each in extended.items("/v1/module-types") if not each["built_in"]}
    assert types["NoisyDense"]["defaults"]["activation"] == ["relu", "tanh"]
    assert types["LeakyDense"]["genes"] is None

    def has_tensorflow(process):
        return any("libtensorflow" in region.path for region in process.memory_maps())

    assert has_tensorflow(extended.slots("train")[0])
    assert not has_tensorflow(psutil.Process(extended.process.pid))
