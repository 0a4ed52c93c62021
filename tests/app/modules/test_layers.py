import keras
import numpy as np
import pytest

from app.errors import Invalid
from app.modules.layers import LAYER, LAYERS, make_layer
from app.modules.values import as_json, check

SIZES = {
    "units": 3,
    "filters": 3,
    "kernel_size": 2,
    "pool_size": 2,
    "rate": 0.1,
    "stddev": 0.1,
    "activation": "relu",
}


def accepted(class_name, **config):
    check(spec := {"class_name": class_name, "config": config}, LAYER, "output_layers.0")
    return make_layer(spec)


@pytest.mark.parametrize("name", LAYERS)
def test_the_config_that_keras_writes_is_accepted(name):
    own = getattr(keras.layers, name)(**{key: SIZES[key] for key in LAYERS[name]["required"]})
    config = as_json(own.get_config())
    assert as_json(accepted(name, **config).get_config()) | {"name": own.name} == config


@pytest.mark.parametrize(("axis", "width"), [(-1, 4), (1, 5), ([1], 5), (2, 4)])
def test_batch_normalization_takes_an_axis(axis, width):
    layer = accepted("BatchNormalization", axis=axis)
    layer(np.ones((2, 5, 4)))
    assert layer.gamma.shape == (width,)


def test_initializers_regularizers_and_constraints_are_names_or_objects():
    layer = accepted(
        "Dense",
        units=2,
        kernel_initializer={"class_name": "Constant", "config": {"value": 3}},
        kernel_regularizer={"class_name": "L2", "config": {"l2": 0.5}},
        kernel_constraint={"class_name": "MaxNorm", "config": {"max_value": 1}},
        bias_constraint="non_neg",
    )
    layer(np.ones((1, 1)))
    assert float(sum(layer.losses)) == 9
    np.testing.assert_allclose(layer.kernel.constraint(layer.kernel), [[1, 1]], atol=1e-6)
    assert isinstance(layer.bias.constraint, keras.constraints.NonNeg)


@pytest.mark.parametrize("kind", ["initializer", "regularizer", "constraint"])
def test_every_listed_name_is_one_that_keras_knows(kind):
    for name in LAYERS["Dense"]["properties"][f"kernel_{kind}"]["else"]["enum"]:
        accepted("Dense", units=2, **{f"kernel_{kind}": name})(np.ones((1, 2)))


@pytest.mark.parametrize(
    ("name", "config", "field"),
    [
        ("BatchNormalization", {"axis": 0}, "axis"),
        ("Flatten", {"data_format": "channels_first"}, "data_format"),
        (
            "Dense",
            {"units": 2, "kernel_regularizer": {"class_name": "Lambda"}},
            "kernel_regularizer.class_name",
        ),
    ],
)
def test_what_cannot_work_is_refused_with_its_field(name, config, field):
    with pytest.raises(Invalid) as refusal:
        accepted(name, **config)
    assert refusal.value.field == f"output_layers.0.config.{field}"
