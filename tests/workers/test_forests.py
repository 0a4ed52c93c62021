import errno
from itertools import count
from types import SimpleNamespace

import keras
import numpy as np
import pytest

from app.search.config import JobConfig, Limits
from app.search.trial import Order
from app.store.files import StorageError
from tests.support.networks import DEFAULTS, TYPES, chain, pipeline_of
from workers.assignment import Assignment
from workers.ensemble import Ensemble, Part
from workers.evaluation import evaluate
from workers.forests import boosting, walking

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 4)).astype("float32")
SIGNAL = X[:, 0] * X[:, 1] + X[:, 2]
X[:, 1:3][rng.random((400, 2)) < [0.2, 0.1]] = np.nan
TARGETS = {
    "two classes": (SIGNAL > 0).astype(int),
    "three classes": np.digitize(SIGNAL, [-0.5, 0.5]),
    "a number": SIGNAL.astype(float),
    "a count": rng.poisson(np.exp(SIGNAL.clip(-2, 2))).astype(float),
    "noise": rng.normal(size=400),
}


def fitted(y, limits=None, pace=None, seconds=None, **genes):
    pipeline = pipeline_of("vector", X, y, training=DEFAULTS.replace(cross_validation=True))
    metric = "log_loss" if pipeline.profile.labels else "rmse"
    config = JobConfig(metric=metric, training=pipeline.fitting, limits=limits or Limits())
    genome = chain(("Forest", {"leaves": 12, "leaf_rows": 3, "learning_rate": 0.2} | genes))
    order = Order(number=1, candidate=1, rung="screening", epochs=10, seconds=seconds)
    trial, bag = evaluate(Assignment(pipeline, config, TYPES, genome, order, pace=pace))
    return trial, bag and Ensemble(pipeline, config, TYPES, [Part(genome, bag)])


@pytest.mark.parametrize("target", TARGETS)
def test_the_keras_layers_agree_with_lightgbm_also_on_gaps_and_extremes(target, monkeypatch):
    monkeypatch.setattr(walking, "TREES_AT_ONCE", 150)
    trial, ensemble = fitted(TARGETS[target])
    pipeline, rows = ensemble.pipeline, np.arange(400)
    odd = np.random.default_rng(1).choice([np.nan, 0, np.inf, -np.inf, 3e38], X.shape)
    pipeline.x = np.where(rows[:, None] % 4 == np.arange(4), odd, X).astype("float32")
    np.testing.assert_allclose(pipeline.predict(ensemble.model, rows), ensemble.predict(rows), 1e-4, 1e-5)
    assert trial.loss < 0.75 or target == "noise"
    assert 0.3 * 5 * trial.parameters < ensemble.model.count_params() < 1.5 * 5 * trial.parameters


def test_the_saved_forest_is_the_scored_one_though_some_rounds_found_no_split():
    pipeline = pipeline_of("vector", np.column_stack([X[:, 0], X[:, 1:] > 2.2]), TARGETS["a number"])
    genome = chain(("Forest", {"feature_share": 0.25, "leaf_rows": 20, "learning_rate": 0.2, "l2": 0}))
    config, order = JobConfig(metric="rmse"), Order(number=1, candidate=1, rung="screening", epochs=10)
    _, bag = evaluate(Assignment(pipeline, config, TYPES, genome, order))
    ensemble = Ensemble(pipeline, config, TYPES, [Part(genome, bag)])
    np.testing.assert_allclose(ensemble.predict(bag.rows), ensemble.validation[1].predictions, atol=1e-5)


def test_the_validation_score_is_the_delivered_models_on_rows_that_it_did_not_learn():
    pipeline = pipeline_of("vector", X, TARGETS["a number"])
    config, order = JobConfig(metric="rmse"), Order(number=1, candidate=1, rung="screening", epochs=10)
    genomes = {votes: chain(("Forest", {"leaves": 2 * votes, "leaf_rows": 5})) for votes in (1, 3)}
    parts = [
        Part(g, evaluate(Assignment(pipeline, config, TYPES, g, order))[1], n) for n, g in genomes.items()
    ]
    ensemble, rows = Ensemble(pipeline, config, TYPES, parts), pipeline.splits.validation
    errors = pipeline.predict(ensemble.model, rows) - pipeline.y[rows]
    assert ensemble.validation[1].on() == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-4)


def test_a_forest_gives_up_at_once_if_its_boosters_would_outlast_the_budget(monkeypatch):
    monkeypatch.setattr(boosting, "time", SimpleNamespace(monotonic=count(step=2).__next__))
    assert fitted(TARGETS["a number"], seconds=0.5)[0].failure == "too_large"


def test_a_forest_that_found_no_split_is_a_constant(tmp_path):
    _, ensemble = fitted(TARGETS["a number"], leaves=2, l2=1e6, max_depth=1, leaf_rows=100_000)
    ensemble.model.save(tmp_path / "a.keras")
    assert np.ptp(keras.saving.load_model(tmp_path / "a.keras")(X)) < 0.1


def test_a_forest_stops_growing_at_the_size_limit_and_fails_below_one_round():
    assert 500 < fitted(TARGETS["a number"], Limits(parameters=5000))[0].parameters <= 1000
    trial, _ = fitted(TARGETS["a number"], Limits(parameters=250))
    assert trial.failure == "too_large" and trial.error.endswith("is 250, which leaves 50 for each fold.")


def test_a_forest_that_the_clock_stopped_is_grown_again_from_its_pace():
    first, _ = fitted(TARGETS["three classes"], seconds=0.002, learning_rate=0.01)
    again, _ = fitted(TARGETS["three classes"], pace=first.pace, learning_rate=0.01)
    assert (again.epochs, again.fitness) == (first.epochs, first.fitness) and first.epochs < 200


def test_a_full_temporary_folder_is_no_fault_of_the_candidate(home, monkeypatch):
    def fit(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(boosting, "fit", fit)
    with pytest.raises(StorageError, match="cannot write to its disk"):
        fitted(TARGETS["two classes"])
