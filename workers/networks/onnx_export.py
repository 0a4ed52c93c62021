"""A delivered model as ONNX, with the same inputs as in Keras. ONNX cannot cut free text into n-grams."""

import json
import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from onnx import helper
from tf2onnx.handler import tf_op

from app.errors import Invalid
from app.kinds.table.network.input_names import unused

OPSET = 18
ML_DOMAIN, ML_OPSET = "ai.onnx.ml", 2
METADATA_KEY = "neatwork"
OF_NGRAMS = ("split", "ngrams", "vocabulary")


@tf_op("Erfc")
class Erfc:
    """Exact GELU needs it, and ONNX has only Erf."""

    @classmethod
    def version_9(cls, graph: Any, node: Any, **_: Any) -> None:
        one = graph.make_const(tf2onnx.utils.make_name("one"), np.float32(1))
        erf = graph.make_node("Erf", [node.input[0]])
        node.type = "Sub"
        graph.replace_inputs(node, [one.output[0], erf.output[0]])


def save_onnx(model: keras.Model, description: dict[str, Any], path: Path) -> None:
    """Cutting the layers for text off adds nodes to `model`'s layers, after which Keras cannot save it."""
    lookups = {each.input.name: each for each in model.layers if isinstance(each, keras.layers.StringLookup)}
    sources = {x.name: lookups[x.name].output if x.name in lookups else x for x in model.inputs}
    taken = set(sources)
    sources = {name: x for name, x in sources.items() if x.dtype != "string"}
    ngrams: list[dict[str, Any]] = []
    for layer in (each for each in model.layers if isinstance(each, keras.layers.TextVectorization)):
        name, config = unused(f"ngrams_{len(ngrams)}", taken), layer.get_config()
        sources[name] = layer.output
        ngrams.append({"name": name, "input": layer.input.name} | {key: config[key] for key in OF_NGRAMS})
    converted = _convert(keras.Model(list(sources.values()), model.outputs[0]), unused("output", taken))
    for name, entry in zip(sources, converted.graph.input, strict=True):
        converted.graph.node.insert(0, _entrance(name, entry.name, lookups.get(name)))
        entry.name = name
        if name in lookups:
            entry.type.tensor_type.elem_type = onnx.TensorProto.STRING
    description = description | {"ngrams": ngrams} if ngrams else description
    if all(each.domain != ML_DOMAIN for each in converted.opset_import):
        converted.opset_import.append(helper.make_opsetid(ML_DOMAIN, ML_OPSET))
    helper.set_model_props(converted, {METADATA_KEY: json.dumps(description)})
    _check(converted)
    onnx.save(converted, path)


def _convert(model: keras.Model, output_name: str) -> Any:
    """The slash keeps these inputs' names apart from those of users' columns."""
    specs = [tf.TensorSpec(x.shape, x.dtype, f"input/{number}") for number, x in enumerate(model.inputs)]
    function = tf.function(lambda *xs: {output_name: model(list(xs), training=False)}, autograph=False)
    convert = partial(tf2onnx.convert.from_function, function, specs, opset=OPSET)
    # To survive an optimiser's failure, tf2onnx copies the graph before each, which doubles its time.
    os.environ["TF2ONNX_CATCH_ERRORS"] = "FALSE"
    with suppress(Exception):
        return convert()[0]
    del os.environ["TF2ONNX_CATCH_ERRORS"]
    return convert()[0]


def _entrance(name: str, target: str, lookup: Any) -> Any:
    """tf2onnx cannot read a lookup layer's table, so ONNX's own lookup takes its place."""
    if lookup is None:
        return helper.make_node("Identity", [name], [target])
    vocabulary = lookup.get_config()["vocabulary"]
    table = {"keys_strings": vocabulary, "values_int64s": range(1, len(vocabulary) + 1), "default_int64": 0}
    return helper.make_node("LabelEncoder", [name], [target], domain=ML_DOMAIN, **table)


def _check(converted: Any) -> None:
    """tf2onnx leaves in what it cannot convert, and only logs that."""
    try:
        onnx.checker.check_model(converted)
    except onnx.checker.ValidationError as error:
        cause = str(error).partition("\n")[0]
        raise Invalid(
            f"ONNX cannot express this model ({cause}). Use keras or savedmodel.", "format"
        ) from error
