"""From a file's rows to a table's columns: below titles, and under a header or none."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from app.datasets import limits, spelling
from app.datasets.profile import Array
from app.datasets.scratch import Scratch
from app.datasets.texts import Texts
from app.errors import Invalid, quoted
from app.kinds.table.files import headers
from app.kinds.table.files.headers import MOST_TITLE_ROWS, Expected, Head
from app.kinds.table.values.cells import Grid, Row, kinds_of, listed_rows

HEAD_ROWS = 560
HEAD_CELLS = 100_000
MOST_REMARKS = 5
CELLS_AT_ONCE = 500_000
ROWS_AT_ONCE = 10_000
CHARACTERS_AT_ONCE = 2**23
STRAY_DISTANCE = 10


def arrange(
    rows: Iterable[Row], header: bool | None, expected: Expected | None, delimiter: str | None
) -> Grid:
    """Without a delimiter, the rows are those of a sheet that are not empty."""
    every_row = bool(expected and expected.every_row)
    rest = iter(rows) if every_row else filter(_has_content, rows)
    first = _first_rows(rest)
    if delimiter is None:
        width = _sheet_width(first)
        first, rest = list(_cut(first, width)), _cut(rest, width)
    limits.check("max_columns", max(len(cells) for _, cells in first))
    head = Head(list(filter(_has_content, first)) or [(0, max((cells for _, cells in first), key=len))])
    at, start = _header_and_start(head, header, expected)
    titles = [""] * head.width if at is None else _titles(head, at, delimiter)
    above = head.lines[start - 1] if start else 0
    body: Iterator[Row] = (row for row in chain(first, rest) if row[0] > above)
    skipped = [line for position, line in enumerate(head.lines[:start]) if position != at]
    if every_row:
        body = _with_empty_rows(body, above, len(titles), delimiter is None)
    else:
        body = _without_remarks(body, head, skipped)
    if at is not None and _is_no_data(head, at, expected):
        body = _without_repeats(body, head.shown[at], skipped)
    needed = _extent(titles) or max(map(_extent, head.rows[start:]))
    grid = _grid(body, titles, min(needed, len(titles)), at is not None, delimiter)
    if at is header is None:
        grid.notes.append("No header was found, so the columns are numbered; `header` changes that.")
    if skipped:
        grid.notes.append(f"Left out as titles, remarks or repeats of the header: {listed_rows(skipped)}.")
    return _named(grid, titles) if at is not None or not expected else grid


def _has_content(row: Row) -> bool:
    return any(map(spelling.tidy, filter(None, row[1])))


def _first_rows(rows: Iterator[Row]) -> list[Row]:
    first, count, size = [], 0, 0
    for row in rows:
        first.append(row)
        limits.check("max_rows", len(first) - HEAD_ROWS)
        count, size = count + _has_content(row), size + len(row[1])
        if count >= HEAD_ROWS or (count >= 2 * MOST_TITLE_ROWS and size > HEAD_CELLS):
            break
    if not count and not any(len(cells) > 1 for _, cells in first):
        raise Invalid("The file holds no rows.")
    return first


def _sheet_width(rows: list[Row]) -> int:
    """Without lone cells far to the right of all others."""
    counts = Counter(at for _, cells in rows for at, cell in enumerate(cells) if cell.strip())
    used = sorted(counts)
    while len(used) > 1 and counts[used[-1]] == 1 and used[-1] - used[-2] > STRAY_DISTANCE:
        used.pop()
    return used[-1] + 1 if used else 0


def _cut(rows: Iterable[Row], width: int) -> Iterator[Row]:
    return filter(_has_content, ((line, cells[:width] + [""] * (width - len(cells))) for line, cells in rows))


def _header_and_start(head: Head, header: bool | None, expected: Expected | None) -> tuple[int | None, int]:
    """The positions in the head of the header, if there is one, and of the first row of data."""
    if header is False:
        at = None
    else:
        at = headers.in_further_file(head, header, expected) if expected else headers.in_upload(head, header)
    if at is not None:
        return at, at + 1
    return None, 0 if expected and expected.every_row else head.first_full_row()


def _titles(head: Head, at: int, delimiter: str | None) -> list[str]:
    titles = head.titles(at)
    # R leaves out the heading of its row names. With commas, a decimal comma would look the same.
    unnamed_first = delimiter in (" ", "\t") and len(titles) == head.width - 1 == _extent(head.rows[-1]) - 1
    return [""] * unnamed_first + titles


def _with_empty_rows(rows: Iterator[Row], above: int, width: int, in_sheet: bool) -> Iterator[Row]:
    """An empty line is a row only where it could be one: in a sheet or a lone column, and not at the end."""
    waiting: list[int] = []
    for line, cells in rows:
        if len(cells) < 2 and not _has_content((line, cells)) and (width > 1 or not cells):
            waiting += [line] * (width == 1)
            continue
        between = range(above + 1, line) if in_sheet and above else waiting
        yield from ((empty, [""] * width) for empty in between)
        yield line, cells if _has_content((line, cells)) else [""] * width
        waiting, above = [], line


def _without_remarks(rows: Iterator[Row], head: Head, skipped: list[int]) -> Iterator[Row]:
    last = deque(islice(rows, MOST_REMARKS))
    for row in rows:
        last.append(row)
        yield last.popleft()
    while len(last) > 1 and head.is_remark([spelling.tidy(cell) for cell in last[-1][1]]):
        skipped.append(last.pop()[0])
    yield from last


def _is_no_data(head: Head, at: int, expected: Expected | None) -> bool:
    """Whether a row that reads like the header can only be a repeat of it, as in files joined end to end."""
    row = head.rows[at]
    if expected:
        return len(row) > 1 and not all(map(expected.is_data, filter(None, row)))
    if head.valued:
        return not all(head.fitting(row))
    return any(head.seen[column, cell] == 1 for column, cell in enumerate(row))


def _without_repeats(rows: Iterator[Row], header: list[str], skipped: list[int]) -> Iterator[Row]:
    for row in rows:
        cells = row[1]
        if header[-1] in cells[-1] and header[0] in cells[0] and list(map(spelling.tidy, cells)) == header:
            skipped.append(row[0])
        else:
            yield row


def _grid(
    rows: Iterator[Row], titles: list[str], needed: int, has_header: bool, delimiter: str | None
) -> Grid:
    """With its columns numbered."""
    width, names = len(titles), headers.unique_names([""] * len(titles))
    scratch = Scratch()
    columns = {name: Texts(scratch) for name in names}
    kinds: dict[str, list[Array]] = {name: [] for name in names if delimiter is None}
    lines, count = list[Array](), 0
    for batch in batches(rows, width):
        lines.append(np.array([line for line, _ in batch]))
        limits.check("max_rows", count := count + len(batch))
        fitted = (
            cells if len(cells) == width else _fitted(line, cells, width, needed) for line, cells in batch
        )
        for name, cells in zip(names, zip(*fitted, strict=True), strict=True):
            columns[name].append(cells)
            if kinds:
                kinds[name].append(kinds_of(cells))
    if not lines:
        raise Invalid("The file has a header, but no rows under it.")
    joined = {name: np.concatenate(pieces) for name, pieces in kinds.items()}
    return Grid(columns, np.concatenate(lines), has_header, delimiter, kinds=joined)


def batches(rows: Iterator[Row], width: int) -> Iterator[list[Row]]:
    """Small enough to hold, however wide or wordy the rows are."""
    most = min(ROWS_AT_ONCE, CELLS_AT_ONCE // width + 1)
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += len(row[1]) + len("".join(row[1]))
        if len(batch) == most or size > CHARACTERS_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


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


def _named(grid: Grid, titles: list[str]) -> Grid:
    """A spreadsheet's margins and marginal notes have no name and next to no content, and are left out."""
    margin = len(grid.lines) // 20 if grid.has_header else 0
    kept = {}
    for at, (title, (own, texts)) in enumerate(zip(titles, grid.columns.items(), strict=True)):
        if title or (count := sum(1 for _ in texts.written())) > margin:
            kept[own] = title
        elif count:
            grid.notes.append(f"Column {at} was left out: it has no name, and is nearly empty.")
    titles = list(kept.values())
    if grid.has_header and not titles[0] and "index" not in titles:  # As pandas and R save row names.
        titles[0] = "index"
    names = headers.unique_names(titles)
    repeats = {name: title for name, title in zip(names, titles, strict=True) if name != title in names}
    return replace(grid.renamed(dict(zip(names, kept, strict=True))), repeats=repeats)


def _extent(row: list[str]) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell), default=0)
