from dataclasses import replace

from app.datasets.profile import Graphs, Profile
from app.evolution.founders import Design, Part
from app.evolution.genes import Params
from app.kinds.preset import ADAMW, COMMON_GENES, SCHEDULED, Preset, batch_size_for, epochs_for
from app.modules.declaration import Gene
from app.modules.values import RATE, one_of, whole

READOUTS = ["sum", "mean", "max"]
LARGEST_BATCH = 1_000_000
MESSAGE_VALUES_IN_A_STEP = 2**25
PROPAGATED_EDGES_IN_A_STEP = 2**22
BYTES_OF_A_FEATURE, BYTES_OF_AN_EDGE, BYTES_OF_ACTIVATIONS = 20, 48, 500
MANY_FEATURES = 200
GRAPH_GENES = {
    **COMMON_GENES,
    "input_dropout": Gene(RATE, 0),
    "edge_dropout": Gene(RATE, 0),
    "head_dropout": Gene(RATE, 0),
}
DAMPED_ADAMW = {
    "AdamW": ADAMW["AdamW"]
    | {
        "epsilon": [1e-7, 0.01],
        "learning_rate": {"min": 0.005, "max": 0.15, "log": True, "stddev": 0.2},
        "weight_decay": {"min": 0.05, "max": 1.5, "log": True, "stddev": 0.2},
    }
}
"""Adam gives a rare feature's weights steps as large as any other's. A large epsilon stops that."""


def preset(profile: Profile) -> Preset:
    assert profile.graphs
    own = (_for_nodes if profile.graphs.level == "node" else _for_whole_graphs)(profile, profile.graphs)
    return replace(own, row_bytes=_bytes(profile, profile.graphs) / profile.rows, is_held_whole=True)


def _bytes(profile: Profile, graphs: Graphs) -> float:
    """Of the features and edges; and of a narrow network's activations, if a step takes every node."""
    step = BYTES_OF_ACTIVATIONS * (graphs.nodes + _messages(graphs)) * (graphs.level == "node")
    return BYTES_OF_A_FEATURE * graphs.nodes * profile.shape[0] + BYTES_OF_AN_EDGE * _messages(graphs) + step


def _for_nodes(profile: Profile, graphs: Graphs) -> Preset:
    """A step costs the same however many nodes it learns from, so it learns from all of them."""
    messages, wide = _messages(graphs), profile.shape[0] >= MANY_FEATURES
    steps = [count for count in (0, 2, 4, 8) if count * messages <= PROPAGATED_EDGES_IN_A_STEP]
    genes = {"input_dropout": [0, 0.5, 0.7, 0.8] if wide else [0, 0.1, 0.3], "propagation": steps}
    return Preset(
        batch_size=min(profile.rows, LARGEST_BATCH),
        epochs=60,
        training_genes={**GRAPH_GENES, "propagation": Gene(whole(0, 32), 0)},
        classic_modules=_classic_modules(messages),
        modules=_modules(messages),
        training_domains=SCHEDULED | genes | {"edge_dropout": [0, 0.2], "head_dropout": [0, 0.3]},
        designs=(_wide_node_designs if wide else _node_designs)(steps[-1]),
        optimizers=DAMPED_ADAMW if wide else ADAMW,
    )


def _node_designs(reach: int) -> list[Design]:
    optimizer = {"learning_rate": 0.02, "weight_decay": 0.05}
    summing, averaging = (_convolution(32, aggregation, "relu", 0.1) for aggregation in ("sum", "avg"))
    return [
        Design([averaging] * 2, optimizer, _node_genes(0, 0)),
        Design([summing] * 2, optimizer, _node_genes(0, 0)),
        Design([averaging], optimizer, _node_genes(0, min(reach, 4))),
        Design([_dense(32, 0.1), _convolution(32, "max", "relu", 0.1)], optimizer, _node_genes(0, 0)),
    ]


def _wide_node_designs(reach: int) -> list[Design]:
    """Each of many features, such as words, is a weak hint that is easily learnt by heart."""
    damped = {"learning_rate": 0.1, "weight_decay": 0.6, "epsilon": 0.01}
    plain = {"learning_rate": 0.02, "weight_decay": 0.1, "epsilon": 1e-7}
    linear, hidden = _convolution(16, "avg", "identity", 0.3, level=1), _convolution(32, "avg", "relu", 0.5)
    return [
        Design([linear], damped, _node_genes(0.7, min(reach, 4))),
        Design([_convolution(16, "sum", "tanh", 0.3, level=1)], damped, _node_genes(0.5, reach)),
        Design([hidden, linear], damped | {"weight_decay": 0.2}, _node_genes(0.7, min(reach, 2))),
        Design([_dense(32, 0.5), hidden], plain, _node_genes(0.5, 0)),
    ]


def _node_genes(input_dropout: float, propagation: int) -> Params:
    plain = {"edge_dropout": 0, "head_dropout": 0, "label_smoothing": 0.1}
    return plain | {"input_dropout": input_dropout, "propagation": propagation}


def _for_whole_graphs(profile: Profile, graphs: Graphs) -> Preset:
    each = _messages(graphs) // profile.rows
    batch_size = max(1, min(batch_size_for(profile.rows, 128), MESSAGE_VALUES_IN_A_STEP // (128 * each)))
    optimizer = {"learning_rate": 0.005, "weight_decay": 0.05}
    plain = {
        "input_dropout": 0,
        "edge_dropout": 0,
        "head_dropout": 0.1,
        "label_smoothing": 0,
        "head_units": 32,
    }
    summing, averaging = (_convolution(32, aggregation, "relu", 0) for aggregation in ("sum", "avg"))
    return Preset(
        batch_size=batch_size,
        epochs=epochs_for(200, profile.rows, batch_size),
        training_genes={
            **GRAPH_GENES,
            "readout": Gene(one_of(*READOUTS), READOUTS),
            "head_units": Gene(whole(0, 8192), 0),
        },
        classic_modules=_classic_modules(each * batch_size),
        modules=_modules(each * batch_size),
        training_domains=SCHEDULED
        | {"edge_dropout": [0, 0.1], "head_dropout": [0, 0.1, 0.3], "head_units": [0, 32, 64]},
        designs=[
            Design([summing] * 3, optimizer, plain | {"readout": "sum"}),
            Design([averaging] * 2, optimizer, plain | {"readout": "sum"}),
            Design([summing] * 2, optimizer, plain | {"readout": "mean"}),
            Design([averaging] * 2, optimizer, plain | {"readout": "max"}),
        ],
    )


def _messages(graphs: Graphs) -> int:
    return graphs.nodes + graphs.edges * (1 + graphs.add_reverse_edges)


def _widths(messages: int) -> Params:
    """A convolution keeps several values for each edge and channel until the step ends."""
    widest = min(max(MESSAGE_VALUES_IN_A_STEP // messages // 8 * 8, 8), 64)
    return {"min": min(16, widest), "max": widest, "step": 8, "log": True, "stddev": 0.2}


def _classic_modules(messages: int) -> dict[str, Params]:
    return {"ResGatedGraphConv": {"out_channels": _widths(messages), "activation": "relu"}}


def _modules(messages: int) -> dict[str, Params]:
    convolution = {
        "out_channels": _widths(messages),
        "activation": ["relu", "tanh", "identity"],
        "aggregation": ["sum", "avg", "max"],
    }
    return {"ResGatedGraphConv": convolution, "DenseBlock": {"units": _widths(messages // 2 + 1)}}


def _convolution(width: int, aggregation: str, activation: str, dropout: float, level: int = 0) -> Part:
    params = {"out_channels": width, "aggregation": aggregation, "activation": activation}
    return Part("ResGatedGraphConv", params | {"dropout_flag": dropout > 0, "dropout_rate": dropout}, level)


def _dense(units: int, dropout: float) -> Part:
    params = {"units": units, "activation": "elu", "normalization": "none", "residual_flag": False}
    return Part("DenseBlock", params | {"dropout_rate": dropout})
