"""Starting from an earlier job."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from tests.support.callers import SMALL, candidates, work

MEMORISING = {
    "strategy": "classic",
    "population": {"blueprints": 1, "modules": 1, "genomes_per_blueprint": 1},
    "modules": {"DenseBlock": {"units": 256, "dropout_rate": 0, "activation": "relu"}},
    "optimizers": {"Adam": {"learning_rate": 0.01}},
    "training": {"epochs": 30},
    "budget": {"generations": 1},
}


def upload(service, rows, signal, target="y", order=1, shift=0):
    x = np.random.default_rng(0).normal(size=(2000, 20))
    y = x[:, 0] * x[:, 1] > 0 if signal else np.random.default_rng(1).random(len(x)) < 0.5
    pd.DataFrame(x + shift).add_prefix("x").iloc[:, ::order].assign(**{target: y})[:rows].to_csv(
        path := service.home / "w.csv", index=False
    )
    return service.upload(path, target=target)["id"]


def held_out(service, job):
    file = service.http.get(f"/v1/jobs/{job['id']}/model").content
    return set(json.loads(zipfile.ZipFile(io.BytesIO(file)).read("test_rows.json")))


def genomes(service, job):
    listed = service.items(f"/v1/jobs/{job['id']}/candidates")
    details = [service.call("GET", f"/v1/jobs/{job['id']}/candidates/{each['id']}") for each in listed]
    return [[module["params"] for module in each["genome"]["modules"].values()] for each in details]


def warm(service, earlier, dataset, **settings):
    return service.run(
        {"dataset": dataset, "warm_start": earlier["id"], "budget": {"generations": 1}} | settings
    )


@pytest.fixture(scope="module")
def learnt(embedded):
    return embedded.run(MEMORISING | {"dataset": upload(embedded, 1000, signal=True)})


def test_the_weights_go_on_and_the_job_replays(embedded, learnt):
    job = warm(
        embedded, learnt, data := upload(embedded, 2000, signal=True, order=-1), training={"epochs": 1}
    )
    fresh = embedded.run(MEMORISING | {"dataset": data, "training": {"epochs": 1}})

    assert job["warm_start"] == learnt["id"]
    assert job["config"]["modules"] == learnt["config"]["modules"]
    assert job["result"]["test"] > fresh["result"]["test"] + 0.05
    replay = embedded.wait(embedded.call("POST", f"/v1/jobs/{job['id']}/replay")["id"])
    assert replay["result"]["test"] == job["result"]["test"]


def test_what_the_weights_learnt_by_heart_earns_no_score(service):
    earlier = service.run(MEMORISING | {"dataset": upload(service, 1000, signal=False)})
    job = warm(service, earlier, upload(service, 1500, signal=False), training={"epochs": 1}, seed=1)

    assert "Weights were carried over" in job["notes"][-1]
    assert {row for row in held_out(service, job) if row < 1000} == held_out(service, earlier)
    assert max(job["result"]["test"], job["result"]["validation"]) < 0.6


def test_old_rows_that_were_edited_earn_no_score_either(embedded):
    earlier = embedded.run(MEMORISING | {"dataset": upload(embedded, 1000, signal=False)})
    job = warm(embedded, earlier, upload(embedded, 1200, signal=False, shift=0.01), training={"epochs": 1})

    assert "edited" in job["notes"][-1]
    assert job["result"]["test"] < 0.6


def test_without_new_rows_or_the_old_upload_only_the_genomes_are_taken(embedded):
    settings = {"training": {"cross_validation": False, "epochs": 2}, "budget": {"candidates": 3}}
    earlier = embedded.run(settings | {"dataset": upload(embedded, 300, signal=True)})
    same = warm(embedded, earlier, data := upload(embedded, 300, signal=True), seed=1, **settings)
    embedded.http.delete(f"/v1/datasets/{earlier['dataset']}").raise_for_status()
    orphan = warm(embedded, earlier, data, **settings)

    assert "from scratch" in same["notes"][-1]
    assert held_out(embedded, same) == held_out(embedded, earlier)
    assert "deleted" in orphan["notes"][-1]
    for job in (same, orphan):
        assert sorted(map(str, genomes(embedded, job))) == sorted(map(str, genomes(embedded, earlier)))


def test_the_usual_module_types_follow_the_new_columns(embedded):
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(["good", "bad", "the", "very", "thing"], 12)) for _ in range(100)]
    table = pd.DataFrame({"review": texts, "x": rng.normal(size=100), "y": rng.integers(0, 2, 100)})
    table.to_csv(first := embedded.home / "reviews.csv", index=False)
    table[["x", "y"]].to_csv(second := embedded.home / "numbers.csv", index=False)
    quick = {"budget": {"candidates": 1}, "training": {"cross_validation": False}}
    earlier = embedded.run(quick | {"dataset": embedded.upload(first)["id"]})
    job = warm(embedded, earlier, embedded.upload(second)["id"], **quick)

    assert earlier["config"]["modules"].keys() - job["config"]["modules"].keys() == {"Text"}
    assert job["status"] == "succeeded"
    assert "none is taken over" in job["notes"][0]


def test_another_problem_is_refused(embedded, learnt):
    for request, cause in [
        ({"dataset": upload(embedded, 100, signal=True, target="other")}, "target is 'y'"),
        ({"dataset": "mnist"}, "kind of data"),
        ({"dataset": learnt["dataset"], "warm_start": "nothing"}, "no job"),
    ]:
        reply = embedded.http.post("/v1/jobs", json={"warm_start": learnt["id"]} | request)
        assert reply.status_code == 422
        assert cause in reply.text


@pytest.mark.parametrize("strategy", ["adaptive", "classic"])
def test_an_external_job_starts_from_its_forerunners_best_and_breeds_on(embedded, strategy):
    earlier = embedded.submit(SMALL | {"strategy": strategy, "budget": {"generations": 2}})
    work(embedded, earlier)
    job = embedded.submit({"warm_start": earlier, "budget": {"generations": 2}})
    work(embedded, job)

    assert embedded.job(job)["progress"]["generation"] == 2
    assert candidates(embedded, job, "fitness")[0] == [embedded.job(earlier)["best"]["fitness"]]
