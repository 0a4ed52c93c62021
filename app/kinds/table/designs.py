"""What is searched on tables and vectors. `python -m benchmarks portfolio` breeds the first designs."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

from app.datasets.association import MOST_OUTCOMES
from app.datasets.profile import Profile
from app.evolution.founders import Design, Part
from app.evolution.genes import Params
from app.kinds.preset import COMMON_GENES, SCHEDULED, Means, Preset, batch_size_for, epochs_for
from app.modules.declaration import Gene
from app.modules.forest import CATEGORIES, LOSS
from app.modules.published import CATALOG, NONE
from app.modules.values import FLAG, one_of, whole

MOST_ENCODED_FEATURES = 1024
FEW_ROWS = 10_000
FEW_ROWS_OF_TEXT = 2500
FEWEST_ROWS_FOR_TREES = 30
TOKENS = (256, 128, 96, 64, 48, 32, 24, 16, 12)
MOST_WORDS_FOR_CHARACTERS = 2_000_000
BYTES_OF_A_VALUE = 40
"""While it is encoded, there are several copies in float64."""
WORDS_OF_A_CELL = 10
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
_TEXT = {
    "l2": 0.1,
    "class_loss": "hinge",
    "inner": 1,
    "words": 1,
    "characters": 1,
    "columns": 0.25,
    "emphasis": 0.5,
}
TEXT_DESIGNS = [
    Design([Part("Text", _TEXT | changes)], {})
    for changes in ({}, {"words": 0, "characters": 0, "class_loss": "log"}, {"encoder": NONE})
]


def preset(profile: Profile) -> Preset:
    batch_size = batch_size_for(profile.rows, 256)
    bins = [count for count in (0, 8, 16, 48, 96) if count * profile.shape[0] <= MOST_ENCODED_FEATURES]
    graded = any(len(column.categories) > 2 for column in profile.columns)
    shared: Params = {"categories": CATEGORIES["enum"] if graded else "one_hot", "loss": LOSS["enum"][1:]}
    encodings = {"numeric_bins": bins, "scaling": ["standard", "robust"], "feature_scales_flag": 0.5}
    modules: dict[str, Params] = {"DenseBlock": {}} | (
        {"Forest": shared} if profile.rows >= FEWEST_ROWS_FOR_TREES else {}
    )
    texts = sum(column.type == "text" for column in profile.columns)
    return Preset(
        batch_size=batch_size,
        epochs=epochs_for(400, profile.rows, batch_size),
        training_genes=GENES,
        classic_modules={"DenseDropout": {}},
        modules=modules if texts < profile.shape[0] else {},
        training_domains=SCHEDULED | encodings | shared,
        designs=TEXT_DESIGNS * bool(texts)
        + [within(design, bins[-1]) for design in read(PORTFOLIO)]
        + [PLAIN],
        few_rows=FEW_ROWS_OF_TEXT if texts else FEW_ROWS,
        row_bytes=_row_bytes(profile),
    )


def _row_bytes(profile: Profile) -> float:
    """A category has two effects for each outcome, and a text an entry for each word and pair of words."""
    categories = sum(column.type == "category" for column in profile.columns)
    effects = categories * (2 * min(profile.outputs, MOST_OUTCOMES) + 1)
    words = sum(column.words for column in profile.columns) + WORDS_OF_A_CELL * profile.text_columns
    return BYTES_OF_A_VALUE * (profile.shape[0] + effects + words)


def expected_tokens(profile: Profile, most: int) -> float:
    """In a row, if each text is cut to `most`."""
    return sum(min(1.25 * column.words + 2, most) for column in profile.columns if column.type == "text")


def probes(profile: Profile, means: Means) -> dict[str, Params]:
    if not any(column.type == "text" for column in profile.columns):
        return {}
    domains: Params = {"encoder": [NONE]}
    if profile.rows * sum(column.words for column in profile.columns) > MOST_WORDS_FOR_CHARACTERS:
        domains["characters"] = 0
    if all(column.type == "text" for column in profile.columns):
        domains["columns"] = 0
    for name in (name for name in means.networks if CATALOG[name].gene == "encoder"):
        most = means.seconds / profile.rows / CATALOG[name].seconds
        if count := next(
            (n for n in TOKENS if expected_tokens(profile, n) <= most), TOKENS[-1] * means.insisted
        ):
            return {"Text": domains | {"encoder": [name, NONE], "tokens": count}}
    return {"Text": domains}


def within(design: Design, most_bins: int) -> Design:
    bins = min(design.hyperparameters.get("numeric_bins", 0), most_bins)
    return replace(design, hyperparameters=design.hyperparameters | {"numeric_bins": bins})


@cache
def read(path: Path) -> list[Design]:
    designs = json.loads(path.read_text())
    return [Design(**each | {"parts": [Part(**part) for part in each["parts"]]}) for each in designs]
