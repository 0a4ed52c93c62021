"""From an upload's files to a data set, through the kind that they are of."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from app.datasets.formats import TABLES
from app.datasets.options import Options
from app.datasets.profile import FREE, HELD_OUT_FILES, Data
from app.datasets.report import Report, blaming
from app.errors import Invalid, quoted
from app.kind_names import KIND_NAMES
from app.kinds.base import File, Kind
from app.kinds.registry import kind_named

FEWEST_ROWS = 10


def read(path: Path, options: Options, held_out: Mapping[int, Path] | None = None) -> tuple[Data, Report]:
    """`held_out` are the files of validation and test rows, by their role."""
    kind = _kind(file := File(path), options)
    further = {role: File(each) for role, each in sorted((held_out or {}).items())}
    for role, each in further.items():
        with blaming(HELD_OUT_FILES[role]):
            if each.format != file.format and not {each.format, file.format} <= set(TABLES):
                raise Invalid(f"Its format is {each.format}, and that of `file` is {file.format}.")
    data, report = kind.read(file, options, further)
    if (
        not kind.has_edges
    ):  # A graph's nodes without a target are rows too, so its readers count for themselves.
        _check_rows(data, report)
    report.notes += data.profile.warnings
    return data, report


def _kind(file: File, options: Options) -> Kind:
    if file.format == "npy":
        raise Invalid("A .npy file has no targets. Use `numpy.savez(path, x=x, y=y)`.")
    if file.format == "picture":
        raise Invalid("It is one image. Send a zip with a folder of images for each class.")
    kinds = list(map(kind_named, KIND_NAMES))
    if options.kind is None:
        return next(kind for kind in reversed(kinds) if kind.claims(file))
    if not (wanted := kind_named(options.kind)).reads(file):
        able = " or ".join(kind.name for kind in kinds if kind.reads(file))
        raise Invalid(f"The file's format ({file.format}) gives {able}, not {quoted(options.kind)}.", "kind")
    return wanted


def _check_rows(data: Data, report: Report) -> None:
    """Enough to split, and a word on classes that are hard to learn."""
    profile, own = data.profile, data.arrays["y"][data.arrays["role"] == FREE]
    if (rows := len(own)) < FEWEST_ROWS:
        raise Invalid(f"It has {rows} rows with a target. Splitting them takes at least {FEWEST_ROWS}.")
    for target, y in zip(profile.targets or [profile], own.reshape(rows, -1).T, strict=True):
        counts = np.bincount(y.astype(int), minlength=len(target.labels)) if target.labels else np.zeros(0)
        of = f" of {quoted(target.target)}" * bool(profile.targets)
        for count, note in (
            (0, f"Only held-out rows have these labels{of}, so the model will get those rows wrong"),
            (1, f"These labels{of} have one row each, which is too few to learn from"),
        ):
            if labels := [target.labels[position] for position in np.flatnonzero(counts == count)]:
                report.notes.append(f"{note}: {quoted(labels)}.")
