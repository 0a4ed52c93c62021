import numpy as np
import pytest

from app.search.config import JobConfig
from app.search.trial import Order
from tests.support.networks import DEFAULTS, TYPES, chain, pipeline_of, table_pipeline
from workers.assignment import Assignment
from workers.evaluation import evaluate
from workers.networks.assembly import assemble
from workers.networks.transfer import Transfer

CONFIG = JobConfig(metric="r2", training=DEFAULTS)
DENSE = ("DenseBlock", {"units": 32, "dropout_rate": 0, "normalization": "none"})


def month(seed, shops):
    rng = np.random.default_rng(seed)
    shop, price = rng.choice(list(shops), 1500), rng.integers(0, 5 + len(shops), 1500)
    return table_pipeline({"shop": shop, "price": price}, np.sin(price) + 3.0 * (shop == "c"))


def r2(pipeline, genome, weights):
    model, rows = assemble(pipeline, genome, CONFIG, TYPES).model, pipeline.splits.test
    model.set_weights(weights)
    outputs = model(pipeline.encoder(genome.blueprint.hyperparameters)(pipeline.x[rows])).numpy()
    return pipeline.target.measure(
        "r2", pipeline.truth[rows], pipeline.target.predictions(outputs, 0, {}), {}
    )


@pytest.mark.parametrize("shops", ["bcde", "abcde"])
def test_a_network_keeps_its_skill_though_its_features_have_moved(shops):
    earlier, later = month(1, "bcde"), month(2, shops)
    genome = chain(DENSE, DENSE, numeric_bins=16, feature_scales_flag=True)
    order = Order(number=1, candidate=1, rung="screening", epochs=10)
    (weights,) = evaluate(Assignment(earlier, CONFIG, TYPES, genome, order))[1].members

    assert r2(later, genome, Transfer(earlier, later, CONFIG, TYPES).weights(genome, weights)) > 0.8


def test_an_image_network_keeps_its_weights_and_others_are_refused():
    rng, genome = np.random.default_rng(0), chain(("ConvBlock", {}), pooling="average")
    earlier, later = (pipeline_of("image", rng.random((20, 8, 8, 1)), rng.random(20)) for _ in range(2))
    weights = assemble(earlier, genome, CONFIG, TYPES).model.get_weights()
    transfer = Transfer(earlier, later, CONFIG, TYPES)

    assert all(map(np.array_equal, transfer.weights(genome, weights), weights))
    with pytest.raises(ValueError, match="weight"):
        transfer.weights(genome, weights[1:])
