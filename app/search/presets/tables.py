from app.datasets.profile import Profile
from app.evolution.founders import Design, Part
from app.modules.declaration import Gene
from app.modules.values import whole
from app.search.presets.preset import COMMON_GENES, SCHEDULED, Preset, batch_size_for, epochs_for

MOST_ENCODED_FEATURES = 1024


def preset(profile: Profile) -> Preset:
    batch_size = batch_size_for(profile.rows, 256)
    bins = [count for count in (0, 8, 16, 48) if count * profile.shape[0] <= MOST_ENCODED_FEATURES]
    fine = bins[-1]
    return Preset(
        batch_size=batch_size,
        epochs=epochs_for(400, profile.rows, batch_size),
        training_genes={**COMMON_GENES, "numeric_bins": Gene(whole(0, 256), 0)},
        classic_modules={"DenseDropout": {}},
        modules={"DenseBlock": {}},
        training_domains=SCHEDULED | {"numeric_bins": bins},
        designs=[
            _design(256, 3, 0.1, min(fine, 16)),
            _design(256, 3, 0.1, 0, "batch"),
            _design(128, 2, 0.15, fine),
            _design(64, 1, 0.1, 0),
        ],
    )


def _design(units: int, depth: int, dropout: float, bins: int, normalization: str = "none") -> Design:
    params = {
        "units": units,
        "activation": "silu",
        "normalization": normalization,
        "residual_flag": False,
        "dropout_rate": dropout,
    }
    return Design(
        parts=[Part("DenseBlock", params)] * depth,
        optimizer={"learning_rate": 0.005, "weight_decay": 0.05},
        hyperparameters={"numeric_bins": bins, "label_smoothing": 0},
    )
