import keras
import numpy as np
import pytest
from keras import constraints, layers

from tests.workers.networks.test_program import (
    OPTIMIZERS,
    assert_matches_fit,
    data_for,
    functional,
    optimizer_named,
)


@pytest.fixture(autouse=True)
def seeded():
    keras.utils.set_random_seed(0)


def dense(**rules):
    return functional([5], layers.Dense(7, "tanh", **rules), layers.Dense(3))


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_constraints_are_applied_as_fit_applies_them(name):
    normalization = layers.BatchNormalization(gamma_constraint=constraints.MaxNorm(1))
    hidden = layers.Dense(7, use_bias=False, kernel_constraint=constraints.NonNeg())
    model = functional([5], hidden, normalization, layers.Activation("tanh"), layers.Dense(3))
    kernel, gamma, *_ = assert_matches_fit(model, optimizer_named(name), *data_for(model)).weights()
    assert kernel.min() == 0
    assert np.linalg.norm(gamma) <= 1 + 1e-6


def test_networks_of_one_structure_each_keep_their_own_constraints():
    data = data_for(dense())
    for rules in (
        {},
        {"kernel_constraint": constraints.MaxNorm(0.5)},
        {"kernel_constraint": constraints.MaxNorm(0.2)},
        {"bias_constraint": constraints.UnitNorm()},
        {},
    ):
        assert_matches_fit(dense(**rules), optimizer_named("SGD"), *data)
