import json

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.metrics import log_loss, r2_score

from app.datasets.options import Options
from app.datasets.splits import split
from app.errors import Conflict, TooLarge
from app.kinds import uploads
from app.kinds.columns import Swaps
from app.kinds.registry import kind_named
from app.kinds.table.network import encoders
from app.search.config import JobConfig
from app.search.trial import Order
from app.settings import settings
from tests.support import published
from tests.support.graphs import follower_tables, zipped
from tests.support.networks import DEFAULTS, TYPES, chain, pipeline_of, table_pipeline
from tests.support.reviews import reviews
from tests.support.tables import read_table
from workers.assignment import Assignment
from workers.contributions import Walks, typical_values
from workers.ensemble import Ensemble, Part
from workers.evaluation import evaluate
from workers.explaining import effects, importance
from workers.explaining.at_delivery import Explainer
from workers.explaining.baseline import Baseline
from workers.explaining.on_request import Explanation
from workers.explaining.subject import Subject, sample

X = np.random.default_rng(0).normal(size=(5000, 40)).astype("float32")
NOISE = np.random.default_rng(1).normal(size=len(X))


def columns_of(pipeline):
    return kind_named(pipeline.profile.kind).columns(pipeline.profile)


def knowing(formula, x=X, noise=0.0):
    """A model that is the formula behind its target, and the sizes of its calls."""
    pipeline, calls = pipeline_of("vector", x, formula(x) + noise * NOISE), []
    swapped = columns_of(pipeline).swapper(pipeline.data)

    def run(swaps):
        calls.append(len(swaps))
        return formula(swapped(swaps)["x"])[:, None]

    return Subject(pipeline, columns_of(pipeline), run), calls


def by_column(subject, allowed):
    rows = subject.pipeline.splits.test[sample(len(subject.pipeline.splits.test))]
    measured = importance.measured(subject, rows, subject.unchanged(rows), allowed)
    return {each["column"]: (each["importance"], each["deviation"]) for each in measured}


def fitted(pipeline, module, epochs=10):
    config = JobConfig(metric="accuracy" if pipeline.profile.labels else "r2", training=pipeline.fitting)
    genome, order = chain(module), Order(number=1, candidate=1, rung="screening", epochs=epochs)
    _, bag = evaluate(Assignment(pipeline, config, TYPES, genome, order))
    return Ensemble(pipeline, config, TYPES, [Part(genome, bag)])


def explainer(ensemble):
    result = {"metric": ensemble.config.metric, "baseline": 0, "members": 1, "parameters": 1000}
    described = {"inputs": ensemble.pipeline.describe_inputs()}
    return Explainer(ensemble, ensemble.predict(ensemble.pipeline.splits.test), result, described)


@pytest.mark.parametrize("allowed", [2000, 100_000])
def test_importance_is_the_fall_in_r2_and_takes_few_calls_within_its_allowance(allowed):
    subject, calls = knowing(lambda x: 3 * x[:, 7] + 2 * x[:, 20], noise=3**0.5)
    found = by_column(subject, allowed)
    assert list(found)[:2] == ["x[7]", "x[20]"] and found["x[0]"] == (0, 0)
    for column, share in (("x[7]", 9 / 16), ("x[20]", 4 / 16)):
        mean, deviation = found[column]
        assert abs(mean - 2 * share) < 3 * deviation < 0.4 * mean
    assert sum(calls[1:]) <= allowed and len(calls) < 12


def test_a_column_that_is_seldom_set_is_found_with_few_predictions():
    flags = (X > 2.3).astype("float32")
    found = by_column(
        knowing(lambda x: 5 * x[:, 3] + x[:, 9], flags)[0], allowed=40 * importance.FEWEST_SWAPS
    )
    assert list(found)[:2] == ["x[3]", "x[9]"]
    assert abs(found["x[3]"][0] - 2) < 2 * found["x[3]"][1] < 2


def test_a_column_that_is_only_memorised_has_no_importance():
    pipeline = pipeline_of("vector", X[:, :2], X[:, 0] + NOISE)
    learnt = dict(zip(X[pipeline.refit_rows(), 1], NOISE[pipeline.refit_rows()], strict=True))
    swapped = columns_of(pipeline).swapper(pipeline.data)

    def run(swaps):
        return np.array([[signal + learnt.get(key, 0)] for signal, key in swapped(swaps)["x"]])

    subject, seen = Subject(pipeline, columns_of(pipeline), run), pipeline.splits.train[:500]
    on_training_rows = importance.measured(subject, seen, subject.unchanged(seen), 10_000)
    assert min(each["importance"] for each in on_training_rows) > 0.7
    found = by_column(subject, 10_000)
    assert found["x[0]"][0] > 0.7 and abs(found["x[1]"][0]) < 0.01


def test_a_forests_importance_is_measured_on_rows_that_it_did_not_learn():
    pipeline = table_pipeline({"signal": X[:600, 0], "noise": X[:600, 1]}, X[:600, 0] + NOISE[:600])
    ensemble = fitted(pipeline, ("Forest", {"leaf_rows": 2}))
    signal, noise = explainer(ensemble).for_the_result(10)["importance"]
    assert signal["column"] == "signal" and signal["importance"] > 0.5
    assert noise["importance"] < 2 * noise["deviation"]


def test_each_text_column_has_its_own_importance_as_the_saved_model_would_give_it(
    home, tmp_path, monkeypatch
):
    monkeypatch.setenv("NEATWORK_PRETRAINED_FOLDER", str(published.write(tmp_path / "weights")))
    settings.cache_clear()
    rows = [[other[1], *own] for own, other in zip(reviews(300), reviews(300, seed=1), strict=True)]
    rows[0][0] = "unrelated"
    data, _ = read_table(tmp_path, rows)
    pipeline = kind_named("table").pipeline()(data, split(data, 0), DEFAULTS)
    genes = {"l2": 0.01, "class_loss": "log", "encoder": "minilm", "tokens": 12, "words": 1, "characters": 0}
    ensemble = fitted(pipeline, ("Text", genes | {"columns": 0.25, "emphasis": 1}))
    found = explainer(ensemble)
    first, second, *_ = found.for_the_result(10)["importance"]
    assert first["column"] == "review text" and first["importance"] > 0.5 > 3 * second["importance"]
    assert not any(found.for_the_description()["typical_values"]["review text"])

    swaps, columns = Swaps(np.arange(40) // 4, np.arange(40) % 4, np.arange(40, 80)), columns_of(pipeline)
    described = {"inputs": pipeline.describe_inputs()} | ensemble.probes.described()
    saved = pipeline.runner(ensemble.model)(pipeline.model_inputs(described, columns.swapper(data)(swaps)))
    assert len(list(encoders.within(ensemble.model))) == 1
    np.testing.assert_allclose(ensemble.runner(columns, described)(swaps), saved, atol=2e-3)


def test_a_graphs_column_matters_through_the_neighbours(home, tmp_path):
    data, _ = uploads.read(zipped(tmp_path / "a.zip", follower_tables(300)), Options())
    pipeline = kind_named("graph").pipeline()(data, split(data, 0), DEFAULTS)
    module = ("ResGatedGraphConv", {"out_channels": 8, "activation": "tanh", "dropout_flag": False})
    found = explainer(fitted(pipeline, module, epochs=60)).for_the_result(10)
    team, age = found["importance"]
    assert team["column"] == "team" and team["importance"] > 1 > 10 * age["importance"]
    assert found["baselines"]["linear"] is None


def test_a_sequences_channels_have_importance():
    x = X[:400].reshape(400, 10, 4)
    named = table_pipeline(dict.fromkeys("abcd", NOISE[:400]), NOISE[:400]).profile.columns
    pipeline = pipeline_of("sequence", x, x[:, :, 2].mean(1), named)
    genes = {"l2": 0.01, "kernels": 60, "differences": 0, "excess": 1}
    found = explainer(fitted(pipeline, ("RandomKernels", genes)))
    assert found.for_the_result(10)["importance"][0]["column"] == "c" and not found.for_the_description()


@pytest.fixture(scope="module")
def signs():
    return explainer(fitted(pipeline_of("vector", X[:300, :4], (X[:300, 0] > 0).astype(int)), ("Forest", {})))


def test_what_does_not_fit_or_fails_is_left_out_and_the_rest_stays(signs, monkeypatch):
    assert signs.for_the_result(0.001) == {"baselines": {"constant": 0, "linear": None}}
    with monkeypatch.context() as patch:
        patch.setattr(Baseline, "score", lambda _: float("nan"))
        found = signs.for_the_result(10)
    assert found["baselines"]["linear"] is None and found["importance"][0]["column"] == "x[0]"
    monkeypatch.setattr(importance, "measured", lambda *_: 1 / 0)
    found = signs.for_the_result(10)
    assert "importance" not in found and found["baselines"]["linear"] > 0.85


def test_a_request_gets_what_can_be_computed_and_is_told_of_the_rest(signs):
    def unloadable():
        raise Conflict("The worker cannot load the model.")

    explanation = Explanation(signs.profile, signs.result, unloadable, lambda: signs.pipeline)
    found = explanation.completed(signs.curves())
    assert found["baselines"]["linear"] > 0.85 and found["thresholds"] and explanation.failed
    assert found["notes"] == ["Computing the columns' importance failed. The worker cannot load the model."]


def test_an_importance_that_would_outlast_its_request_is_not_begun(signs):
    huge = signs.result | {"parameters": 10**12}
    found = Explanation(signs.profile, huge, lambda: None, lambda: signs.pipeline).completed(signs.curves())
    (note,) = found["notes"]
    assert found["importance"] is found["effects"] is None and "too long" in note


def test_a_rare_class_is_judged_as_surely_as_the_deviation_says():
    def probabilities(x):
        return expit(np.outer(3 * x[:, 0] + 1.5 * x[:, 1] - 8, [-1, 1]))

    x = np.random.default_rng(2).normal(size=(25_000, 3)).astype("float32")
    pipeline = pipeline_of("vector", x, np.random.default_rng(3).binomial(1, probabilities(x)[:, 1]))
    swapped = columns_of(pipeline).swapper(pipeline.data)
    subject = Subject(pipeline, columns_of(pipeline), lambda swaps: probabilities(swapped(swaps)["x"]))
    thorough, hurried = by_column(subject, 30_000), by_column(subject, 600)
    assert pipeline.y.mean() < 0.02 and list(hurried) == ["x[0]", "x[1]", "x[2]"]
    (mean, deviation), (expected, _) = hurried["x[0]"], thorough["x[0]"]
    assert abs(mean - expected) < 2.5 * deviation and deviation < 0.4 * expected


def test_effect_curves_recover_a_known_shape_also_where_most_values_are_zero():
    x = np.column_stack([X[:, 0], np.maximum(X[:, 1] - 1.5, 0), X[:, 2]])
    subject, _ = knowing(lambda x: np.sin(2 * x[:, 0]) + 4 * x[:, 1] + x[:, 2], x)
    leading = [{"column": "x[0]"}, {"column": "x[1]"}]
    wave, ramp = effects.of_leading_columns(subject, leading, subject.pipeline.splits.test, 5000)
    for effect, shape in ((wave, lambda v: np.sin(2 * v)), (ramp, lambda v: 4 * v)):
        values = np.array(effect["values"])
        assert len(values) > 8 and (np.diff(values) > 0).all()
        assert np.ptp(effect["curves"][0]["means"] - shape(values)) < 1e-4


@pytest.mark.parametrize("classes", [False, True])
def test_the_linear_baseline_is_as_good_as_scikit_learns(classes):
    x, codes = X[:1500], np.arange(1500) % 30
    signal = x[:, 0] - 0.5 * x[:, 1] + np.sin(codes) + NOISE[:1500]
    y = np.digitize(signal, [0, 2.5]) if classes else 100 + signal
    pipeline = table_pipeline(
        {f"n{at}": 50 * own for at, own in enumerate(x.T)} | {"c": codes.astype(str)}, y
    )
    features, learnt, test = np.hstack([x, np.eye(30)[codes]]), pipeline.refit_rows(), pipeline.splits.test
    if classes:
        model = LogisticRegressionCV(scoring="neg_log_loss", l1_ratios=[0], use_legacy_attributes=False)
        expected = log_loss(y[test], model.fit(features[learnt], y[learnt]).predict_proba(features[test]))
    else:
        expected = r2_score(y[test], RidgeCV().fit(features[learnt], y[learnt]).predict(features[test]))
    assert Baseline(pipeline, "log_loss" if classes else "r2").score() == pytest.approx(expected, rel=0.03)


def walks_over(x):
    pipeline = pipeline_of("vector", x, NOISE)
    typical = typical_values(columns_of(pipeline), x, pipeline.input_rows())
    return Walks(columns_of(pipeline), json.loads(json.dumps({"typical_values": typical}))), typical


def test_contributions_are_exact_for_sums_and_split_a_product_evenly():
    walks, typical = walks_over(X[:, :5] + 10 * np.eye(5, dtype="float32")[0])
    effects, base = walks.effects(lambda c: (2 * c[0] + c[1] * c[2])[:, None], [13, 5, 5, 9, np.nan])
    assert effects[0, 0] == pytest.approx(2 * (13 - np.mean(typical["x[0]"]))) == pytest.approx(6, abs=0.2)
    assert effects[1:, 0] == pytest.approx([12.5, 12.5, 0, 0], abs=0.5)
    assert base + effects.sum() == pytest.approx(2 * 13 + 25)


def test_typical_values_follow_the_shares_and_are_none_of_the_rows():
    x = np.column_stack([X[:, :3], np.where(X[:, 3] > 0.67, np.nan, 1)])
    _, typical = walks_over(x)
    assert typical["x[3]"] == [1] * 9 + [None] * 3
    assert not set(zip(*list(typical.values())[:3], strict=True)) & set(map(tuple, x[:, :3].tolist()))


def test_the_wider_the_table_the_fewer_inputs_are_explained_at_once():
    walks, _ = walks_over(np.tile(X, 25))
    for targets, most in ((1, 30), (100, 3)):
        walks.check_count(most, targets)
        with pytest.raises(TooLarge, match=f"at most {most} "):
            walks.check_count(most + 1, targets)
