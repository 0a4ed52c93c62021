"""How an upload was read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, Field

from app.datasets import spelling
from app.datasets.profile import Data
from app.errors import Problem

PREVIEW_ROWS = 5


class ColumnReport(BaseModel):
    name: str
    type: str = Field(description="number, category, boolean, date, time or text.")
    used: bool = True
    reason: str | None = Field(
        None,
        description="Why it is no input: target, copy of the target, weight, identifier, constant, empty, "
        "free text, group, series, not a number or ignored.",
    )
    missing: int = 0
    distinct: int = 0


class Report(BaseModel):
    dropped_rows: int = Field(0, description="Rows left out because they have no target.")
    columns: list[ColumnReport] = []
    preview: list[dict[str, Any]] = []
    notes: list[str] = []


def shown_targets(data: Data, row: int) -> dict[str, object]:
    """For a preview."""
    pairs = zip(data.profile.targets or [data.profile], data.arrays["y"][row : row + 1].flat, strict=True)
    return {
        each.target or "y": each.labels[int(y)] if each.labels else spelling.plain(y) for each, y in pairs
    }


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """Readers do not know which of an upload's files they read. This names it in their errors."""
    try:
        yield
    except Problem as error:
        raise type(error)(error.cause, field) from error
