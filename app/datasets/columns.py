"""Inferring a column's type, and whether a model can learn from it."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from app.datasets import spelling
from app.datasets.cells import Cells, Parsed, category_finder, wanted
from app.datasets.notation import Notation
from app.datasets.profile import Array, Column, ColumnType
from app.errors import quoted

LONGEST_VARIANT = 400
FEW_VALUES = 20
_ZERO_PADDED = re.compile(r"0[0-9]+")
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|index|idx|unnamed: 0|__index_level_0__"
    r"|(row|sample|serial|record|case|order|invoice|ticket|account|customer|phone)[\W_]?(id|no\.?|nr|number))"
    r"|.*[a-z]I[dD]"
)
_DATE_NAME = re.compile(r"(?i:(?<![a-z])(date|datum)(?![a-z]))|[a-z]Date$")
_ADVICE = (
    " Correct the cell, or name the column in `column_types`: as a {}, such cells count as missing;"
    " as a category, they are kept."
)


@dataclass(frozen=True)
class Typed:
    column: Column
    values: Array
    """As in a table's `x`."""


def read(cells: Cells, notation: Notation, notes: list[str], forced: ColumnType | None = None) -> Typed:
    if (kind := forced or _likely_type(cells)) == "category":
        return _categories(cells, notes)
    column = spelled(cells, kind, notation)
    parsed = cells.parse(column)
    if parsed.failed.any():
        fault = f"{cells.place(int(parsed.failed.argmax()))} is not {wanted(column)}"
        if not forced and _are_codes(cells, parsed):
            notes.append(f"{fault}, so the column is text.")
            return _categories(cells, notes)
        if forced and not np.isnan(parsed.values).all():
            notes.append(f"{fault}. Such cells count as missing ({parsed.failed.sum():,}).")
            parsed.failed[:] = False
    values = cells.checked(parsed, column, "" if forced else _ADVICE.format(kind))
    known = values[~np.isnan(values)]
    column.missing, column.distinct = len(values) - len(known), len(np.unique(known))
    return Typed(column, values)


def spelled(cells: Cells, kind: ColumnType, notation: Notation) -> Column:
    """A column of numbers, dates or booleans, with the way in which its cells write them."""
    column = notation.settled(cells, Column(name=cells.name, type=kind))
    if kind == "number":
        quantities = (spelling.quantity(text, column.decimal_comma) for text in cells.sample)
        units = Counter(each[1] for each in quantities if each and each[1])
        column.unit = max(units, key=units.__getitem__, default="")
    elif kind == "date":
        column.numbered = _are_numbered_dates(cells.sample)
    return column


def _are_codes(cells: Cells, parsed: Parsed) -> bool:
    """0, 1, 2 and 3+, or ticket numbers, as opposed to numbers with a few mistakes among them."""
    understood = len(np.unique(parsed.values[~np.isnan(parsed.values)]))
    odd = len(np.unique(cells.coded[1][parsed.failed]))
    few = parsed.failed.sum() > 1 and understood <= FEW_VALUES
    return bool(few or odd > max(3, understood / 10) or _IDENTIFIER_NAME.fullmatch(cells.name))


def _likely_type(cells: Cells) -> ColumnType:
    sample = cells.sample or list(cells.counts(spelling.GAPS_AMONG_VALUES))[:200]
    if not sample or any(map(_ZERO_PADDED.fullmatch, sample)):
        return "category"
    if all(text.lower() in spelling.BOOLEANS for text in sample):
        return "boolean"
    if sum(map(spelling.is_number, sample)) > len(sample) / 2:
        return "date" if _DATE_NAME.search(cells.name) and _are_numbered_dates(sample) else "number"
    return "date" if sum(map(spelling.is_date, sample)) > len(sample) / 2 else "category"


def _are_numbered_dates(sample: list[str]) -> bool:
    dates = (
        not spelling.is_date(text) and spelling.numbered_days(text, False) is not None for text in sample
    )
    return all(dates)


def usual_spellings(counts: Counter[str]) -> dict[str, str]:
    """Each text's commonest spelling. Codes such as "a" and "A" stay apart unless one is a rare slip."""
    commonest: dict[str, str] = {}
    usual = {}
    for text, count in counts.most_common():
        key = spelling.word(text)
        first = commonest.setdefault(key, text)
        usual[text] = first if len(key) > 2 or key == "no" or count * 10 <= counts[first] else text
    return usual


def note_respellings(name: str, usual: dict[str, str], notes: list[str]) -> None:
    if changed := {text: first for text, first in usual.items() if text != first}:
        notes.append(f"Column {quoted(name)}: spellings were merged, {quoted(changed)}.")


def _categories(cells: Cells, notes: list[str]) -> Typed:
    written = cells.counts()
    usual = usual_spellings(written)
    counts: Counter[str] = Counter()
    for text, count in written.items():
        counts[usual[text]] += count
    note_respellings(cells.name, usual, notes)
    kept = [text for text, _ in counts.most_common()]
    missing = len(cells.texts) - counts.total()
    column = Column(name=cells.name, type="category", categories=kept, missing=missing, distinct=len(counts))
    positions = {text: at for at, text in enumerate(kept)}
    distinct, codes = cells.coded
    return Typed(column, np.array([positions.get(usual.get(text, ""), np.nan) for text in distinct])[codes])


def variants(cells: Cells, typed: Typed) -> dict[str, int]:
    """The file's other spellings of the categories, such as padded ones, with the categories' positions."""
    positions = dict(zip(cells.texts.tolist(), np.nan_to_num(typed.values, nan=-1).tolist(), strict=True))
    own = set(typed.column.categories)
    others = (text for text, at in positions.items() if at >= 0 and text not in own)
    storable = (text for text in others if len(text) <= LONGEST_VARIANT and "\0" not in text)
    return {text: int(positions[text]) for text in storable}


def further_values(cells: Cells, column: Column, notation: Notation) -> Array:
    """A test file's cells, read as the upload's column was. An unseen category is a gap."""
    if column.type != "category":
        return cells.values(notation.settled(cells, column))
    positions, find = {text: at for at, text in enumerate(column.categories)}, category_finder(column)
    distinct, codes = cells.coded
    values: Array = np.array([positions.get(find(text), np.nan) for text in distinct])[codes]
    return values


def uselessness(typed: Typed) -> str | None:
    """Why the column is left out, if it is."""
    column, rows = typed.column, len(typed.values)
    known = rows - column.missing
    if not known:
        return "empty"
    # One value and many gaps is a box that is ticked or not.
    if column.distinct == 1 and column.missing <= rows / 50:
        return "constant"
    named = bool(_IDENTIFIER_NAME.fullmatch(column.name))
    varied = column.distinct > FEW_VALUES or column.distinct == rows
    if column.type == "category":
        words = np.mean([len(text.split()) for text in column.categories[:1000]])
        if varied and column.distinct > known / (3 if named else 2):
            return "free text" if words > 2 else "identifier"
        return "free text" if words > 8 and varied else None
    if column.type != "number" or not varied or (typed.values % 1 > 0).any():
        return None
    named = named and column.distinct > known / 3
    return "identifier" if named or _counts_rows(typed) or _are_account_numbers(typed) else None


def _are_account_numbers(typed: Typed) -> bool:
    """Long, all different and of one length. Unix times are too, but begin with 1."""
    if typed.column.distinct < len(typed.values) or typed.column.unit:
        return False
    least, most = (f"{value:.0f}" for value in (typed.values.min(), typed.values.max()))
    return len(least) == len(most) >= 10 and most[0] not in "-1"


def _counts_rows(typed: Typed) -> bool:
    """Row numbers, perhaps shuffled or with some rows removed. Years run like that too, and are kept."""
    values = typed.values
    if typed.column.distinct < len(values) or (values.min() >= 1800 and values.max() <= 2100):
        return False
    ascending = bool((np.diff(values) > 0).all())
    return bool(np.ptp(values) < len(values) * (2 if ascending else 1.25))
