"""The options that name columns, resolved against a table."""

import re
from dataclasses import dataclass
from itertools import islice

from app.datasets import spelling
from app.datasets.options import Options
from app.datasets.profile import ColumnType
from app.datasets.texts import ROWS_IN_A_PIECE
from app.errors import Invalid, quoted, unknown
from app.kind_names import KindName
from app.kinds.table.usefulness import PANDAS_INDEX
from app.kinds.table.values.cells import Grid

_LIST_ITEM = re.compile(r".*\[[0-9]+\]")


@dataclass(frozen=True)
class Demands:
    """What the kind that a table is read for asks of its columns."""

    kind: KindName
    numbers_only: bool = False
    steps: bool = False
    """Whether they are the steps of a series, which may follow its label."""
    texts: bool = False
    """Whether free text can be an input."""


@dataclass(frozen=True)
class Choices:
    """In the file's own spelling."""

    targets: list[str]
    weight: str | None
    forced: dict[str, ColumnType]
    ignored: set[str]
    ties: dict[str, str]
    """The columns of `group` and `time`."""
    copies: set[str]
    """Further columns with a target's name and values."""
    demands: Demands

    @classmethod
    def of(cls, grid: Grid, options: Options, demands: Demands, notes: list[str]) -> "Choices":
        names = list(grid.columns)
        forced = {named(name, names, "column_types"): kind for name, kind in options.column_types.items()}
        ignored = {named(name, names, "ignore") for name in options.ignore}
        given = {"group": options.group, "time": options.time, "weight": options.weight}
        roles = {field: named(name, names, field) for field, name in given.items() if name is not None}
        targets = list(dict.fromkeys(named(name, names, "target") for name in options.target))
        targets = targets or [_default_target(grid, demands, ignored | set(roles.values()), notes)]
        for field, name in [*roles.items(), *(("ignore", name) for name in ignored)]:
            if name in targets:
                raise Invalid(f"{quoted(name)} is the target.", field)
        weight = roles.pop("weight", None)
        if weight in roles.values():
            raise Invalid(f"{quoted(weight)} already says how to split the rows.", "weight")
        copies = {name for each in targets for name in _copies(grid, each, ignored | set(targets), notes)}
        return cls(targets, weight, forced, ignored, roles, copies, demands)

    @property
    def of_rows(self) -> list[str]:
        """The columns that a row has only in training."""
        return [*self.targets, *([self.weight] if self.weight else [])]


def named(wanted: str, names: list[str], field: str) -> str:
    """A column by its name, in any letter case, or by its position."""
    if wanted in names:
        return wanted
    alike = [name for name in names if spelling.folded(name) == spelling.folded(wanted)]
    if len(alike) > 1:
        raise Invalid(f"{quoted(wanted)} could be any of {quoted(alike)}. Spell it exactly.", field)
    if alike:
        return alike[0]
    if not (wanted.removeprefix("-").isdecimal() and len(wanted) < 10):
        raise unknown("column", wanted, names, field)
    if not -len(names) <= int(wanted) < len(names):
        raise Invalid(f"There is no column {wanted}: positions run from 0 to {len(names) - 1}.", field)
    return names[int(wanted)]


def _default_target(grid: Grid, demands: Demands, taken: set[str], notes: list[str]) -> str:
    if not (names := [name for name in grid.columns if name not in taken]):
        raise Invalid("It names every column.", "ignore")
    names = [
        name for name in names if not (PANDAS_INDEX.fullmatch(name) or _LIST_ITEM.fullmatch(name))
    ] or names
    first, last = (len(grid.cells(names[at]).sample) for at in (0, -1))
    # The UCR archive and many others put a series' label before its steps.
    if demands.steps and 1 < first < last / 2:
        notes.append(f"The target is the first column, {quoted(names[0])}; `target` changes that.")
        return names[0]
    originals = (name for name in names if is_namesake(names[-1], name) and _is_copy(grid, names[-1], name))
    target = next(originals, names[-1])
    notes.append(f"The target is the last column, {quoted(target)}; `target` changes that.")
    words = not any(map(spelling.is_value, grid.cells(names[0]).sample))
    if not grid.has_header and (words or 1 < first < last / 10):
        notes.append("The first column looks like labels. If it is the one to predict, set `target` to 0.")
    return target


def is_namesake(name: str, original: str) -> bool:
    """In another letter case, or numbered as this reader, pandas and DuckDB number a repeated name."""
    pattern = re.escape(spelling.folded(original)) + r"([._][0-9]{1,2})?"
    return name != original and bool(re.fullmatch(pattern, spelling.folded(name)))


def _copies(grid: Grid, target: str, ignored: set[str], notes: list[str]) -> set[str]:
    copies = set()
    for name in grid.columns:
        if name not in ignored and (is_namesake(name, target) or is_namesake(target, name)):
            if _is_copy(grid, name, target):
                copies.add(name)
            else:
                notes.append(
                    f"Column {quoted(name)} is named like the target, but has other values. "
                    "If it is not known when you predict, leave it out with `ignore`."
                )
    return copies


def _is_copy(grid: Grid, name: str, original: str) -> bool:
    """Whether the two agree wherever both are filled."""
    pairs, agree = zip(grid.columns[name], grid.columns[original], strict=True), False
    while piece := set(islice(pairs, ROWS_IN_A_PIECE)):
        for first, second in (map(spelling.tidy, pair) for pair in piece):
            if first.lower() in spelling.GAPS or second.lower() in spelling.GAPS:
                continue
            if not (agree := first == second or _meaning(first) == _meaning(second)):
                return False
    return agree


def _meaning(text: str) -> object:
    values = (spelling.boolean(text), spelling.number(text), spelling.meaning(text))
    return next(value for value in values if value is not None)
