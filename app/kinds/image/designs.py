from app.datasets.profile import Profile
from app.evolution.founders import Design, Part
from app.evolution.genes import Params
from app.kinds.preset import COMMON_GENES, SCHEDULED, Preset, batch_size_for, epochs_for
from app.modules.declaration import Gene
from app.modules.values import FLAG, RATE, number, one_of

POOLING_GENES = {
    "pooling": Gene(one_of("flatten", "average", "max"), "flatten"),
    "head_dropout": Gene(RATE, 0),
}


def preset(profile: Profile) -> Preset:
    batch_size = batch_size_for(profile.rows, 64)
    stages = 2 + sum(min(profile.shape[:2]) >= side for side in (16, 48))
    # Colour suggests photographs, whose mirror images are of the same class.
    mirrored = profile.shape[2:] == [3]
    return Preset(
        batch_size=batch_size,
        epochs=epochs_for(120, profile.rows, batch_size),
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
            "shift": [0.04, 0.08, 0.125],
        },
        designs=[
            _design(stages, 32, 2, {"flip_flag": mirrored, "shift": 0.125}),
            _design(stages, 16, 1, {"flip_flag": False, "shift": 0.08}),
            _design(max(2, stages - 1), 32, 1, {"flip_flag": mirrored, "shift": 0.08}),
        ],
    )


def _design(stages: int, filters: int, last_depth: int, augmentation: Params) -> Design:
    block = {"activation": "relu", "pool_flag": True, "separable_flag": False, "residual_flag": True}
    depths = [1] * (stages - 1) + [last_depth]
    return Design(
        parts=[
            Part(
                "ConvBlock", block | {"filters": filters * 2**level, "depth": depth, "dropout_rate": 0}, level
            )
            for level, depth in enumerate(depths)
        ],
        optimizer={"learning_rate": 0.007, "weight_decay": 0.1},
        hyperparameters={"pooling": "flatten", "head_dropout": 0.3, "label_smoothing": 0.1} | augmentation,
    )
