import numpy as np

from app.search import ensembles

A, B = np.random.default_rng(0).normal(size=(2, 2000))


def test_an_equally_good_network_with_other_errors_joins():
    assert ensembles.choose([1, 2], {1: A, 2: B}) == [1, 2]


def test_a_network_that_makes_the_same_errors_stays_out():
    assert ensembles.choose([1, 2], {1: A, 2: 1.02 * A}) == [1]


def test_a_much_weaker_network_stays_out():
    assert ensembles.choose([1, 2, 3], {1: A, 2: 1.3 * B}) == [1]
