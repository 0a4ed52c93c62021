from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.evolution.genes import GeneSet, Range, parse_domain
from app.modules.dense_dropout import DenseDropout

EXAMPLE = DenseDropout(
    {
        "units": {"min": 8, "max": 64, "step": 8},
        "activation": ["relu", "tanh", "elu", "silu", "linear"],
        "dropout_rate": {"min": 0.1, "max": 0.7, "step": 0.1},
    }
).space()
BASE = EXAMPLE.sample(Random(0))
FIRST = BASE | {"units": 16, "activation": "relu", "dropout_flag": True, "dropout_rate": 0.2}
SECOND = BASE | {"units": 32, "activation": "tanh", "dropout_flag": False, "dropout_rate": 0.4}


def test_distance_is_one_minus_the_mean_congruence():
    assert EXAMPLE.distance(FIRST, SECOND) == pytest.approx(0.3286, abs=5e-5)


def test_crossover_averages_ranges_and_takes_the_rest_from_the_fitter_parent():
    assert EXAMPLE.cross(FIRST, SECOND, 0.3, Random(0)) == FIRST | {"units": 24, "dropout_rate": 0.3}


@pytest.mark.parametrize(("value", "snapped"), [(0.25, 0.3), (0.35, 0.4), (0.349, 0.3), (-1, 0.1), (9, 0.7)])
def test_snapping_is_exact_in_decimal_and_rounds_halves_up(value, snapped):
    assert Range(0.1, 0.7, 0.1).snap(value) == snapped


def test_mutation_is_spent_on_genes_that_can_vary():
    written = {f"fixed_{number}": number for number in range(9)} | {"never_flag": 0, "some_flag": 0.5}
    genes = GeneSet({name: parse_domain(name, domain) for name, domain in written.items()})
    for seed in range(20):
        parent = genes.sample(Random(seed))
        assert genes.mutate(parent, 0.01, Random(seed)) == parent | {"some_flag": not parent["some_flag"]}


@given(
    st.floats(1e-6, 100), st.floats(0, 100), st.none() | st.floats(1e-3, 500), st.booleans(), st.integers()
)
def test_a_range_never_leaves_its_bounds(low, width, step, log, seed):
    domain, rng = Range(low, low + width, step, log=log), Random(seed)
    a, b = domain.sample(rng), domain.sample(rng)
    assert all(value in domain for value in (a, b, domain.mutate(a, rng), domain.cross(a, b)))


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ([], "nothing to choose"),
        ({"min": 2, "max": 1}, "min 2 is above max 1"),
        ({"min": 1}, "needs both"),
        ({"min": 1, "max": 2, "step": 0}, "step 0"),
        ({"min": 0, "max": 2, "log": True}, "log scale"),
        ({"min": "1", "max": 2}, "must be a number"),
    ],
)
def test_a_bad_domain_says_why(written, cause):
    with pytest.raises(ValueError, match=cause):
        parse_domain("units", written)
