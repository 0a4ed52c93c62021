"""Reading the cells of CSV and other delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

from app.datasets import archives, decoding, limits, spelling
from app.datasets.options import Options
from app.errors import Invalid
from app.kinds.table.files import layout
from app.kinds.table.files.headers import MOST_TITLE_ROWS, Expected
from app.kinds.table.values.cells import UNDIVIDED, Grid, Row
from app.settings import settings

# Commas come last: "1,5;2,5" splits evenly at them too.
DELIMITERS = "\t;|,"
SNIFFED_LINES = 100
BYTES_FOR_A_CHARACTER = 24
"""Of a line that is divided into short cells."""
_NAMED_DELIMITERS = {"tab": "\t", "space": " "}
_END = "\ufdd0"  # A noncharacter, which no text holds.
_DECLARED = re.compile(r'"?sep=(.)"?\n')

csv.field_size_limit(2**24)


@dataclass(frozen=True)
class _Text:
    path: Path
    survey: decoding.Survey

    @classmethod
    def of(cls, path: Path, options: Options) -> Self:
        with path.open("rb") as file:
            survey = decoding.survey(file, options.encoding)
        size = survey.longest_line
        limits.check_memory(size * BYTES_FOR_A_CHARACTER, f"a line of {size:,} characters")
        return cls(path, survey)

    def lines(self) -> Iterator[str]:
        with decoding.as_text(self.path, self.survey.encoding) as file:
            yield from file

    def start(self) -> list[str]:
        return list(islice(self.lines(), SNIFFED_LINES))


def read(path: Path, options: Options, expected: Expected | None = None) -> Grid:
    text = _Text.of(path, options)
    if re.match(r'\s*(\[\s*[\[{]|\{\s*"|<[?!]|<html)', "".join(text.start())):
        raise Invalid("It is JSON, XML or HTML. Send the table as CSV, Parquet or xlsx.")
    delimiter = _delimiter(text, options, expected)
    _check_length(text, delimiter)
    grid = layout.arrange(_records(text, delimiter), options.header, expected, delimiter)
    if text.survey.encoding == "cp1252" and not options.encoding:
        grid.notes.append("The text was read as Windows-1252; `encoding` changes that.")
    return grid


def read_packed(path: Path, options: Options, expected: Expected | None = None) -> Grid:
    with archives.unpacked_table(path) as table:
        return read(table, options, expected)


def rows(path: Path, options: Options) -> Iterator[Row]:
    """Every row as it stands, for files in which none may be taken for a title."""
    text = _Text.of(path, options)
    return _records(text, _delimiter(text, options, None))


def _check_length(text: _Text, delimiter: str) -> None:
    """Counting the rows of a long file takes a fraction of the time that keeping them does."""
    if text.survey.lines > (most := settings().max_rows + 2 * MOST_TITLE_ROWS):
        with suppress(csv.Error):  # Reading the file names the row.
            count = sum(1 for _ in islice(filter(any, _split(text.lines(), delimiter)), most))
            limits.check("max_rows", count - 2 * MOST_TITLE_ROWS + 1)


def _delimiter(text: _Text, options: Options, expected: Expected | None) -> str:
    if options.delimiter:
        return _NAMED_DELIMITERS.get(options.delimiter, options.delimiter)
    start = text.start()
    if declared := _DECLARED.match("".join(start[:1])):
        return declared[1]
    if expected and (found := _dividing_names(start[:MOST_TITLE_ROWS], expected)):
        return found
    # A lone column of "dark red" and "light blue" splits evenly at spaces.
    lone = expected and len(expected.columns) == 1 and expected.columns[0].delimiter != " "
    return _sniffed("".join(start), DELIMITERS) or (not lone and _sniffed("".join(start), " ")) or ","


def _dividing_names(lines: list[str], expected: Expected) -> str | None:
    """The delimiter that brings out the most of the upload's column names."""
    names = {spelling.folded(name) for name in expected.names if not spelling.is_value(name)}

    def found(delimiter: str) -> int:
        with suppress(csv.Error):
            rows = _split(lines, delimiter)
            return max((len(names.intersection(map(spelling.folded, row))) for row in rows), default=0)
        return 0

    best = max([UNDIVIDED, *DELIMITERS, " "], key=found)
    return best if found(best) >= min(2, max(1, len(expected.columns))) else None


def _sniffed(sample: str, delimiters: str) -> str | None:
    # Left in, quotes and apostrophes would decide alone for the sniffer, and padding would count.
    plain = re.sub(r'"[^"]*"|["\']', "q", sample)
    lines = [re.sub(" +", " ", line.strip(" ")) for line in plain.split("\n") if line.strip()]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(delimiters)
    for part in (lines, lines[len(lines) // 2 :]):  # The second is without titles.
        with suppress(csv.Error):
            return sniffer.sniff("\n".join(part), delimiters).delimiter
    return None


def _split(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _records(text: _Text, delimiter: str) -> Iterator[Row]:
    skipped = int(bool(_DECLARED.match(next(text.lines(), ""))))
    # A last line of ours shows a quote that is never closed, by ending up inside its cell.
    lines = chain(islice(text.lines(), skipped, None), [_END])
    reader, line = _split(lines, delimiter), 1 + skipped
    padded = f"{delimiter} " in next(islice(text.lines(), skipped, None), "")
    try:
        for cells in reader:
            breaks = reader.line_num + skipped - line
            if breaks and (cells[-1].endswith(_END) or _swallowed_rows(cells, breaks, delimiter, padded)):
                raise Invalid(f"Row {line} opens a quote that it does not close.")
            if cells != [_END]:
                yield line, cells
            line = reader.line_num + skipped + 1
    except csv.Error as error:
        raise Invalid(
            f"Row {line} cannot be read, perhaps for a quote that is not closed: {error}."
        ) from error


def _swallowed_rows(cells: list[str], breaks: int, delimiter: str, padded: bool) -> bool:
    """Whether a quoted cell's further lines each hold as many delimiters as a whole row.

    One before a space is prose, unless the file's own are `padded`.
    """
    lines = (line for cell in cells for line in cell.split("\n")[1:] if line)
    inner = Counter(line.count(delimiter) - (not padded) * line.count(f"{delimiter} ") for line in lines)
    usual = max(inner, key=inner.__getitem__, default=0)
    return usual >= max(1, len(cells) - 1) and inner[usual] > breaks / 2 and usual * inner[usual] > 4
