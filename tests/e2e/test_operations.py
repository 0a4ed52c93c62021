import pytest

from tests.support.operations import operate, result, store
from tests.support.service import until

CONFIG = {
    "merge_method": {"class_name": "Add", "config": {}},
    "units": {"min": 8, "max": 64, "step": 8, "stddev": 16},
    "activation": ["linear", "relu", "sigmoid", "softmax", "tanh"],
    "kernel_init": "he_normal",
    "dropout_rate": {"min": 0.1, "max": 0.5, "step": 0.1, "stddev": 0.1},
}
FIRST = {"units": 16, "activation": "relu", "dropout_flag": True, "dropout_rate": 0.2}
SECOND = {"units": 32, "activation": "tanh", "dropout_flag": False, "dropout_rate": 0.4}


def test_distance_and_crossover_follow_the_documented_arithmetic(service):
    fitter = store(service, config=CONFIG, params=FIRST, fitness=0.9)
    other = store(service, config=CONFIG, params=SECOND, fitness=0.5)
    distances = result(service, "distance", fitter, other, store(service, "ConvBlock"))["distances"]
    apart = pytest.approx(0.3286, abs=5e-5)
    assert distances == [[0, apart, 1], [apart, 0, 1], [1, 1, 0]]
    child = result(service, "crossover", other, fitter)["module"]
    assert child["params"] == fitter["params"] | {"units": 24, "dropout_rate": 0.3}
    assert child["parent_mutation"] == {"parent_id": [fitter["id"], other["id"]], "mutation": "crossover"}
    assert service.call("GET", f"/v1/modules/{child['id']}") == child


def test_a_mutation_repeats_from_its_seed_and_records_the_old_values(embedded):
    parent = store(embedded, config=CONFIG, params=FIRST)
    first, again, other = (
        result(embedded, "mutate", parent, max_degree_of_mutation=1, seed=seed)["module"]
        for seed in (1, 1, 2)
    )
    assert first["params"] == again["params"] != other["params"]
    assert first["params"] | first["parent_mutation"]["mutated_params"] == parent["params"]


def test_build_and_downsample_give_keras_layers(embedded):
    params = {
        "filters": 8,
        "kernel_size": 3,
        "padding": "valid",
        "max_pool_flag": True,
        "dropout_flag": False,
    }
    module = store(embedded, "Conv2DMaxPool2DDropout", params=params)
    built = result(embedded, "build", module, input_shape=[28, 28, 1])
    assert [layer["class_name"] for layer in built["layers"]] == ["Conv2D", "MaxPooling2D"]
    assert (built["output_shape"], built["parameters"]) == ([13, 13, 8], 80)
    smaller = result(embedded, "downsample", module, input_shape=[9, 7, 2], output_shape=[6, 6, 4])
    assert (smaller["layers"][0]["config"]["kernel_size"], smaller["output_shape"]) == ([4, 2], [6, 6, 4])
    failed = operate(embedded, "build", module, input_shape=[28])
    assert (failed["status"], "conv2d" in failed["error"]) == ("failed", True)


def test_a_jobs_modules_are_operated_on_while_it_fills_every_training_slot(embedded):
    endless = {"strategy": "classic", "training": {"epochs": 100_000}, "budget": {"generations": 1}}
    job = f"/v1/jobs/{embedded.submit({'dataset': 'digits', **endless})}"
    try:
        until(lambda: len(embedded.items(f"{job}/candidates", status="running")) == embedded.workers)
        parent = embedded.items(f"{job}/modules")[0]
        child = result(embedded, "mutate", parent)["module"]
        assert embedded.call("GET", job)["progress"]["evaluated"] == 0
    finally:
        embedded.http.delete(job)
    assert embedded.call("GET", f"/v1/modules/{child['id']}")["parent_mutation"]["parent_id"] == parent["id"]
