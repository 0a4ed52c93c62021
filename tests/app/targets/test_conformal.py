import numpy as np
import pytest

from app.targets import conformal
from app.targets.base import Truth

DRAWS = {
    "even noise": lambda rng, mean: rng.normal(mean - 50, 3),
    "amounts": lambda rng, mean: rng.gamma(8, mean / 8),
    "noise that shrinks": lambda rng, mean: rng.normal(mean, 100 / (mean + 5)),
}


def drawn(case, rows, rng):
    mean = rng.lognormal(3, 0.8, rows)
    return DRAWS[case](rng, mean), mean - 50 * (case == "even noise")


def covered(intervals, y, predictions):
    low, high = conformal.bounds(intervals, predictions).T
    return (low <= y) & (y <= high)


@pytest.mark.parametrize("case", DRAWS)
def test_small_and_large_predictions_are_each_covered_nine_times_in_ten(case):
    rng = np.random.default_rng(0)
    y, predictions = drawn(case, 3000, rng)
    intervals = conformal.fitted(Truth(y), predictions, never_negative=False)
    y, predictions = drawn(case, 40_000, rng)
    inside = covered(intervals, y, predictions)[np.argsort(predictions)]
    assert inside.mean() == pytest.approx(0.9, abs=0.015)
    assert [each.mean() for each in np.split(inside, 5)] == pytest.approx([0.9] * 5, abs=0.04)
    assert inside[-800:].mean() > 0.83


@pytest.mark.parametrize("rows", [19, 50, 200])
def test_few_rows_keep_the_promise_on_average(rows):
    rng, shares = np.random.default_rng(0), []
    for _ in range(200):
        y, predictions = drawn("amounts", rows, rng)
        intervals = conformal.fitted(Truth(y), predictions, never_negative=True)
        shares.append(covered(intervals, *drawn("amounts", 500, rng)).mean())
    assert 0.89 < np.mean(shares) < 0.93


def test_too_few_rows_promise_nothing():
    assert conformal.fitted(Truth(np.arange(18.0)), np.zeros(18), never_negative=True) is None


def test_an_amount_is_never_given_less_than_zero():
    rng = np.random.default_rng(0)
    y = rng.normal(rates := rng.uniform(0.05, 3, 2000)).clip(0)
    lowest = [
        conformal.bounds(conformal.fitted(Truth(y), rates, never_negative=each), rates).min()
        for each in (False, True)
    ]
    assert lowest[0] < lowest[1] == 0


def test_counts_get_whole_ends_around_their_prediction():
    rng = np.random.default_rng(0)
    y = rng.poisson(rates := rng.uniform(0.5, 30, 4000)).astype(float)
    intervals = conformal.fitted(Truth(y), rates, never_negative=True)
    low, high = conformal.bounds(intervals, rates).T
    assert not (low % 1).any() and not (high % 1).any() and ((low <= rates) & (rates <= high)).all()
    assert 0.9 < covered(intervals, rng.poisson(rates), rates).mean() < 0.95


def test_a_model_without_errors_or_variety_has_intervals_of_no_width():
    intervals = conformal.fitted(Truth(y := np.full(500, 7.0)), y, never_negative=True)
    assert conformal.bounds(intervals, y[:1]).tolist() == [[7, 7]]


def test_heavy_rows_set_the_width():
    heavy, errors = np.arange(2000) % 2 == 0, np.random.default_rng(0).normal(size=2000)
    truth = Truth(errors * np.where(heavy, 1, 10), np.where(heavy, 1000, 1))
    (ends,) = conformal.bounds(conformal.fitted(truth, np.zeros(2000), never_negative=False), np.zeros(1))
    assert ends == pytest.approx([-1.645, 1.645], abs=0.15)
