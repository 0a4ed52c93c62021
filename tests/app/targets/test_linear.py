from itertools import islice

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import GammaRegressor, LogisticRegression, PoissonRegressor, Ridge, RidgeClassifier
from sklearn.svm import LinearSVC

from app.targets import linear
from app.targets.base import Objective

ROWS, L2 = 200, 0.5
rng = np.random.default_rng(0)
X = rng.normal(size=(ROWS, 6)).astype("float32")
SIGNAL = X[:, 0] - X[:, 4] / 2 + rng.normal(0, 0.5, ROWS)
WEIGHTS = rng.uniform(0.5, 1.5, ROWS)
PLAIN = {"fit_intercept": False, "tol": 1e-8}
PER_ROW = PLAIN | {"alpha": L2 / WEIGHTS.sum()}
MACHINE = LinearSVC(C=linear.MARGIN / 4 / L2 / linear.MARGIN**2, **PLAIN)
LOSSES = {LinearSVC: "hinge", RidgeClassifier: "squares"}


@pytest.mark.parametrize(
    ("objective", "y", "peer"),
    [
        ("l2", SIGNAL, Ridge(L2, **PLAIN)),
        ("binary", (SIGNAL > 0).astype(int), LogisticRegression(C=1 / L2, **PLAIN)),
        ("multiclass", np.digitize(SIGNAL, [-0.5, 0.5]), LogisticRegression(C=1 / L2, **PLAIN)),
        ("multiclass", np.digitize(SIGNAL, [-0.5, 0.5]), MACHINE),
        ("multiclass", np.digitize(SIGNAL, [-0.5, 0.5]), RidgeClassifier(2 * linear.MARGIN * L2, **PLAIN)),
        ("poisson", np.exp(SIGNAL / 2).round(), PoissonRegressor(**PER_ROW)),
        ("gamma", np.exp(SIGNAL / 2), GammaRegressor(**PER_ROW)),
    ],
)
def test_it_reaches_scikit_learns_weights_from_dense_and_sparse_blocks(objective, y, peer):
    expected = np.atleast_2d(peer.fit(X.astype(float), y, sample_weight=WEIGHTS).coef_).T
    expected *= linear.MARGIN if type(peer) in LOSSES else 1
    objectives = [Objective({"objective": objective}, y, WEIGHTS, list(range(expected.shape[1])))]
    slope = linear.slope_of(objectives, np.arange(ROWS), LOSSES.get(type(peer), "log"))
    *earlier, weights = islice(
        linear.descent([X[:, :2], sparse.csr_array(X[:, 2:])], slope, expected.shape[1], L2), 99
    )
    np.testing.assert_allclose(weights, expected, atol=0.03)
    assert len(earlier) < 40


def test_with_nothing_to_learn_it_ends_at_once():
    assert [each.tolist() for each in linear.descent([X[:, :1]], np.zeros_like, 1, L2)] == [[[0]]]
