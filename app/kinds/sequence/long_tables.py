"""Sequences from a table with a row for each step: an id, perhaps a time, and the channels."""

from dataclasses import replace
from typing import Any

import numpy as np

from app.datasets import limits, scratch, spelling
from app.datasets.options import Options
from app.datasets.profile import HELD_OUT_FILES, Array, Column, Data, Profile, Series
from app.datasets.report import Report, blaming
from app.datasets.typed import Typed
from app.errors import Invalid, quoted
from app.kinds import array_inputs, array_uploads
from app.kinds.base import File
from app.kinds.table import inputs as table_inputs
from app.kinds.table import table_report
from app.kinds.table.choices import Choices, Demands, named
from app.kinds.table.files import grids, matching
from app.kinds.table.files.headers import Expected
from app.kinds.table.samples import Samples
from app.kinds.table.ties import moments
from app.kinds.table.usefulness import uselessness
from app.kinds.table.values import columns
from app.kinds.table.values.cells import BYTES_FOR_A_ROW, Grid
from app.kinds.table.values.notation import Notation

CHANNEL_TYPES = ("number", "boolean")


class Steps:
    """A grid's rows, by sequence and in order of time."""

    def __init__(self, grid: Grid, series: Series, options: Options) -> None:
        self.grid, self.options, ids = grid, options, grid.cells(series.id)
        self.ids, self.owners = ids.coded
        if "" in self.ids:
            raise Invalid(
                f"{ids.place(int((self.owners == self.ids.index('')).argmax()))} names no sequence."
            )
        order = np.lexsort((self._times(series.time), self.owners))
        self.lengths = np.bincount(self.owners)
        self.places = np.argsort(order) - (np.cumsum(self.lengths) - self.lengths)[self.owners]

    def _times(self, column: Column | None) -> Array:
        if column is None:
            return np.zeros(len(self.owners))
        cells = self.grid.cells(column.name)
        notation = Notation(self.grid, self.options, [column])
        periods = column.type == "category"
        typed = (
            columns.as_categories(cells, [])
            if periods
            else Typed(column, columns.further_values(cells, column, notation))
        )
        if not (times := moments.sortable(typed)):
            raise Invalid(f"{quoted(column.name)} must hold dates or numbers, and holds text.", "time")
        if (gaps := np.isnan(times.values)).any():
            raise Invalid(f"{cells.place(int(gaps.argmax()))} is a gap, and each step needs a time.")
        return times.values

    def padded(self, channels: list[Column], length: int) -> Array:
        limits.check("max_unpacked_bytes", len(self.ids) * length * len(channels) * 4)
        subject = f"{len(self.ids):,} sequences of up to {length:,} steps and {len(channels):,} channels"
        limits.check_memory(
            len(self.owners) * BYTES_FOR_A_ROW + len(self.ids) * length * len(channels) * 4, subject
        )
        x = np.full((len(self.ids), length, len(channels)), np.nan, "float32")
        notation = Notation(self.grid, self.options, channels)
        for at, column in enumerate(channels):
            x[self.owners, self.places, at] = columns.further_values(
                self.grid.cells(column.name), column, notation
            )
        return x

    def by_sequence(self, names: list[str]) -> Grid:
        """These columns, with a row for each sequence. A value may stand on any of its steps."""
        chosen = {name: self._row_of_each(name) for name in names}
        return replace(
            self.grid,
            columns={name: self.grid.columns[name].keep(rows) for name, rows in chosen.items()},
            kinds={name: own[chosen[name]] for name, own in self.grid.kinds.items() if name in chosen},
            lines=self.grid.lines[chosen[names[0]]],
        )

    def _row_of_each(self, name: str) -> Array:
        distinct, codes = (cells := self.grid.cells(name)).coded
        filled = np.array([text.lower() not in spelling.GAPS for text in distinct])[codes]
        order = np.lexsort((~filled, self.owners))
        rows: Array = order[np.cumsum(self.lengths) - self.lengths]
        if (odd := filled & (codes != codes[rows][self.owners])).any():
            first = rows[self.owners[odd.argmax()]]
            raise Invalid(
                f"{cells.place(int(odd.argmax()))} differs from {quoted(distinct[codes[first]])} in row "
                f"{self.grid.lines[first]}. A sequence has one value of it."
            )
        return rows


def read(file: File, options: Options, held_out: dict[int, File]) -> tuple[Data, Report]:
    grid = grids.READERS[file.format](file.path, options, None)
    notes, names = list(grid.notes), list(grid.columns)
    series = _series(grid, options, notes)
    of_steps = options.model_copy(update={"time": None, "ignore": [*options.ignore, *_keys(series)]})
    choices = Choices.of(grid, of_steps, Demands("sequence"), notes)
    found = _channels(grid, options, choices, series, notes)
    reports = [table_report.column_report(*found[name]) for name in names]
    channels = [column for column, reason in found.values() if not reason]
    table_report.note_left_out(reports, notes, any_used=bool(channels))
    steps = [Steps(grid, series, options)]
    samples = Samples(
        steps[0].by_sequence([*choices.of_rows, *choices.ties.values()]), options, choices, notes
    )
    for role, further in held_out.items():
        with blaming(HELD_OUT_FILES[role]):
            steps.append(_further_steps(further, options, names, series, channels, choices.of_rows))
            samples.add(role, steps[-1].by_sequence(choices.of_rows))
    lengths = np.concatenate([each.lengths for each in steps])
    pairs = zip(steps, samples.parts.values(), strict=True)
    x = (piece for e, p in pairs for piece in scratch.pieces(e.padded(channels, lengths.max()), p.kept))
    data = samples.data("sequence", scratch.joined(x))
    data.profile.columns, data.profile.file_columns = channels, names
    data.profile.series, data.profile.padded = series, True
    notes.append(f"The sequences have {lengths.min():,} to {lengths.max():,} steps.")
    preview = array_uploads.preview(data)
    return data, Report(dropped_rows=samples.dropped, columns=reports, preview=preview, notes=notes)


def _series(grid: Grid, options: Options, notes: list[str]) -> Series:
    names, time = list(grid.columns), None
    if options.time:
        time = columns.read(
            grid.cells(named(options.time, names, "time")), Notation(grid, options), notes
        ).column
    else:
        notes.append("Each sequence's steps are in the order of the rows; `time` changes that.")
    return Series(id=named(str(options.series), names, "series"), time=time)


def _keys(series: Series) -> list[str]:
    return [series.id, *([series.time.name] if series.time else [])]


def _channels(
    grid: Grid, options: Options, choices: Choices, series: Series, notes: list[str]
) -> dict[str, tuple[Column, str | None]]:
    """Every column, and why it is no channel."""
    roles = dict.fromkeys(choices.ignored, "ignored") | dict.fromkeys(choices.copies, "copy of the target")
    roles |= dict.fromkeys(choices.ties.values(), "group") | dict.fromkeys(choices.of_rows, "weight")
    roles |= dict.fromkeys(choices.targets, "target") | dict.fromkeys(_keys(series), "series")
    found: dict[str, tuple[Column, str | None]] = {}
    for name, cells in ((name, grid.cells(name)) for name in grid.columns):
        if name in roles:
            found[name] = (
                Column(name=name, type=columns.likely_type(cells), distinct=cells.tally()[0]),
                roles[name],
            )
            continue
        typed = columns.read(cells, Notation(grid, options), notes, forced := choices.forced.get(name))
        reason = None if forced else uselessness(typed)
        found[name] = typed.column, reason if typed.column.type in CHANNEL_TYPES else "not a number"
    return found


def _further_steps(
    file: File, options: Options, names: list[str], series: Series, channels: list[Column], labels: list[str]
) -> Steps:
    grid = grids.READERS[file.format](file.path, options, Expected(names, channels))
    needed = [*_keys(series), *(column.name for column in channels), *labels]
    return Steps(matching.matched(grid, names, needed, labels), series, options)


def inputs_from(file: File, profile: Profile, options: Options) -> list[dict[str, Any]]:
    """For each sequence its id, and a list for each channel."""
    assert profile.series
    steps = _further_steps(file, options, profile.file_columns, profile.series, profile.columns, [])
    names = [column.name for column in profile.columns]
    sequences = zip(steps.ids, steps.padded(profile.columns, steps.lengths.max()), steps.lengths, strict=True)
    return [
        {profile.series.id: name} | dict(zip(names, array_inputs.listed(x[:length].T), strict=True))
        for name, x, length in sequences
    ]


def steps_of(profile: Profile, item: dict[str, Any], field: str) -> Array:
    """From such an object."""
    with blaming(field):
        lists = [
            item[own] for own in matching.find_columns(item, [each.name for each in profile.columns]).values()
        ]
        if not all(isinstance(each, list) and each and len(each) == len(lists[0]) for each in lists):
            raise Invalid("Each channel needs a list with a value for each step.")
        return np.column_stack(
            list(table_inputs.parse(profile, list(map(list, zip(*lists, strict=True)))).values())
        )
