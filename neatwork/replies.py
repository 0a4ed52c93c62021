"""What the API takes and answers with."""

from typing import Any

Json = dict[str, Any]
PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp")
"""The endings of files that a request takes as they are, in base64."""


def given(**values: Any) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def as_list(columns: Any) -> list[Any]:
    """From one column, several or none."""
    return list(columns) if isinstance(columns, list | tuple) else [columns] * (columns is not None)
