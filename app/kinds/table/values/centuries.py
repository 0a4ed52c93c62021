"""Which hundred years a column's two-digit years fall in."""

import re
from collections.abc import Collection
from datetime import date

from app.datasets import dates

LONGEST_STEP = 5
_BIRTH = re.compile(r"born|birth|(?<![a-z])dob(?![a-z])", re.IGNORECASE)
_DUE = re.compile(r"(?<![a-z])(due|exp)(?![a-z])|duedate|expir|maturit|renewal|deadline|until", re.IGNORECASE)


def last_year(name: str, written: Collection[int], now: int | None = None) -> int:
    """It leaves room on both sides of the column's years, for the dates that predictions will bring."""
    now = now or date.today().year
    short = {year for year in written if year < 100}
    full = {year for year in written if 100 <= year <= now + 50}
    cut = max(full) if max(full, default=0) > now else _latest_possible(name, short, now)
    years = full | {dates.in_century(year, cut) for year in short} or {now}
    earliest, latest = min(years), max(years)
    of_adults = _BIRTH.search(name) and earliest < now - 30
    room = now if of_adults else max(now, (earliest + latest) // 2 + 50)
    last = max(latest, min(room, earliest + 99))
    return min([last, *(dates.in_century(year, cut) + 99 for year in short)])


def _latest_possible(name: str, short: set[int], now: int) -> int:
    """The future needs evidence: a name such as "due", or years that run on through the present."""
    if _DUE.search(name):
        return now + 50
    ahead, behind = _reach(short, now, 1), _reach(short, now, -1)
    if not ahead or not (behind or now % 100 in short) or ahead + behind >= 100:
        return now
    if ahead <= max(10, behind) and not _BIRTH.search(name):
        return now + ahead
    return now - behind - 1 if behind < ahead else now  # The whole run is a century old.


def _reach(short: set[int], now: int, direction: int) -> int:
    """How many years from now the column goes on without a break."""
    reach = 0
    for distance in range(1, 101):
        if (now + direction * distance) % 100 in short and distance - reach <= LONGEST_STEP:
            reach = distance
    return reach
