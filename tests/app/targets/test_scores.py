import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics as reference

from app.datasets.profile import Profile, TargetProfile
from app.errors import Invalid
from app.search.config import Training
from app.targets.base import Truth
from app.targets.classes import METRICS, Classes, decided
from app.targets.intervals import Scored
from app.targets.quantity import Quantity


def classes(y, weighted=False):
    return Classes(TargetProfile(task="classification", labels=range(y.max() + 1)), Truth(y), weighted)


def quantity(y):
    return Quantity.fitted(TargetProfile(task="regression"), Truth(y), Training(loss="auto"))


@pytest.mark.parametrize("weights", [None, np.arange(1.0, 201)])
@pytest.mark.parametrize("shares", [(0.9, 0.1), (0.6, 0.3, 0.1)])
def test_metrics_of_classes_agree_with_scikit_learn(shares, weights):
    rng = np.random.default_rng(0)
    y = rng.choice(len(shares), 200, p=shares)
    p = rng.dirichlet(np.ones(len(shares)), 20)[rng.integers(0, 20, 200)]
    scores, truth = (p[:, 1], y) if len(shares) == 2 else (p, np.eye(3)[y])
    weighed = {"sample_weight": weights}
    assert {name: classes(y).measure(name, Truth(y, weights), p, {}) for name in METRICS} == pytest.approx(
        {
            "accuracy": reference.accuracy_score(y, p.argmax(1), **weighed),
            "balanced_accuracy": reference.balanced_accuracy_score(y, p.argmax(1), **weighed),
            "macro_f1": reference.f1_score(y, p.argmax(1), average="macro", **weighed),
            "roc_auc": reference.roc_auc_score(truth, scores, **weighed),
            "average_precision": reference.average_precision_score(truth, scores, **weighed),
            "log_loss": reference.log_loss(y, p, **weighed),
        }
    )


def test_average_precision_is_of_the_rarer_class():
    y, p = np.array([0, 1, 1, 1]), np.array([0.8, 0.9, 0.1, 0.2])
    assert classes(y).measure("average_precision", Truth(y), np.column_stack([p, 1 - p]), {}) == 0.5


@pytest.mark.parametrize("weights", [None, np.arange(1.0, 51)])
def test_metrics_of_a_quantity_agree_with_scikit_learn(weights):
    y, p = np.random.default_rng(0).normal(5000, 100, (2, 50))
    target = quantity(y)
    assert [
        target.measure(name, Truth(y, weights), p, {}) for name in ("r2", "rmse", "mae")
    ] == pytest.approx(
        [
            f(y, p, sample_weight=weights)
            for f in (reference.r2_score, reference.root_mean_squared_error, reference.mean_absolute_error)
        ]
    )


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", "balanced_accuracy", "macro_f1"])
def test_rows_of_one_class_get_no_made_up_score(metric):
    y = np.array([0, 0, 1])
    assert Scored(classes(y), metric, Truth(y[:2]), np.full((2, 2), 0.5), {}).on() is None


@pytest.mark.parametrize(
    ("counts", "default"),
    [
        ([700, 300], "accuracy"),
        ([4935, 65], "balanced_accuracy"),
        ([500, 480, 20], "macro_f1"),
        ([500, 499, 1], "accuracy"),
    ],
)
def test_the_default_metric_sees_a_rare_class(counts, default):
    profile = Profile(kind="table", task="classification", rows=1, shape=[1], class_counts=counts)
    assert Classes.traits(profile).default_metric == default


def test_a_metric_that_needs_a_class_in_each_split_is_refused_without():
    profile = Profile(kind="table", task="classification", rows=1, shape=[1], class_counts=[200, 2])
    with pytest.raises(Invalid, match="two classes with 3 rows each"):
        Classes.check_metric(profile, "roc_auc")


@pytest.mark.parametrize(
    ("smoothing", "weighted", "sharpened"), [(0.1, False, 1), (0, True, 1), (0.1, True, 1), (0, False, 3)]
)
def test_calibration_undoes_what_training_did_to_the_probabilities(smoothing, weighted, sharpened):
    rng = np.random.default_rng(0)
    true = expit(rng.normal(-4, 2.5, 20_000))
    y = (rng.random(len(true)) < true).astype(int)
    target = classes(y, weighted)
    learnt = np.column_stack([1 - true, true]) * (target.class_weights if weighted else 1)
    learnt = learnt / learnt.sum(1, keepdims=True) * (1 - smoothing) + smoothing / 2
    outputs = sharpened * np.log(learnt)
    p = target.predictions(outputs, smoothing, target.calibration(Truth(y), outputs, smoothing))
    assert np.abs(p[:, 1] - true).mean() < 0.006 and p[:, 1].min() < 0.005


def test_the_decision_shifts_only_where_the_metric_asks():
    rng = np.random.default_rng(0)
    true = expit(rng.normal(-5, 1.3, 20_000))
    y, p = (rng.random(len(true)) < true).astype(int), np.column_stack([1 - true, true])
    thresholds = {name: classes(y).decision(name, Truth(y), p)["threshold"] for name in METRICS}
    assert thresholds["accuracy"] == thresholds["log_loss"] == 0.5
    assert y.mean() / 2 < thresholds["balanced_accuracy"] < 2 * y.mean() < thresholds["macro_f1"] < 0.3
    decision = classes(y).decision("balanced_accuracy", Truth(y), p)
    np.testing.assert_array_equal(decided(p, decision), true > decision["threshold"])


@pytest.mark.parametrize(
    ("draw", "power"),
    [
        (lambda rng: rng.poisson(0.3, 999), 1),
        (lambda rng: rng.lognormal(7, 1.5, 999), 2),
        (lambda rng: rng.lognormal(7, 1, 999) * (rng.random(999) < 0.2), 1.5),
        (lambda rng: rng.normal(100, 10, 999), None),
        (lambda rng: rng.lognormal(0, 1, 999) - 1, None),
    ],
)
def test_the_loss_fits_the_target(draw, power):
    y = draw(np.random.default_rng(0)).astype(float)
    target = quantity(y)
    assert getattr(target, "power", None) == power
    assert (target.predictions(np.array([[-50.0]]), 0, {})[0] >= 0) == (y.min() >= 0)


@pytest.mark.parametrize(
    ("y", "powers"),
    [
        ([1, 2, 3], [None, 1, 2]),
        ([0, 2, 3], [None, 1, 1.5]),
        ([-1, 2, 3], [None] * 3),
        ([1e9, 1e9 + 5], [None] * 3),
    ],
)
def test_the_loss_gene_takes_a_logarithm_only_where_the_targets_allow(y, powers):
    y = np.array(y, float)
    targets = [quantity(y).with_loss(gene, Truth(y)) for gene in ("squared_error", "deviance", "gamma")]
    assert [getattr(target, "power", None) for target in targets] == powers


@pytest.mark.parametrize("group_size", [1, 10])
def test_the_interval_covers_the_true_score_also_where_rows_come_in_groups(group_size):
    rng, groups, covered = np.random.default_rng(0), np.arange(400) // group_size, 0
    for _ in range(60):
        y, right = (rng.random((2, 400))[:, groups] < [[0.5], [0.8]]).astype(int)
        low, high = Scored(classes(y), "accuracy", Truth(y), np.eye(2)[y ^ 1 ^ right], {}).interval(groups)
        covered += low < 0.8 < high
        assert high - low < 0.11 * group_size**0.5
    assert covered >= 53


def test_a_perfect_score_on_few_rows_leaves_doubt():
    y = np.arange(30) % 2
    low, high = Scored(classes(y), "accuracy", Truth(y), np.eye(2)[y], {}).interval(np.arange(30))
    assert 0.85 < low < 0.9 and high == 1
