"""The reader of each format that holds a table."""

from collections.abc import Callable
from pathlib import Path

from app.datasets.options import Options
from app.kinds.table.files import delimited, parquet, workbooks
from app.kinds.table.files.headers import Expected
from app.kinds.table.values.cells import Grid

READERS: dict[str, Callable[[Path, Options, Expected | None], Grid]] = {
    "text": delimited.read,
    "packed text": delimited.read_packed,
    "workbook": workbooks.read,
    "parquet": parquet.read,
}
