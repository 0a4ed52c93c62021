"""Evolving against a caller's own fitness."""

import math
import threading

import numpy as np
import pytest

import neatwork
from examples import robot_arm
from tests.support.service import until

SHAPES = {"input_shape": [4], "output_shape": [2]}
POINTS = np.random.default_rng(0).normal(size=(8, 4)).astype("float32")


def spread(model):
    return np.std(model(POINTS))


def test_the_best_candidate_is_built_again_as_it_was_scored(client):
    scores = []

    def score(model):
        assert model.optimizer is not None
        scores.append(spread(model))
        if len(scores) == 1:
            raise RuntimeError("The simulator broke.")
        return math.nan if len(scores) == 2 else scores[-1]

    best = client.evolve(score, **SHAPES, candidates=6, seed=3)
    assert best.fitness == pytest.approx(max(scores[2:])) == pytest.approx(spread(best.model()))
    assert best.parameters == best.model().count_params()
    errors = best.job.candidates(status="failed")["error"].tolist()
    assert len(errors) == 2 and "RuntimeError: The simulator broke." in errors
    with pytest.raises(neatwork.Conflict, match="no trained model"):
        best.job.download()


def test_the_example_trains_with_its_own_loop_and_points_the_arm(client):
    best = client.evolve(robot_arm.score, candidates=2, **robot_arm.SETTINGS)
    untrained = float(robot_arm.miss(best.model(), robot_arm.targets(100, seed=2)))
    assert -best.fitness < untrained / 4


def test_a_function_that_always_fails_is_the_cause_of_the_error(client):
    with pytest.raises(neatwork.JobFailed) as failure:
        client.evolve(lambda model: 1 / 0, **SHAPES, candidates=2)
    assert isinstance(failure.value.__cause__, ZeroDivisionError)


def test_heartbeats_hold_a_trial_for_as_long_as_the_function_runs(client, monkeypatch):
    beats, heartbeat = [], neatwork.trials.heartbeat
    monkeypatch.setattr(neatwork.trials, "heartbeat", lambda *ids: beats.append(heartbeat(*ids)))
    best = client.evolve(lambda model: until(lambda: len(beats) > 1), **SHAPES, candidates=1, lease_seconds=2)
    assert best.fitness == 1 and beats[:2] == [True, True]


def test_several_callers_share_a_job_and_a_trial_counts_once(client):
    job = client.submit(evaluator="external", **SHAPES, candidates=4)
    [trial] = job.ask(wait=240)
    scored = []
    other = threading.Thread(target=client.job(job.id).work, args=[lambda model: scored.append(model) or 0])
    other.start()
    assert job.heartbeat(trial)
    assert job.tell(trial, np.float32(5)) and not job.tell(trial, 9)
    other.join()
    assert (job.wait().best().fitness, len(scored), job.ask()) == (5, 3, [])


def test_ctrl_c_cancels_the_job(client):
    def interrupted(model):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        client.evolve(interrupted, **SHAPES, candidates=2, name="interrupted evolution")
    assert client.jobs(name="interrupted evolution")[0].status == "cancelled"
