import json
import re
from functools import cache
from random import Random

import keras
import numpy as np
import pytest
import tensorflow as tf

from app.errors import Invalid
from app.modules import standalone
from app.modules.declaration import complete
from app.modules.graph_layers import AGGREGATIONS, TRANSFORMATIONS, readout, res_gated_graph_conv
from app.modules.res_gated_graph_conv import ResGatedGraphConv
from tests.support.shared import SHARED, needs_shared

MODULE = ResGatedGraphConv({})
EDGES = np.array([[0, 1], [2, 1], [3, 1], [3, 1], [1, 2], [2, 2], [1, 3]], "int32")
"""With a duplicate, a loop, and no edge into node 0."""


def params(**given):
    return MODULE.space().sample(Random(0)) | {"dropout_flag": False} | given


@cache
def layer(inputs, outputs, *functions):
    x, edges = keras.Input((inputs,)), keras.Input((2,), dtype="int32")
    return keras.Model([x, edges], res_gated_graph_conv(x, edges, outputs, *functions))


def convolved(x, edges, matrices, *functions):
    model = layer(x.shape[1], len(matrices[0]), *functions)
    model.set_weights([np.concatenate(matrices).T])
    return model([x, edges]).numpy()


def by_the_formula(x, edges, matrices, aggregation):
    w1, w2, w3, w4 = matrices
    reduce = {"sum": np.sum, "avg": np.mean, "max": np.max, "min": np.min, "count": lambda m, axis: len(m)}
    rows = []
    for i in range(len(x)):
        messages = [w2 @ x[j] / (1 + np.exp(-w3 @ x[i] - w4 @ x[j])) for j, end in edges if end == i]
        rows.append(np.tanh(w1 @ x[i] + (reduce[aggregation](messages, axis=0) if messages else 0)))
    return np.array(rows)


@needs_shared
def test_matches_every_reference_case():
    cases = json.loads((SHARED / "graphs/res_gated_cases.json").read_text())["cases"]
    assert len(cases) > 100
    for case in cases:
        edges = np.array(case["edge_index"], "int32").reshape(2, -1).T
        matrices = [np.array(case[name]) for name in ("W1", "W2", "W3", "W4")]
        functions = [case[name] for name in ("gating_activation", "activation", "aggregation")]
        found = convolved(np.array(case["x"]), edges, matrices, *functions)
        np.testing.assert_allclose(found, case["expected"], rtol=0, atol=1e-5, err_msg=case["name"])


@pytest.mark.parametrize("aggregation", AGGREGATIONS)
def test_outputs_and_gradients_match_the_formula_and_its_finite_differences(aggregation):
    rng = np.random.default_rng(1)
    x, matrices, direction = rng.normal(size=(4, 3)), rng.normal(0, 0.5, (4, 2, 3)), rng.normal(size=(4, 2))
    found = convolved(x, EDGES, matrices, "sigmoid", "tanh", aggregation)
    np.testing.assert_allclose(found, by_the_formula(x, EDGES, matrices, aggregation), atol=1e-5)
    np.testing.assert_allclose(found[0], np.tanh(matrices[0] @ x[0]), atol=1e-5)

    model, features = layer(3, 2, "sigmoid", "tanh", aggregation), tf.Variable(x, dtype="float32")
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(model([tf.identity(features), tf.constant(EDGES)]) * direction)
    of_x, of_kernel = tape.gradient(total, [features, model.weights[0].value])
    for values, gradient in ((x, of_x.numpy()), (matrices, of_kernel.numpy().T.reshape(matrices.shape))):
        for index in np.ndindex(values.shape):
            totals = []
            for step in (1e-6, -2e-6, 1e-6):
                values[index] += step
                totals.append((by_the_formula(x, EDGES, matrices, aggregation) * direction).sum())
            assert gradient[index] == pytest.approx((totals[0] - totals[1]) / 2e-6, abs=1e-4)


TRANSFORMED = {
    "identity": [-2, 0.25, 0.75],
    "sigmoid": [0.119203, 0.562177, 0.679179],
    "tanh": [-0.964028, 0.244919, 0.635149],
    "signum": [0, 1, 1],
    "relu": [0, 0.25, 0.75],
    "leaky_relu": [-0.02, 0.25, 0.75],
    "leakyrelu": [-0.02, 0.25, 0.75],
    "lukasiewicz": [0.000010, 0.880797, 0.993307],
    "exp": [0.135335, 1.284025, 2.117],
    "sqrt": [np.nan, 0.5, 0.866025],
    "inverse": [-0.5, 4, 4 / 3],
    "reverse": [3, 0.75, 0.25],
    "log": [np.nan, -1.386294, -0.287682],
    "softmax": [0.038270, 0.363092, 0.598638],
    "sparsemax": [0, 0.25, 0.75],
    "norm": [-1.393466, 0.487713, 0.905753],
}


@pytest.mark.parametrize("name", TRANSFORMATIONS)
def test_each_transformation_works_in_either_letter_case(name):
    complete(ResGatedGraphConv.genes, {"activation": [name, name.upper()]}, "config")
    x, matrices = np.array([[-2, 0.25, 0.75]]), [np.eye(3)] * 4
    found = convolved(x, np.zeros((0, 2), "int32"), matrices, name, name.upper(), "SUM")
    np.testing.assert_allclose(found[0], TRANSFORMED[name], atol=1e-5)


@pytest.mark.parametrize("config", [{"activation": "transp"}, {"aggregation": "concat"}])
def test_functions_that_change_the_shape_are_refused(config):
    with pytest.raises(Invalid, match="is not one of"):
        complete(ResGatedGraphConv.genes, config, "config")


def test_letter_case_makes_no_distance():
    assert MODULE.space().distance(params(activation="RELU"), params(activation="relu")) == 0


def test_defaults_and_inferred_input_width():
    own = params(out_channels=5)
    assert (own["gating_activation"], own["activation"], own["aggregation"]) == ("sigmoid", "identity", "sum")
    assert standalone.build(MODULE, own, (7,), with_edges=True).count_params() == 4 * 7 * 5


def test_memory_does_not_grow_with_nodes_squared():
    nodes = 500_000
    edges = np.array([[0, nodes - 1]], "int32")
    found = convolved(np.ones((nodes, 1)), edges, np.ones((4, 1, 1)), "identity", "identity", "sum")
    assert (found[0, 0], found[-1, 0]) == (1, 3)


@pytest.mark.parametrize(("how", "expected"), [("sum", [-4, 5]), ("mean", [-2, 5]), ("max", [-1, 5])])
def test_readout_gives_a_row_for_each_graph(how, expected):
    x, graph = keras.Input((1,)), keras.Input((), dtype="int32")
    model = keras.Model([x, graph], readout(x, graph, how))
    assert model([np.array([[-1.0], [5], [-3]]), np.array([0, 1, 0])]).numpy().ravel().tolist() == expected


@needs_shared
def test_rules_read_as_neuralogic_prints_them():
    blocks = re.findall(r"^# in .*\n((?:.+\n){5})", (SHARED / "graphs/logic-form.txt").read_text(), re.M)
    other = params(out_channels=4, gating_activation="TANH", activation="relu", aggregation="AVG")
    assert [block.splitlines() for block in blocks] == [
        MODULE.rules(params(out_channels=2), 1, "h1", "h0", "_edge"),
        MODULE.rules(other, 3, "out", "features", "edge"),
    ]


def test_rules_spell_leaky_relu_as_neuralogics_parser_needs():
    rules = MODULE.rules(params(activation="LEAKY_RELU"), 1, "h1", "h0", "edge")
    assert rules[-1] == "h1/1 [transformation=leakyrelu]"


@pytest.mark.parametrize(
    ("field", "name"),
    [
        *(("output_name", name) for name in ("", "H1", "1h", "h 1", "h1\n", "h(X)", "hé", "_h")),
        *(("feature_name", name) for name in ("h1", "h1__gate")),
        *(("edge_name", name) for name in ("_", "__edge", "*edge", "_h0")),
    ],
)
def test_rules_refuse_what_is_no_predicate_of_its_own(field, name):
    names = {"output_name": "h1", "feature_name": "h0", "edge_name": "_edge", field: name}
    with pytest.raises(Invalid) as refusal:
        MODULE.rules(params(), 1, **names)
    assert refusal.value.field == field
