"""The operator's limits on a data set. Readers check them before they load what they measure."""

from app.errors import TooLarge
from app.settings import settings

_COUNTED = {
    "max_unpacked_bytes": "bytes when unpacked",
    "max_rows": "rows",
    "max_columns": "columns",
    "max_image_pixels": "pixels",
}


def check(limit: str, amount: int, subject: str = "The data") -> None:
    if amount > (most := getattr(settings(), limit)):
        raise TooLarge(
            f"{subject} has more than the limit of {most:,} {_COUNTED[limit]} (NEATWORK_{limit.upper()})."
        )
