"""What the API takes and answers with."""

from typing import Any

Json = dict[str, Any]


def given(**values: Any) -> Json:
    return {name: value for name, value in values.items() if value is not None}
