import numpy as np
import pytest
from sklearn import metrics as reference

from app.targets import class_reports
from app.targets.base import Truth

SECOND, LUCK = np.random.default_rng(0).random((2, 20_000))
Y = (LUCK < SECOND).astype(int)


def test_a_class_that_is_never_predicted_or_never_seen_has_no_share_for_that():
    found = class_reports.by_class(
        "abc", Truth(np.array([0, 0, 1]), np.array([3, 1, 1])), np.array([0, 2, 0])
    )
    assert [list(each.values()) for each in found] == [
        ["a", 0.75, 0.75, 2],
        ["b", None, 0, 1],
        ["c", 0, None, 0],
    ]


def test_calibration_shows_overconfidence():
    def gaps(second):
        bins = class_reports.calibration_bins(Truth(Y), np.column_stack([1 - second, second]))
        assert [each["rows"] for each in bins] == [2000] * 10
        return np.array([each["predicted"] - each["observed"] for each in bins])

    bold = gaps(SECOND**3 / (SECOND**3 + (1 - SECOND) ** 3))
    assert np.abs(gaps(SECOND)).max() < 0.03 and bold[2] < -0.15 and bold[7] > 0.15


def test_among_more_classes_calibration_is_of_the_likeliest():
    probabilities = np.tile([[0.1, 0.1, 0.8], [0.5, 0.3, 0.2]], (20, 1))
    bins = class_reports.calibration_bins(Truth(np.tile([2, 0, 2, 1], 10)), probabilities)
    assert [list(each.values()) for each in bins] == [[0.5, 0.5, 20], [pytest.approx(0.8), 1, 20]]


def test_thresholds_agree_with_scikit_learn():
    table = class_reports.thresholds(Truth(Y), SECOND, 0.1234)
    (own,), chosen = [each for each in table if each["threshold"] == 0.1234], SECOND > 0.1234
    names = ("true_negatives", "false_positives", "false_negatives", "true_positives")
    assert [own[name] for name in names] == reference.confusion_matrix(Y, chosen).ravel().tolist()
    assert own["precision"] == pytest.approx(reference.precision_score(Y, chosen))
    assert own["recall"] == pytest.approx(reference.recall_score(Y, chosen))


@pytest.mark.parametrize(
    ("own", "ends"), [(0.5, (0.01, 0.99)), (0.004, (0.001, 0.99)), (0.99, (0.01, 0.999))]
)
def test_a_rare_class_gets_finer_thresholds(own, ends):
    steps = [each["threshold"] for each in class_reports.thresholds(Truth(Y), SECOND, own)]
    assert (steps[0], steps[-1]) == ends and steps == sorted(set(steps))
