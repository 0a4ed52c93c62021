"""The reader of each format that holds a table."""

from collections.abc import Callable
from pathlib import Path

from app.datasets import delimited, parquet, workbooks
from app.datasets.cells import Grid
from app.datasets.headers import Expected
from app.datasets.options import Options

READERS: dict[str, Callable[[Path, Options, Expected | None], Grid]] = {
    "text": delimited.read,
    "packed text": delimited.read_packed,
    "workbook": workbooks.read,
    "parquet": parquet.read,
}
