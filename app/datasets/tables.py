"""From a table's cells to a data set: its target, the columns worth using, and a report."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from app.datasets import association, columns, dependence, spelling, targets
from app.datasets.cells import Cells, Grid
from app.datasets.columns import Typed
from app.datasets.notation import Notation
from app.datasets.options import Options
from app.datasets.profile import FREE, HELD_OUT_FILES, TEST, Array, Column, ColumnType, Data, Profile
from app.datasets.report import PREVIEW_ROWS, ColumnReport, Report, blaming
from app.errors import Invalid, quoted, unknown


def read(grid: Grid, options: Options, held_out: dict[int, Grid]) -> tuple[Data, Report]:
    """`held_out` are the files of validation and test rows, by their role."""
    names, notes = list(grid.columns), list(grid.notes)
    if len(names) < 2:
        raise Invalid(
            f"It has one column, {quoted(names)}. A table needs inputs and a target; set `delimiter`."
        )
    choices = _Choices.of(grid, options, notes)
    target = _Target(
        grid.cells(choices.target), Notation(grid, options), notes, choices.forced.get(choices.target)
    )
    grid = grid if target.known.all() else grid.keep(target.known)
    found = _columns(grid, options, choices, notes)
    own = targets.encode(target.values, options.task)
    ties = _ties(found, own, choices, options, len(held_out))
    used, reports = _inputs(grid, options, target, found, notes)
    parts = {FREE: (np.column_stack([each.values for each in used]), target.values)}
    for role, further in held_out.items():
        with blaming(HELD_OUT_FILES[role]):
            needed = [*(each.column.name for each in used), choices.target]
            parts[role] = _further_rows(
                matched(further, names, needed, choices.target), options, used, target
            )
    x, y = (np.concatenate(arrays) for arrays in zip(*parts.values(), strict=True))
    encoded = targets.encode(y, own.task, test_rows=len(y) - len(own.y))
    predictors = [each for each in used if each is not ties.time]
    profile = Profile(
        kind=options.kind or "table",
        rows=len(y),
        shape=[len(used)],
        target=choices.target,
        columns=[each.column for each in used],
        file_columns=names,
        test_rows=len(parts[TEST][1]) if TEST in parts else 0,
        white=None,
        giveaways=dependence.giveaways(predictors, own.y, bool(own.labels)) if predictors else [],
        **encoded.fields,
    )
    arrays = {"x": x if profile.kind == "table" else x.astype("float32"), "y": encoded.y}
    arrays["role"] = np.repeat(list(parts), [len(part) for _, part in parts.values()])
    preview = _preview(used, choices.target)
    for row, value in zip(preview, encoded.y.tolist(), strict=False):
        row[choices.target] = profile.labels[value] if profile.labels else spelling.plain(value)
    if dropped := len(target.known) + sum(len(each.lines) for each in held_out.values()) - len(y):
        notes.append(f"Rows without a target were left out ({dropped:,}).")
    data = dependence.with_split(Data(profile, arrays | _variants(grid, used)), ties, options)
    return data, Report(dropped_rows=dropped, columns=reports, preview=preview, notes=notes)


@dataclass(frozen=True)
class _Choices:
    """The options that name columns, in the file's own spelling."""

    target: str
    forced: dict[str, ColumnType]
    ignored: set[str]
    ties: dict[str, str]
    """The columns of `group` and `time`."""

    @classmethod
    def of(cls, grid: Grid, options: Options, notes: list[str]) -> "_Choices":
        names = list(grid.columns)
        forced = {_named(name, names, "column_types"): kind for name, kind in options.column_types.items()}
        ignored = {_named(name, names, "ignore") for name in options.ignore}
        given = {"group": options.group, "time": options.time}
        ties = {field: _named(name, names, field) for field, name in given.items() if name is not None}
        target = _target_name(grid, options, ignored, set(ties.values()), notes)
        if field := next((field for field, name in ties.items() if name == target), None):
            raise Invalid(f"{quoted(target)} is the target.", field)
        return cls(target, forced, ignored, ties)


@dataclass
class _Read:
    typed: Typed
    reason: str | None
    """Why it is no input."""


def _columns(grid: Grid, options: Options, choices: _Choices, notes: list[str]) -> dict[str, _Read]:
    """All but the target. Those that are no inputs may still say how to split the rows."""
    notation, is_table = Notation(grid, options), options.kind in (None, "table")
    found = {}
    for name in (name for name in grid.columns if name != choices.target):
        cells, forced = grid.cells(name), choices.forced.get(name)
        if name == choices.ties.get("group") and not forced:
            found[name] = _Read(columns.read(cells, notation, [], "category"), "group")
        elif name in choices.ignored and name != choices.ties.get("time"):
            try:
                found[name] = _Read(columns.read(cells, notation, [], forced), "ignored")
            except Invalid:
                found[name] = _Read(columns.read(cells, notation, [], "category"), "ignored")
        else:
            typed = columns.read(cells, notation, notes, forced)
            reason = columns.uselessness(typed)
            lone_number = len(grid.columns) - len(choices.ignored) == 2 and typed.column.type == "number"
            insisted = forced or (not is_table if reason == "constant" else lone_number)
            if insisted and not np.isnan(typed.values).all():
                reason = None
            if name in choices.ignored or (name == choices.ties.get("time") and not is_table):
                reason = "ignored"
            found[name] = _Read(typed, reason)
    return found


def _ties(
    found: dict[str, _Read], target: targets.Target, choices: _Choices, options: Options, fixed_splits: int
) -> dependence.Ties:
    """Leaves an inferred group's column out: no held-out row has a value of it that training saw."""
    group, time = (
        found[choices.ties[tie]].typed if tie in choices.ties else None for tie in ("group", "time")
    )
    given = dependence.declared(group, time)
    if options.split or fixed_splits == len(HELD_OUT_FILES):
        return given
    every, inputs = ([e.typed for e in found.values() if all_ or not e.reason] for all_ in (True, False))
    ties = dependence.inferred(every, inputs, target.y, bool(target.labels), given)
    if ties.group and (name := ties.group.column.name) not in choices.forced:
        is_label = ties.group.column.type == "category" or association.names_an_entity(name)
        if is_label and any(each is not ties.group for each in inputs):
            found[name].reason = "group"
    return ties


def _variants(grid: Grid, used: list[Typed]) -> dict[str, Array]:
    arrays = {}
    for at, each in enumerate(used):
        if each.column.type == "category" and (
            variants := columns.variants(grid.cells(each.column.name), each)
        ):
            arrays[f"variants_{at}"] = np.array(list(variants))
            arrays[f"variant_categories_{at}"] = np.array(list(variants.values()))
    return arrays


@dataclass(frozen=True)
class PartlyLabelled:
    arrays: dict[str, Array]
    """`x`, as in `Data`; empty if the target is the only column."""
    columns: list[Column]
    target: str
    labelled: Array
    targets: Array
    """Of the labelled rows."""
    report: Report


def read_partly_labelled(grid: Grid, options: Options) -> PartlyLabelled:
    """For a graph's nodes, which are inputs to their neighbours even without a target."""
    notes = list(grid.notes)
    choices = _Choices.of(grid, options, notes)
    name = choices.target
    target = _Target(grid.cells(name), Notation(grid, options), notes, choices.forced.get(name))
    if len(grid.columns) - len(choices.ignored) == 1:
        return PartlyLabelled({}, [], name, target.known, target.values, Report(notes=notes))
    used, reports = _inputs(grid, options, target, _columns(grid, options, choices, notes), notes)
    arrays = {"x": np.column_stack([each.values for each in used])}
    report = Report(columns=reports, notes=notes)
    return PartlyLabelled(arrays, [each.column for each in used], name, target.known, target.values, report)


class _Target:
    """The target column: numbers, booleans or the user's own words."""

    def __init__(self, cells: Cells, notation: Notation, notes: list[str], forced: ColumnType | None) -> None:
        if notation.options.task == "regression":
            cells.values(columns.spelled(cells, "number", notation), " Regression needs numbers.")
        typed = columns.read(cells, notation, [], forced)
        if typed.column.unit and len(amounts := typed.values[~np.isnan(typed.values)]):
            task = notation.options.task or targets.infer_task(amounts)
            if task == "classification":  # Labels such as "36 months" stay whole.
                typed = columns.read(cells, notation, [], "category")
        self.column = typed.column
        if self.column.type in ("number", "boolean"):
            self.known, self.values = self._numbers(typed.values)
        else:
            # Among codes of two capitals, such as EU and SA, NA is one more.
            codes = all(len(text) == 2 and text.isupper() for text in cells.counts())
            self.gaps = spelling.GAPS - {"na"} if codes else spelling.GAPS
            self.usual = columns.usual_spellings(cells.counts(self.gaps))
            columns.note_respellings(cells.name, self.usual, notes)
            self.known, self.values = self._labels(cells)
        if not self.known.any():
            raise Invalid(f"The column {quoted(cells.name)} is empty. Name another target.", "target")

    def further(self, cells: Cells, notation: Notation) -> tuple[Array, Array]:
        """Which of a test file's rows have a target, and those targets."""
        if self.column.type in ("number", "boolean"):
            return self._numbers(columns.further_values(cells, self.column, notation))
        return self._labels(cells)

    def _numbers(self, values: Array) -> tuple[Array, Array]:
        known = ~np.isnan(values)
        return known, values[known].astype(bool if self.column.type == "boolean" else "float64")

    def _labels(self, cells: Cells) -> tuple[Array, Array]:
        distinct, codes = cells.coded
        match = spelling.matcher(list(self.usual.values()))
        labels = [self.usual.get(text) or match(text) for text in distinct]
        known = np.array([text.lower() not in self.gaps for text in distinct])[codes]
        return known, np.array(labels, object)[codes[known]]

    def report(self) -> ColumnReport:
        missing, distinct = int((~self.known).sum()), len(set(self.values.tolist()))
        column = self.column
        return ColumnReport(
            name=column.name,
            type=column.type,
            used=False,
            reason="target",
            missing=missing,
            distinct=distinct,
        )


def _named(wanted: str, names: list[str], field: str) -> str:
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


def _target_name(grid: Grid, options: Options, ignored: set[str], ties: set[str], notes: list[str]) -> str:
    if options.target is not None:
        if (name := _named(options.target, list(grid.columns), "target")) in ignored:
            raise Invalid(f"{quoted(name)} is the target.", "ignore")
        return name
    if not (names := [name for name in grid.columns if name not in ignored | ties]):
        raise Invalid("It names every column.", "ignore")
    first, last = (len(grid.cells(names[at]).sample) for at in (0, -1))
    # The UCR archive and many others put a series' label before its steps.
    if options.kind == "sequence" and 1 < first < last / 2:
        notes.append(f"The target is the first column, {quoted(names[0])}; `target` changes that.")
        return names[0]
    notes.append(f"The target is the last column, {quoted(names[-1])}; `target` changes that.")
    words = not any(map(spelling.is_value, grid.cells(names[0]).sample))
    if not grid.has_header and (words or 1 < first < last / 10):
        notes.append("The first column looks like labels. If it is the one to predict, set `target` to 0.")
    return names[-1]


def _inputs(
    grid: Grid, options: Options, target: _Target, found: dict[str, _Read], notes: list[str]
) -> tuple[list[Typed], list[ColumnReport]]:
    used = [each.typed for each in found.values() if each.reason is None]
    if options.kind not in (None, "table"):
        used = [_as_step(grid.cells(each.column.name), each, options) for each in used]
    reports = [
        _report(found[name].typed.column, found[name].reason) if name in found else target.report()
        for name in grid.columns
    ]
    _note_left_out(reports, notes, any_used=bool(used))
    return used, reports


def _as_step(cells: Cells, typed: Typed, options: Options) -> Typed:
    """A column of a vector or a sequence."""
    if typed.column.type != "number":
        raise Invalid(
            f"The kind {options.kind} takes numbers, and {quoted(cells.name)} is a {typed.column.type}."
        )
    if options.kind == "sequence" and typed.column.missing:
        row = int(np.isnan(typed.values).argmax())
        raise Invalid(f"{cells.place(row)} is a gap, and a sequence may have none.")
    return typed


def _report(column: Column, reason: str | None) -> ColumnReport:
    is_text = column.type == "category" and reason in ("identifier", "free text", "empty")
    return ColumnReport(
        name=column.name,
        type="text" if is_text else column.type,
        used=reason is None,
        reason=reason,
        missing=column.missing,
        distinct=column.distinct,
    )


def _note_left_out(reports: list[ColumnReport], notes: list[str], *, any_used: bool) -> None:
    left = [f"{quoted(each.name)} ({each.reason})" for each in reports if each.reason not in (None, "target")]
    listed = ", ".join(left[:20]) + (f" and {len(left) - 20:,} more" if len(left) > 20 else "")
    if not any_used:
        raise Invalid(f"No column is left to learn from: {listed}. Name one in `column_types` to keep it.")
    if left:
        notes.append(f"Columns left out: {listed}.")


def _preview(used: list[Typed], target: str) -> list[dict[str, object]]:
    shown = {
        each.column.name: [shown_value(each.column, v) for v in each.values[:PREVIEW_ROWS]] for each in used
    }
    return [dict(zip(shown, row, strict=True)) | {target: None} for row in zip(*shown.values(), strict=True)]


def shown_value(column: Column, value: float) -> object:
    """A value of `x` as JSON."""
    if np.isnan(value):
        return None
    if column.type == "category":
        return column.categories[int(value)]
    if column.type == "date":
        return spelling.iso_date(value)
    return bool(value) if column.type == "boolean" else spelling.plain(value)


def _further_rows(grid: Grid, options: Options, used: list[Typed], target: _Target) -> tuple[Array, Array]:
    notation = Notation(grid, options, [target.column, *(each.column for each in used)])
    known, y = target.further(grid.cells(target.column.name), notation)
    if not known.any():
        raise Invalid(f"No row has a value for the target, {quoted(target.column.name)}.")
    grid, values = grid.keep(known), []
    for column in (each.column for each in used):
        values.append(columns.further_values(cells := grid.cells(column.name), column, notation))
        if options.kind == "sequence" and (gaps := np.isnan(values[-1])).any():
            raise Invalid(f"{cells.place(int(gaps.argmax()))} is a gap, and a sequence may have none.")
    return np.column_stack(values), y


def matched(grid: Grid, uploaded: list[str], needed: list[str], target: str | None) -> Grid:
    """A further file's needed columns, under the upload's names: by position if it has no header."""
    own = list(grid.columns)
    named = any(name != f"column_{at}" for at, name in enumerate(uploaded)) or set(needed) <= set(own)
    if grid.has_header and named:
        found = find_columns(own, needed)
    else:
        orders = (uploaded, [name for name in uploaded if name != target], needed)
        fitting = (order for order in orders if len(order) == len(own) and set(needed) <= set(order))
        if (order := next(fitting, None)) is None:
            raise Invalid(f"Its {len(own)} columns go by position, and the upload had {len(uploaded)}.")
        found = dict(zip(order, own, strict=True))
    return replace(grid, columns={name: grid.columns[found[name]] for name in needed})


def find_columns(given: Iterable[str], needed: list[str]) -> dict[str, str]:
    """For each needed name the given one, which may differ in letter case and spacing."""
    exact, reserved = dict.fromkeys(given), set(needed)
    if reserved <= exact.keys():
        return dict(zip(needed, needed, strict=True))
    alike = {spelling.folded(name): name for name in reversed(exact) if name not in reserved}
    found = {name: name if name in exact else alike.get(spelling.folded(name), "") for name in needed}
    if missing := [quoted(name) for name, own in found.items() if not own]:
        listed = ", ".join(missing[:20]) + (f" and {len(missing) - 20:,} more" if len(missing) > 20 else "")
        raise Invalid(
            f"The column {listed} is missing." if len(missing) == 1 else f"The columns {listed} are missing."
        )
    return found
