"""What a model's predictions take on one core. Guesses from sizes keep explanations repeatable."""

from app.datasets.profile import Profile
from app.targets.base import Json

SECONDS_PER_FLOP = 1 / 30e9
SECONDS_PER_CELL = 2e-7
SECONDS_PER_MEMBER = 2e-6
SECONDS_PER_TEXT = 7e-4
SECONDS_PER_TREE = {"delivery": 4e-8, "file": 1.5e-7}
"""While a model is being delivered, LightGBM walks its trees."""
ENCODED_SHARE = {"delivery": 0, "file": 0.15}
"""Of the rows, whose text an encoder reads. While a model is being delivered, its vectors are at hand."""
SECONDS_TO_CALL_A_MEMBER = 0.004


def row_seconds(profile: Profile, result: Json, source: str) -> float:
    """`source` is `delivery` or `file`. A result of release 0.1 lists no parts."""
    parts = result.get("composition") or [result]
    flops = [(part.get("flops", 2 * part["parameters"]), part) for part in parts if not part.get("trees")]
    encoder = max((count for count, part in flops if part.get("pretrained")), default=0)
    own = sum(count for count, part in flops if not part.get("pretrained"))
    return float(
        SECONDS_PER_CELL * profile.shape[-1]
        + SECONDS_PER_TEXT * profile.text_columns
        + SECONDS_PER_FLOP * (own + ENCODED_SHARE[source] * encoder)
        + SECONDS_PER_MEMBER * result["members"]
        + SECONDS_PER_TREE[source] * sum(part.get("trees", 0) for part in parts)
    )


def call_seconds(result: Json) -> float:
    """Of an eager call, however few its rows."""
    return float(SECONDS_TO_CALL_A_MEMBER * result["members"])
