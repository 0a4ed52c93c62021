from app.datasets.profile import Profile
from app.evolution.founders import Design, Part
from app.evolution.genes import Params
from app.modules.declaration import Gene
from app.modules.values import FLAG, RATE, number, one_of
from app.search.presets.preset import COMMON_GENES, SCHEDULED, Preset, batch_size_for, epochs_for

POOLING_GENES = {
    "pooling": Gene(one_of("flatten", "average", "max"), "flatten"),
    "head_dropout": Gene(RATE, 0),
}


def preset(profile: Profile) -> Preset:
    batch_size = batch_size_for(profile.rows, 64)
    stages = 2 + sum(min(profile.shape[:2]) >= side for side in (16, 48))
    return Preset(
        batch_size=batch_size,
        epochs=epochs_for(300, profile.rows, batch_size),
        training_genes={
            **COMMON_GENES,
            **POOLING_GENES,
            "flip_flag": Gene(FLAG, False),
            "shift": Gene(number(0, 0.5), 0),
        },
        classic_modules={"Conv2DMaxPool2DDropout": {}},
        modules={"ConvBlock": {}},
        training_domains=SCHEDULED
        | {
            "pooling": ["flatten", "average", "max"],
            "head_dropout": {"min": 0, "max": 0.5, "step": 0.1},
            "flip_flag": 0.5,
            "shift": [0, 0.04, 0.08, 0.125],
        },
        designs=[
            _design(stages, 16, {"flip_flag": False, "shift": 0}),
            _design(stages, 32, {"flip_flag": True, "shift": 0.04}),
        ],
    )


def _design(stages: int, filters: int, augmentation: Params) -> Design:
    block = {"depth": 1, "activation": "relu", "pool_flag": True, "separable_flag": False, "dropout_rate": 0}
    return Design(
        parts=[Part("ConvBlock", block | {"filters": filters * 2**stage}, stage) for stage in range(stages)],
        optimizer={"learning_rate": 0.005, "weight_decay": 0.05},
        hyperparameters={"pooling": "flatten", "head_dropout": 0.3, "label_smoothing": 0.1} | augmentation,
    )
