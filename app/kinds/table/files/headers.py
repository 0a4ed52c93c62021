"""Which of a file's first rows names the columns."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice, pairwise, zip_longest
from statistics import median, mode

from app.datasets import dates, spelling, times
from app.datasets.profile import Column
from app.errors import Invalid
from app.kinds.table.values.cells import Row, is_copy

MOST_TITLE_ROWS = 30


@dataclass(frozen=True)
class Expected:
    """What an upload says about a further file for it."""

    names: Sequence[str]
    """All of the upload's columns."""
    columns: Sequence[Column] = ()
    """Its inputs."""
    every_row: bool = False
    """Each row wants an answer, even an empty one."""

    @cached_property
    def categories(self) -> set[str]:
        return {text for column in self.columns for text in column.categories}

    def is_data(self, cell: str) -> bool:
        return cell in self.categories or spelling.is_value(cell)


class Head:
    """The first rows that are not empty, which show what a row of data looks like."""

    def __init__(self, rows: list[Row]) -> None:
        self.shown = [[spelling.tidy(cell) for cell in cells] for _, cells in rows]
        self.rows = [["" if is_copy(cell) else spelling.tidy(cell) for cell in cells] for _, cells in rows]
        """With a merged cell only once."""
        self.lines = [line for line, _ in rows]
        body = self.shown[min(MOST_TITLE_ROWS, len(rows) // 2) :]
        self.width = mode(map(len, body))
        self.filled = median(map(filled, body))
        self.seen = Counter(pair for row in set(map(tuple, self.rows)) for pair in enumerate(row))
        tests = {at: _value_tests(row[at] for row in body if at < len(row)) for at in range(self.width)}
        self.valued = {at: own for at, own in tests.items() if own}
        kinds = Counter(at for at, _ in self.seen)
        self.repetitive = {at for at, count in kinds.items() if count <= len(rows) / 5}

    def recurs(self, row: list[str]) -> bool:
        return any(cell and self.seen[at, cell] > 1 for at, cell in enumerate(row))

    def over_values(self, row: list[str]) -> dict[int, str]:
        """The row's cells in the columns of numbers, dates and times."""
        cells = ((at, cell) for at, cell in enumerate(row) if at in self.valued)
        return {at: cell for at, cell in cells if cell.lower() not in spelling.GAPS_AMONG_VALUES}

    def fitting(self, row: list[str]) -> list[bool]:
        """For each of those, whether it is a value such as its column holds."""
        return [any(test(cell) for test in self.valued[at]) for at, cell in self.over_values(row).items()]

    def is_words(self, row: list[str]) -> bool:
        if fitting := self.fitting(row):
            return not any(fitting)
        # Among categories alone, a name such as "y" may be a value too.
        known = [self.seen[at, cell] > 1 for at, cell in enumerate(row) if at in self.repetitive]
        return not self.recurs(row) or (not self.valued and 0 < sum(known) < len(known) / 2)

    def is_numbered_header(self, row: list[str]) -> bool:
        """Such as "0,1,2,label" or "country,2019,2020"."""
        cells = list(self.over_values(row).values())
        words = ["" if at in self.valued else cell for at, cell in enumerate(row)]
        numbers = [value for cell in cells if (value := spelling.number(cell)) is not None]
        steps = {after - before for before, after in pairwise(numbers)}
        if self.recurs(words):
            return False
        if not all(self.fitting(row)):
            ordered = len(numbers) > 2 and (min(steps) > 0 or max(steps) < 0)
            return len(set(cells)) == len(cells) and (ordered or all(each % 1 == 0 for each in numbers))
        if any(words):
            even = steps == {1} or (len(steps) == 1 and len(numbers) > 2) or len(numbers) > 7
            return even and min(steps) > 0
        return steps == {1} and row[0] in ("", "0") and len(numbers) > 2

    def is_title(self, row: list[str]) -> bool:
        few = filled(row) <= self.filled / 2
        return few and (len(row) < self.width or (self.is_words(row) and not self.recurs(row)))

    def is_remark(self, row: list[str]) -> bool:
        """A line of text such as "Source: the shop". With one cell it cannot be both inputs and a target."""
        at, first = next((at, cell) for at, cell in enumerate(row) if cell)
        lone = set(row) <= {first, ""} and not spelling.is_value(first) and self.seen[at, first] <= 1
        return lone and (len(row) < self.width or (self.width > 2 and " " in first))

    def first_full_row(self) -> int:
        return next((at for at, row in enumerate(self.rows) if not self.is_title(row)), 0)

    def titles(self, at: int) -> list[str]:
        """The row's cells, completed from a row of group names right above it."""
        lower, upper = self.shown[at], self.shown[at - 1] if self._follows(at) else []
        if len(set(upper) - {""}) < 2 or _is_detail(upper):
            return lower
        pairs = list(zip_longest(upper[: len(lower)], lower, fillvalue=""))
        groups = list(accumulate((group for group, _ in pairs), _carried))
        homes = Counter(name for _, name in set(zip(groups, lower, strict=True)))
        return [
            f"{group} {name}".strip() if name and homes[name] > 1 else name or above
            for group, (above, name) in zip(groups, pairs, strict=True)
        ]

    def _follows(self, at: int) -> bool:
        return 0 < at < len(self.rows) and self.lines[at] == self.lines[at - 1] + 1

    def continues_header(self, at: int) -> bool:
        """Whether a row shares merged cells with the header above it, or names columns that this does not."""
        if not self._follows(at):
            return False
        cells = list(zip(self.rows[at - 1], self.shown[at], self.rows[at], strict=False))
        if any(above and above == shown != own for above, shown, own in cells):
            return True
        unnamed = any(own and not above for above, _, own in cells)
        return unnamed and len(self.fitting(self.rows[at])) > 1 and self.is_words(self.rows[at])


def in_upload(head: Head, header: bool | None) -> int | None:
    """The position of the header's last row."""
    top = head.rows[:MOST_TITLE_ROWS]
    candidates = [
        at
        for at, row in enumerate(top)
        if (filled(row) > head.filled / 2 or (len(set(row) - {""}) > 1 and head.continues_header(at + 1)))
        and head.is_words(row)
        and all(filled(above) < filled(row) or head.is_words(above) for above in top[:at])
        and not any(head.recurs(above) and filled(above) >= head.filled for above in top[:at])
    ]
    if candidates:
        at = max(candidates, key=lambda at: _header_likeness(head, at))
        return at + head.continues_header(at + 1)
    first = head.first_full_row()
    return first if header or head.is_numbered_header(head.rows[first]) else None


def _header_likeness(head: Head, at: int) -> tuple[int, int]:
    """Titles and export details can be as wide as the table. They give themselves away otherwise."""
    row = head.rows[at]
    signs = (
        len(row) > head.width,
        _is_detail(row),
        head.lines[at] + 1 not in head.lines,
        any(map(spelling.is_value, row)),
    )
    return len(set(row[: head.width]) - {""}), -sum(signs)


def in_further_file(head: Head, header: bool | None, expected: Expected) -> int | None:
    """The upload's names give the header away. A few rows are too few to guess from what they look like."""
    names = {spelling.folded(name) for name in expected.names}
    top = [head.titles(at) for at in range(min(MOST_TITLE_ROWS, len(head.rows)))]
    matches = [{cell for cell in row if spelling.folded(cell) in names} for row in top]
    at = max(range(len(top)), key=lambda at: len(matches[at]))
    data = [line for line, row in enumerate(head.rows[:at]) if _is_like_data(row, top[at], expected)]
    if not all(map(expected.is_data, matches[at])):
        if data:
            raise Invalid(
                f"Row {head.lines[data[0]]} holds data, and is above the header. Move or delete it."
            )
        return at
    if not data and len(matches[at]) >= max(1, len(expected.columns)):
        return at
    if header:
        return head.first_full_row()
    return 0 if _has_other_names(head, expected) else None


def _is_like_data(row: list[str], titles: list[str], expected: Expected) -> bool:
    return filled(row) >= filled(titles) and not _is_detail(row) and any(map(expected.is_data, row))


def _has_other_names(head: Head, expected: Expected) -> bool:
    row = head.rows[0]
    unnamed = all(name.startswith("column_") for name in expected.names)
    if unnamed and len(row) > 1 and row == list(map(str, range(len(row)))):
        raise Invalid(f"Row {head.lines[0]} could be data or the columns' numbers. Set `header`.", "header")
    words = [cell for cell in row if cell.lower() not in spelling.GAPS_AMONG_VALUES]
    distinct = len(set(words)) == len(words) > 1 and not any(map(expected.is_data, words))
    # Where columns go by position, a header costs a row. Only words in place of numbers prove one.
    return distinct and (
        not unnamed or sum(each.type not in ("category", "text") for each in expected.columns) > 1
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


def filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _carried(last: str, own: str) -> str:
    return own or last


def _is_detail(row: list[str]) -> bool:
    return row[0].startswith("#") or row[0].endswith(":")


def _value_tests(cells: Iterable[str]) -> list[Callable[[str], bool]]:
    """The tests that a column's values pass; none if it holds words."""
    known = list(islice((cell for cell in cells if cell.lower() not in spelling.GAPS_AMONG_VALUES), 20))
    if sum(map(spelling.is_value, known)) <= 0.8 * len(known):
        return []
    return [test for test in (spelling.is_number, dates.is_date, times.is_time) if any(map(test, known))]
