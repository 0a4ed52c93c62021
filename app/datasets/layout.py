"""Finding the table among a file's rows: below titles, under a header or none, and above totals."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice, pairwise
from statistics import median, mode

import numpy as np

from app.datasets import limits, spelling
from app.datasets.cells import TEXT, Grid
from app.datasets.profile import Array
from app.errors import Invalid, quoted

Row = tuple[int, list[str]]
"""A line's number and its cells."""

HEAD_ROWS = 500
HEAD_CELLS = 100_000
MOST_TITLE_ROWS = 30
MOST_FOOTER_ROWS = 5
CELLS_AT_ONCE = 500_000
_TOTAL = re.compile(r"(grand |sub)?totals?:?|(sum|summe|gesamt|average|mean):?", re.IGNORECASE)


class _Head:
    """The first rows, which show what a row of data looks like."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = [[spelling.tidy(cell) for cell in cells] for _, cells in rows]
        self.lines = [line for line, _ in rows]
        body = self.rows[min(MOST_TITLE_ROWS, len(rows) // 2) :]
        self.width = mode(map(len, body))
        self.filled = median(map(_filled, body))
        self.seen = Counter(pair for row in set(map(tuple, self.rows)) for pair in enumerate(row))
        self.valued = {
            at for at in range(self.width) if _holds_values(row[at] for row in body if at < len(row))
        }

        kinds = Counter(at for at, _ in self.seen)
        self.repetitive = {at for at, count in kinds.items() if count <= len(rows) / 5}

    def recurs(self, row: list[str]) -> bool:
        return any(cell and self.seen[at, cell] > 1 for at, cell in enumerate(row))

    def over_values(self, row: list[str]) -> list[str]:
        """The row's cells in the columns of numbers and dates."""
        cells = (cell for at, cell in enumerate(row) if at in self.valued)
        return [cell for cell in cells if cell.lower() not in spelling.GAPS_AMONG_VALUES]

    def is_words(self, row: list[str]) -> bool:
        if cells := self.over_values(row):
            return not any(map(spelling.is_value, cells))
        # Among categories alone, a name such as "y" may be a value too.
        known = [self.seen[at, cell] > 1 for at, cell in enumerate(row) if at in self.repetitive]
        return not self.recurs(row) or (not self.valued and 0 < sum(known) < len(known) / 2)

    def is_numbered_header(self, row: list[str]) -> bool:
        """Such as "0,1,2,label" or "country,2019,2020"."""
        cells = self.over_values(row)
        numbers = [value for cell in cells if (value := spelling.number(cell)) is not None]
        if not all(map(spelling.is_value, cells)):
            return len(set(cells)) == len(cells)
        steps = {after - before for before, after in pairwise(numbers)}
        words = ["" if at in self.valued else cell for at, cell in enumerate(row)]
        if any(words):
            even = steps == {1} or (len(steps) == 1 and len(numbers) > 2) or len(numbers) > 7
            return even and min(steps) > 0 and not self.recurs(words)
        return steps == {1} and row[0] in ("", "0") and len(numbers) > 2

    def is_title(self, row: list[str]) -> bool:
        few = _filled(row) <= self.filled / 2
        return few and (len(row) < self.width or (self.is_words(row) and not self.recurs(row)))

    def is_footer(self, row: list[str]) -> bool:
        at, first = next(((at, cell) for at, cell in enumerate(row) if cell), (0, ""))
        if self.seen[at, first] > 1:
            return False
        remark = len(row) < self.width or (self.filled > 2 and " " in first)
        return (remark and _filled(row) == 1 and not spelling.is_value(first)) or bool(
            _TOTAL.fullmatch(first)
        )

    def first_full_row(self) -> int:
        return next((at for at, row in enumerate(self.rows) if not self.is_title(row)), 0)

    def header(self, expected: Collection[str]) -> int | None:
        top = self.rows[:MOST_TITLE_ROWS]
        names = {spelling.folded(name) for name in expected}
        matches = [len(names.intersection(map(spelling.folded, row))) for row in top]
        if max(matches) > len(names) / 2:
            return matches.index(max(matches))
        candidates = [
            at
            for at, row in enumerate(top)
            if _filled(row) > self.filled / 2
            and self.is_words(row)
            and all(_filled(above) < _filled(row) or self.is_words(above) for above in top[:at])
            and not any(self.recurs(above) and _filled(above) >= self.filled for above in top[:at])
        ]
        if candidates:
            return max(candidates, key=self._header_likeness)
        first = self.first_full_row()
        return first if self.is_numbered_header(self.rows[first]) else None

    def _header_likeness(self, at: int) -> tuple[int, int]:
        """Titles and export details can be as wide as the table. They give themselves away otherwise."""
        row = self.rows[at]
        signs = (
            len(row) > self.width,
            row[0].startswith("#") or row[0].endswith(":"),
            self.lines[at] + 1 not in self.lines,
            any(map(spelling.is_value, row)),
        )
        names = set(row[: self.width]) - {""}
        return len(names), -sum(signs)

    def is_units(self, row: list[str]) -> bool:
        return bool(self.over_values(row)) and self.is_words(row) and not self.recurs(row)


def arrange(
    rows: Iterable[Row], header: bool | None, expected: Collection[str], delimiter: str | None
) -> Grid:
    """`expected` are column names that give the header away, if the file has one."""
    rows = (row for row in rows if any(map(str.strip, row[1])))
    first = _first_rows(rows)
    head = _Head(first)
    at = None if header is False else head.header(expected)
    if header and at is None:
        at = head.first_full_row()
    start = head.first_full_row() if at is None else at + 1
    if at is not None and start + 2 < len(first) and head.is_units(head.rows[start]):
        start += 1
    skipped = [row for position, row in enumerate(first[:start]) if position != at]
    titles = [""] * head.width if at is None else _titles(head, at, delimiter)
    body = _without_footer(chain(first[start:], rows), head, skipped)
    if at is not None:
        body = (row for row in body if row[1] != first[at][1])  # Files joined end to end repeat it.
    needed = _extent(titles) or max(map(_extent, head.rows[start:]))
    columns, lines = _columns(body, len(titles), min(needed, len(titles)))
    # A spreadsheet's margins and marginal notes have no name and next to no content.
    margin = len(lines) // 20 if at is not None else 0
    kept = [
        (title, texts)
        for title, texts in zip(titles, columns, strict=True)
        if title or np.count_nonzero(np.strings.strip(texts) != "") > margin
    ]
    titles = [title for title, _ in kept]
    if at is not None and not titles[0] and "index" not in titles:  # As pandas and R save row names.
        titles[0] = "index"
    names = unique_names(titles)
    notes = ["No header was found, so the columns are numbered; `header` changes that."] * (
        at is header is None
    )
    if skipped:
        numbers = ", ".join(str(line) for line, _ in skipped)
        notes.append(f"Left out as titles, units or totals: row {numbers}.")
    return Grid(
        dict(zip(names, (texts for _, texts in kept), strict=True)), lines, at is not None, delimiter, notes
    )


def unique_names(titles: list[str]) -> list[str]:
    names: dict[str, None] = {}
    taken = set(titles)
    for at, title in enumerate(titles):
        name = base = " ".join(title.split())[:200] or f"column_{at}"
        copy = 1
        while name in names or (name != title and name in taken):
            name = f"{base}_{(copy := copy + 1)}"
        names[name] = None
    return list(names)


def _first_rows(rows: Iterator[Row]) -> list[Row]:
    first = list(islice(rows, 2 * MOST_TITLE_ROWS))
    if not first:
        raise Invalid("The file holds no rows.")
    width = max(len(cells) for _, cells in first)
    limits.check("max_columns", width)
    return first + list(islice(rows, min(HEAD_ROWS, HEAD_CELLS // width)))


def _titles(head: _Head, at: int, delimiter: str | None) -> list[str]:
    titles = head.rows[at]
    # R leaves out the heading of its row names. With commas, a decimal comma would look the same.
    unnamed_first = delimiter in (" ", "\t") and len(titles) == head.width - 1 == _extent(head.rows[-1]) - 1
    return [""] * unnamed_first + titles


def _without_footer(rows: Iterator[Row], head: _Head, skipped: list[Row]) -> Iterator[Row]:
    last = list(islice(rows, MOST_FOOTER_ROWS))
    for row in rows:
        last.append(row)
        yield last.pop(0)
    end = len(last)
    while end > 1 and head.is_footer([spelling.tidy(cell) for cell in last[end - 1][1]]):
        if last[end - 1][1][0] == last[end - 2][1][0] != "":  # In a sorted table, a group named "Total".
            break
        end -= 1
    skipped += last[end:]
    yield from last[:end]


def _columns(rows: Iterator[Row], width: int, needed: int) -> tuple[list[Array], Array]:
    pieces: list[list[Array]] = [[] for _ in range(width)]
    lines: list[Array] = []
    while batch := list(islice(rows, CELLS_AT_ONCE // width + 1)):
        lines.append(np.array([line for line, _ in batch]))
        limits.check("max_rows", sum(map(len, lines)))
        fitted = (
            cells if len(cells) == width else _fitted(line, cells, width, needed) for line, cells in batch
        )
        for own, texts in zip(pieces, zip(*fitted, strict=True), strict=True):
            own.append(np.array(texts, TEXT))
    if not lines:
        raise Invalid("The file has a header, but no rows under it.")
    return [np.concatenate(pieces.pop(0)) for _ in range(width)], np.concatenate(lines)


def _fitted(line: int, cells: list[str], width: int, needed: int) -> list[str]:
    if len(cells) < needed or any(map(str.strip, cells[width:])):
        advice = (
            "Put quotes around cells that hold the delimiter" if len(cells) > width else "Complete the row"
        )
        raise Invalid(
            f"Row {line} has {len(cells)} cells, and the table has {needed} columns: {quoted(cells)}. "
            f"{advice}, or set `delimiter`."
        )
    return (cells + [""] * width)[:width]


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _extent(row: list[str]) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell), default=0)


def _holds_values(cells: Iterable[str]) -> bool:
    known = list(islice((cell for cell in cells if cell.lower() not in spelling.GAPS_AMONG_VALUES), 20))
    return sum(map(spelling.is_value, known)) > 0.8 * len(known)
