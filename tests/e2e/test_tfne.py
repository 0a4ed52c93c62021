import numpy as np
import pytest

from tests.support.shared import SHARED, needs_shared
from tests.support.tfne import CONFIGS, backup, mnist_config

SMALL = {"population": {"blueprints": 2, "modules": 4, "genomes_per_blueprint": 1}, "training": {"epochs": 1}}


def finished(service, request):
    job = service.run(request)
    assert job["status"] == "succeeded", job["error"]
    return job


def shapes(service, job):
    network = service.call("GET", f"/v1/jobs/{job['id']}/candidates/{job['best']['id']}/network")
    return [layer["output_shape"] for node in network["nodes"] for layer in node["layers"]]


@pytest.fixture(scope="module")
def garments(embedded, tmp_path_factory):
    data, path = (
        np.load(SHARED / "data/fashion_mnist/fashion_mnist.npz"),
        tmp_path_factory.mktemp("x") / "a.npz",
    )
    np.savez(path, x=data["x"][:200], y=data["y"][:200])
    return embedded.upload(path)["id"]


@needs_shared
@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_each_of_tfnes_own_configs_breeds_and_trains(embedded, path):
    """Smaller than the file asks for, to be quick."""
    text = path.read_text()
    request = {"dataset": "digits_8x8" if "Conv2D" in text else "xor", "tfne_config": text}
    job = finished(embedded, request | SMALL | {"budget": {"generations": 2, "candidates": 3}})
    assert (job["progress"]["evaluated"], job["progress"]["failed"]) == (3, 0)


@pytest.mark.parametrize("name", ["ADAGRAD", "ADADELTA", "ADAMAX", "NADAM"])
def test_keras_other_optimizers_learn(embedded, name):
    text = f"[EVALUATION]\nepochs = 6\n[OPTIMIZER_{name}]"
    job = finished(embedded, {"dataset": "digits", "tfne_config": text, "budget": {"candidates": 1}})
    assert [each.upper() for each in job["config"]["optimizers"]] == [name]
    assert job["best"]["fitness"] > 0.6


@needs_shared
def test_the_generation_72_backup_continues_with_the_mnist_config(embedded, garments):
    """To be quick, each blueprint gives one genome for one epoch, and the costliest are not trained."""
    quick = {
        "population": {"genomes_per_blueprint": 1},
        "training": {"epochs": 1},
        "limits": {"flops": 20_000_000},
        "budget": {"generations": 1},
    }
    file = backup(72)
    job = finished(
        embedded, {"dataset": garments, "tfne_config": mnist_config(), "tfne_state": file, **quick}
    )
    assert job["progress"]["evaluated"] == 25
    failures = [each["failure"] for each in embedded.items(f"/v1/jobs/{job['id']}/candidates")]
    assert failures.count(None) >= 8
    assert set(failures) <= {None, "too_large", "unbuildable"}
    assert 0.1 < job["best"]["fitness"] < 1
    state = embedded.call("GET", f"/v1/jobs/{job['id']}/tfne-state")["population"]
    assert state["blueprints"].keys() == file["population"]["blueprints"].keys()
    assert state["best_fitness"] == pytest.approx(100 * job["best"]["fitness"], abs=1e-4)
    assert {tuple(history) for history in state["bp_species_fitness_history"].values()} == {("72",)}
    assert embedded.call("GET", f"/v1/jobs/{job['id']}/candidates/{job['best']['id']}/ancestry")


@needs_shared
def test_a_genotype_trains_that_one_network(embedded, garments):
    genotype = backup(72)["population"]["best_genome"]
    job = finished(embedded, {"dataset": garments, "tfne_genotype": genotype, "training": {"epochs": 1}})
    assert job["progress"]["evaluated"] == 1
    assert shapes(embedded, job) == [
        [28, 28, 1], [27, 27, 96], [13, 13, 96], [13, 13, 192], [6, 6, 192], [6912], [10],
    ]  # fmt: skip


def test_a_default_jobs_exports_import_as_the_same_networks(embedded):
    request = {"dataset": "digits_8x8", "training": {"epochs": 1}}
    request["budget"] = {"candidates": 1, "target_fitness": 0}
    job = finished(embedded, request | SMALL)
    state = embedded.call("GET", f"/v1/jobs/{job['id']}/tfne-state")
    genotype = embedded.call("GET", f"/v1/jobs/{job['id']}/candidates/{job['best']['id']}/tfne-genotype")
    assert state["population"]["best_genome"] == genotype
    assert shapes(embedded, finished(embedded, request | {"tfne_genotype": genotype})) == shapes(
        embedded, job
    )
    continued = finished(embedded, request | {"tfne_state": state})
    again = embedded.call("GET", f"/v1/jobs/{continued['id']}/tfne-state")
    assert all(again["population"][key] == state["population"][key] for key in ("modules", "blueprints"))
