"""Reading the cells of a Parquet file, with their types."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from app.datasets import limits, spelling
from app.datasets.options import Options
from app.datasets.profile import ColumnType
from app.datasets.scratch import Scratch
from app.datasets.texts import Texts
from app.errors import Invalid, TooLarge, quoted
from app.kinds.table.files import layout
from app.kinds.table.files.headers import Expected, unique_names
from app.kinds.table.values.cells import Grid, StoredAs
from app.settings import settings

ROWS_FETCHED = 128
_SOURCE = "FROM read_parquet(?, hive_partitioning = false)"
_NUMBERS = re.compile(r"u?(tiny|small|big|huge)int|u?integer|float|double|decimal")
_KINDS = {"varchar": StoredAs.TEXT, "interval": StoredAs.DURATION}
_MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1, "ns": 1e-3}


@dataclass(frozen=True)
class _Field:
    name: str
    sql: str
    kind: StoredAs


@dataclass(frozen=True)
class _File:
    database: Any
    path: str
    known: dict[str, ColumnType]
    """The upload's columns, if this file has further rows for it."""

    def select(self, what: str, clause: str = "") -> Any:
        return self.database.execute(f"SELECT {what} {_SOURCE} {clause}", [self.path])


def read(path: Path, options: Options, expected: Expected | None = None) -> Grid:
    import duckdb  # Slow to import, and only Parquet needs it.

    config: dict[str, Any] = {"autoinstall_known_extensions": False, "threads": 1, "temp_directory": ""}
    config["memory_limit"] = f"{settings().reader_megabytes // 2}MiB"
    known = {column.name: column.type for column in expected.columns} if expected else {}
    try:
        with duckdb.connect(config=config) as database:
            # DuckDB would take brackets and stars in the path for a pattern.
            file = _File(database, re.sub(r"[\[*?]", r"[\g<0>]", str(path.resolve())), known)
            [(rows,)] = file.select("count(*)").fetchall()
            if not rows:
                raise Invalid("The file holds no rows.")
            limits.check("max_rows", rows)
            fields = _fields(file)
            limits.check("max_columns", len(fields))
            columns = _texts(file, fields, rows)
    except duckdb.OutOfMemoryException as error:
        raise TooLarge(
            f"One row group needs over half of the reader's {settings().reader_megabytes:,} MB of memory "
            "(NEATWORK_READER_MEGABYTES). Write the file with smaller row groups."
        ) from error
    except duckdb.Error as error:
        raise Invalid("The Parquet file is damaged or cut short.") from error
    names = unique_names([spelling.tidy(each.name) for each in fields])
    kinds = {name: np.broadcast_to(np.uint8(e.kind), rows) for name, e in zip(names, fields, strict=True)}
    return Grid(dict(zip(names, columns, strict=True)), np.arange(1, rows + 1), True, kinds=kinds)


def _texts(file: _File, fields: list[_Field], rows: int) -> list[Texts]:
    """DuckDB spells a value so that nothing of it is lost."""
    limits.check("max_unpacked_bytes", rows * len(fields) * 8)
    result = file.select(", ".join(f"coalesce(({each.sql})::VARCHAR, '')" for each in fields))
    scratch = Scratch()
    columns = [Texts(scratch) for _ in fields]
    fetched = chain.from_iterable(iter(partial(result.fetchmany, ROWS_FETCHED), []))
    for batch in layout.batches(enumerate(fetched), len(fields)):
        for column, texts in zip(columns, zip(*(cells for _, cells in batch), strict=True), strict=True):
            column.append(texts)
        limits.check("max_unpacked_bytes", sum(column.size for column in columns))
    return columns


def _fields(file: _File) -> list[_Field]:
    """pandas stores its index last, where the target is looked for. Here it is first, as in its CSV files."""
    described = file.select("*", "LIMIT 0").description
    limits.check("max_columns", len(described))
    index, durations = _pandas_notes(file)
    fields = []
    for at, (name, kind, *_) in sorted(enumerate(described, 1), key=lambda each: each[1][0] not in index):
        if name in durations and kind.id == "bigint" and file.known.get(name) != "number":
            sql = f"to_microseconds((#{at} * {durations[name]}::DOUBLE)::BIGINT)"
            fields.append(_Field(name, sql, StoredAs.DURATION))
        else:
            fields += _flattened(file, name, f"#{at}", kind)
    return fields


def _pandas_notes(file: _File) -> tuple[list[Any], dict[str, float]]:
    """The columns of the index, and the microseconds in one unit of each column of durations."""
    query = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'pandas'::BLOB"
    for (text,) in file.database.execute(query, [file.path]).fetchall():
        with suppress(ValueError, LookupError, TypeError):
            notes = json.loads(text)
            units = {f"timedelta64[{unit}]": factor for unit, factor in _MICROSECONDS.items()}
            durations = (each for each in notes["columns"] if each["numpy_type"] in units)
            return list(notes["index_columns"]), {e["field_name"]: units[e["numpy_type"]] for e in durations}
    return [], {}


def _flattened(file: _File, name: str, sql: str, kind: Any) -> Iterator[_Field]:
    """A struct's fields and a list's items as columns, under the names that `nested` gives them in JSON."""
    whole = name in file.known
    if kind.id == "struct" and not whole:
        for at, (key, inner) in enumerate(kind.children, 1):
            yield from _flattened(file, f"{name}.{key}", f"struct_extract_at({sql}, {at})", inner)
    elif kind.id in ("list", "array") and not whole and (length := _length(file, name, sql)):
        for at in range(length):
            yield from _flattened(file, f"{name}[{at}]", f"({sql})[{at + 1}]", kind.children[0][1])
    else:
        is_number = _NUMBERS.fullmatch(kind.id)
        yield _Field(name, sql, StoredAs.NUMBER if is_number else _KINDS.get(kind.id, StoredAs.WRITTEN))


def _length(file: _File, name: str, sql: str) -> int:
    """Of every list in a column; 0 if they differ, or are too long to be columns."""
    [(least, most)] = file.select(f"min(len({sql})), max(len({sql}))").fetchall()
    items = (re.match(rf"{re.escape(name)}\[([0-9]+)\]", each) for each in file.known)
    if not (needed := max((int(item[1]) + 1 for item in items if item), default=0)):
        return int(most) if most and least == most <= settings().max_columns else 0
    if most is not None and not needed <= least == most:
        lengths = [length for (length,) in file.select(f"len({sql})").fetchall()]
        usual = needed if needed in lengths or most < needed else most
        row = next(row for row, length in enumerate(lengths, 1) if length not in (None, usual))
        raise Invalid(
            f"Row {row}, column {quoted(name)}: the list has {lengths[row - 1]} items, not {usual}."
        )
    return int(most or needed)
