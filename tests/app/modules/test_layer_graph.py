import json
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import Invalid
from app.evolution.graph import Graph
from app.modules.layer_graph import MOST_LAYERS, LayerGraph
from tests.support.evolution import assert_acyclic_and_connected

TYPE = LayerGraph({"width": {"min": 8, "max": 32, "step": 8}})
SPACE = TYPE.space()


def lineage(seed, length=30):
    rng = Random(seed)
    family = [SPACE.sample(rng), SPACE.sample(rng)]
    for _ in range(length):
        child = SPACE.cross(family[-1], rng.choice(family), 0.3, rng)
        family.append(SPACE.mutate(child, rng.random(), rng))
    return family


@given(st.integers())
def test_bred_graphs_are_sound_small_and_within_their_domains(seed):
    for params in lineage(seed):
        graph = Graph.model_validate(params["graph"])
        assert_acyclic_and_connected(graph)
        assert len(graph.labels()) <= MOST_LAYERS
        assert all(layer["width"] in (8, 16, 24, 32) for layer in graph.labels().values())
        assert json.loads(json.dumps(params)) == params


@given(st.integers())
def test_distance_is_symmetric_and_zero_to_itself(seed):
    a, *_, b = lineage(seed, 5)
    assert SPACE.distance(a, a) == 0 <= SPACE.distance(a, b) == SPACE.distance(b, a) <= 1


def test_graphs_grow_branches():
    graphs = [Graph.model_validate(params["graph"]) for params in lineage(0)]
    assert any(len(graph.sources(node)) > 1 for graph in graphs for node in graph.nodes)


def test_a_given_graph_is_kept():
    params = lineage(0, 5)[-1]
    assert TYPE.complete_params(params, Random(0), "params") == params


@pytest.mark.parametrize(
    "change",
    [
        lambda graph: graph["connections"].append({"start": 2, "end": 1}),
        lambda graph: graph["connections"].append({"start": 1, "end": 9}),
        lambda graph: graph["connections"].clear(),
        lambda graph: graph["nodes"]["2"].update(activation="eval"),
        lambda graph: graph["nodes"]["2"].pop("width"),
        lambda graph: graph.pop("nodes"),
    ],
)
def test_an_unsound_graph_is_refused(change):
    params = SPACE.sample(Random(0))
    change(params["graph"])
    with pytest.raises(Invalid):
        TYPE.complete_params(params, Random(0), "params")
