"""The estimators in scikit-learn's tools."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from neatwork import NeatworkClassifier, NeatworkRegressor
from tests.client.frames import customers
from tests.support.commands import TINY_SEARCH

pytestmark = pytest.mark.filterwarnings("ignore::neatwork.InputWarning")

X = customers()[["plan", "monthly spend", "joined"]]
STAYED = X["monthly spend"] > 30


@pytest.fixture
def tiny(client):
    return lambda kind: kind(candidates=1, options=TINY_SEARCH, client=client)


def test_a_classifier_keeps_a_frames_names_and_its_labels(tiny):
    y = STAYED.map({True: "stayed", False: "left"}).rename("Churn")
    model = tiny(NeatworkClassifier).fit(x := X.assign(unused=1), y)
    assert list(model.classes_) == model.job_.description["labels"] == ["left", "stayed"]
    assert model.score(x, y) > 0.9
    assert ((model.predict_proba(x)[:, 1] > 0.5) == STAYED).mean() > 0.9
    importance = pd.Series(model.feature_importances_, model.feature_names_in_)
    assert importance.idxmax() == "monthly spend" and importance["unused"] == 0


def test_labels_that_an_upload_would_merge_stay_apart(tiny):
    y = np.where(STAYED, "Yes", np.where(X["plan"] == "plus", "yes ", "no"))
    model = tiny(NeatworkClassifier).fit(X, y)
    assert set(model.predict(X)) == set(y) and model.score(X, y) > 0.8


def test_the_target_may_be_named_like_an_input(tiny):
    assert STAYED.name in X
    assert tiny(NeatworkClassifier).fit(X, STAYED).score(X, STAYED) > 0.9


def test_a_pipeline_is_cross_validated(tiny):
    encoder = make_column_transformer((OneHotEncoder(), ["plan"]), (StandardScaler(), ["monthly spend"]))
    pipeline = make_pipeline(encoder, tiny(NeatworkClassifier))
    assert cross_val_score(pipeline, X, STAYED, cv=2, scoring="roc_auc", error_score="raise").min() > 0.9


def test_a_regressor_follows_the_weighty_rows(tiny):
    x = np.random.default_rng(0).normal(size=(200, 2))
    weighty = np.arange(200) % 2 == 0
    y = np.where(weighty, 1, -1) * x[:, 1]
    model = tiny(NeatworkRegressor).fit(x, y, sample_weight=np.where(weighty, 100, 1))
    assert model.score(x[weighty], y[weighty]) > 0.8
    assert model.feature_importances_.argmax() == 1
