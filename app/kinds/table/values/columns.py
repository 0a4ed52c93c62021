"""Inferring a column's type, and how it is spelled."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from app.datasets import dates, spelling, times
from app.datasets.labels import ROWS_PER_CLASS
from app.datasets.profile import FEW_VALUES, Array, Column, ColumnType
from app.datasets.typed import Typed
from app.errors import Invalid, quoted
from app.kinds.table.values import categories, centuries
from app.kinds.table.values.cells import Cells, Parsed, StoredAs, tally
from app.kinds.table.values.notation import Notation

IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|index|idx|unnamed: 0|__index_level_0__"
    r"|(row|sample|serial|record|case|order|invoice|ticket|account|customer|phone)[\W_]?(id|no\.?|nr|number))"
    r"|.*[a-z]I[dD]"
)
_DATE_NAME = re.compile(r"(?i:(?<![a-z])(date|datum)(?![a-z]))|[a-z]Date$")
_MOMENT_NAME = re.compile(
    r"(?<![a-z])(created|updated|joined|hired|started|ended|born|dob|birthday)$"
    r"|timestamp|datetime|[_ ](at|on)$",
    re.IGNORECASE,
)
_ZERO_PADDED = re.compile(r"0[0-9]+")
BARE_NUMBER = re.compile(r"-?[0-9]+(?:\.([0-9]+))?")
_LONG_NUMBER = re.compile(r"-?[0-9]{16,}")
_ADVICE = (
    " Correct the cell or delete the row, or name the column in `column_types`: as a {}, such cells count"
    " as missing; as a category, they are kept."
)


def read(cells: Cells, notation: Notation, notes: list[str], forced: ColumnType | None = None) -> Typed:
    kind = forced or likely_type(cells)
    if kind == "number" and not forced and (reason := _why_no_numbers(cells)):
        notes.append(
            f"Column {quoted(cells.name)} is read as text, since {reason}; `column_types` changes that."
        )
        kind = "category"
    if kind in ("category", "text"):
        return as_categories(cells, notes, declared=bool(forced))
    column = spelled(cells, kind, notation)
    parsed = cells.parse(column)
    if parsed.failed.any():
        fault = cells.fault(int(parsed.failed.argmax()), column)
        if not forced and kind == "number" and (answers := _answer_type(cells)):
            return (
                read(cells, notation, notes, answers) if answers == "boolean" else as_categories(cells, notes)
            )
        if not forced and _are_codes(cells, parsed):
            notes.append(f"{fault}, so the column is text.")
            return as_categories(cells, notes)
        if forced and not np.isnan(parsed.values).all():
            notes.append(f"{fault}. Such cells count as missing ({parsed.failed.sum():,}).")
            parsed.failed[:] = False
    values = cells.checked(parsed, column, "" if forced else _ADVICE.format(kind))
    _count(cells, column, values)
    notes += _assumptions(cells, column, values, notation)
    return Typed(column, values)


def as_categories(cells: Cells, notes: list[str], declared: bool = False) -> Typed:
    return categories.read(cells, notes, declared or cells.stores(StoredAs.TEXT))


def listed(cells: Cells, typed: Typed, notes: list[str], declared: bool) -> Typed:
    """With all its categories, if it has any."""
    return (
        typed if typed.is_listed else categories.listed(cells, notes, declared or cells.stores(StoredAs.TEXT))
    )


def as_text(cells: Cells) -> Typed:
    """Just as it is written, since a delivered model cannot tidy it."""
    distinct, filled = tally(numbers := cells.numbered(lambda text: text or None))
    sample = cells.texts[:: -(-len(numbers) // 1000)].tolist()
    column = Column(
        name=cells.name,
        type="text",
        missing=len(numbers) - filled,
        distinct=distinct,
        words=round(float(np.mean(list(map(spelling.words, sample)))), 1),
    )
    return Typed(column, numbers, cells.texts)


def spelled(cells: Cells, kind: ColumnType, notation: Notation) -> Column:
    """A column of anything but categories, with the way in which its cells write their values."""
    column = notation.settled(cells, Column(name=cells.name, type=kind, percent_cells="percent"))
    if kind == "number":
        quantities = (spelling.quantity(text, column.decimal_comma) for text in cells.written.sample)
        units = Counter(each[1] for each in quantities if each and each[1])
        column.unit = "%" if cells.stores(StoredAs.PERCENT) else max(units, key=units.__getitem__, default="")
    elif kind == "date":
        column.numbered = _are_numbered_dates(cells.sample)
        _check_year_is_last(cells, column, notation)
        column.last_year = centuries.last_year(cells.name, _written_years(cells))
    elif kind == "time":
        column.minutes_first = times.are_minutes_first(cells.tidied())
        is_duration = column.minutes_first or cells.stores(StoredAs.DURATION)
        column.clock = not is_duration and times.are_of_day(cells.tidied())
    return column


def further_values(cells: Cells, column: Column, notation: Notation) -> Array:
    """A further file's cells, read as the upload's column was. An unseen category is a gap."""
    if column.type == "text":
        return np.full(len(cells.texts), np.nan)
    if column.type == "category":
        positions = {text: at for at, text in enumerate(column.categories)}
        return np.fromiter(
            (positions.get(text, np.nan) for text in categories.each_found(cells, column)), "float64"
        )
    cells = cells.as_read_for(column)
    if column.type == "number" and column.distinct <= 2 and _answer_type(cells) == "boolean":
        return cells.values(Column(name=column.name, type="boolean"))
    return cells.values(notation.settled(cells, column))


def _count(cells: Cells, column: Column, values: Array) -> None:
    gaps = np.isnan(values)
    column.missing, column.distinct = int(gaps.sum()), len(np.unique(values[~gaps]))
    words = cells.part(gaps).tidied()
    column.gaps = sorted({word for word in words if word and word.lower() in spelling.GAPS_AMONG_VALUES})


def _assumptions(cells: Cells, column: Column, values: Array, notation: Notation) -> list[str]:
    """Notes on what the file left open."""
    if column.type == "date" and min(_written_years(cells), default=100) < 100:
        first, last = (spelling.iso_date(each)[:4] for each in (np.nanmin(values), np.nanmax(values)))
        return [f"Column {quoted(cells.name)} has two-digit years. They run from {first} to {last}."]
    if column.name in notation.assumed:
        return [f"{notation.assumed[column.name]} was read as thousands; `decimal` changes that."]
    return []


def _check_year_is_last(cells: Cells, column: Column, notation: Notation) -> None:
    """24-01-31 could be in 2024. If it is, the days pass for many years, and the years for a few days."""
    triples = [re.match(r"([0-9]{2})[./-][0-9]{2}[./-]([0-2][0-9]|3[01])\b", text) for text in cells.sample]
    if column.day_first and notation.options.day_first is None and all(triples):
        firsts, lasts = (len({found[at] for found in triples if found}) for at in (1, 2))
        if lasts > max(12, firsts):
            raise Invalid(
                f"{cells.place(int(cells.texts.filled().argmax()))} could have the day or the year first. "
                "Set `day_first`, or write the dates as YYYY-MM-DD.",
                "day_first",
            )


def _written_years(cells: Cells) -> set[int]:
    return {year for text in cells.tidied() if (year := dates.written_year(text)) is not None}


def _are_codes(cells: Cells, parsed: Parsed) -> bool:
    """0, 1, 2 and 3+, or ticket numbers, as opposed to numbers with a few mistakes among them."""
    if (cells.kinds[parsed.failed] >= StoredAs.NUMBER).all() and cells.stores(StoredAs.PERCENT):
        return False
    understood = len(np.unique(parsed.values[~np.isnan(parsed.values)]))
    odd, _ = cells.part(parsed.failed).tally(frozenset())
    few = parsed.failed.sum() > 1 and understood <= FEW_VALUES
    return bool(few or odd > max(3, understood / 10) or IDENTIFIER_NAME.fullmatch(cells.name))


def likely_type(cells: Cells) -> ColumnType:
    sample = cells.sample or list(islice(_values(cells), 200))
    if not sample or any(map(_ZERO_PADDED.fullmatch, sample)):
        return "category"
    if cells.stores(StoredAs.DURATION):
        return "time"
    if spelling.are_answers(sample):
        return _answer_type(cells) or ("boolean" if all(map(_is_true_or_false, sample)) else "category")
    # Durations such as 45m or 2 days count as times beside ones that leave no doubt.
    if any(map(times.is_time, sample)) and _most(times.seconds(text) is not None for text in sample):
        return "time"
    if _most(map(spelling.is_number, sample)):
        return "date" if _are_named_dates(cells.name, sample) else "number"
    return "date" if _most(map(dates.is_date, sample)) else "category"


def _values(cells: Cells) -> Iterator[str]:
    """The distinct texts that are no gaps, for as long as they are asked for."""
    seen = set()
    for text in cells.tidied():
        if text not in seen and text.lower() not in spelling.GAPS_AMONG_VALUES:
            seen.add(text)
            yield text


def _most(fits: Iterable[bool]) -> bool:
    return bool(np.mean(list(fits)) > 0.5)


def _is_true_or_false(text: str) -> bool:
    return text.lower() in spelling.BOOLEANS


def _answer_type(cells: Cells) -> ColumnType | None:
    """True beside 1 or "yes" is still a boolean. Yes and No alone keep their words."""
    if None in map(spelling.boolean, _values(cells)) or not spelling.are_answers(
        texts := list(_values(cells))
    ):
        return None
    return "boolean" if any(map(_is_true_or_false, texts)) else "category"


def _why_no_numbers(cells: Cells) -> str | None:
    """Some text would lose its meaning as a number. Only values that repeat can be categories, though."""
    if all(map(BARE_NUMBER.fullmatch, cells.sample)):
        if cells.stores(StoredAs.TEXT) and _repeat(cells):
            return "the file stores it as text"
        if any(map(_LONG_NUMBER.fullmatch, cells.sample)) and _repeat(cells):
            return "its numbers are too long to tell apart"
    few = len(cells.sample) <= min(FEW_VALUES, len(cells.texts) / ROWS_PER_CLASS)
    return "it writes 3.10 and 3.9 as versions do" if few and are_versions(cells) else None


def _repeat(cells: Cells) -> bool:
    distinct, count = cells.tally()
    return distinct <= count / 2


def are_versions(cells: Cells) -> bool:
    """A number's format gives it a fixed count of decimals or as few as it needs, never 3.10 beside 3.9."""
    written = cells.written
    if not written.holding(".").any():
        return False
    fractions = (found[1] for text in written.tidied() if (found := BARE_NUMBER.fullmatch(text)) and found[1])
    forms = {(len(each), each.endswith("0")) for each in fractions}
    return any(padded and length > min(forms)[0] for length, padded in forms)


def _are_named_dates(name: str, sample: list[str]) -> bool:
    """A name that only hints at dates must come with days before 2065."""
    if not _are_numbered_dates(sample):
        return False
    likely = all(spelling.iso_date(dates.numbered_days(text, False) or 0) < "2065" for text in sample)
    return bool(_DATE_NAME.search(name) or (likely and _MOMENT_NAME.search(name)))


def _are_numbered_dates(sample: list[str]) -> bool:
    return all(not dates.is_date(text) and dates.numbered_days(text, False) is not None for text in sample)
