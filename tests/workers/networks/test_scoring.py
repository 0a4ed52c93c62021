import numpy as np
import pytest
from sklearn import metrics

from tests.support.networks import problem_of
from workers.networks import scoring

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 2))


@pytest.mark.parametrize("shares", [(0.9, 0.1), (0.6, 0.3, 0.1)])
def test_a_classifiers_report_agrees_with_scikit_learn(shares):
    problem = problem_of("vector", X, np.repeat(range(len(shares)), [round(200 * each) for each in shares]))
    y = problem.y[problem.splits.test]
    p = rng.dirichlet(np.ones(len(shares)), len(y))
    report = scoring.test_report(problem, p, "accuracy")
    assert report["test_metrics"] == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(y, p.argmax(1)),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, p.argmax(1)),
            "macro_f1": metrics.f1_score(y, p.argmax(1), average="macro"),
            "roc_auc": metrics.roc_auc_score(y, p[:, 1] if len(shares) == 2 else p, multi_class="ovr"),
            "log_loss": metrics.log_loss(y, p),
        }
    )
    assert report["confusion_matrix"]["counts"] == metrics.confusion_matrix(y, p.argmax(1)).tolist()
    assert report["baseline"] == pytest.approx(shares[0], abs=0.03)
    assert scoring.test_report(problem, p, "roc_auc")["baseline"] == 0.5


def test_a_regressions_report_agrees_with_scikit_learn():
    problem = problem_of("vector", X, rng.normal(5000, 100, 200))
    y = problem.y[problem.splits.test]
    p = y + rng.normal(0, 30, len(y))
    report = scoring.test_report(problem, p, "mae")
    assert report["test_metrics"] == pytest.approx(
        {
            "r2": metrics.r2_score(y, p),
            "rmse": metrics.root_mean_squared_error(y, p),
            "mae": metrics.mean_absolute_error(y, p),
        }
    )
    assert report["baseline"] == pytest.approx(np.abs(y - problem.y[problem.splits.train].mean()).mean())
    assert report["residuals"] == {"actual": y.tolist(), "predicted": p.tolist()}


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "macro_f1", "roc_auc", "log_loss"])
def test_a_split_of_one_class_and_a_certain_mistake_give_a_finite_score(metric):
    assert np.isfinite(scoring.measure(metric, np.array([1, 1]), np.array([[1.0, 0, 0], [0, 1, 0]])))
