import math
from itertools import dropwhile

from app.datasets.profile import Profile
from app.evolution.founders import Design, Part
from app.evolution.genes import Params
from app.kinds.preset import COMMON_GENES, SCHEDULED, Means, Preset, batch_size_for, epochs_for
from app.modules.declaration import Gene
from app.modules.published import CATALOG
from app.modules.values import FLAG, RATE, number, one_of

POOLING_GENES = {
    "pooling": Gene(one_of("flatten", "average", "max"), "flatten"),
    "head_dropout": Gene(RATE, 0),
}
SIDES = (224, 196, 168, 140, 112, 98, 84)
MOST_TRUNK_BYTES = 300e6
MOST_ROWS_WITH_FEATURES = 100_000
"""Each slot holds them all."""
SMALLEST_PHOTO = {True: 24, False: 96}
"""In colour, and in grey. Smaller images tend to be glyphs or signals, better learnt from scratch."""


def network_shape(profile: Profile) -> list[int]:
    height, width, channels = (*profile.shape, 1)[:3]
    return [height // profile.shrink, width // profile.shrink, channels]


def probes(profile: Profile, means: Means) -> dict[str, Params]:
    """The best backbone that is affordable at a size worth having, and the cheaper ones.

    It is fine-tuned too where its features at the largest size leave half of the means.
    """
    networks = [name for name in means.networks if CATALOG[name].gene == "backbone"]
    largest = {name: math.sqrt(means.seconds / profile.rows / CATALOG[name].seconds) for name in networks}
    is_photo = profile.white and min(profile.shape[:2]) >= SMALLEST_PHOTO[profile.shape[2:] == [3]]
    networks = list(dropwhile(lambda name: largest[name] < CATALOG[name].least_side, networks)) or (
        networks[-1:] if means.insisted else []
    )
    if not (networks and ((is_photo and profile.rows <= MOST_ROWS_WITH_FEATURES) or means.insisted)):
        return {}
    sides = [side for side in SIDES if side <= largest[networks[0]]][:2] or SIDES[-1:]
    frozen: dict[str, Params] = {"Backbone": {"backbone": networks, "side": list(sides)}}
    ample = largest[networks[0]] ** 2 >= 2 * SIDES[0] ** 2
    side = _side_for_tuning(profile, means, networks[0]) if ample else None
    return frozen | ({"TunedBackbone": {"backbone": networks[:1], "side": [side]}} if side else {})


def _side_for_tuning(profile: Profile, means: Means, network: str) -> int | None:
    """One slot computes the trunk's outputs, and each holds them in memory."""
    published = CATALOG[network]
    pixels = min(
        means.seconds / 2 / means.slots / published.seconds, MOST_TRUNK_BYTES / published.trunk_bytes
    )
    return next(
        (side for side in SIDES if published.least_side <= side <= math.sqrt(pixels / profile.rows)), None
    )


def preset(profile: Profile) -> Preset:
    batch_size = batch_size_for(profile.rows, 64)
    stages = 2 + sum(min(network_shape(profile)[:2]) >= side for side in (16, 48))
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
            Design([Part("Backbone", {"l2": 0.05, "class_loss": "log"})], {}),
            Design([Part("TunedBackbone", {"l2": 0.05, "blocks": 2, "learning_rate": 1e-4})], {}),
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
