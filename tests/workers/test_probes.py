import keras
import numpy as np
import onnxruntime
import pytest

from app.datasets.splits import split
from app.kinds.registry import kind_named
from app.kinds.table.network.ngrams import NGrams, terms
from app.search.config import JobConfig, Limits
from app.search.trial import Order
from app.settings import settings
from app.store import files
from tests.support import published
from tests.support.networks import DEFAULTS, TYPES, chain, pipeline_of
from tests.support.reviews import reviews
from tests.support.tables import read_table
from workers.assignment import Assignment, TooLarge
from workers.ensemble import Ensemble, Part
from workers.evaluation import evaluate
from workers.networks.onnx_export import save_onnx
from workers.probes.chunks import Chunks
from workers.probes.random_kernels import RandomKernels

rng = np.random.default_rng(0)
CLASSES = np.arange(150) % 3
WAVES = np.sin(np.arange(40) * (0.3 + 0.2 * CLASSES[:, None]) + rng.uniform(0, 6, (150, 1)))
SEQUENCES = np.dstack([WAVES, rng.normal(size=WAVES.shape)]).astype("float32")
SEQUENCES[np.arange(40) >= rng.integers(25, 41, (150, 1))] = np.nan
IMAGES = (rng.integers(0, 90, (150, 20, 30, 3)) + 160 * np.eye(3)[CLASSES][:, None, None]).astype("uint8")
HEAD = {"l2": 0.01, "class_loss": "log"}
KERNELS = ("RandomKernels", HEAD | {"kernels": 60, "differences": 1, "excess": 1})
BACKBONE = ("Backbone", HEAD | {"backbone": "dinov2_small", "side": 42})
TUNED = (
    "TunedBackbone",
    {"backbone": "dinov2_small", "side": 42, "l2": 10, "blocks": 1, "learning_rate": 0.001},
)
TEXT = HEAD | {"encoder": "minilm", "tokens": 12, "words": 1, "characters": 1, "columns": 0.25, "emphasis": 1}


@pytest.fixture(autouse=True)
def _weights(home, monkeypatch, tmp_path):
    monkeypatch.setenv("NEATWORK_PRETRAINED_FOLDER", str(published.write(tmp_path / "weights")))
    settings.cache_clear()


def table(folder, rows, training=DEFAULTS, **options):
    data, _ = read_table(folder, rows, **options)
    return kind_named("table").pipeline()(data, split(data, 0), training)


def fitted(pipeline, module, limits=None, **given):
    metric = "accuracy" if pipeline.profile.labels else "r2"
    config = JobConfig(metric=metric, training=pipeline.fitting, limits=limits or Limits())
    genome, order = chain(module), Order(number=1, candidate=1, rung="screening", epochs=10)
    trial, bag = evaluate(Assignment(pipeline, config, TYPES, genome, order, **given))
    return trial, bag and Ensemble(pipeline, config, TYPES, [Part(genome, bag)])


CASES = {
    "sequences": lambda _: (pipeline_of("sequence", SEQUENCES, CLASSES), KERNELS),
    "counts": lambda _: (pipeline_of("sequence", SEQUENCES[..., 0], 9.0**CLASSES), KERNELS),
    "photos": lambda _: (pipeline_of("image", IMAGES, CLASSES), BACKBONE),
    "grey photos": lambda _: (pipeline_of("image", IMAGES[..., 0], CLASSES // 2 + CLASSES % 2), BACKBONE),
    "tuned": lambda _: (pipeline_of("image", IMAGES, CLASSES), TUNED),
    "text": lambda folder: (table(folder, reviews(300)), ("Text", TEXT)),
    "text in a forest": lambda folder: (table(folder, reviews(300)), ("Forest", {"leaf_rows": 5})),
}


@pytest.mark.parametrize("case", CASES)
def test_the_saved_model_gives_what_was_scored(case, tmp_path):
    pipeline, module = CASES[case](tmp_path)
    trial, ensemble = fitted(pipeline, module)
    assert trial.fitness > 0.8, trial.error
    rows = pipeline.splits.test
    inputs = pipeline.raw(rows)
    for each in ensemble.probes.costly:
        inputs = inputs | further if (further := each.further_inputs(rows)) else inputs
    ensemble.model.save(tmp_path / "model.keras")
    outputs = keras.saving.load_model(tmp_path / "model.keras")(inputs).numpy()
    np.testing.assert_allclose(pipeline.target.from_model(outputs), ensemble.predict(rows), 2e-3, 1e-3)
    if module[0] != "Forest":  # Its texts' effects have learnt the validation rows since.
        known, scored = ensemble.validation
        np.testing.assert_allclose(ensemble.predict(known), scored.predictions, 1e-3, 1e-4)


@pytest.mark.parametrize("case", ["sequences", "photos", "tuned"])
def test_onnx_agrees(case, tmp_path):
    pipeline, module = CASES[case](tmp_path)
    model, x = fitted(pipeline, module)[1].model, pipeline.x[:9].astype("float32")
    expected = model(x).numpy()
    save_onnx(model, {}, tmp_path / "model.onnx")
    (outputs,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"x": x})
    np.testing.assert_allclose(outputs, expected, atol=1e-3)


def test_tuning_starts_as_the_linear_probe_and_improves_on_it():
    pipeline = pipeline_of("image", IMAGES, CLASSES)
    probe = fitted(pipeline, ("Backbone", BACKBONE[1] | {"l2": 10}))[0]
    still, tuned = (
        fitted(pipeline, (TUNED[0], TUNED[1] | {"learning_rate": rate}))[0] for rate in (1e-9, 1e-3)
    )
    start, *ends = (each.curve[-1]["validation_loss"] for each in (probe, still, tuned))
    assert ends[0] == pytest.approx(start, rel=1e-3) and ends[1] < 0.8 * start


def test_padding_does_not_count_in_a_sequences_features():
    longer = np.pad(SEQUENCES, [(0, 0), (0, 60), (0, 0)], constant_values=np.nan)
    pipeline = pipeline_of("sequence", longer, CLASSES)
    run, x = RandomKernels(pipeline, 16, False).model(), np.full((2, 100, 2), np.nan, "float32")
    x[0, :30], x[1, 50:80] = SEQUENCES[0, :25].repeat(2, 0)[:30], SEQUENCES[0, :25].repeat(2, 0)[:30]
    first, moved = run(x).numpy()
    np.testing.assert_allclose(first, moved, atol=1e-3)
    assert first.std() > 0.1


def test_a_replay_takes_as_many_steps_on_each_fold_as_the_clock_allowed():
    pipeline = pipeline_of("sequence", SEQUENCES, CLASSES, training=DEFAULTS.replace(cross_validation=True))
    whole, hurried = (fitted(pipeline, KERNELS, ends_at=ends_at)[0] for ends_at in (None, 1e-9))
    assert hurried.epochs == 1 < whole.epochs
    for trial in (whole, hurried):
        assert fitted(pipeline, KERNELS, pace=trial.pace)[0].loss == trial.loss


def test_the_limits_count_a_probes_own_weights_and_not_the_pretrained_ones():
    pipeline = pipeline_of("image", IMAGES, CLASSES)
    assert fitted(pipeline, BACKBONE, Limits(parameters=99, flops=192))[0].parameters == 99
    assert fitted(pipeline, BACKBONE, Limits(parameters=98))[0].failure == "too_large"


def test_chunks_are_computed_once_and_survive_a_slot_that_stops():
    computed = []

    def run(rows):
        computed.extend(rows)
        return rows[:, None] * 2.0

    def stop():
        if len(computed) >= 30:
            raise KeyboardInterrupt

    def chunks(dataset="a"):
        return Chunks(dataset, "key", np.random.default_rng(0).permutation(100), 0.05, lambda: run)

    with pytest.raises(KeyboardInterrupt):
        chunks().complete(stop)
    with pytest.raises(TooLarge, match="need 4 s more"):
        chunks().complete(stop, 3, alone=True)
    assert chunks().matrix()[:, 0].tolist() == chunks().matrix()[:, 0].tolist() == list(range(0, 200, 2))
    assert len(computed) == 100
    files.remove(files.dataset_folder("a"))
    assert chunks().matrix().shape == (100, 1) and len(computed) == 200


@pytest.mark.parametrize("unit", ["words", "characters"])
def test_the_vocabulary_holds_the_terms_that_keras_finds_but_none_of_one_row_alone(unit):
    texts = ["It's ÜBER-good,\ttoo\u00a0good!\n", "很好 a\0b", "", "x"]
    ngrams = NGrams(np.array([*texts, *texts, "my secret"], object), np.arange(9), unit, 1000)
    for text, row in zip(texts, ngrams.matrix.toarray(), strict=False):
        found = {ngrams.vocabulary[at] for at in np.flatnonzero(row[1:])}
        assert found == {term for term in terms(text, unit) if "\0" not in term}
    assert not set(ngrams.vocabulary) & terms("secret", unit)


def test_a_new_category_is_judged_by_its_spelling(tmp_path):
    def jobs(count):
        ranks, pick = {"Senior": 9, "Sr.": 9, "Junior": 3, "Jr": 3}, np.random.default_rng(count)
        titles = [f"{pick.choice(list(ranks))} clerk {pick.integers(90)}" for _ in range(count)]
        return [["title", "pay"], *([each, ranks[each.split()[0]] + pick.random()] for each in titles)]

    new = [["title", "pay"], *([f"{title} (acting)", pay] for title, pay in jobs(50)[1:])]
    errors = {}
    for types in ({}, {"title": "category"}):
        pipeline = table(tmp_path, jobs(500), test=new, column_types=types, split="random")
        rows, ensemble = pipeline.splits.test, fitted(pipeline, ("Forest", {"leaf_rows": 5}))[1]
        errors[bool(types)] = abs(ensemble.predict(rows) - pipeline.y[rows]).mean()
    assert errors[False] < 1 < 2 < errors[True]


def test_no_fold_sees_the_effect_of_its_own_texts(tmp_path):
    rows, pick = reviews(400), np.random.default_rng(0)
    rows = [rows[0], *([*row[:3], pick.choice(["liked", "disliked"])] for row in rows[1:])]
    pipeline = table(tmp_path, rows, DEFAULTS.replace(cross_validation=True))
    assert fitted(pipeline, ("Forest", {"leaf_rows": 5}))[0].fitness < 0.6
