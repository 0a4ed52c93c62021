from app.datasets.profile import Profile
from app.evolution.founders import Design, Part
from app.kinds.preset import COMMON_GENES, SCHEDULED, Preset, batch_size_for, epochs_for
from app.modules.declaration import Gene
from app.modules.values import RATE, number, one_of

POOLINGS = ["flatten", "average", "max", "last"]


def preset(profile: Profile) -> Preset:
    batch_size, steps = batch_size_for(profile.rows, 64), profile.shape[0]
    # Three stages of this pooling leave a recurrent layer, which is slow, a few dozen steps at most.
    pool_size = 1 if steps < 24 else 2 if steps < 128 else 4
    convolutions = [_convolution(level, pool_size) for level in range(3)]
    gru = {"cell": "GRU", "units": 32, "pool_size": pool_size, "bidirectional_flag": False, "dropout_rate": 0}
    return Preset(
        batch_size=batch_size,
        epochs=epochs_for(200, profile.rows, batch_size),
        training_genes={
            **COMMON_GENES,
            "pooling": Gene(one_of(*POOLINGS), "flatten"),
            "head_dropout": Gene(RATE, 0),
            "shift": Gene(number(0, 0.5), 0),
        },
        classic_modules={"Conv1DBlock": {}, "Recurrent": {}},
        modules={"Conv1DBlock": {}, "Recurrent": {}},
        training_domains=SCHEDULED
        | {"pooling": POOLINGS, "head_dropout": {"min": 0, "max": 0.5, "step": 0.1}, "shift": [0, 0.04, 0.1]},
        designs=[
            _design(convolutions, "average"),
            _design(convolutions[:2], "flatten"),
            _design([convolutions[0], Part("Recurrent", gru)], "last"),
        ],
    )


def _convolution(level: int, pool_size: int) -> Part:
    block = {"depth": 1, "activation": "relu", "pool_size": pool_size, "dropout_rate": 0}
    return Part("Conv1DBlock", block | {"filters": 64 if level else 32, "kernel_size": 9 - 2 * level}, level)


def _design(parts: list[Part], pooling: str) -> Design:
    return Design(
        parts=parts,
        optimizer={"learning_rate": 0.005, "weight_decay": 0.05},
        hyperparameters={"pooling": pooling, "head_dropout": 0.1, "label_smoothing": 0, "shift": 0},
    )
