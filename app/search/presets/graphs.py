from app.datasets.profile import Graphs, Profile
from app.evolution.founders import Design, Part
from app.evolution.genes import Params
from app.modules.declaration import Gene
from app.modules.values import RATE, one_of, whole
from app.search.presets.preset import COMMON_GENES, SCHEDULED, Preset, batch_size_for, epochs_for

READOUTS = ["sum", "mean", "max"]
LARGEST_BATCH = 1_000_000
MESSAGE_VALUES_IN_A_STEP = 2**25
PROPAGATED_EDGES_IN_A_STEP = 2**22
MANY_FEATURES = 200
GRAPH_GENES = {
    **COMMON_GENES,
    "input_dropout": Gene(RATE, 0),
    "edge_dropout": Gene(RATE, 0),
    "head_dropout": Gene(RATE, 0),
}


def preset(profile: Profile) -> Preset:
    assert profile.graphs
    return (_for_nodes if profile.graphs.level == "node" else _for_whole_graphs)(profile, profile.graphs)


def _for_nodes(profile: Profile, graphs: Graphs) -> Preset:
    """A step costs the same however many nodes it learns from, so it learns from all of them."""
    batch_size, messages = min(profile.rows, LARGEST_BATCH), _messages(graphs)
    steps = [count for count in (0, 2, 4, 8) if count * messages <= PROPAGATED_EDGES_IN_A_STEP]
    # With many features, such as words, each is a weak hint that is easily learnt by heart.
    dropout, rates = (
        (0.5, [0.5, 0.7, 0.8, 0.9]) if profile.shape[0] >= MANY_FEATURES else (0.1, [0, 0.1, 0.3])
    )
    plain = {"input_dropout": rates[2] if profile.shape[0] >= MANY_FEATURES else 0, "edge_dropout": 0}
    plain |= {"head_dropout": 0, "label_smoothing": 0.1}
    optimizer = {"learning_rate": 0.02, "weight_decay": dropout}
    near, far = plain | {"propagation": min(4, steps[-1])}, plain | {"propagation": steps[-1]}
    last = _convolution(16, "avg", "identity", dropout, stage=1)
    return Preset(
        batch_size=batch_size,
        epochs=80,
        training_genes={**GRAPH_GENES, "propagation": Gene(whole(0, 32), 0)},
        classic_modules=_classic_modules(messages),
        modules=_modules(messages),
        training_domains=SCHEDULED
        | {"input_dropout": rates, "edge_dropout": [0, 0.2], "head_dropout": [0, 0.3], "propagation": steps},
        designs=[
            Design([_convolution(32, "avg", "tanh", dropout)], optimizer, near),
            Design([_convolution(32, "avg", "relu", dropout), last], optimizer, plain | {"propagation": 0}),
            Design([_dense(64, dropout), last], optimizer | {"learning_rate": 0.01}, far),
            Design([_convolution(32, "sum", "relu", dropout)] * 2, optimizer, plain | {"propagation": 0}),
        ],
    )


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


def _convolution(width: int, aggregation: str, activation: str, dropout: float, stage: int = 0) -> Part:
    params = {"out_channels": width, "aggregation": aggregation, "activation": activation}
    return Part("ResGatedGraphConv", params | {"dropout_flag": dropout > 0, "dropout_rate": dropout}, stage)


def _dense(units: int, dropout: float) -> Part:
    params = {"units": units, "activation": "elu", "normalization": "none", "residual_flag": False}
    return Part("DenseBlock", params | {"dropout_rate": dropout})
