"""What the text of a time of day or of a duration means."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from dateutil import parser

DAY = 86_400
LONGEST_TIME = 64

_COLONS = re.compile(r"(-?)([0-9]+):([0-5][0-9])(?::([0-5][0-9]))?(?:[.,]([0-9]+))?")
_OF_DAY = re.compile(
    r"[0-9]{1,2}(?:(?::[0-9]{2}){0,2} ?[ap]\.?m\.?|:[0-9:.]+ ?(?:Z|UTC|[+-][0-9]{2}:[0-9]{2})"
    r"|:[0-9]{2}:[0-9.]+[+-][0-9]{2,4})",
    re.IGNORECASE,
)
_UNIT = r"(?:days?|d|hours?|hr|h|minutes?|min|m|seconds?|sec|s)"
_WORDED = re.compile(
    rf"-?(?:[0-9]+(?:\.[0-9]+)? ?{_UNIT},? ?)+(?:\+?[0-9]+:[0-9]{{2}}:[0-9.]+)?"
    r"|P(?:[0-9]+D)?T(?:[0-9]+[HM]|[0-9.]+S)+|P[0-9]+D"
)
# Alone, 5m may be metres or millions, and P5D a code.
_DOUBTFUL = re.compile(rf"-?[0-9.]+ ?{_UNIT}|P[0-9]+D")


def seconds(text: str, minutes_first: bool = False) -> float | None:
    """Since midnight, or of the duration. A time with a zone is turned to UTC."""
    if len(text) > LONGEST_TIME:
        return None
    if found := _COLONS.fullmatch(text):
        sign, first, second, third, fraction = found.groups()
        is_minutes = third is None and (minutes_first or fraction)
        whole = (int(first) * 60 + int(second)) * (1 if is_minutes else 60) + int(third or 0)
        return float(f"{sign}{whole}.{fraction or 0}")
    try:
        if _OF_DAY.fullmatch(text):
            moment = parser.parse(text, default=datetime(1970, 1, 1))
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() % DAY
        if _WORDED.fullmatch(text):
            import pandas as pd  # Slow to import.

            return pd.Timedelta(re.sub("(?<![a-z])d(?![a-z])", "D", text)).total_seconds()
    except (ValueError, OverflowError):
        pass
    return None


def is_time(text: str) -> bool:
    """Whether the text alone shows that it is one."""
    return not _DOUBTFUL.fullmatch(text) and seconds(text) is not None


def are_minutes_first(texts: Iterable[str]) -> bool:
    """59:30 beside 1:02:03, as stopwatches and media players write them."""
    parts = {(int(found[2]), found[4] is None) for text in texts if (found := _COLONS.fullmatch(text))}
    pairs = [first for first, is_pair in parts if is_pair]
    hours = [first for first, is_pair in parts if not is_pair]
    return bool(pairs and hours) and max(hours) < 24 < max(pairs) < 60


def are_of_day(texts: Iterable[str]) -> bool:
    return all(not _WORDED.fullmatch(text) and 0 <= (seconds(text) or 0) <= DAY for text in texts)
