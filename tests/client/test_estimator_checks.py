"""scikit-learn's own checks. Each fit is a job, so most run only with TEST_ALL_ESTIMATOR_CHECKS=1."""

import os

import pytest
from sklearn.utils.estimator_checks import estimator_checks_generator

from neatwork import NeatworkClassifier, NeatworkRegressor
from tests.support.commands import TINY_SEARCH
from tests.support.service import KEY

pytestmark = pytest.mark.filterwarnings("ignore::neatwork.InputWarning")

BY_ROWS = "Splits and batches are drawn by row, and the check has under 10 rows with a weight."
CANNOT_APPLY = {
    "NeatworkClassifier-check_sample_weight_equivalence_on_dense_data": BY_ROWS,
    "NeatworkClassifier-check_sample_weight_equivalence_on_sparse_data": BY_ROWS,
    "NeatworkRegressor-check_sample_weight_equivalence_on_dense_data": BY_ROWS,
    "NeatworkRegressor-check_sample_weight_equivalence_on_sparse_data": BY_ROWS,
    "NeatworkRegressor-check_fit2d_1feature": "Its two validation rows have one target, so there is no R².",
}
"""docs/python.md lists these too."""
WITHOUT_A_JOB = {
    "check_estimator_cloneable",
    "check_estimator_tags_renamed",
    "check_valid_tag_types",
    "check_estimator_repr",
    "check_no_attributes_set_in_init",
    "check_estimators_unfitted",
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_mixin_order",
    "check_parameters_default_constructible",
    "check_get_params_invariance",
    "check_set_params",
    "check_complex_data",
    "check_estimators_empty_data_messages",
    "check_supervised_y_no_nan",
    "check_classifiers_regression_target",
    "check_fit2d_1sample",
    "check_fit1d",
    "check_classifiers_one_label_sample_weights",
    "check_requires_y_none",
}


def cases():
    for kind in (NeatworkClassifier, NeatworkRegressor):
        for estimator, check in estimator_checks_generator(kind(candidates=1, options=TINY_SEARCH)):
            name = f"{kind.__name__}-{check.func.__name__}"
            if check.func.__name__ in WITHOUT_A_JOB or os.environ.get("TEST_ALL_ESTIMATOR_CHECKS"):
                excuse = pytest.mark.xfail(
                    name in CANNOT_APPLY, reason=CANNOT_APPLY.get(name, ""), strict=True
                )
                yield pytest.param(estimator, check, id=name, marks=excuse)


@pytest.mark.parametrize(("estimator", "check"), list(cases()))
def test_the_estimators_keep_scikit_learns_contract(estimator, check, embedded, home, monkeypatch):
    monkeypatch.setenv("NEATWORK_URL", embedded.url)
    monkeypatch.setenv("NEATWORK_API_KEY", KEY)
    check(estimator)
