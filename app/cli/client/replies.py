"""What the API answers with."""

from typing import Any

Json = dict[str, Any]
