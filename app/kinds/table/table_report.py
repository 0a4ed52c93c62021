"""What an upload's reply says about a table's columns."""

import numpy as np

from app.datasets import spelling
from app.datasets.profile import Column, Data
from app.datasets.report import PREVIEW_ROWS, ColumnReport, shown_targets
from app.datasets.typed import Typed
from app.errors import Invalid, quoted

LONGEST_PREVIEW = 500


def column_report(column: Column, reason: str | None) -> ColumnReport:
    is_text = column.type == "category" and reason in ("identifier", "free text", "empty")
    return ColumnReport(
        name=column.name,
        type="text" if is_text else column.type,
        used=reason is None,
        reason=reason,
        missing=column.missing,
        distinct=column.distinct,
    )


def note_left_out(reports: list[ColumnReport], notes: list[str], *, any_used: bool) -> None:
    left = [
        f"{quoted(each.name)} ({each.reason})"
        for each in reports
        if each.reason not in (None, "target", "weight", "series")
    ]
    listed = ", ".join(left[:20]) + (f" and {len(left) - 20:,} more" if len(left) > 20 else "")
    if not any_used:
        raise Invalid(f"No column is left to learn from: {listed}. Name one in `column_types` to keep it.")
    if left:
        notes.append(f"Columns left out: {listed}.")


def preview(used: list[Typed], data: Data) -> list[dict[str, object]]:
    shown = {each.column.name: _first_values(each) for each in used}
    rows = enumerate(zip(*shown.values(), strict=True))
    return [dict(zip(shown, row, strict=True)) | shown_targets(data, at) for at, row in rows]


def _first_values(typed: Typed) -> list[object]:
    if typed.texts is not None:
        return [text[:LONGEST_PREVIEW] or None for text in typed.texts[:PREVIEW_ROWS].tolist()]
    return [shown_value(typed.column, value) for value in typed.values[:PREVIEW_ROWS]]


def shown_value(column: Column, value: float) -> object:
    """A value of `x` as JSON."""
    if np.isnan(value):
        return None
    if column.type == "category":
        return column.categories[int(value)]
    if column.type == "date":
        return spelling.iso_date(value)
    if column.type == "time":
        return spelling.clock_time(value)
    return bool(value) if column.type == "boolean" else spelling.plain(value)
