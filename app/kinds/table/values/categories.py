"""A column of categories: which spellings are one, and which words are gaps."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

import numpy as np

from app.datasets import spelling
from app.datasets.profile import Array, Column
from app.datasets.typed import Typed
from app.errors import TooLarge, quoted
from app.kinds.table.values.cells import Cells, tally

LONGEST_VARIANT = 400
MOST_LISTED = 200_000
"""A column with more values is seldom an input, and listing them all is then a waste of memory."""
FIRST_LISTED = 1000
_CAPITALS = re.compile(r"[A-Z][A-Z0-9]{1,4}")
_PLACE_NAME = re.compile("region|continent", re.IGNORECASE)
_TWO_LETTERS = {"NA": "[A-Z]{2}", "Na": "[A-Z][a-z]", "na": "[a-z]{2}"}


def read(cells: Cells, notes: list[str], declared: bool = False) -> Typed:
    """In a column that is `declared` to be text, only an empty cell is a gap."""
    return _unlisted(cells, declared) if _are_many(cells) else listed(cells, notes, declared)


def _are_many(cells: Cells) -> bool:
    seen: set[int] = set()
    for piece in cells.texts.pieces():
        seen.update(map(hash, piece))
        if len(seen) > MOST_LISTED:
            return True
    return False


def _unlisted(cells: Cells, declared: bool) -> Typed:
    """Enough to tell ids and free text, and to keep groups together."""
    gaps = frozenset({""}) if declared else spelling.GAPS
    values = cells.numbered(lambda text: None if text.lower() in gaps else spelling.word(text))
    distinct, filled = tally(values)
    first = islice((text for text in cells.tidied() if text.lower() not in gaps), FIRST_LISTED)
    column = Column(
        name=cells.name,
        type="category",
        categories=list(dict.fromkeys(first)),
        missing=len(values) - filled,
        distinct=distinct,
    )
    return Typed(column, values, cells.texts)


def listed(cells: Cells, notes: list[str], declared: bool) -> Typed:
    """With all its categories, as an input or a target needs them."""
    try:
        written = cells.counts(frozenset({""}))
    except TooLarge as error:
        raise TooLarge(f"{error.cause} If it is no input, name it in `ignore` or `group`.") from error
    if not declared:
        written = _without_gaps(cells.name, written)
    if kept := [text for text in written if text.lower() in spelling.GAPS]:
        notes.append(f"Column {quoted(cells.name)}: {quoted(kept)} is read as written, and not as a gap.")
    usual = _usual_spellings(written)
    if changed := {text: first for text, first in usual.items() if text != first}:
        notes.append(f"Column {quoted(cells.name)}: spellings were merged, {quoted(changed)}.")
    counts: Counter[str] = Counter()
    for text, count in written.items():
        counts[usual[text]] += count
    positions = {text: at for at, (text, _) in enumerate(counts.most_common())}
    distinct, codes = cells.coded
    column = Column(
        name=cells.name,
        type="category",
        categories=list(positions),
        missing=len(codes) - counts.total(),
        distinct=len(counts),
        gaps=sorted(text for text in distinct if text and text not in written),
        percent_cells="percent",
    )
    return Typed(column, np.array([positions.get(usual.get(text, ""), np.nan) for text in distinct])[codes])


def _without_gaps(name: str, counts: Counter[str]) -> Counter[str]:
    """NA is one more code among EU and APAC, and Na among Ca and Mg."""
    words = Counter({text: count for text, count in counts.items() if text.lower() not in spelling.GAPS})
    if words and not spelling.are_answers(words):
        for text, shape in _TWO_LETTERS.items():
            is_place = text == "NA" and _PLACE_NAME.search(name)
            if text in counts and (is_place or _is_code_among(text, shape, list(words))):
                words[text] = counts[text]
    return words


def _is_code_among(text: str, shape: str, words: list[str]) -> bool:
    if text == "NA" and all(map(_CAPITALS.fullmatch, words)):
        return True
    return any(re.fullmatch(shape, word) and spelling.boolean(word) is None for word in words)


def _usual_spellings(counts: Counter[str]) -> dict[str, str]:
    """Each text's commonest spelling. Codes such as "a" and "A" stay apart unless one is a rare slip."""
    answers = spelling.are_answers(
        [text for text in counts if text.lower() not in spelling.GAPS_AMONG_VALUES]
    )
    commonest: dict[object, str] = {}
    usual = {}
    for text, count in counts.most_common():
        word, answer = spelling.word(text), spelling.boolean(text) if answers else None
        first = commonest.setdefault(word if answer is None else answer, text)
        is_same = answer is not None or len(word) > 2 or word == "no" or count * 10 <= counts[first]
        usual[text] = first if is_same else text
    return usual


def variants(cells: Cells, column: Column, values: Array) -> dict[str, int]:
    """The file's other spellings of the categories, such as padded ones, with the categories' positions."""
    positions: dict[str, float] = {}
    start = 0
    for piece in cells.texts.pieces():
        positions.update(zip(piece, values[start : (start := start + len(piece))].tolist(), strict=True))
    own = set(column.categories)
    others = (text for text, at in positions.items() if at >= 0 and text not in own)
    storable = (text for text in others if len(text) <= LONGEST_VARIANT and "\0" not in text)
    return {text: int(positions[text]) for text in storable}


def finder(column: Column) -> Callable[[str], str]:
    """From any spelling of a category to the upload's own. A gap becomes empty; unseen text stays."""
    match = spelling.matcher(column.categories)
    kept = {text for text in column.categories if text.lower() in spelling.GAPS}

    def find(text: str) -> str:
        text = spelling.tidy(text)
        if text.lower() not in spelling.GAPS:
            return match(text)
        return own if text and kept and text not in column.gaps and (own := match(text)) in kept else ""

    return find


def each_found(cells: Cells, column: Column) -> Iterator[str]:
    """A further file's cells, as `finder` gives them."""
    return map(lru_cache(2**16)(finder(column)), cells.as_read_for(column).texts)


def found(cells: Cells, column: Column) -> Array:
    return np.fromiter(each_found(cells, column), object, len(cells.texts))
