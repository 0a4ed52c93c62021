from random import Random

import numpy as np
import pytest

from app.evolution import codeepneat
from app.evolution.graph import Graph
from app.modules.layers import ADD, CONCATENATE
from app.search.config import JobConfig, Limits
from tests.support.evolution import generations, make_rules
from tests.support.networks import TYPES, chain, pipeline_of
from workers.assignment import TooLarge
from workers.networks.assembly import assemble

CONFIG = JobConfig(metric="accuracy")


def pipeline(kind, *shape):
    return pipeline_of(kind, np.random.default_rng(0).normal(size=(30, *shape)), np.arange(30) % 3)


def diamond(left, right, last):
    genome = chain(left, right, last)
    graph = Graph.of({1: None, 3: 1, 4: 2, 2: 3}, dict.fromkeys([(1, 3), (1, 4), (3, 2), (4, 2)], True))
    return genome.replace(blueprint=genome.blueprint.replace(graph=graph))


def merged_shape(network, merge):
    last = next(node for node in network.diagram["nodes"] if node["id"] == 2)
    return next(
        layer["output_shape"] for layer in last["layers"] if layer["class_name"] == merge["class_name"]
    )


@pytest.mark.parametrize(("merge", "shape"), [(ADD, [8]), (CONCATENATE, [32])])
def test_dense_branches_are_downsampled_only_where_the_merge_needs_it(merge, shape):
    parts = [("DenseDropout", {"units": units, "merge_method": merge}) for units in (8, 24, 16)]
    assert merged_shape(assemble(pipeline("vector", 5), diamond(*parts), CONFIG, TYPES), merge) == shape


@pytest.mark.parametrize(("merge", "shape"), [(ADD, [6, 3, 8]), (CONCATENATE, [6, 3, 24])])
def test_a_dense_and_a_pooled_branch_merge_on_images_that_are_not_square(merge, shape):
    pooled = "Conv2DMaxPool2DDropout", {"filters": 8, "padding": "same", "max_pool_flag": True}
    dense = "DenseDropout", {"units": 16, "merge_method": merge}
    network = assemble(pipeline("image", 12, 7, 3), diamond(pooled, dense, dense), CONFIG, TYPES)
    assert merged_shape(network, merge) == shape


@pytest.mark.parametrize(
    ("kind", "shape", "types"),
    [
        ("vector", [5], ["DenseDropout", "DenseBlock", "LayerGraph"]),
        ("image", [40, 28, 1], ["DenseDropout", "Conv2DMaxPool2DDropout", "ConvBlock", "LayerGraph"]),
        ("sequence", [20, 2], ["Conv1DBlock", "LayerGraph"]),
    ],
)
def test_bred_genomes_of_mixed_types_build_and_report_their_size(kind, shape, types):
    rules, rng, data = make_rules(blueprints=4, types=types), Random(0), pipeline(kind, *shape)
    *_, state = generations(rules, 5, lambda genome: rng.random() + len(genome.blueprint.graph.nodes))
    config = CONFIG.replace(limits=Limits(flops=10**12))
    for genome in codeepneat.ask(rules, state)[:4]:
        network = assemble(data, genome, config, TYPES)
        assert network.model(np.zeros((2, *shape))).shape == (2, 3)
        assert network.parameters == sum(node["parameters"] for node in network.diagram["nodes"])


def test_a_network_over_the_limit_is_refused_with_its_size():
    config = CONFIG.replace(limits=Limits(parameters=50))
    with pytest.raises(TooLarge, match=r"75 parameters; limits\.parameters is 50"):
        assemble(pipeline("vector", 5), chain(("DenseDropout", {"units": 8})), config, TYPES)
