from random import Random

import pytest

from app.modules.builtin import BUILT_IN
from app.modules.distances import all_pairs


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_matrix_holds_each_pairs_own_distance(name):
    space, rng = BUILT_IN[name]({}).space(), Random(0)
    modules = [space.sample(rng) for _ in range(12)]
    expected = [pytest.approx([space.distance(a, b) for b in modules]) for a in modules]
    assert all_pairs([space] * 12, modules).tolist() == expected


@pytest.mark.parametrize("name", ["DenseDropout", "LayerGraph"])
def test_modules_with_different_configs_get_the_mean_of_both_measures(name):
    choices = (["relu", "elu"], ["tanh", "silu", "gelu", "selu"])
    spaces = [BUILT_IN[name]({"activation": each}).space() for each in choices]
    a, b = (space.sample(Random(0)) for space in spaces)
    first, second = (space.distance(a, b) for space in spaces)
    mean = pytest.approx((first + second) / 2)
    assert first != second
    assert all_pairs(spaces, [a, b]).tolist() == [[0, mean], [mean, 0]]
