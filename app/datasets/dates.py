"""What a date's text means. The patterns only say what counts as a date; dateutil reads it."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from dateutil import parser

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
EPOCH_IN_SPREADSHEETS = 25_569
LAST_YEAR_OF_STRPTIME = 2068
LONGEST_DATE = 64

_TIME = r"(?:,?[ T](?P<time>[0-9]{1,2}:[0-9:.]+ ?(?i:[ap]m)? ?(?:Z|UTC|GMT|[+-][0-9:]{2,5})?))?"
_ISO = re.compile(r"(?P<day>(?P<year>[0-9]{4})-[0-9]{2}-[0-9]{2})(?:[T ](?P<time>.*))?")
_YEAR_FIRST = re.compile(
    rf"(?P<day>(?P<year>[12][0-9]{{3}})(?:[/-](?:0[1-9]|1[0-2])|[./-][0-9]{{1,2}}[./-][0-9]{{1,2}})){_TIME}"
)
_YEAR = r"(?P<year>[0-9]{4}|[0-9]{2})"
# With points and a short year, only 01.02.24 is a date: 1.2.24 is a version.
_YEAR_LAST = re.compile(
    rf"(?![0-9]\.[0-9]+\.[0-9]{{2}}$|[0-9]+\.[0-9]\.[0-9]{{2}}$)"
    rf"(?P<day>[0-9]{{1,2}}[./-] ?[0-9]{{1,2}}[./-] ?{_YEAR}){_TIME}"
)
_MONTH, _DAY = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?", r"[0-9]{1,2}(?:st|nd|rd|th)?"
_NAMED_MONTH = re.compile(
    rf"(?P<day>(?:[a-z]+,? )?(?:(?:{_DAY}[ ./-]*{_MONTH}|{_MONTH}[ -]{_DAY}\b)[ ,/-]*"
    rf"|{_MONTH}[ -](?=[0-9]{{4}})){_YEAR}){_TIME}",
    re.IGNORECASE,
)


def days(text: str, day_first: bool, last_year: int | None = None) -> float | None:
    """Since 1970. A time without a zone is in UTC."""
    if not (found := _shape(text)):
        return None
    try:
        moment = _at(_midnight(found, day_first, last_year), found["time"])
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) / timedelta(days=1)
    except (ValueError, OverflowError):
        return None


def numbered_days(text: str, day_first: bool, last_year: int | None = None) -> float | None:
    """Also 20240131, and a spreadsheet's serial number such as 45322."""
    if re.fullmatch(r"[0-9]{8}(\.0)?", text):
        return days(f"{text[:4]}-{text[4:6]}-{text[6:8]}", day_first)
    if re.fullmatch(r"[0-9]{5}(\.[0-9]+)?", text):
        return float(text) - EPOCH_IN_SPREADSHEETS
    return days(text, day_first, last_year)


def is_date(text: str) -> bool:
    return any(days(text, day_first) is not None for day_first in (False, True))


def written_year(text: str) -> int | None:
    """Below 100 if it has two digits."""
    return int(found["year"]) if (found := _shape(text)) else None


def in_century(short_year: int, last_year: int) -> int:
    return last_year - (last_year - short_year) % 100


def _shape(text: str) -> re.Match[str] | None:
    if len(text) <= LONGEST_DATE:
        for pattern in (_ISO, _YEAR_FIRST, _YEAR_LAST, _NAMED_MONTH):
            if found := pattern.fullmatch(text):
                return found
    return None


def _midnight(found: re.Match[str], day_first: bool, last_year: int | None) -> datetime:
    day, year = found["day"], found["year"]
    if found.re is _ISO:
        return datetime.fromisoformat(day)
    if len(year) == 2 and (last_year or found.re is _YEAR_LAST):
        day = f"{day[:-2]}{in_century(int(year), last_year or LAST_YEAR_OF_STRPTIME)}"
    if found.re is _NAMED_MONTH:
        return _parsed(day, False)
    numbers, day_first = re.findall("[0-9]+", day), day_first and found.re is _YEAR_LAST
    month = numbers[0 if found.re is _YEAR_LAST and not day_first else 1]
    # dateutil swaps a day and a month that do not fit the order that it was given.
    if (moment := _parsed("/".join(numbers), day_first)).month != int(month):
        raise ValueError(day)
    return moment


@lru_cache(maxsize=2**16)
def _parsed(day: str, day_first: bool) -> datetime:
    return parser.parse(day, dayfirst=day_first, default=datetime(1970, 1, 1))


def _at(day: datetime, time: str | None) -> datetime:
    if not time:
        return day
    try:
        return datetime.fromisoformat(f"{day.date()}T{time}")
    except ValueError:  # dateutil also knows "9:05 PM", but is fifty times slower.
        return parser.parse(time, default=day)
