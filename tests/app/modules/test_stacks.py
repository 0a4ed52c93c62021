import json
from random import Random

import pytest

from app.errors import Invalid
from app.modules import stacks
from tests.support.tfne import EXAMPLES

BOTTLENECK = json.loads((EXAMPLES / "bottleneck.json").read_text())["module_types"]["Bottleneck"]


def dense(**config):
    return {"class_name": "Dense", "config": config}


@pytest.mark.parametrize(("flag", "count"), [(True, 3), (False, 2)])
def test_genes_fill_arguments_and_a_flag_switches_its_layer(flag, count):
    module_type = stacks.define("Bottleneck", BOTTLENECK, "definition")(
        {"narrow": 12, "normalize_flag": flag}
    )
    layers = module_type.layers(module_type.space().sample(Random(0)))
    assert (len(layers), layers[0].units) == (count, 12)


@pytest.mark.parametrize(
    ("genes", "layer", "field", "cause"),
    [
        ({}, {"class_name": "Lambda"}, "layers.0.class_name", "not a known layer"),
        ({}, dense(units=4, activation="os.system"), "layers.0.config.activation", "is not one of"),
        ({}, dense(units=4) | {"module": "os"}, "layers.0", "'module' was unexpected"),
        ({}, dense(unit=4), "layers.0.config.unit", "mean 'units'"),
        ({}, dense(), "layers.0.config", "'units' is a required"),
        ({"width": 4}, dense(units="$widht"), "layers.0.config.units", "mean 'width'"),
        ({"width": [4, 10**6]}, dense(units="$width"), "genes.width", "greater than the maximum"),
        ({"spare": 1}, dense(units=4), "genes.spare", "No layer uses it"),
        ({"on": True}, dense(units=4) | {"when": "on"}, "layers.0.when", "ends in _flag"),
    ],
)
def test_a_bad_definition_is_refused_with_its_field(genes, layer, field, cause):
    with pytest.raises(Invalid, match=cause) as raised:
        stacks.define("Mine", {"genes": genes, "layers": [layer]}, "definition")
    assert raised.value.field == f"definition.{field}"


def test_a_definition_cannot_take_an_installed_name():
    with pytest.raises(Invalid, match="installed"):
        stacks.define("DenseDropout", BOTTLENECK, "definition", taken=["DenseDropout"])
