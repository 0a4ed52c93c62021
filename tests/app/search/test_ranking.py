import pytest

from app.search.ranking import replaces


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
