"""From a table's cells to a data set: its target, the columns worth using, and a report."""

from dataclasses import dataclass

import numpy as np

from app.datasets import dependence, labels, limits
from app.datasets.options import Options
from app.datasets.profile import FREE, HELD_OUT_FILES, TEST, Array, Column, ColumnType, Data, Profile
from app.datasets.report import ColumnReport, Report, blaming
from app.datasets.scratch import Scratch
from app.datasets.texts import Texts
from app.datasets.typed import Typed
from app.errors import Invalid, quoted
from app.kinds.base import File, only_target
from app.kinds.table import matrices, table_report
from app.kinds.table.choices import Choices, Demands
from app.kinds.table.files import grids
from app.kinds.table.files.headers import Expected
from app.kinds.table.files.matching import matched
from app.kinds.table.files.totals import without_totals
from app.kinds.table.labelling import Labelled, Labelling
from app.kinds.table.target_column import TargetColumn
from app.kinds.table.ties import entities, inference, moments
from app.kinds.table.usefulness import REASONS, is_messy, uselessness
from app.kinds.table.values import categories, columns
from app.kinds.table.values.cells import Cells, Grid
from app.kinds.table.values.notation import Notation

MOST_TARGETS_EXAMINED = 10


def read(file: File, options: Options, held_out: dict[int, File], demands: Demands) -> tuple[Data, Report]:
    grid = grids.READERS[file.format](file.path, options, None)
    if len(names := list(grid.columns)) < 2:
        raise Invalid(
            f"It has one column, {quoted(names)}. A table needs inputs and a target; set `delimiter`."
        )
    grid = without_totals(grid, options)
    choices = Choices.of(grid, options, demands, notes := list(grid.notes))
    labelling = Labelling(grid, choices, Notation(grid, options), notes)
    grid = grid if labelling.own.kept.all() else grid.keep(labelling.own.kept)
    found = _columns(grid, options, choices, notes)
    own = labels.encode_each(
        labelling.own.targets, {n: each.task for n, each in labelling.targets.items()}, 0
    )
    examined = list(own.values())[:MOST_TARGETS_EXAMINED]
    ties = _ties(found, examined, choices, options, len(held_out))
    used, reports = _inputs(grid, choices, labelling.columns, found, notes)
    parts = {FREE: _Part(used, labelling.own)}
    expected = Expected(names, [each.column for each in used])
    for role, further in held_out.items():
        with blaming(field := HELD_OUT_FILES[role]):
            further_grid, further_notes = (
                grids.READERS[further.format](further.path, options, expected),
                list[str](),
            )
            parts[role] = _further_rows(further_grid, expected, options, choices, labelling, further_notes)
        notes += [f"{field}: {note}" for note in further_notes]
    data = _assembled(parts, own, choices, used)
    data.profile.file_columns = names
    data.profile.unusable = [each.name for each in reports if each.reason in REASONS]
    ordered = [
        each
        for each in used
        if each.column.type != "text" and not (ties.time and moments.may_tell_time(each))
    ]
    data.profile.giveaways = _giveaways(ordered, examined)
    data = dependence.with_split(Data(data.profile, data.arrays | _variants(grid, used)), ties, options)
    dropped = sum(int((~part.labelled.kept).sum()) for part in parts.values())
    return data, Report(
        dropped_rows=dropped, columns=reports, preview=table_report.preview(used, data), notes=notes
    )


@dataclass(frozen=True)
class _Part:
    """The rows of one file."""

    inputs: list[Typed]
    labelled: Labelled

    def __len__(self) -> int:
        return len(self.labelled.weights)


def _assembled(
    parts: dict[int, _Part], own: dict[str, labels.Encoded], choices: Choices, used: list[Typed]
) -> Data:
    inputs = [part.inputs for part in parts.values()]
    x = matrices.vectors(inputs) if choices.demands.numbers_only else matrices.table(inputs)
    values = {name: np.concatenate([part.labelled.targets[name] for part in parts.values()]) for name in own}
    held_out = len(x) - len(parts[FREE])
    y, fields = labels.together(
        labels.encode_each(values, {name: each.task for name, each in own.items()}, held_out)
    )
    profile = Profile(
        kind=choices.demands.kind,
        rows=len(y),
        shape=[len(used)],
        columns=[each.column for each in used],
        test_rows=len(parts[TEST]) if TEST in parts else 0,
        white=None,
        weight=choices.weight,
        **fields,
    )
    role = np.repeat(np.array(list(parts), "uint8"), list(map(len, parts.values())))
    arrays = {"x": x, "y": y, "role": role} | matrices.texts(inputs)
    if choices.weight:
        arrays["weight"] = np.concatenate([part.labelled.weights for part in parts.values()])
    return Data(profile, arrays)


def _giveaways(inputs: list[Typed], targets: list[labels.Encoded]) -> list[str]:
    found = (inference.giveaways(inputs, each) for each in targets if inputs)
    return list(dict.fromkeys(name for names in found for name in names))


@dataclass
class _Read:
    typed: Typed
    reason: str | None
    """Why it is no input."""


def _columns(grid: Grid, options: Options, choices: Choices, notes: list[str]) -> dict[str, _Read]:
    """All but the targets and the weight. Those that are no inputs may still say how to split the rows."""
    notation, is_table = Notation(grid, options), not choices.demands.numbers_only
    found, scratch = {}, Scratch()
    for name in (name for name in grid.columns if name not in choices.of_rows):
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
            typed, reason = _judged(cells, notation, notes, forced, choices.demands)
            lone_number = (
                len(grid.columns) - len(choices.ignored) - len(choices.of_rows) == 1
                and typed.column.type == "number"
            )
            insisted = forced or (not is_table if reason == "constant" else lone_number)
            if insisted and not np.isnan(typed.values).all():
                reason = None
            if name in choices.ignored or (name == choices.ties.get("time") and not is_table):
                reason = "ignored"
            found[name] = _Read(typed, reason)
        found[name].typed = found[name].typed.moved_to(scratch)
    return found


def _judged(
    cells: Cells, notation: Notation, notes: list[str], forced: ColumnType | None, demands: Demands
) -> tuple[Typed, str | None]:
    """The column, and why it is of no use."""
    if forced == "text" and not demands.texts:
        raise Invalid(f"{quoted(cells.name)} cannot be free text: only a table takes that.", "column_types")
    typed = columns.read(cells, notation, own_notes := list[str](), forced)
    reason = uselessness(typed)
    if demands.texts and reason != "empty" and (forced == "text" if forced else reason == "free text"):
        return columns.as_text(cells), None
    notes += own_notes
    if forced or not reason:
        typed = columns.listed(cells, typed, notes, bool(forced))
    if demands.texts and not (forced or reason) and is_messy(typed):
        notes.append(
            f"Column {quoted(cells.name)} has many rare categories, so their spelling is an input too."
        )
        column = typed.column.model_copy(update={"messy": True})
        return Typed(column, typed.values, _texts(cells, column)), None
    return typed, reason


def _ties(
    found: dict[str, _Read],
    targets: list[labels.Encoded],
    choices: Choices,
    options: Options,
    fixed_splits: int,
) -> dependence.Ties:
    """Leaves an inferred group's column out: no held-out row has a value of it that training saw."""
    group, time = (
        found[choices.ties[tie]].typed if tie in choices.ties else None for tie in ("group", "time")
    )
    given = inference.declared(group, time)
    if options.split or fixed_splits == len(HELD_OUT_FILES):
        return given
    every = [each.typed for name, each in found.items() if name not in choices.copies]
    inputs = [each.typed for each in found.values() if not each.reason]
    for_each = [inference.inferred(every, inputs, each, given) for each in targets]
    ties = max(for_each, key=lambda each: (bool(each.group), bool(each.entity)))
    if ties.group and (name := ties.group.column.name) not in choices.forced:
        is_label = ties.group.column.type == "category" or entities.has_ids(ties.group)
        if is_label and any(each.column.name != name for each in inputs):
            found[name].reason = found[name].reason or "group"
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
    only_target(options)
    choices = Choices.of(grid, options, Demands("table"), notes := list(grid.notes))
    [name] = choices.targets
    target = TargetColumn(grid.cells(name), Notation(grid, options), notes, choices.forced.get(name))
    if len(grid.columns) - len(choices.ignored) == 1:
        return PartlyLabelled({}, [], name, target.known, target.values, Report(notes=notes))
    used, reports = _inputs(grid, choices, [target.column], _columns(grid, options, choices, notes), notes)
    limits.check_memory(
        16 * len(grid.lines) * len(used), f"{len(grid.lines):,} rows of {len(used):,} columns"
    )
    arrays = {"x": np.asarray(matrices.table([used]))}
    report = Report(columns=reports, notes=notes)
    return PartlyLabelled(arrays, [each.column for each in used], name, target.known, target.values, report)


def _inputs(
    grid: Grid, choices: Choices, targets: list[Column], found: dict[str, _Read], notes: list[str]
) -> tuple[list[Typed], list[ColumnReport]]:
    used = [each.typed for each in found.values() if each.reason is None]
    for each in used:
        _check_demands(each.column, choices.demands)
    described = {name: (each.typed.column, each.reason) for name, each in found.items()}
    described |= {column.name: (column, "target") for column in targets}
    if name := choices.weight:
        described[name] = Column(name=name, type="number", distinct=grid.cells(name).tally()[0]), "weight"
    reports = [table_report.column_report(*described[name]) for name in grid.columns]
    table_report.note_left_out(reports, notes, any_used=bool(used))
    return used, reports


def _check_demands(column: Column, demands: Demands) -> None:
    if demands.numbers_only and column.type != "number":
        raise Invalid(f"The kind {demands.kind} takes numbers, and {quoted(column.name)} is a {column.type}.")


def _texts(cells: Cells, column: Column) -> Texts | None:
    if column.messy:
        return cells.texts.beside(categories.each_found(cells, column))
    return cells.texts if column.type == "text" else None


def _further_rows(
    grid: Grid, expected: Expected, options: Options, choices: Choices, labelling: Labelling, notes: list[str]
) -> _Part:
    needed = [*(column.name for column in expected.columns), *choices.of_rows]
    grid = matched(without_totals(grid, options), list(expected.names), needed, choices.of_rows)
    notes += grid.notes
    notation = Notation(grid, options, [*labelling.columns, *expected.columns])
    labelled = labelling.further(grid, notation, notes)
    grid, inputs, scratch = grid.keep(labelled.kept), [], Scratch()
    for column in expected.columns:
        values = columns.further_values(cells := grid.cells(column.name), column, notation)
        inputs.append(Typed(column, values, _texts(cells, column)).moved_to(scratch))
    return _Part(inputs, labelled)
