import random
from copy import deepcopy
from random import Random

import keras
import numpy as np
import pytest
import tensorflow as tf

from app.modules import standalone
from app.tfne import round_with_step
from app.tfne.tensorflow_ops import SAME_IN_KERAS, TensorFlowOp, allow_on_keras_tensors
from tests.support.plugins import LeakyDense, RawOps

CONFIG = {
    "merge_method": [{"class_name": "Add", "config": {}}],
    "units": {"min": 8, "max": 512, "step": 1, "stddev": 50},
    "slope": {"min": 0.0, "max": 0.5, "step": 0.05, "stddev": 0.1},
}
X = np.random.default_rng(0).normal(size=(3, 4)).astype("float32")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((0.5, 0.1, 0.7, 0.1), 0.5),
        ((0.25, 0, 1, 0.1), 0.3),
        ((np.float64(21.9), 4, 32, 4), 20),
        ((99, 4, 32, 4), 32),
    ],
)
def test_round_with_step_is_exact_and_keeps_whole_numbers_whole(arguments, expected):
    assert repr(round_with_step(*arguments)) == repr(expected)


def test_global_generators_follow_the_seed_and_are_left_as_they_were():
    space = LeakyDense.as_module_type()(CONFIG).space()

    def lineage(seed, global_seed):
        random.seed(global_seed)
        np.random.seed(global_seed)
        rng = Random(seed)
        made = [parent := space.sample(rng), space.mutate(parent, 1.0, rng)]
        assert random.random() == Random(global_seed).random()
        assert np.random.rand() == np.random.RandomState(global_seed).rand()
        return made

    assert lineage(1, global_seed=5) == lineage(1, global_seed=6) != lineage(2, global_seed=5)


def test_what_a_class_writes_into_its_config_reaches_neither_the_job_nor_its_genes():
    class Stamping(LeakyDense):
        def __init__(self, **arguments):
            super().__init__(**arguments)
            self.merge_method["config"]["dtype"] = self.dtype

    module_type = Stamping.as_module_type()(config := deepcopy(CONFIG))
    params = module_type.sample(Random(0))
    assert (config, params["merge_method"]) == (CONFIG, CONFIG["merge_method"][0])
    assert module_type.merge([keras.Input((6,)), keras.Input((4,))], params).shape == (None, 4)


def test_a_class_that_lacks_a_method_is_refused_by_its_name():
    class Unfinished(LeakyDense.__base__):
        pass

    with pytest.raises(TypeError, match="create_crossover"):
        Unfinished.as_module_type()


def test_plain_callables_become_a_model_that_loads_without_running_stored_code(tmp_path):
    module_type = RawOps.as_module_type()(CONFIG)
    model = standalone.build(module_type, module_type.sample(Random(0)) | {"slope": 0.25}, (4,))
    model.save(tmp_path / "model.keras")
    kernel, bias = model.get_weights()
    hidden = X @ kernel + bias
    expected = np.concatenate([X, np.maximum(hidden, hidden / 4)], axis=1) / 2
    loaded = keras.saving.load_model(tmp_path / "model.keras", safe_mode=True)
    np.testing.assert_allclose(loaded(X), expected, atol=1e-5)


@pytest.mark.parametrize("name", sorted(SAME_IN_KERAS))
def test_common_functions_become_keras_operations_with_the_same_values(name):
    allow_on_keras_tensors()
    function, x = getattr(tf.nn, name, None) or getattr(tf.math, name), keras.Input((4,))
    model = keras.Model(x, function(x))
    assert not any(isinstance(operation, TensorFlowOp) for operation in model.operations)
    np.testing.assert_allclose(model(X), function(X), atol=1e-6)
