"""Telling a file's format from its content, and handing it to the right reader."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from app.datasets import archives, arrays, dependence, graphs, grids, images, tables
from app.datasets.cells import Grid
from app.datasets.headers import Expected
from app.datasets.options import Options
from app.datasets.profile import FREE, HELD_OUT_FILES, Data, Kind
from app.datasets.report import Report, blaming
from app.errors import Invalid, quoted

Format = Literal[
    "text", "packed text", "parquet", "workbook", "npz", "npy", "image", "image folders", "graph"
]

FEWEST_ROWS = 10
_SIGNATURES: dict[bytes, Format] = {
    archives.GZIP: "packed text",
    b"PAR1": "parquet",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"\x93NUMPY": "npy",
    b"\x89PNG": "image",
    b"\xff\xd8\xff": "image",
}
_UNREAD = {
    b"7z\xbc\xaf": "It is a 7-Zip archive. Pack it as a zip.",
    b"Rar!": "It is a RAR archive. Pack it as a zip.",
    b"%PDF": "It is a PDF document. Send the table as CSV, Parquet or xlsx.",
    b"\x80\x04\x95": "It is a pickle, which is never loaded. Save it as CSV, Parquet or .npz.",
    b"\x80\x05\x95": "It is a pickle, which is never loaded. Save it as CSV, Parquet or .npz.",
}
_TABLES: tuple[Format, ...] = ("text", "packed text", "workbook", "parquet")
_KINDS: dict[Format, tuple[Kind, ...]] = {
    **dict.fromkeys(_TABLES, ("table", "vector", "sequence")),
    "npz": ("vector", "table", "image", "sequence"),
    "image folders": ("image",),
    "graph": ("graph",),
}


def format_of(path: Path) -> Format:
    with path.open("rb") as file:
        start = file.read(8)
    if not start:
        raise Invalid("The file is empty.")
    if cause := next((cause for signature, cause in _UNREAD.items() if start.startswith(signature)), None):
        raise Invalid(cause)
    if not start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return next(
            (found for signature, found in _SIGNATURES.items() if start.startswith(signature)), "text"
        )
    with archives.open_zip(path) as archive:
        names = archive.namelist()
        one_table = len(archives.table_names(archive)) == 1 and not images.names(archive)
    if {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(names):
        return "workbook"
    if graphs.recognises(names):
        return "graph"
    if one_table:
        return "packed text"
    return "npz" if names and all(name.endswith(".npy") for name in names) else "image folders"


def read(path: Path, options: Options, held_out: Mapping[int, Path] | None = None) -> tuple[Data, Report]:
    """`held_out` are the files of validation and test rows, by their role."""
    found, held_out = format_of(path), dict(sorted((held_out or {}).items()))
    _check_fit(found, options, held_out)
    if found in grids.READERS:
        readers = {role: partial(_grid, each, options) for role, each in held_out.items()}
        return _checked(*tables.read(_grid(path, options, None), options, readers))
    if found == "graph":
        data, report = graphs.read(path, options)
    else:
        data, report = _checked(*(arrays if found == "npz" else images).read(path, options, held_out))
    return dependence.with_split(data, dependence.Ties(), options), report


def _grid(path: Path, options: Options, expected: Expected | None) -> Grid:
    return grids.READERS[format_of(path)](path, options, expected)


def _check_fit(found: Format, options: Options, held_out: dict[int, Path]) -> None:
    if found == "npy":
        raise Invalid("A .npy file has no targets. Use `numpy.savez(path, x=x, y=y)`.")
    if found == "image":
        raise Invalid("It is one image. Send a zip with a folder of images for each class.")
    if options.kind and options.kind not in _KINDS[found]:
        kinds = " or ".join(_KINDS[found])
        raise Invalid(f"The file's format ({found}) gives {kinds}, not {quoted(options.kind)}.", "kind")
    for field in ("column_types", "ignore", "group", "time"):
        for_nodes = found == "graph" and field in ("column_types", "ignore")
        if getattr(options, field) and found not in grids.READERS and not for_nodes:
            raise Invalid(f"It applies to tables, and the file's format is {found}.", field)
    for role, path in held_out.items():
        with blaming(HELD_OUT_FILES[role]):
            if found == "graph":
                raise Invalid("A graph's validation and test rows are marked in its own file.")
            if _KINDS.get(other := format_of(path)) != _KINDS[found]:
                raise Invalid(f"Its format is {other}, and that of `file` is {found}.")


def _checked(data: Data, report: Report) -> tuple[Data, Report]:
    """What holds for every kind: enough rows to split, and a word on classes that are hard to learn."""
    profile, own = data.profile, data.arrays["y"][data.arrays["role"] == FREE]
    if (rows := len(own)) < FEWEST_ROWS:
        raise Invalid(f"It has {rows} rows with a target. Splitting them takes at least {FEWEST_ROWS}.")
    if profile.labels:
        counts = np.bincount(own, minlength=len(profile.labels))
        for count, note in (
            (0, "Only held-out rows have these labels, so the model will get those rows wrong"),
            (1, "These labels have one row each, which is too few to learn from"),
        ):
            if labels := [profile.labels[position] for position in np.flatnonzero(counts == count)]:
                report.notes.append(f"{note}: {quoted(labels)}.")
    report.notes += profile.warnings
    return data, report
