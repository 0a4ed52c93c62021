from app.datasets.profile import Profile
from app.evolution.founders import Design, Part
from app.evolution.genes import Params
from app.kinds.preset import COMMON_GENES, SCHEDULED, Means, Preset, batch_size_for, epochs_for
from app.modules.declaration import Gene
from app.modules.values import RATE, number, one_of

POOLINGS = ["flatten", "average", "max", "last"]
FEW_ROWS = 1000
FEWEST_ROWS_TO_CHOOSE = 200
"""On fewer, the best of many networks, or of many mixes of features, leads by luck and then does worse."""
USUAL_MIX = {"class_loss": "squares", "differences": 1, "excess": 0.5}
MOST_RECURRENT_STEPS = 512
"""On more, a few steps of training overrun a screening."""
TAPS = 9
KERNELS = (5000, 2500, 1250, 600, 300, 150)
MOST_ROWS_TIMES_KERNELS = 2**23
"""Each slot holds four features for each, twice."""


def preset(profile: Profile) -> Preset:
    batch_size, steps = batch_size_for(profile.rows, 64), profile.shape[0]
    # Three stages of this pooling leave a recurrent layer, which is slow, a few dozen steps at most.
    pool_size = 1 if steps < 24 else 2 if steps < 128 else 4
    convolutions = [_convolution(level, pool_size) for level in range(3)]
    gru = {"cell": "GRU", "units": 32, "pool_size": pool_size, "bidirectional_flag": False, "dropout_rate": 0}
    networks: dict[str, Params] = {"Conv1DBlock": {}} | (
        {"Recurrent": {}} if steps <= MOST_RECURRENT_STEPS else {}
    )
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
        modules=networks if _can_choose(profile) else {},
        training_domains=SCHEDULED
        | {"pooling": POOLINGS, "head_dropout": {"min": 0, "max": 0.5, "step": 0.1}, "shift": [0, 0.04, 0.1]},
        designs=[
            Design([Part("RandomKernels", {"l2": 0.0005} | USUAL_MIX)], {}),
            _design(convolutions, "average"),
            _design(convolutions[:2], "flatten"),
            _design([convolutions[0], Part("Recurrent", gru)], "last"),
        ],
        few_rows=FEW_ROWS,
    )


def _can_choose(profile: Profile) -> bool:
    return profile.rows - profile.test_rows >= FEWEST_ROWS_TO_CHOOSE


def kernel_seconds(profile: Profile) -> float:
    """For one row and kernel, on one core."""
    steps, channels = (*profile.shape, 1)[:2]
    return steps * (1.5e-9 + 4e-10 * channels)


def probes(profile: Profile, means: Means) -> dict[str, Params]:
    """Half of the time, as the values and their differences have kernels of their own."""
    most = min(means.seconds / 2 / kernel_seconds(profile), MOST_ROWS_TIMES_KERNELS) / profile.rows
    count = next((each for each in KERNELS if each <= most and not means.small), KERNELS[-1] * means.insisted)
    return (
        {"RandomKernels": {"kernels": count} | ({} if _can_choose(profile) else USUAL_MIX)} if count else {}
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
