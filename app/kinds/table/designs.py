from app.datasets.profile import Profile
from app.evolution.founders import Design, Part
from app.kinds.preset import COMMON_GENES, SCHEDULED, Preset, batch_size_for, epochs_for
from app.modules.declaration import Gene
from app.modules.values import whole

MOST_ENCODED_FEATURES = 1024


def preset(profile: Profile) -> Preset:
    batch_size = batch_size_for(profile.rows, 256)
    bins = [count for count in (0, 8, 16, 48, 96) if count * profile.shape[0] <= MOST_ENCODED_FEATURES]
    fine = min(bins[-1], 48)
    return Preset(
        batch_size=batch_size,
        epochs=epochs_for(400, profile.rows, batch_size),
        training_genes={**COMMON_GENES, "numeric_bins": Gene(whole(0, 256), 0)},
        classic_modules={"DenseDropout": {}},
        modules={"DenseBlock": {}},
        training_domains=SCHEDULED | {"numeric_bins": bins},
        designs=[
            _design(256, 3, 0.05, 0, 0.01, 0.05, smoothing=0.1),
            _design(128, 3, 0.2, fine, 0.005, 0.2),
            _design(128, 3, 0.1, min(fine, 8), 0.01, 0.05),
            _design(64, 2, 0.15, fine, 0.005, 0.05),
        ],
    )


def _design(
    units: int, depth: int, dropout: float, bins: int, rate: float, decay: float, smoothing: float = 0
) -> Design:
    params = {
        "units": units,
        "activation": "silu",
        "normalization": "none",
        "residual_flag": False,
        "dropout_rate": dropout,
    }
    return Design(
        parts=[Part("DenseBlock", params)] * depth,
        optimizer={"learning_rate": rate, "weight_decay": decay},
        hyperparameters={"numeric_bins": bins, "label_smoothing": smoothing},
    )
