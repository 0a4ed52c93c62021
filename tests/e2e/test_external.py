"""Jobs whose callers score the networks."""

import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest

from tests.support.callers import SHAPES, SMALL, ask, beat, candidates, tell, work
from tests.support.service import until


def test_many_callers_score_each_trial_once_and_get_what_one_does(service):
    alone, together = (service.submit(SMALL | {"budget": {"candidates": 24}}) for _ in range(2))
    work(service, alone)
    with ThreadPoolExecutor(6) as callers:
        shares = list(callers.map(lambda _: work(service, together), range(6)))

    assert list(Counter(trial for share in shares for trial in share).values()) == [1] * 24
    fields = "generation", "fitness", "parameters"
    assert candidates(service, alone, *fields) == candidates(service, together, *fields)
    job = service.job(together)
    assert (job["status"], job["stop_reason"], job["dataset"]) == ("succeeded", "candidates", None)
    assert job["best"]["fitness"] == max(fitness for (fitness,) in candidates(service, together, "fitness"))
    generations = service.items(f"/v1/jobs/{together}/generations")
    assert [each["evaluated"] for each in generations] == [4] * 6
    assert job["best"]["fitness"] > generations[0]["best_fitness"]


@pytest.mark.parametrize(
    "settings",
    [
        {"input_shape": [4], "output_shape": [2]},
        {"input_shape": [30, 3], "output_shape": [5, 2]},
        {"input_shape": [16, 12, 3], "output_shape": [1]},
        {
            "input_shape": [4],
            "output_shape": [3],
            "tfne_config": "[EVALUATION]\nepochs = 7\n[GENOME]\noutput_layers = "
            "[{'class_name': 'Dense', 'config': {'units': 3, 'activation': 'softmax'}}]",
        },
    ],
)
def test_an_offer_and_the_best_genome_build_in_keras_and_train(embedded, settings):
    job = embedded.submit(SMALL | settings | {"budget": {"candidates": 3}})
    work(embedded, job, lambda offer: -offer["parameters"])
    best = embedded.call("GET", f"/v1/jobs/{job}/candidates/best/network")
    model, optimizer = (keras.saving.deserialize_keras_object(best[name]) for name in ("model", "optimizer"))
    model.compile(optimizer, "mse", run_eagerly=True)
    x, y = np.ones((2, *settings["input_shape"])), np.ones((2, *settings["output_shape"]))

    assert math.isfinite(model.train_on_batch(x, y))
    assert model(x).shape == y.shape
    assert model.count_params() == best["parameters"] == -best["fitness"]
    assert candidates(embedded, job, "status") == [["succeeded"]] * 3
    assert best["genome"]["blueprint"]["optimizer"]["class_name"] == type(optimizer).__name__
    exported = embedded.call("GET", f"/v1/jobs/{job}/candidates/best/tfne-genotype")
    assert exported["fitness"] == best["fitness"]
    if "tfne_config" in settings:
        assert best["hyperparameters"]["epochs"] == 7
        assert np.allclose(np.sum(model(x), 1), 1)


def test_a_silent_callers_trial_comes_back_and_the_first_tell_counts(service):
    job = service.submit(SHAPES | {"lease_seconds": 1, "budget": {"candidates": 1}})
    (first,), (second,) = ask(service, job), ask(service, job)

    assert second == first | {"lease_seconds": 2}
    assert beat(service, job, first)
    assert tell(service, job, first, fitness=1)
    assert not tell(service, job, second, fitness=2)
    assert not beat(service, job, second)
    assert service.wait(job)["best"]["fitness"] == 1


def test_a_fitness_that_is_no_number_fails_that_trial_alone(service):
    job = service.submit(SHAPES | {"budget": {"candidates": 7}})
    told = [
        '"fitness": NaN',
        '"fitness": "NaN"',
        '"fitness": null',
        '"fitness": 1e300',
        '"fitness": -Infinity',
    ]
    for outcome in [*told, '"error": "It fell <b>over</b>\\u0000"', '"fitness": -3']:
        body = f'{{"trial": "{ask(service, job)[0]["id"]}", {outcome}}}'
        reply = service.call(
            "POST", f"/v1/jobs/{job}/tell", content=body, headers={"Content-Type": "application/json"}
        )
        assert reply["counted"]

    assert (ended := service.wait(job))["status"] == "succeeded"
    assert ended["best"]["fitness"] == -3
    assert candidates(service, job, "failure") == [["diverged"]] * 5 + [["error"], [None]]


def test_it_is_cancelled_and_resumed_like_any_other(embedded):
    job = embedded.submit(SMALL | {"budget": {"candidates": 6}})
    assert "No caller" in until(lambda: embedded.job(job)["waiting"])
    tell(embedded, job, ask(embedded, job)[0], fitness=5)
    (held,) = ask(embedded, job)

    cancelled = embedded.call("POST", f"/v1/jobs/{job}/cancel")
    assert (cancelled["status"], cancelled["stage"], cancelled["best"]["fitness"]) == ("cancelled", None, 5)
    assert not tell(embedded, job, held, fitness=9)
    assert ask(embedded, job) == []

    embedded.call("POST", f"/v1/jobs/{job}/resume")
    assert len(work(embedded, job)) == 5
    embedded.call("POST", f"/v1/jobs/{job}/resume", json={"budget": {"candidates": 3}})
    assert len(work(embedded, job)) == 3
    assert embedded.job(job)["best"]["fitness"] == 5
    for route in ("replay", f"candidates/{held['candidate']}/train"):
        assert embedded.http.post(f"/v1/jobs/{job}/{route}").status_code == 409


def test_a_timed_job_ends_though_its_callers_are_gone(service):
    job = service.submit(SMALL | {"budget": {"candidates": 1}})
    work(service, job)
    service.call("POST", f"/v1/jobs/{job}/resume", json={"budget": {"seconds": 2}})
    (abandoned,) = ask(service, job)

    ended = service.wait(job)
    assert (ended["status"], ended["stop_reason"]) == ("succeeded", "seconds")
    assert not tell(service, job, abandoned, fitness=9)


def test_a_caller_that_hangs_or_a_network_that_is_too_large_fails_its_trial(embedded):
    hung = embedded.submit(SHAPES | {"limits": {"seconds": 1}, "budget": {"candidates": 1}})
    (offer,) = ask(embedded, hung)
    until(lambda: not beat(embedded, hung, offer))
    large = embedded.submit(SHAPES | {"limits": {"parameters": 1}, "budget": {"candidates": 2}})

    assert "timeout" in embedded.wait(hung)["error"]
    assert ask(embedded, large) == []
    assert "too_large" in embedded.job(large)["error"]
