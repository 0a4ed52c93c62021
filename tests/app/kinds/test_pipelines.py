import keyword

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from app.datasets.profile import TEST, TRAIN, VALIDATION
from app.kinds.table.network.input_names import VALID_NAME, input_names
from tests.support.networks import pipeline_of, table_pipeline

ROLE = np.repeat([TRAIN, VALIDATION, TEST], [40, 10, 10])
Y = np.arange(60) % 2
GENES = {"numeric_bins": 4}


def preprocessing(pipeline):
    inputs, stored = pipeline.raw_inputs()
    return keras.Model(inputs, pipeline.encode(stored, GENES))


def table(held_out_shift=0, **arrays):
    rng, shift = np.random.default_rng(0), held_out_shift * (ROLE != TRAIN)
    columns = {
        "number": np.where(shift * Y, np.nan, rng.normal(size=60) + shift),
        "time": 1.7e9 + np.arange(60.0),
        "day": 19_000 + rng.integers(0, 100, 60) + shift * 1.01,
        "city": np.where(shift * (ROLE == TEST), "Oslo", rng.choice(["Bern", "Cork", ""], 60)),
    }
    return table_pipeline(columns, Y, dates=["day"], role=ROLE, **arrays)


def array(kind, *shape):
    def make(held_out_shift):
        x = np.random.default_rng(0).normal(size=(60, *shape))
        x[ROLE != TRAIN] += held_out_shift
        return pipeline_of(kind, x, np.arange(60.0) + held_out_shift * (ROLE != TRAIN), role=ROLE)

    return make


@pytest.mark.parametrize("make", [table, array("vector", 3), array("image", 4, 4, 3), array("sequence", 9)])
def test_held_out_rows_have_no_say_in_the_scales(make):
    usual, shifted = make(0), make(1000)
    inputs = usual.raw(np.arange(60))
    np.testing.assert_array_equal(preprocessing(usual)(inputs), preprocessing(shifted)(inputs))
    np.testing.assert_array_equal(usual.targets({})[:40], shifted.targets({})[:40])


def test_raw_columns_are_encoded_as_they_were_in_training():
    pipeline = table(1000)
    encoded = preprocessing(pipeline)(pipeline.raw(np.arange(60))).numpy()
    np.testing.assert_allclose(encoded, pipeline.encoder(GENES)(pipeline.x), atol=1e-6)
    assert np.isfinite(encoded).all()
    assert len(np.unique(encoded[:, 1])) == 60, "each second of a Unix time is told apart"


def test_a_category_may_be_spelled_as_in_the_file():
    variants = {"variants_3": np.array(["CORK  ", "OSLO"]), "variant_categories_3": np.array([1, 2])}
    pipeline = table(1000, **variants)
    cities = tf.constant(["Cork", " CORK  ", "", "OSLO", "Rome"])
    encoded = preprocessing(pipeline)(pipeline.raw(np.zeros(5, int)) | {"city": cities}).numpy()
    cork, padded, gap, held_out, unseen = encoded[:, -2:].tolist()
    assert cork == padded != gap == held_out == unseen


@given(st.lists(st.text("aé_-. /1東", max_size=4) | st.sampled_from(["self", "class"]), unique=True))
def test_input_names_are_distinct_python_parameters(columns):
    names = input_names(columns)
    parameters = {name.replace("-", "_").replace(".", "_") for name in names}
    assert len(parameters) == len(columns) and all(map(VALID_NAME.fullmatch, names))
    assert not parameters & {"self", *keyword.kwlist}


@pytest.mark.parametrize(("shuffled", "expected"), [(True, [0]), (False, [])])
def test_whole_numbers_are_codes_only_if_their_order_says_nothing(shuffled, expected):
    rng = np.random.default_rng(0)
    value, effects = rng.integers(0, 16, 2000), np.sin(np.arange(16) / 2)
    y = (rng.permutation(effects) if shuffled else effects)[value] + rng.normal(0, 0.3, 2000)
    assert table_pipeline({"n": value}, y).with_effects == expected


def two_categories(interact):
    rng = np.random.default_rng(0)
    first, second = rng.integers(0, 15, (2, 3000))
    cells = rng.normal(size=(15, 15)) * interact + rng.normal(size=15) + rng.normal(size=(15, 1))
    columns = {"store_id": first, "shelf": np.where(second, second.astype(str), "")}
    return table_pipeline(columns, cells[first, second] + rng.standard_t(3, 3000))


@pytest.mark.parametrize("interact", [False, True])
def test_columns_are_crossed_only_if_they_interact(interact):
    assert len(two_categories(interact).crosses) == interact


def test_the_delivered_model_looks_up_the_crosses_that_training_saw():
    pipeline = two_categories(interact=True)
    rows, own = pipeline.splits.test, pipeline.effect_columns
    stored = keras.Model(*pipeline.raw_inputs())(pipeline.raw(rows)).numpy()
    learnt = pipeline.effects.features(pipeline.refit_rows(), np.arange(len(pipeline.refit_rows())) % 2)
    np.testing.assert_allclose(stored[:, own], learnt[rows], atol=1e-6)
    assert 0.85 < np.mean(stored[:, own[-1]] > 0) < 1


def test_a_forest_reads_a_large_tables_categories_by_their_effects(monkeypatch):
    pipeline = two_categories(interact=False)
    assert pipeline.tree_matrix({"categories": "one_hot"}, pipeline.sample).shape[1] == 18
    monkeypatch.setattr("app.kinds.table.network.pipeline.MOST_ONE_HOT_VALUES_FOR_TREES", 3000 * 13)
    assert pipeline.tree_matrix({"categories": "one_hot"}, pipeline.sample).shape[1] == 7
