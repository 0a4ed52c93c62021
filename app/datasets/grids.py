"""Reading the cells of delimited text, workbooks and Parquet files."""

import csv
import math
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from charset_normalizer import from_path
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from app.datasets import archives, layout, limits, spelling
from app.datasets.cells import TEXT, Grid
from app.datasets.layout import Row
from app.datasets.options import Options
from app.errors import Invalid, quoted, unknown
from app.settings import settings

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# Commas come last: "1,5;2,5" splits evenly at them too.
DELIMITERS = ("\t", ";", "|", ",")
SNIFFED_LINES = 100
_NAMED_DELIMITERS = {"tab": "\t", "space": " "}
_PARQUET = "FROM read_parquet(?, hive_partitioning = false)"
_GROUPED = re.compile(r"-?[0-9]{1,3}\.[0-9]{3}")

csv.field_size_limit(2**24)


def read_text(path: Path, options: Options, expected: Collection[str] = ()) -> Grid:
    encoding = options.encoding or _encoding(path)
    try:
        with path.open(encoding=encoding) as file:
            start = [file.readline().removeprefix("\ufeff"), *islice(file, SNIFFED_LINES)]
            if re.match(r'\s*(\[\s*[\[{]|\{\s*"|<[?!]|<html)', "".join(start[:3])):
                raise Invalid("It is JSON, XML or HTML. Send the table as CSV, Parquet or xlsx.")
            delimiter = _NAMED_DELIMITERS.get(options.delimiter or "", options.delimiter) or _delimiter(start)
            _check_length(path, encoding, delimiter)
            grid = layout.arrange(
                _records(chain(start, file), delimiter), options.header, expected, delimiter
            )
    except UnicodeError as error:
        raise Invalid(f"The file is not {encoding} text: {error}.", "encoding") from error
    if encoding == "cp1252" and not options.encoding:
        grid.notes.append("The text was read as Windows-1252; `encoding` changes that.")
    return grid


def text_rows(path: Path, options: Options) -> Iterator[Row]:
    """Every row as it stands, for files in which none may be taken for a title or a total."""
    encoding = options.encoding or _encoding(path)
    try:
        with path.open(encoding=encoding) as file:
            start = [file.readline().removeprefix("\ufeff"), *islice(file, SNIFFED_LINES)]
            delimiter = _NAMED_DELIMITERS.get(options.delimiter or "", options.delimiter) or _delimiter(start)
            yield from _records(chain(start, file), delimiter)
    except UnicodeError as error:
        raise Invalid(f"The file is not {encoding} text: {error}.", "encoding") from error


def read_packed_text(path: Path, options: Options, expected: Collection[str] = ()) -> Grid:
    with archives.unpacked_table(path) as table:
        return read_text(table, options, expected)


def _encoding(path: Path) -> str:
    # The library's scores suit prose: they take Western tables for other code pages, or for noise.
    if not (
        matches := from_path(path, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    ):
        raise Invalid(
            "It is not Parquet, xlsx, .npz or zip, nor text in UTF-8, UTF-16 or Windows-1252. "
            "If it is text, set `encoding`."
        )
    return min((match.encoding for match in matches), key=ENCODINGS.index)


def _check_length(path: Path, encoding: str, delimiter: str) -> None:
    """Counting the rows of a long file takes a fraction of the time that keeping them does."""
    most = settings().max_rows + 2 * layout.MOST_TITLE_ROWS
    with path.open(encoding=encoding) as file:
        if sum(block.count("\n") for block in iter(partial(file.read, 2**20), "")) > most:
            file.seek(0)
            with suppress(csv.Error):  # Reading the file names the row.
                rows = sum(1 for _ in islice(filter(any, _split(file, delimiter)), most))
                limits.check("max_rows", rows - 2 * layout.MOST_TITLE_ROWS + 1)


def _delimiter(lines: list[str]) -> str:
    """The one that gives the most rows the same number of cells."""

    def evenness(delimiter: str) -> float:
        widths = Counter(len(cells) for cells in _split(lines, delimiter) if any(map(str.strip, cells)))
        return max((count for width, count in widths.items() if width > 1), default=0) / max(
            1, widths.total()
        )

    best = max(DELIMITERS, key=evenness)
    return " " if evenness(best) <= 0.5 and evenness(" ") > 0.9 else best if evenness(best) else ","


def _split(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _records(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    reader, line = _split(lines, delimiter), 1
    try:
        for cells in reader:
            if (breaks := reader.line_num - line) and _swallowed_rows(cells, breaks, delimiter):
                raise Invalid(f"Row {line} opens a quote that it does not close.")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise Invalid(
            f"Row {line} cannot be read, perhaps for a quote that is not closed: {error}."
        ) from error


def _swallowed_rows(cells: list[str], breaks: int, delimiter: str) -> bool:
    """Whether a quoted cell's further lines each hold as many delimiters as a whole row."""
    inner = Counter(line.count(delimiter) for cell in cells for line in cell.split("\n")[1:] if line)
    usual = max(inner, key=inner.__getitem__, default=0)
    return usual >= max(1, len(cells) - 1) and inner[usual] > breaks / 2 and usual * inner[usual] > 4


def read_workbook(path: Path, options: Options, expected: Collection[str] = ()) -> Grid:
    if zipfile.is_zipfile(path):
        with archives.open_zip(path):  # It checks the unpacked size.
            pass
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = _sheet_names(book, options.sheet)
            sheet = max(map(book.get_sheet_by_name, names), key=lambda each: each.height * each.width)
    except CalamineError as error:
        raise Invalid(f"The workbook is damaged or has a password: {error}.") from error
    limits.check("max_columns", sheet.width)
    rows = enumerate(sheet.iter_rows() if sheet.height else [], 1)
    grid = layout.arrange(
        ((line, list(map(_text, row))) for line, row in rows), options.header, expected, None
    )
    if len(names) > 1:
        grid.notes.append(f"The largest sheet, {quoted(sheet.name)}, was read; `sheet` changes that.")
    return grid


def _sheet_names(book: CalamineWorkbook, wanted: str | None) -> list[str]:
    if wanted is None:
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        return visible or book.sheet_names
    if names := [name for name in book.sheet_names if spelling.folded(name) == spelling.folded(wanted)]:
        return names
    raise unknown("sheet", wanted, book.sheet_names, "sheet")


def _text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    # A fourth decimal keeps 1.234 from being taken for thousands beside text cells with decimal commas.
    return f"{text}0" if _GROUPED.fullmatch(text) else text


def read_parquet(path: Path, options: Options, expected: Collection[str] = ()) -> Grid:
    import duckdb  # Slow to import, and only Parquet needs it.

    config: dict[str, Any] = {"autoinstall_known_extensions": False, "threads": 1, "temp_directory": ""}
    # DuckDB would take brackets and stars in the path for a pattern.
    source = [re.sub(r"[\[*?]", r"[\g<0>]", str(path.resolve()))]
    try:
        with duckdb.connect(config=config) as database:
            titles = [each[0] for each in database.execute(f"DESCRIBE {_PARQUET}", source).fetchall()]
            limits.check("max_columns", width := len(titles))
            [(rows,)] = database.execute(f"SELECT count(*) {_PARQUET}", source).fetchall()
            limits.check("max_rows", rows)
            limits.check("max_unpacked_bytes", rows * width * 8)
            as_text = database.execute(f"SELECT coalesce(COLUMNS(*)::VARCHAR, '') {_PARQUET}", source)
            columns, done, size = [np.empty(rows, TEXT) for _ in range(width)], 0, 0
            while batch := as_text.fetchmany(min(2048, layout.CELLS_AT_ONCE // width + 1)):
                for column, texts in zip(columns, zip(*batch, strict=True), strict=True):
                    limits.check("max_unpacked_bytes", size := size + sum(map(len, texts)))
                    column[done : done + len(batch)] = texts
                done += len(batch)
            names = layout.unique_names([spelling.tidy(name) for name in titles])
    except duckdb.Error as error:
        raise Invalid("The Parquet file is damaged or cut short.") from error
    if not rows:
        raise Invalid("The file holds no rows.")
    return Grid(dict(zip(names, columns, strict=True)), np.arange(1, rows + 1), has_header=True)


READERS: dict[str, Callable[[Path, Options, Collection[str]], Grid]] = {
    "text": read_text,
    "packed text": read_packed_text,
    "workbook": read_workbook,
    "parquet": read_parquet,
}
