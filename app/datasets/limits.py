"""The operator's limits on a data set. Readers check them before they load what they measure."""

import math

from app.errors import TooLarge
from app.settings import MEGABYTE, settings

IDLE_MEGABYTES = 200
"""What a reader takes for its code and for the pieces that it works on."""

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


def room() -> int:
    """The bytes that a reader may hold at once."""
    return (settings().reader_megabytes - IDLE_MEGABYTES) * MEGABYTE


def check_memory(size: float, subject: str, advice: str = "") -> None:
    """`size` is the most bytes that reading `subject` holds at once."""
    if size > room():
        needed = IDLE_MEGABYTES + math.ceil(size / MEGABYTE)
        raise TooLarge(
            f"Reading {subject} needs about {needed:,} MB of memory, and the limit is "
            f"{settings().reader_megabytes:,} MB (NEATWORK_READER_MEGABYTES).{advice}"
        )
