import numpy as np
import pytest

from app.search.config import JobConfig
from app.search.trial import Order
from tests.support.networks import DEFAULTS, TYPES, chain, pipeline_of, table_pipeline
from workers.assignment import Assignment
from workers.evaluation import evaluate

NETWORK = chain(
    ("DenseBlock", {"units": 32, "activation": "relu", "normalization": "none", "dropout_rate": 0})
)
FOREST = chain(("Forest", {"leaves": 64, "leaf_rows": 2, "random_splits_flag": False, "categories": "both"}))


def tried(pipeline, genome, epochs, **more):
    config = JobConfig(metric="roc_auc", training=pipeline.fitting)
    order = Order(number=1, candidate=1, rung="promotion", epochs=epochs)
    return evaluate(Assignment(pipeline, config, TYPES, genome, order, **more))


def test_a_training_goes_on_from_inherited_weights():
    x = np.random.default_rng(0).normal(size=(300, 4)).astype("float32")
    pipeline = pipeline_of("vector", x, (x[:, 0] * x[:, 1] > 0).astype(int))
    _, bag = tried(pipeline, NETWORK, 40)
    assert (
        tried(pipeline, NETWORK, 1, inherited=bag.members[0])[0].loss
        < tried(pipeline, NETWORK, 1)[0].loss / 2
    )


@pytest.mark.parametrize("genome", [NETWORK, FOREST], ids=["network", "forest"])
@pytest.mark.parametrize(("signal", "bounds"), [(0, (0.42, 0.56)), (3, (0.8, 1))])
def test_every_row_is_predicted_by_a_fold_that_knew_nothing_of_its_target(genome, signal, bounds):
    rng = np.random.default_rng(0)
    shop = rng.integers(0, 150, 1500)
    y = (signal * rng.normal(size=150)[shop] + rng.normal(size=1500) > 0).astype(int)
    columns = {"shop": shop.astype(str), "noise": rng.normal(size=1500)}
    pipeline = table_pipeline(columns, y, training=DEFAULTS.replace(cross_validation=True))
    trial, bag = tried(pipeline, genome, 5)
    assert len(bag.members) == 5 and bounds[0] < trial.fitness < bounds[1]
    np.testing.assert_array_equal(bag.rows, np.setdiff1d(np.arange(1500), pipeline.splits.test))
    assert np.mean(trial.residuals**2) == pytest.approx(trial.loss)
