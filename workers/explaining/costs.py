"""What a prediction of one more row takes, on one core. Guesses from sizes keep explanations repeatable."""

from app.datasets.profile import Profile
from app.targets.base import Json

SECONDS_PER_FLOP = 1 / 20e9
SECONDS_PER_CELL = 3e-7
SECONDS_PER_MEMBER = 2e-6
SECONDS_PER_TEXT = 1e-3
SECONDS_PER_TREE = {"delivery": 3e-8, "file": 1.5e-7}
"""While a model is being delivered, LightGBM walks its trees."""
ENCODED_SHARE = {"delivery": 0, "file": 0.25}
"""Of the rows, whose text an encoder reads. While a model is being delivered, its vectors are at hand."""


def row_seconds(profile: Profile, result: Json, source: str) -> float:
    """`source` is `delivery` or `file`. A result of release 0.1 lists no parts."""
    texts = sum(column.type == "text" or column.messy for column in profile.columns)
    seconds = SECONDS_PER_CELL * profile.shape[-1] + SECONDS_PER_TEXT * texts
    for part in result.get("composition") or [result]:
        flops = part.get("flops", 2 * part["parameters"]) * (not part.get("trees"))
        seconds += SECONDS_PER_FLOP * flops * (ENCODED_SHARE[source] if part.get("pretrained") else 1)
        seconds += SECONDS_PER_MEMBER * part["members"] + SECONDS_PER_TREE[source] * part.get("trees", 0)
    return float(seconds)
