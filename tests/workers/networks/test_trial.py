import numpy as np

from app.search.config import JobConfig
from app.search.records import Order
from tests.support.networks import TYPES, chain, pipeline_of
from workers.networks.trial import Assignment, evaluate


def test_a_training_goes_on_from_inherited_weights():
    x = np.random.default_rng(0).normal(size=(300, 4)).astype("float32")
    pipeline = pipeline_of("vector", x, (x[:, 0] * x[:, 1] > 0).astype(int))
    plain = {"units": 32, "activation": "relu", "normalization": "none", "dropout_rate": 0}
    genome = chain(("DenseBlock", plain))

    def train(epochs, inherited=None):
        order = Order(number=1, candidate=1, rung="promotion", epochs=epochs)
        assignment = Assignment(genome, "a", order, None, inherited=inherited)
        return evaluate(pipeline, JobConfig(metric="accuracy"), TYPES, assignment, lambda: None)

    _, weights = train(40)
    assert train(1, weights)[0].loss < train(1)[0].loss / 2
