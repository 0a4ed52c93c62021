import numpy as np
import pytest

from app.search import selection
from app.search.config import JobConfig, Limits, Training
from app.search.trial import Candidate, Order, Trial
from tests.support.evolution import make_rules, one_genome

CONFIG = JobConfig(metric="accuracy")
GENOME = one_genome(make_rules())
rng = np.random.default_rng(0)
SHARED, OWN = rng.normal(size=2000), rng.normal(size=(40, 2000))


def trial(number, residuals, rung="screening", candidate=None, repeat=0, **sizes):
    order = Order(number=number, candidate=candidate or number, rung=rung, epochs=1, repeat=repeat)
    loss = float(np.nanmean(residuals**2))
    return Trial(order, 1 - loss, loss, weights="kept", residuals=residuals, **{"parameters": 10} | sizes)


def candidate(*trials):
    return Candidate(trials[0].order.candidate, GENOME, str(trials[0].order.candidate), list(trials))


def chosen(candidates, config=CONFIG):
    return [
        [each.order.number for each in entry.trials] for entry, _ in selection.ensemble(config, candidates)
    ]


def test_a_weaker_model_that_errs_differently_joins_and_a_hopeless_one_does_not():
    errors = [SHARED + OWN[0], 1.5 * (SHARED + OWN[0]), SHARED + 1.3 * OWN[1], 3 * SHARED + OWN[2]]
    assert chosen([candidate(trial(number, each)) for number, each in enumerate(errors, 1)]) == [[1], [3]]


@pytest.mark.parametrize(
    ("config", "sizes", "most"),
    [
        (CONFIG, {}, selection.MOST_ENTRIES),
        (CONFIG.replace(limits=Limits(parameters=35)), {}, 3),
        (CONFIG.replace(limits=Limits(parameters=120), training=Training(cross_validation=True)), {}, 2),
        (CONFIG, {"trees": selection.MOST_TREES // 4}, 4),
    ],
)
def test_the_model_keeps_to_its_limits(config, sizes, most):
    candidates = [candidate(trial(number, each, **sizes)) for number, each in enumerate(OWN, 1)]
    assert len(chosen(candidates, config)) == most


def halves(first, second):
    rows = np.arange(len(first)) % 2
    pairs = enumerate((first, second))
    return [trial(2 + at, np.where(rows == at, own, np.nan), "final", 1, at) for at, own in pairs]


@pytest.mark.parametrize(("factors", "expected"), [((1.02, 1), [2, 3]), ((1.5, 1), [3]), ((1.5, 9), [1])])
def test_finals_displace_the_searchs_trial_unless_they_went_wrong(factors, expected):
    finals = halves(*(factor * SHARED for factor in factors))
    assert chosen([candidate(trial(1, SHARED), *finals)]) == [expected]


def test_on_few_rows_luck_does_not_take_most_of_the_votes():
    draws = np.random.default_rng(0).normal(size=(30, 9, 40))
    votes = [selection.greedy(3 * each[0] + each[1:]) for each in draws]
    assert np.mean([each.max() / each.sum() for each in votes]) < 0.35


def test_a_hopeless_majority_gets_no_vote_however_few_the_rows():
    assert selection.greedy(np.vstack([OWN[0, :50], 30 + OWN[1:4, :50] * 30])).tolist()[1:] == [0, 0, 0]


def test_finals_beyond_the_size_limit_are_left_out_and_not_their_candidate():
    large = candidate(trial(1, SHARED, parameters=1), *halves(SHARED, SHARED))
    assert [chosen([large], CONFIG.replace(limits=Limits(parameters=most))) for most in (15, 5)] == [
        [[2]],
        [[1]],
    ]


def test_a_leader_without_residuals_is_not_displaced_by_weaker_trials_that_have_them():
    old = trial(1, SHARED, "promotion")
    old.residuals = None
    assert chosen([candidate(old), candidate(trial(9, 2 * SHARED))]) == [[1]]
    assert chosen([candidate(old, *halves(SHARED, SHARED)), candidate(trial(9, 2 * SHARED))]) == [[2, 3]]


def test_the_weights_of_the_model_and_of_the_leaders_are_never_surplus():
    errors = [SHARED * (1 + number / 100) for number in range(39)] + [-2 * SHARED]
    candidates = [candidate(trial(number, each)) for number, each in enumerate(errors, 1)]
    votes = selection.ensemble(CONFIG, candidates)
    during, after = (
        set(selection.surplus(CONFIG, candidates, votes, searching=each)) for each in (True, False)
    )
    assert during and during < after and not after & {1, 2, 3, 4, 5, 40}
