"""Data of which a slot holds a sample, and reads the rest from disk."""

import json
from dataclasses import replace

import keras
import numpy as np
import pytest

from app.datasets import npz
from app.datasets.compact import CompactTable, narrowest
from app.datasets.profile import Column
from app.datasets.splits import sampled
from app.kinds import feed
from app.kinds import pipeline as base
from app.search.config import JobConfig
from app.search.trial import Order
from tests.support.networks import DEFAULTS, TYPES, chain, pipeline_of
from workers.assignment import Assignment
from workers.ensemble import Ensemble, Part
from workers.evaluation import evaluate
from workers.forests import rows as forest_rows

ROWS, SAMPLE = 6000, 600
TRAINING = DEFAULTS.replace(sample_rows=SAMPLE, batch_size=64, epochs=2)
rng = np.random.default_rng(0)
X = np.column_stack(
    [rng.normal(size=(ROWS, 2)), rng.integers(40, size=(ROWS, 2)), rng.integers(30, size=ROWS)]
)
Y = (X[:, 0] + np.cos(X[:, 2] * 7) + np.sin(X[:, 4] * 5) > 0).astype(int)
X[rng.random(X.shape) < 0.02] = np.nan
COLUMNS = [
    *(Column(name=name, type="number") for name in "ab"),
    *(Column(name=name, type="category", categories=[f"v{n}" for n in range(40)]) for name in "cd"),
    Column(name="store_id", type="number"),
]
NETWORK = chain(("DenseDropout", {"units": 16, "activation": "relu"}), categories="both")
FOREST = chain(("Forest", {"leaves": 8, "leaf_rows": 5, "learning_rate": 0.3}))


@pytest.fixture
def table(tmp_path, monkeypatch):
    """It makes pipelines that read from disk."""
    monkeypatch.setattr(npz, "SMALL_BYTES", 0)
    npz.save(path := tmp_path / "data.npz", {"x": CompactTable(list(map(narrowest, X.T))), "y": Y})
    weight = np.random.default_rng(1).uniform(0.5, 2, ROWS)
    return lambda: pipeline_of(
        "table", npz.load(lambda: path.open("rb"))["x"], Y, COLUMNS, TRAINING, weight=weight
    )


def in_pieces(monkeypatch, values=4000):
    monkeypatch.setattr(base, "MOST_BYTES_HELD", 0)
    for module in (feed, forest_rows):
        monkeypatch.setattr(module, "VALUES_LOADED_AT_ONCE", values)


def assignment(pipeline, genome, rung, epochs=2, seconds=None, strategy="adaptive"):
    config = JobConfig(metric="accuracy", training=pipeline.fitting, strategy=strategy)
    order = Order(number=1, candidate=1, rung=rung, epochs=epochs, seconds=seconds, fold=0)
    return Assignment(pipeline, config, TYPES, genome, order)


@pytest.mark.parametrize("genome", [NETWORK, FOREST], ids=["network", "forest"])
def test_a_model_fed_in_pieces_is_the_one_that_held_its_rows(table, genome, monkeypatch):
    held = evaluate(assignment(table(), genome, "final", 20))
    in_pieces(monkeypatch)
    (pipeline, reads), read = (table(), []), npz.Mapped.__getitem__
    monkeypatch.setattr(npz.Mapped, "__getitem__", lambda x, rows: reads.append(len(rows)) or read(x, rows))
    trial, bag = evaluate(own := assignment(pipeline, genome, "final", 20))
    assert trial.fitness > 0.8, trial.error
    np.testing.assert_allclose(bag.outputs, held[1].outputs, atol=1e-3)
    assert 0 < max(reads) <= SAMPLE
    ensemble = Ensemble(pipeline, own.config, TYPES, [Part(genome, bag)])
    np.testing.assert_allclose(ensemble.predict(bag.rows), ensemble.validation[1].predictions, atol=1e-4)


def test_rows_outside_the_sample_are_stored_as_the_delivered_model_reads_them(table):
    pipeline = table()
    assert pipeline.codes and pipeline.with_effects and len(pipeline.sample) == SAMPLE
    others = np.setdiff1d(np.arange(ROWS), pipeline.sample)
    delivered = keras.Model(*pipeline.raw_inputs())
    np.testing.assert_allclose(pipeline.x[others], delivered(pipeline.raw(others)), atol=1e-6)
    assert not np.allclose(
        pipeline.x[pipeline.sample], delivered(pipeline.raw(pipeline.sample)), equal_nan=True
    )


def test_a_category_that_the_sample_lacks_counts_as_a_gap(table):
    (row, gap), x = np.setdiff1d(table().splits.train, table().sample)[:2], X.copy()
    x[[row, gap]] = [0, 0, 40, 1, 1], [0, 0, np.nan, 1, 1]
    columns = [each.model_copy(update={"categories": [*each.categories, "rare"]}) for each in COLUMNS]
    pipeline = pipeline_of("table", x, Y, columns, TRAINING)
    np.testing.assert_array_equal(pipeline.x[row], pipeline.x[gap])


def test_effects_tell_no_row_outside_the_sample_its_own_groups_target():
    group = np.arange(ROWS) // 30
    y = np.random.default_rng(0).integers(2, size=200)[group]
    columns = [Column(name="patient", type="category", categories=list(map(str, range(200))))]
    pipeline = pipeline_of("table", group[:, None].astype(float), y, columns, TRAINING, group=group)
    pipeline.varied[:] = True  # As if other values of the column were shared between groups.
    others = np.setdiff1d(pipeline.splits.train, pipeline.sample)
    assert not pipeline.x[others][:, pipeline.effect_columns].any()


def rows_seen(pipeline, monkeypatch, *arguments, **options):
    seen, load = [], feed.PieceFeed.load
    monkeypatch.setattr(feed.PieceFeed, "load", lambda own, rows: seen.append(rows) or load(own, rows))
    evaluate(assignment(pipeline, NETWORK, *arguments, **options))
    return np.unique(np.concatenate([rows.ravel() for rows in seen if rows.ndim == 2]))


def test_a_screening_learns_the_sample_and_a_final_or_classic_training_every_row(table, monkeypatch):
    in_pieces(monkeypatch)
    pipeline = table()
    np.testing.assert_array_equal(rows_seen(pipeline, monkeypatch, "screening"), pipeline.sample)
    np.testing.assert_array_equal(rows_seen(pipeline, monkeypatch, "final"), pipeline.final_fold(0).learnt)
    classic = rows_seen(pipeline, monkeypatch, "screening", epochs=1, strategy="classic")
    np.testing.assert_array_equal(classic, pipeline.splits.train)


def test_a_forest_takes_more_rows_as_far_as_its_length_time_and_memory_allow(table, monkeypatch):
    pipeline = table()

    def taken(*arguments):
        own = assignment(pipeline, FOREST, *arguments)
        rows = forest_rows.Rows(own, 0, pipeline.target.objectives(pipeline.truth))
        assert np.isin(rows.learnt, own.folds[0].learnt).all()
        return len(rows.learnt), round(rows.spare_length, 1)

    assert taken("screening", 2) == (SAMPLE, 1)
    assert taken("promotion", 8) == (4 * SAMPLE, 1)
    assert taken("promotion", 8, 6) == (2 * SAMPLE, 1)
    assert taken("playoff", 32) == (len(pipeline.splits.train), 2.5)
    monkeypatch.setattr(forest_rows, "MOST_BYTES", 100_000)
    assert SAMPLE < taken("playoff", 32)[0] < 2 * SAMPLE


def test_images_fed_in_pieces_are_augmented_as_held_ones_are(monkeypatch):
    images = np.random.default_rng(0).integers(0, 255, (400, 6, 6), "uint8")
    genome = chain(("ConvBlock", {"filters": 4, "depth": 1}), flip_flag=True, shift=0.2)

    def outputs():
        pipeline = pipeline_of("image", images, Y[:400], training=TRAINING)
        return evaluate(assignment(pipeline, genome, "promotion"))[1].outputs

    held = outputs()
    in_pieces(monkeypatch)
    np.testing.assert_allclose(outputs(), held, atol=1e-5)


def test_a_table_with_text_keeps_its_sample_and_held_out_rows_with_their_texts():
    texts = [f"row {at} says {'yes' if y else 'no'} é" for at, y in enumerate(Y)]
    columns = [Column(name="at", type="number"), Column(name="remark", type="text")]
    stored = np.frombuffer(json.dumps(texts).encode(), "uint8")
    x = np.column_stack([np.arange(float(ROWS))] * 2)
    whole = pipeline_of("table", x, Y, columns, texts_1=stored)
    pipeline = type(whole)(replace(whole.data, id="upload"), whole.splits, TRAINING)
    assert len(pipeline.splits.train) == SAMPLE and pipeline.data.id.startswith("upload/")
    assert pipeline.table[pipeline.splits.test, 0].tolist() == whole.splits.test.tolist()
    assert pipeline.test_rows_of_the_upload.tolist() == whole.splits.test.tolist()
    rows = pipeline.table[:, 0].astype(int)
    assert (pipeline.texts[1].tolist(), pipeline.y.tolist()) == ([texts[at] for at in rows], Y[rows].tolist())


def test_a_sample_has_every_class():
    y = np.r_[np.zeros(5000, int), 1, 2, 3]
    data = pipeline_of("vector", np.zeros((len(y), 1)), y).data
    rows = sampled(data, np.arange(len(y)), 50)
    assert len(np.unique(rows)) == 50 and set(y[rows]) == {0, 1, 2, 3}
