"""From the options and the columns to a table's ties, and to the columns that give its target away."""

from dataclasses import replace
from itertools import chain

import numpy as np

from app.datasets import association, numbering
from app.datasets.dependence import TURN_OFF, Ties, copied_rows
from app.datasets.labels import Encoded
from app.datasets.profile import FEW_VALUES, Array
from app.datasets.typed import Typed
from app.errors import Invalid, quoted
from app.kinds.table.ties import moments
from app.kinds.table.ties.entities import Entities

MOST_ROWS_FOR_GIVEAWAYS = 20_000


def declared(group: Typed | None, time: Typed | None) -> Ties:
    reasons = []
    for name, typed in (("group", group), ("time", time)):
        if typed and typed.column.distinct < 3:
            raise Invalid(f"{quoted(typed.column.name)} needs at least 3 values, one for each split.", name)
    if group:
        reasons.append(f"Rows with the same {quoted(group.column.name)} stay in one split, as `group` says.")
    if time:
        name = quoted(time.column.name)
        if not (time := moments.sortable(time)):
            raise Invalid(f"{name} must hold dates or numbers, and holds text.", "time")
        reasons.append(f"The latest rows by {name} are held out, as `time` says.")
    return Ties(group, time, reasons=reasons)


def inferred(columns: list[Typed], inputs: list[Typed], target: Encoded, given: Ties) -> Ties:
    """`columns` include those that are no inputs: an id that is left out still ties rows together."""
    copies = None if given.reasons else _copies_but_for_bookkeeping(inputs, target.y)
    rows = _originals(inputs, target.y) if copies is None else np.unique(copies, return_index=True)[1]
    entities, ties = Entities(columns, rows, target.y, bool(target.labels)), given
    if not given.reasons:
        group, time = entities.with_one_target(), moments.ordering(columns)
        ties = Ties(group, time, reasons=_reasons(group, time), copies=None if group else copies)
    if ties.group or not (entity := entities.strongest()):
        return ties
    reason = f"Each {quoted(entity.column.name)} has several rows, so the result also scores new ones."
    return replace(ties, entity=entity, reasons=[*ties.reasons, reason])


def _reasons(group: Typed | None, time: Typed | None) -> list[str]:
    reasons = []
    if group:
        name = quoted(group.column.name)
        reasons.append(f"Each {name} has one value of the target, so its rows stay in one split{TURN_OFF}")
    if time:
        reasons.append(
            f"The rows are in order of {quoted(time.column.name)}, so the latest are held out{TURN_OFF}"
        )
    return reasons


def _originals(inputs: list[Typed], y: Array) -> Array:
    return numbering.firsts(numbering.of_columns(chain((each.values for each in inputs), [y])))


def _copies_but_for_bookkeeping(inputs: list[Typed], y: Array) -> Array | None:
    """A batch or a time stamp may differ between copies. They still match in the columns of many values."""
    fine = [
        each
        for each in inputs
        if FEW_VALUES < each.column.distinct < len(y) and not moments.may_tell_time(each)
    ]
    if not 1 < len(fine) < len(inputs):
        return None
    alike = numbering.of_columns(each.values for each in fine)
    groups = copied_rows(alike, (each.values for each in fine), y, agreement=0.98)
    # A few are found as well, and more surely, by all the inputs.
    return (
        groups if groups is not None and len(np.unique(groups)) < 0.9 * len(_originals(inputs, y)) else None
    )


def giveaways(inputs: list[Typed], target: Encoded) -> list[str]:
    """The columns that all but give the target away, each alone."""
    rows = _originals(inputs, target.y)
    rows = np.random.default_rng(0).permutation(rows if len(rows) > FEW_VALUES else len(target.y))
    y, classes = target.y[rows := rows[:MOST_ROWS_FOR_GIVEAWAYS]], bool(target.labels)
    return [each.column.name for each in inputs if association.gives_away(each.values[rows], y, classes)]
