import pytest

from app.search.config import JobConfig, Training
from app.search.ranking import rank, replaces
from app.search.trial import Order, Trial


def test_longer_trials_come_before_screenings_and_then_the_score_decides():
    losses = [("promotion", 0.2), ("playoff", 0.3), ("promotion", 0.4), ("screening", 0.1)]
    trials = [
        Trial(Order(number=n, candidate=n, rung=rung, epochs=1), fitness=loss, loss=loss)
        for n, (rung, loss) in enumerate(losses)
    ]
    ranks = [rank(JobConfig(metric="rmse"), trial) for trial in trials]
    assert ranks == sorted(set(ranks))


@pytest.mark.parametrize(("category_effects", "first"), [(True, 1), (None, 0)])
def test_accuracy_is_ranked_by_the_loss_except_in_jobs_from_schema_0001(category_effects, first):
    config = JobConfig(metric="accuracy", training=Training(category_effects=category_effects))
    order = Order(number=1, candidate=1, rung="promotion", epochs=1)
    trials = [Trial(order, fitness=0.9, loss=0.28), Trial(order, fitness=0.7, loss=0.2)]
    assert min(trials, key=lambda trial: rank(config, trial)) is trials[first]


def result(score, refitted, metric="accuracy"):
    interval = [score - 0.03, score + 0.03]
    return {
        "metric": metric,
        "validation": score,
        "validation_interval": interval,
        "refitted": refitted,
    }


@pytest.mark.parametrize(
    ("new", "current", "expected"),
    [
        (result(0.89, False), result(0.88, True), False),
        (result(0.95, False), result(0.88, True), True),
        (result(0.87, True), result(0.88, True), False),
        (result(0.89, True), result(0.88, True), True),
        (result(0.87, True), result(0.88, False), True),
        (result(0.80, True), result(0.88, False), False),
        (result(0.50, True, "rmse"), result(0.40, True, "rmse"), False),
        (result(0.89, False), {"validation": 0.88}, False),
        (result(0.87, True), {"validation": 0.88}, True),
    ],
)
def test_only_a_better_model_takes_the_place_of_a_delivered_one(new, current, expected):
    assert replaces(new, current, refitted_by_default=True) == expected
