"""What is searched on tables and vectors. `python -m benchmarks portfolio` breeds the first designs."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

from app.datasets.profile import Profile
from app.evolution.founders import Design, Part
from app.evolution.genes import Params
from app.kinds.preset import COMMON_GENES, SCHEDULED, Preset, batch_size_for, epochs_for
from app.modules.declaration import Gene
from app.modules.forest import CATEGORIES, LOSS
from app.modules.values import FLAG, one_of, whole

MOST_ENCODED_FEATURES = 1024
FEW_ROWS = 10_000
FEWEST_ROWS_FOR_TREES = 30
PORTFOLIO = Path(__file__).with_name("portfolio.json")
GENES = {
    **COMMON_GENES,
    "numeric_bins": Gene(whole(0, 256), 0),
    "scaling": Gene(one_of("standard", "robust"), "standard"),
    "feature_scales_flag": Gene(FLAG, False),
    "categories": Gene(CATEGORIES, "one_hot"),
    "loss": Gene(LOSS, "auto"),
}
_WIDE = {"units": 256, "activation": "silu", "normalization": "none", "residual_flag": False}
PLAIN = Design(
    [Part("DenseBlock", _WIDE | {"dropout_rate": 0.05})] * 3,
    {"learning_rate": 0.01, "weight_decay": 0.05},
    {"numeric_bins": 0, "scaling": "standard", "feature_scales_flag": False, "label_smoothing": 0.1},
)
"""Every bred network has bins. Where all columns are measurements of one kind, those only add noise."""


def preset(profile: Profile) -> Preset:
    batch_size = batch_size_for(profile.rows, 256)
    bins = [count for count in (0, 8, 16, 48, 96) if count * profile.shape[0] <= MOST_ENCODED_FEATURES]
    graded = any(len(column.categories) > 2 for column in profile.columns)
    shared: Params = {"categories": CATEGORIES["enum"] if graded else "one_hot", "loss": LOSS["enum"][1:]}
    encodings = {"numeric_bins": bins, "scaling": ["standard", "robust"], "feature_scales_flag": 0.5}
    return Preset(
        batch_size=batch_size,
        epochs=epochs_for(400, profile.rows, batch_size),
        training_genes=GENES,
        classic_modules={"DenseDropout": {}},
        modules={"DenseBlock": {}} | ({"Forest": shared} if profile.rows >= FEWEST_ROWS_FOR_TREES else {}),
        training_domains=SCHEDULED | encodings | shared,
        designs=[within(design, bins[-1]) for design in read(PORTFOLIO)] + [PLAIN],
        few_rows=FEW_ROWS,
    )


def within(design: Design, most_bins: int) -> Design:
    bins = min(design.hyperparameters.get("numeric_bins", 0), most_bins)
    return replace(design, hyperparameters=design.hyperparameters | {"numeric_bins": bins})


@cache
def read(path: Path) -> list[Design]:
    designs = json.loads(path.read_text())
    return [Design(**each | {"parts": [Part(**part) for part in each["parts"]]}) for each in designs]
