"""Reading the cells of a workbook, with their types and as their formats show them."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat

from app.datasets import archives, limits, spelling
from app.datasets.options import Options
from app.datasets.profile import FEW_VALUES
from app.errors import Invalid, quoted, unknown
from app.kinds.table.files import layout
from app.kinds.table.files.headers import Expected
from app.kinds.table.values.cells import Grid, Row, Stored, StoredAs
from app.kinds.table.values.columns import BARE_NUMBER
from app.settings import settings

Merge = tuple[int, int, int, int]
"""The first column and row, and the last column and row, counted from 1."""

BYTES_FOR_A_BYTE = 6
ROWS_OF_A_SHEET = 2**20
# openpyxl has no error class of its own for a file that it cannot follow.
_UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, OSError, SyntaxError, expat.ExpatError)


@dataclass
class _Sheet:
    name: str
    visible: bool
    rows: Iterator[Row]
    size: int = 0
    merges: list[Merge] = field(default_factory=list)


def read(path: Path, options: Options, expected: Expected | None = None) -> Grid:
    # openpyxl warns of the styles and extensions that it would not save again.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        if not zipfile.is_zipfile(path):
            return _grid(_sheets_without_formats(file), options, expected)
        with archives.open_zip(path) as archive:  # It checks the unpacked size, and reports damage.
            _check_memory(archive)
            return _grid(_xlsx_sheets(file) or _sheets_without_formats(file), options, expected)


def _check_memory(archive: zipfile.ZipFile) -> None:
    """Only an xlsx file's sheets are read in pieces, and not the texts that they share."""
    streamed = re.compile(r"xl/worksheets/.*\.xml|.*\.(png|jpe?g|gif|emf|wmf)|xl/(calcChain|pivotCache).*")
    size = sum(each.file_size for each in archive.infolist() if not streamed.fullmatch(each.filename))
    advice = " Save the table as CSV or Parquet."
    limits.check_memory(size * BYTES_FOR_A_BYTE, f"{size:,} bytes of a workbook's texts", advice)


def _grid(sheets: list[_Sheet], options: Options, expected: Expected | None) -> Grid:
    sheets = _wanted(sheets, options.sheet)
    sheet = max(sheets, key=lambda each: each.size)
    grid = layout.arrange(_merged(sheet.rows, sheet.merges), options.header, expected, None)
    _mark_codes(grid)
    if any(grid.cells(name).stores(StoredAs.UNFORMATTED) for name in grid.columns):
        grid.notes.append("Number formats are read only from xlsx, so a cell that shows 30% is 0.3 here.")
    if len(sheets) > 1:
        grid.notes.append(f"The largest sheet, {quoted(sheet.name)}, was read; `sheet` changes that.")
    return grid


def _mark_codes(grid: Grid) -> None:
    """Sheets often hold numbers as text by mistake. A few, in a sheet that has real numbers, are meant."""
    every = [grid.cells(name) for name in grid.columns]
    if any((cells.kinds >= StoredAs.NUMBER).any() for cells in every):
        for cells in (each for each in every if not each.kinds.any()):
            if 0 < len(cells.sample) <= FEW_VALUES and all(map(BARE_NUMBER.fullmatch, cells.sample)):
                cells.kinds[:] = StoredAs.TEXT


def _wanted(sheets: list[_Sheet], name: str | None) -> list[_Sheet]:
    if not sheets:
        raise Invalid("The workbook holds no sheet.")
    if name is None:
        return [sheet for sheet in sheets if sheet.visible] or sheets
    if named := [sheet for sheet in sheets if spelling.folded(sheet.name) == spelling.folded(name)]:
        return named
    raise unknown("sheet", name, [sheet.name for sheet in sheets], "sheet")


def _xlsx_sheets(file: IO[bytes]) -> list[_Sheet]:
    """None of another format. Only openpyxl gives number formats, and a far cell costs it nothing."""
    import openpyxl  # Slow to import.

    try:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        return [_surveyed(sheet) for sheet in book.worksheets]
    except _UNREADABLE:
        return []


def _surveyed(source: Any) -> _Sheet:
    """Merged ranges stand at a sheet's end, and openpyxl passes over them when it streams."""
    from openpyxl.utils import range_boundaries

    sheet = _Sheet(source.title, source.sheet_state == "visible", _xlsx_rows(source))

    def visit(tag: str, attributes: dict[str, str]) -> None:
        if (name := tag.rpartition(":")[2]) in ("v", "is"):
            sheet.size += 1
        elif name == "mergeCell" and None not in (bounds := range_boundaries(attributes["ref"])):
            sheet.merges.append(bounds)

    parser = expat.ParserCreate()
    parser.StartElementHandler = visit
    with closing(source._get_source()) as xml:
        parser.ParseFile(xml)
    return sheet


def _xlsx_rows(source: Any) -> Iterator[Row]:
    source.reset_dimensions()  # Or each row is as long as the longest.
    last = max(ROWS_OF_A_SHEET, settings().max_rows)
    try:
        for line, row in enumerate(source.iter_rows(), 1):
            if line > last:  # openpyxl counts up to whatever number a row claims.
                raise Invalid(f"The workbook is damaged or too long: it goes on past row {last:,}.")
            if row:
                yield line, [_xlsx_cell(cell) for cell in row]
    except _UNREADABLE as error:
        raise Invalid(f"The workbook is damaged: {error}.") from error


def _xlsx_cell(cell: Any) -> str:
    if (value := cell.value) is None or cell.data_type == "e":
        return ""
    if isinstance(value, str):
        return re.sub("_x(00[01][0-9A-F])_", lambda found: chr(int(found[1], 16)), value)
    try:
        shown = _placeholders(cell.number_format)
    except IndexError:  # Some programs refer to a style that they do not write.
        shown = ""
    if type(value) in (int, float):
        return _number(value, shown)
    if isinstance(value, datetime) and value.year == 1900 and not {"d", "y"} & set(shown):  # As 24:00 is.
        value -= datetime(1899, 12, 31)
    return _other(value)


@lru_cache(maxsize=1024)
def _placeholders(number_format: str) -> str:
    """The format of positive numbers, without its literal text, colours and padding."""
    return re.sub(r'"[^"]*"|\[[^\]]*\]|[\\_*].', "", number_format).partition(";")[0].lower()


def _number(value: float, shown: str) -> str:
    text = repr(value).removesuffix(".0")
    if "%" in shown:
        return Stored(f"{Decimal(text).scaleb(2):f}%", StoredAs.PERCENT)
    if len(shown) > 2 and not shown.strip("0") and text.isdigit():  # A postcode's format.
        text = text.zfill(len(shown))
    return Stored(text, StoredAs.NUMBER)


def _other(value: object) -> str:
    if isinstance(value, timedelta):
        return Stored(str(value), StoredAs.DURATION)
    return str(value.date() if isinstance(value, datetime) and value.time() == time() else value)


def _sheets_without_formats(file: IO[bytes]) -> list[_Sheet]:
    """xls, xlsb and ods."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum  # The API needs none.

    file.seek(0)
    try:
        with CalamineWorkbook.from_filelike(file) as book:
            return [
                _unformatted(book.get_sheet_by_name(each.name), each.visible == SheetVisibleEnum.Visible)
                for each in book.sheets_metadata
            ]
    except CalamineError as error:
        causes = "is damaged or has a password, or a stray cell far from its table makes it too large"
        raise Invalid(f"The workbook {causes}: {error}.") from error


def _unformatted(source: Any, visible: bool) -> _Sheet:
    def cell(value: object) -> str:
        is_number = type(value) in (int, float)
        return Stored(repr(value).removesuffix(".0"), StoredAs.UNFORMATTED) if is_number else _other(value)

    margin = [""] * (source.start[1] if source.start else 0)
    every = enumerate(source.iter_rows() if source.height else [], 1)
    rows = ((line, [*margin, *map(cell, row)]) for line, row in every)
    ranges = source.merged_cell_ranges or []
    merges = [(left + 1, top + 1, right + 1, bottom + 1) for (top, left), (bottom, right) in ranges]
    return _Sheet(source.name, visible, rows, source.height * source.width, merges)


def _merged(rows: Iterator[Row], merges: list[Merge]) -> Iterator[Row]:
    """The rows that hold anything, with a merged cell's value in all the cells that it covers."""
    waiting = sorted(merges, key=lambda merge: -merge[1])
    spanning: list[tuple[Merge, str]] = []
    for line, cells in rows:
        spanning = [each for each in spanning if each[0][3] >= line]
        while waiting and waiting[-1][1] <= line:
            left, top, _, _ = merge = waiting.pop()
            if top == line and left <= len(cells) and cells[left - 1].strip():
                spanning.append((merge, cells[left - 1]))
        if any(map(str.strip, cells)):
            for (left, top, right, _), value in spanning:
                start = left if top == line else left - 1
                cells += [""] * (right - len(cells))
                cells[start:right] = [Stored.copy_of(value)] * (right - start)
            yield line, cells
