"""From a table's cells to a data set: its target, the columns worth using, and a report."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from app.datasets import association, categories, columns, dependence, spelling, table_report, targets
from app.datasets.cells import Cells, Grid, listed_rows
from app.datasets.choices import Choices
from app.datasets.columns import Typed
from app.datasets.headers import Expected
from app.datasets.matching import matched
from app.datasets.notation import Notation
from app.datasets.options import Options
from app.datasets.profile import FREE, HELD_OUT_FILES, TEST, Array, Column, Data, Profile
from app.datasets.report import ColumnReport, Report, blaming
from app.datasets.target_column import TargetColumn
from app.datasets.totals import without_totals
from app.datasets.usefulness import uselessness
from app.errors import Invalid, quoted

HeldOut = Mapping[int, Callable[[Expected], Grid]]
"""The readers of the files of validation and test rows, by their role."""


def read(grid: Grid, options: Options, held_out: HeldOut) -> tuple[Data, Report]:
    if len(names := list(grid.columns)) < 2:
        raise Invalid(
            f"It has one column, {quoted(names)}. A table needs inputs and a target; set `delimiter`."
        )
    grid = without_totals(grid, options)
    choices, target, notes = _chosen(grid, options)
    if options.kind != "sequence":
        target.prefer_counts(notes)
    dropped = _note_unlabelled(grid.cells(choices.target), target.known, notes)
    grid = grid.keep(target.known) if dropped else grid
    found = _columns(grid, options, choices, notes)
    own = targets.encode(target.values, target.task)
    ties = _ties(found, own, choices, options, len(held_out))
    used, reports = _inputs(grid, options, target, found, notes)
    parts = {FREE: (np.column_stack([each.values for each in used]), target.values)}
    for role, reader in held_out.items():
        with blaming(field := HELD_OUT_FILES[role]):
            expected, further_notes = Expected(names, [each.column for each in used]), list[str]()
            parts[role], lost = _further_rows(reader(expected), expected, options, target, further_notes)
        dropped += lost
        notes += [f"{field}: {note}" for note in further_notes]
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
    preview = table_report.preview(used, choices.target)
    for row, value in zip(preview, encoded.y.tolist(), strict=False):
        row[choices.target] = profile.labels[value] if profile.labels else spelling.plain(value)
    data = dependence.with_split(Data(profile, arrays | _variants(grid, used)), ties, options)
    return data, Report(dropped_rows=dropped, columns=reports, preview=preview, notes=notes)


def _chosen(grid: Grid, options: Options) -> tuple[Choices, TargetColumn, list[str]]:
    choices = Choices.of(grid, options, notes := list(grid.notes))
    cells, forced = grid.cells(choices.target), choices.forced.get(choices.target)
    return choices, TargetColumn(cells, Notation(grid, options), notes, forced), notes


def _note_unlabelled(cells: Cells, known: Array, notes: list[str]) -> int:
    if count := int((~known).sum()):
        unlabelled = cells.part(~known)
        note = f"Rows without a target were left out ({count:,}): {listed_rows(unlabelled.lines.tolist())}."
        if words := list(filter(None, unlabelled.coded[0])):
            note += f" To keep {quoted(words)} as a class, name the target in `column_types` as a category."
        notes.append(note)
    return count


@dataclass
class _Read:
    typed: Typed
    reason: str | None
    """Why it is no input."""


def _columns(grid: Grid, options: Options, choices: Choices, notes: list[str]) -> dict[str, _Read]:
    """All but the target. Those that are no inputs may still say how to split the rows."""
    notation, is_table = Notation(grid, options), options.kind in (None, "table")
    found = {}
    for name in (name for name in grid.columns if name != choices.target):
        cells, forced = grid.cells(name), choices.forced.get(name)
        if name == choices.ties.get("group") and not forced:
            found[name] = _Read(columns.as_categories(cells, []), "group")
        elif name in choices.copies:
            found[name] = _Read(columns.as_categories(cells, []), "copy of the target")
        elif name in choices.ignored and name != choices.ties.get("time"):
            try:
                found[name] = _Read(columns.read(cells, notation, [], forced), "ignored")
            except Invalid:
                found[name] = _Read(columns.as_categories(cells, []), "ignored")
        else:
            typed = columns.read(cells, notation, notes, forced)
            reason = uselessness(typed)
            lone_number = len(grid.columns) - len(choices.ignored) == 2 and typed.column.type == "number"
            insisted = forced or (not is_table if reason == "constant" else lone_number)
            if insisted and not np.isnan(typed.values).all():
                reason = None
            if name in choices.ignored or (name == choices.ties.get("time") and not is_table):
                reason = "ignored"
            found[name] = _Read(typed, reason)
    return found


def _ties(
    found: dict[str, _Read], target: targets.Target, choices: Choices, options: Options, fixed_splits: int
) -> dependence.Ties:
    """Leaves an inferred group's column out: no held-out row has a value of it that training saw."""
    group, time = (
        found[choices.ties[tie]].typed if tie in choices.ties else None for tie in ("group", "time")
    )
    given = dependence.declared(group, time)
    if options.split or fixed_splits == len(HELD_OUT_FILES):
        return given
    every = [each.typed for name, each in found.items() if name not in choices.copies]
    inputs = [each.typed for each in found.values() if not each.reason]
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
            variants := categories.variants(grid.cells(each.column.name), each.column, each.values)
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
    choices, target, notes = _chosen(grid, options)
    name = choices.target
    if len(grid.columns) - len(choices.ignored) == 1:
        return PartlyLabelled({}, [], name, target.known, target.values, Report(notes=notes))
    used, reports = _inputs(grid, options, target, _columns(grid, options, choices, notes), notes)
    arrays = {"x": np.column_stack([each.values for each in used])}
    report = Report(columns=reports, notes=notes)
    return PartlyLabelled(arrays, [each.column for each in used], name, target.known, target.values, report)


def _inputs(
    grid: Grid, options: Options, target: TargetColumn, found: dict[str, _Read], notes: list[str]
) -> tuple[list[Typed], list[ColumnReport]]:
    used = [each.typed for each in found.values() if each.reason is None]
    if options.kind not in (None, "table"):
        used = [_as_step(grid.cells(each.column.name), each, options) for each in used]
    described = {name: (each.typed.column, each.reason) for name, each in found.items()}
    reports = [
        table_report.column_report(*described.get(name, (target.column, "target"))) for name in grid.columns
    ]
    table_report.note_left_out(reports, notes, any_used=bool(used))
    return used, reports


def _as_step(cells: Cells, typed: Typed, options: Options) -> Typed:
    """A column of a vector or a sequence."""
    if typed.column.type != "number":
        raise Invalid(
            f"The kind {options.kind} takes numbers, and {quoted(cells.name)} is a {typed.column.type}."
        )
    if options.kind == "sequence":
        _refuse_gaps(cells, typed.values)
    return typed


def _refuse_gaps(cells: Cells, values: Array) -> None:
    if (gaps := np.isnan(values)).any():
        raise Invalid(f"{cells.place(int(gaps.argmax()))} is a gap, and a sequence may have none.")


def _further_rows(
    grid: Grid, expected: Expected, options: Options, target: TargetColumn, notes: list[str]
) -> tuple[tuple[Array, Array], int]:
    """The inputs and targets of a held-out file, and how many of its rows have no target."""
    name = target.column.name
    needed = [*(column.name for column in expected.columns), name]
    grid = matched(without_totals(grid, options), list(expected.names), needed, name)
    notes += grid.notes
    notation = Notation(grid, options, [target.column, *expected.columns])
    known, y = target.further(grid.cells(name), notation)
    if not known.any():
        raise Invalid(f"No row has a value for the target, {quoted(name)}.")
    dropped = _note_unlabelled(grid.cells(name), known, notes)
    grid, values = grid.keep(known), []
    for column in expected.columns:
        values.append(columns.further_values(cells := grid.cells(column.name), column, notation))
        if options.kind == "sequence":
            _refuse_gaps(cells, values[-1])
    return (np.column_stack(values), y), dropped
