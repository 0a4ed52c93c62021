import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from app.evolution.state import Optimizer
from app.kinds.feed import Noise, RowFeed
from app.kinds.table.network.number_encoding import with_learnt_scales
from workers.networks import updates
from workers.networks.program import Recipe, program_for

ROWS, BATCH, RATE = 48, 8, 0.01
ADAM = {"beta_1": 0.8, "beta_2": 0.99, "epsilon": 1e-5}
OPTIMIZERS = {
    "SGD": ("SGD", {"momentum": 0.9}),
    "Nesterov": ("SGD", {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
    "Adam": ("Adam", ADAM),
    "AdamW": ("AdamW", ADAM | {"weight_decay": 0.3}),
    "RMSprop": ("RMSprop", {"rho": 0.8, "momentum": 0.5, "epsilon": 1e-5}),
    "AMSGrad, not fused": ("Adam", ADAM | {"amsgrad": True}),
    "clipped, not fused": ("SGD", {"momentum": 0.5, "clipnorm": 0.1}),
}


def optimizer_named(name):
    class_name, config = OPTIMIZERS[name]
    return Optimizer(class_name=class_name, config=config | {"learning_rate": RATE})


def functional(shape, *stack):
    x = inputs = keras.Input(shape)
    for layer in stack:
        x = layer(x)
    return keras.Model(inputs, x)


def plain(width=7):
    return functional([5], layers.Dense(width, "silu"), layers.Dense(3))


def normalised():
    hidden = layers.Dense(7, use_bias=False), layers.BatchNormalization(), layers.Activation("tanh")
    return functional([5], *hidden, layers.Dense(3))


def convolutional():
    hidden = layers.Conv2D(4, 3, use_bias=False), layers.BatchNormalization(momentum=0.8), layers.ReLU()
    return functional([6, 5, 2], *hidden, layers.Flatten(), layers.Dense(3))


def data_for(model):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(ROWS, *model.input_shape[1:])).astype("float32"), rng.integers(0, 3, ROWS)
    return x, y, RowFeed(tf.constant(x), y, functional(x.shape[1:], layers.Identity()))


def assert_matches_fit(model, optimizer, x, y, feed, class_weights=None):
    twin, initial = keras.models.clone_model(model), model.get_weights()
    twin.set_weights(initial)
    twin.compile(updates.keras_optimizer(optimizer), keras.losses.SparseCategoricalCrossentropy(True))
    row_weights = None if class_weights is None else class_weights[y]
    twin.fit(x, y, BATCH, epochs=2, shuffle=False, sample_weight=row_weights, verbose=0)

    program = program_for(model, feed, Recipe(optimizer, 0, row_weights))
    batches = np.arange(ROWS).reshape(-1, BATCH)
    for epoch in range(2):
        program.train(batches, np.full(len(batches), RATE), epoch * len(batches))
    for ours, theirs, before in zip(program.weights(), twin.get_weights(), initial, strict=True):
        assert np.abs(theirs - before).max() > 2e-4
        np.testing.assert_allclose(ours, theirs, atol=2e-5)
    np.testing.assert_allclose(program.outputs(np.arange(ROWS)), twin(x), atol=2e-4)
    return program


@pytest.fixture(autouse=True)
def seeded():
    keras.utils.set_random_seed(0)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_weights_match_fit_with_batch_normalization(name):
    model = normalised()
    assert_matches_fit(model, optimizer_named(name), *data_for(model))


def test_weights_match_fit_with_convolutions_and_class_weights():
    model = convolutional()
    assert_matches_fit(model, optimizer_named("Adam"), *data_for(model), np.array([0.5, 1, 3]))


def scaled(width=7):
    return functional([5], with_learnt_scales, layers.Dense(width, "silu"), layers.Dense(3))


@pytest.mark.parametrize("make", [plain, scaled])
def test_a_reused_trace_matches_fit_at_another_width(make):
    data = data_for(make())
    programs = [assert_matches_fit(make(width), optimizer_named("AdamW"), *data) for width in (7, 12)]
    assert programs[0] is programs[1]


def test_dropout_drops_its_share_keeps_the_mean_and_changes_with_each_step():
    key = tf.constant([1], tf.uint64)
    first, second = (Noise(key, step).dropout_mask([200, 201], 0.3).numpy() for step in (0, 1))
    assert (first == 0).mean() == pytest.approx(0.3, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.02)
    assert ((first == 0) & (second == 0)).mean() == pytest.approx(0.09, abs=0.01)
