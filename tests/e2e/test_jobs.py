import io
import json
import zipfile

import pytest

from tests.support.service import until

SMALL = {
    "dataset": "iris",
    "seed": 1,
    "strategy": "classic",
    "budget": {"generations": 3},
    "population": {"blueprints": 3, "modules": 4, "genomes_per_blueprint": 2},
    "training": {"epochs": 15},
    "modules": {"DenseDropout": {"units": {"min": 8, "max": 64, "step": 8}}},
}
TIMED = {"dataset": "digits", "budget": {"seconds": 8}, "modules": {"DenseBlock": {}, "Forest": {}}}


@pytest.fixture(scope="module")
def undisturbed(embedded):
    return embedded.run(SMALL)


def test_a_job_ends_with_its_history_and_a_model(service, embedded, undisturbed):
    job = service.run(SMALL)
    path = f"/v1/jobs/{job['id']}"
    assert (job["status"], job["stop_reason"], job["error"]) == ("succeeded", "generations", None)
    assert [job["progress"][name] for name in ("generation", "evaluated", "failed")] == [3, 18, 0]
    assert job["result"]["test"] > 0.8 > job["result"]["baseline"]
    assert service.outcome(job["id"]) == embedded.outcome(undisturbed["id"])

    candidates = service.items(f"{path}/candidates", limit=7)
    assert max(candidate["fitness"] for candidate in candidates) == job["best"]["fitness"]
    assert [generation["evaluated"] for generation in service.items(f"{path}/generations")] == [6, 6, 6]
    assert sum(s["size"] for s in service.items(f"{path}/species", generation=2)) == 3 + 4
    for kind in ("modules", "blueprints"):
        members = {member["id"]: member for member in service.items(f"{path}/{kind}")}
        parents = [member["parent_mutation"]["parent_id"] for member in members.values()]
        named = {each for one in parents if one for each in (one if isinstance(one, list) else [one])}
        assert named and named <= members.keys()

    with zipfile.ZipFile(io.BytesIO(service.http.get(f"{path}/model").content)) as model:
        assert json.loads(model.read("config.json"))["class_name"] == "Functional"

    assert service.http.delete(path).status_code == 204
    assert service.http.get(f"{path}/candidates").status_code == 404
    assert not [file for file in service.home.rglob("*") if job["id"] in str(file) and file.is_file()]


@pytest.mark.parametrize(
    ("budget", "reason", "evaluated"),
    [({"candidates": 8}, "candidates", 8), ({"target_fitness": 0.5, "generations": 9}, "target_fitness", 6)],
)
def test_a_job_says_which_budget_stopped_it(embedded, budget, reason, evaluated):
    job = embedded.run(SMALL | {"budget": budget})
    assert (job["status"], job["stop_reason"], job["progress"]["evaluated"]) == (
        "succeeded",
        reason,
        evaluated,
    )


def test_a_new_budget_continues_the_same_evolution(embedded, undisturbed):
    job_id = embedded.run(SMALL | {"budget": {"generations": 1}})["id"]
    embedded.call("POST", f"/v1/jobs/{job_id}/resume", json={"budget": {"generations": 2}})
    embedded.wait(job_id)
    assert embedded.outcome(job_id) == embedded.outcome(undisturbed["id"])


def test_a_cancelled_job_keeps_its_best_and_resumes(service):
    job_id = service.submit(SMALL | {"budget": {"generations": 10_000}})
    service.wait(job_id, lambda job: job["best"])
    assert service.call("POST", f"/v1/jobs/{job_id}/cancel")["status"] == "cancelled"
    until(lambda: service.http.get(f"/v1/jobs/{job_id}/model").is_success)
    whole_generations = service.job(job_id)["progress"]["evaluated"] // 6
    service.call("POST", f"/v1/jobs/{job_id}/resume", json={"budget": {"generations": 1}})
    job = service.wait(job_id)
    assert (job["status"], job["progress"]["generation"]) == ("succeeded", whole_generations + 1)
    assert job["progress"]["evaluated"] == 6 * (whole_generations + 1)


def test_failed_candidates_are_recorded_and_the_job_goes_on(embedded):
    wild = {"modules": {"DenseDropout": {"units": [8, 512]}}, "limits": {"parameters": 1000}}
    job = embedded.run(SMALL | wild)
    failed = embedded.items(f"/v1/jobs/{job['id']}/candidates", status="failed")
    assert job["status"] == "succeeded"
    assert job["best"]["parameters"] <= 1000
    assert len(failed) == job["progress"]["failed"] > 0
    assert all(each["failure"] == "too_large" and each["fitness"] is None for each in failed)


@pytest.mark.parametrize(
    ("change", "failure"),
    [
        ({"dataset": "diabetes", "optimizers": {"SGD": {"learning_rate": 100}}}, "diverged"),
        ({"training": {"epochs": 100_000}, "limits": {"seconds": 0.05}}, "timeout"),
        (
            {
                "dataset": "digits_8x8",
                "modules": {"Conv2DMaxPool2DDropout": {"kernel_size": 9, "padding": "valid"}},
            },
            "unbuildable",
        ),
    ],
)
def test_a_job_whose_candidates_all_fail_says_why(embedded, change, failure):
    job = embedded.run(SMALL | {"budget": {"generations": 1}} | change)
    assert (job["status"], job["best"], job["progress"]["failed"]) == ("failed", None, 6)
    assert failure in job["error"]


@pytest.mark.parametrize(
    ("dataset", "epochs", "least"), [("xor", 50, 1), ("diabetes", 2, 0.2), ("digits_8x8", 1, 0.9)]
)
def test_the_defaults_learn_each_kind_of_built_in_data(embedded, dataset, epochs, least):
    job = embedded.run({"dataset": dataset, "budget": {"candidates": 1}, "training": {"epochs": epochs}})
    assert job["result"]["test"] >= least


def test_a_timed_job_replays_to_the_same_result(embedded):
    job = embedded.run(TIMED)
    assert (job["status"], job["stop_reason"]) == ("succeeded", "seconds")
    replay = embedded.wait(embedded.call("POST", f"/v1/jobs/{job['id']}/replay")["id"])
    assert replay["status"] == "succeeded", replay["error"]
    assert embedded.outcome(replay["id"]) == embedded.outcome(job["id"])
    assert replay["result"]["test_metrics"] == job["result"]["test_metrics"]


def test_a_job_with_a_playoff_replays_to_the_same_result(embedded):
    request = {"dataset": "digits", "budget": {"seconds": 12, "candidates": 2}, "training": {"epochs": 1}}
    job = embedded.run(request | {"modules": {"DenseBlock": {}}})
    winner = embedded.call("GET", f"/v1/jobs/{job['id']}/candidates/{job['best']['id']}")
    assert "playoff" in [evaluation["stage"] for evaluation in winner["evaluations"]]
    replay = embedded.wait(embedded.call("POST", f"/v1/jobs/{job['id']}/replay")["id"])
    assert replay["result"]["test_metrics"] == job["result"]["test_metrics"]


def test_random_search_breeds_nothing(embedded):
    quick = {"budget": {"generations": 2}, "training": {"epochs": 1, "cross_validation": False}}
    job = embedded.run(SMALL | quick | {"strategy": "random"})
    blueprints = embedded.items(f"/v1/jobs/{job['id']}/blueprints")
    assert [blueprint["parent_mutation"]["parent_id"] for blueprint in blueprints] == [None] * 12


def test_a_member_of_the_pareto_front_is_trained_in_full(embedded):
    job = embedded.run(SMALL | {"minimize": "parameters", "dataset": "digits", "training": {"epochs": 2}})
    front = embedded.items(f"/v1/jobs/{job['id']}/pareto")
    candidates = embedded.items(f"/v1/jobs/{job['id']}/candidates")
    assert front[0]["parameters"] == min(candidate["parameters"] for candidate in candidates)
    assert front[-1]["fitness"] == job["best"]["fitness"]

    path = f"/v1/jobs/{job['id']}/candidates/{front[0]['id']}/train"
    trained = embedded.wait(embedded.call("POST", path)["id"])
    assert (trained["result"]["members"], trained["result"]["parameters"]) == (1, front[0]["parameters"])
    assert trained["result"]["test"] > 0.9

    embedded.call("POST", f"/v1/jobs/{trained['id']}/resume")
    longer = embedded.wait(trained["id"])
    assert (longer["status"], longer["progress"]["evaluated"]) == ("succeeded", 1)
    candidate = embedded.call("GET", f"/v1/jobs/{longer['id']}/candidates/{longer['best']['id']}")
    first, second = (each["epochs"] for each in candidate["evaluations"] if each["stage"] == "final")
    assert second > first
    models = embedded.items(f"/v1/jobs/{longer['id']}/models")
    assert [model["result"]["parameters"] for model in models] == [front[0]["parameters"]] * 2
