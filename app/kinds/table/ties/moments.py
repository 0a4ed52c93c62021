"""The column that says when a row is from, and whether a file is in its order."""

import re
from collections.abc import Iterator

import numpy as np

from app.datasets import spelling
from app.datasets.profile import Array
from app.datasets.typed import Typed

FEWEST_MOMENTS = 4
CALENDAR = ("year|yr", "quarter|qtr", "month|mnth", "week", "day", "hour|hr", "minute")
_TIME_WORDS = re.compile(
    r"\b(time|timestamp|datetime|date|ts|ds|dt|epoch|unix|when|created|updated|period|yyyymm|yyyymmdd"
    r"|yearmonth|ym|year|yr|quarter|month|week|day)\b"
)
_PERIOD = re.compile(r"(?P<year>[12][0-9]{3})[ ./-]?[HMQW]?(?P<part>[0-9]{1,2})", re.IGNORECASE)
_PERIOD_FIRST = re.compile(r"[HMQW]?(?P<part>[0-9]{1,2})[ ./-](?P<year>[12][0-9]{3})", re.IGNORECASE)


def ordering(columns: list[Typed]) -> Typed | None:
    """The time that the rows are in order of, as a whole or series after series."""
    return next((each for each in _candidates(columns) if _is_in_order(each.values)), None)


def sortable(typed: Typed) -> Typed | None:
    """Dates and numbers as they are, and periods such as 2015-W02 or Q1 2020 as numbers."""
    if typed.column.type != "category":
        return None if typed.column.type == "text" else typed
    if not typed.is_listed:
        return None
    periods = []
    for text in typed.column.categories:
        if not (found := _PERIOD.fullmatch(text) or _PERIOD_FIRST.fullmatch(text)):
            return None
        periods.append(100 * int(found["year"]) + int(found["part"]))
    return Typed(typed.column, np.array([*periods, np.nan])[np.nan_to_num(typed.values, nan=-1).astype(int)])


def may_tell_time(typed: Typed) -> bool:
    return typed.column.type in ("date", "time") or bool(_TIME_WORDS.search(_words(typed)))


def _words(typed: Typed) -> str:
    return spelling.words_of(typed.column.name)


def _candidates(columns: list[Typed]) -> Iterator[Typed]:
    """A date with its time of day, and a year with its month, before each alone."""
    dates = [each for each in columns if each.column.type == "date"]
    clocks = [each for each in columns if each.column.clock]
    numbers = [each for each in columns if each.column.type == "number"]
    parts = [next((each for each in numbers if re.fullmatch(unit, _words(each))), None) for unit in CALENDAR]
    if dates and clocks:
        yield _joined([dates[0], clocks[0]])
    yield from dates
    if parts[0]:
        yield _joined([each for each in parts if each])
    periods = (sortable(each) for each in columns if each.column.type == "category")
    yield from (each for each in periods if each)
    units = [each for unit in CALENDAR for each in columns if re.fullmatch(unit, _words(each))]
    # Beside a month, a day goes round.
    yield from (
        each for each in numbers if may_tell_time(each) and not any(each is unit for unit in units[1:])
    )


def _joined(parts: list[Typed]) -> Typed:
    """In the order of the first, then of the next."""
    ranks = np.zeros(len(parts[0].values), "int64")
    for each in parts:
        own = np.unique(np.nan_to_num(each.values), return_inverse=True)[1]
        ranks = np.unique(ranks * (own.max() + 1) + own, return_inverse=True)[1]
    return Typed(parts[0].column, np.where(np.isnan(parts[0].values), np.nan, ranks))


def _is_in_order(times: Array) -> bool:
    """Shuffled rows step forwards half the time. Series step back only where the next one begins."""
    times = times[~np.isnan(times)]
    steps = np.diff(times)
    fewer, more = sorted((np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)))
    clear = more - fewer > 4 * np.sqrt(more + fewer) and more > 1.9 * fewer
    return len(np.unique(times)) >= FEWEST_MOMENTS and bool(clear or not fewer)
