"""What ties rows to each other, so that a split does not test a model on what it has seen."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from app.datasets import numbering, scratch
from app.datasets.compact import CompactTable
from app.datasets.options import Options
from app.datasets.profile import FEW_VALUES, FREE, TEST, TRAIN, VALIDATION, Array, Data, Split
from app.datasets.typed import Typed

FEWEST_ORIGINALS = 10
TURN_OFF = "; `split` set to random turns that off."


@dataclass(frozen=True)
class Ties:
    """The columns that a split goes by, each with a value for every row that is not held out already."""

    group: Typed | None = None
    time: Typed | None = None
    entity: Typed | None = None
    reasons: list[str] = field(default_factory=list)
    copies: Array | None = None
    """Groups of rows that are copies in all but some columns."""

    def name(self, tie: str) -> str | None:
        typed: Typed | None = getattr(self, tie)
        return typed.column.name if typed else None


def neighbours(keys: Array) -> tuple[Array, Array]:
    """Each row that has an earlier one with its key, and the last of those."""
    order = np.argsort(keys, kind="stable")
    same = keys[order[1:]] == keys[order[:-1]]
    return order[1:][same], order[:-1][same]


def copied_rows(
    groups: Array, columns: Iterable[Array], y: Array, agreement: float = 0.5, *, written: bool = False
) -> Array | None:
    """The `groups` of rows with the same inputs, unless such rows are to be expected in new data too.

    Rows that hold something `written` freely are never the same by chance.
    """
    sizes = np.bincount(groups)
    commonplace = sizes > len(y) / 5  # Larger than a split.
    groups = np.where(commonplace[groups], len(sizes) + np.arange(len(y)), groups)
    sizes = sizes[~commonplace].astype("float64")
    if len(sizes) < FEWEST_ORIGINALS or not (pairs := float(sizes @ (sizes - 1)) / 2):
        return None
    # A few categories that are each named in two columns also match more often than independent ones would.
    by_chance, explained = 0 if written else len(y) ** 2 / 2, pairs / (5 if len(sizes) > FEW_VALUES else 1000)
    for column in columns:
        if by_chance < explained:
            break
        shares = np.unique(column, return_counts=True)[1] / len(y)
        by_chance *= float(shares @ shares)
    later, earlier = neighbours(groups)
    return groups if by_chance < explained and np.mean(y[later] == y[earlier]) > agreement else None


def _copies(data: Data, own: Array) -> Array | None:
    x: Array | CompactTable = data.arrays["x"]
    y, written = data.lead[0][own], any(column.type == "text" for column in data.profile.columns)
    if isinstance(x, CompactTable):
        return copied_rows(numbering.of_columns(_columns(x, own)), _columns(x, own), y, written=written)
    return copied_rows(numbering.of_rows(x, own), scratch.columns(x, own), y, written=written)


def _columns(table: CompactTable, rows: Array) -> Iterator[Array]:
    for column in table.columns:
        yield column[rows]
        scratch.release(column)


def with_split(data: Data, ties: Ties, options: Options, *, rows_are_x: bool = True) -> Data:
    """The data set with its way of splitting. Copies show only if a row's inputs are its row of `x`."""
    role = data.arrays.get("role", np.full(len(data.arrays["y"]), FREE, "uint8"))
    own = np.isin(role, (FREE, TRAIN))
    given = [name for name, wanted in (("validation", VALIDATION), ("test", TEST)) if (role == wanted).any()]
    keys = {tie: typed.values for tie in ("group", "time", "entity") if (typed := getattr(ties, tie))}
    method = "given" if len(given) == 2 else "time" if ties.time else "group" if ties.group else "random"
    reasons, copies = list(ties.reasons), ties.copies
    if method == "random" and copies is None and options.split != "random" and rows_are_x:
        copies = _copies(data, own)
    if copies is not None:
        method, keys["group"] = "time" if ties.time else "copies", copies
        count = len(copies) - len(np.unique(copies))
        reasons.insert(0, f"{count:,} rows are copies of others, and stay in their split{TURN_OFF}")
    elif method == "random":
        reasons.insert(0, "The rows are drawn at random, stratified by the target.")
    if given:
        reasons.insert(0, f"The {' and '.join(given)} rows are the upload's own.")
    names = {tie: ties.name(tie) for tie in ("group", "time", "entity")}
    split = Split.model_validate({"method": method, "reason": " ".join(reasons)} | names)
    arrays = {tie: _for_every_row(tie, values, own, len(role)) for tie, values in keys.items()}
    known = {"split": split, "validation_rows": int((role == VALIDATION).sum())}
    return Data(data.profile.model_copy(update=known), data.arrays | arrays)


def _for_every_row(tie: str, values: Array, own: Array, rows: int) -> Array:
    every = np.full(rows, np.nan)
    every[own] = values
    if tie != "group":
        return every
    return np.unique(every, return_inverse=True, equal_nan=False)[1]
