"""A file to predict as the inputs of a prediction request."""

import json
import re
from pathlib import Path
from typing import Any

from app.datasets.decoding import decoded
from app.datasets.options import Options
from app.datasets.profile import Profile
from app.datasets.report import blaming
from app.errors import Invalid
from app.kinds.base import File
from app.kinds.registry import kind_named


def inputs_from_file(path: Path, profile: Profile, options: Options | None = None) -> list[Any]:
    """One JSON value for each row, image or graph, in order."""
    with blaming(path.name):
        if path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
            return _from_json(path, options or Options())
        return kind_named(profile.kind).inputs_from(File(path), profile, options or Options())


def _from_json(path: Path, options: Options) -> list[Any]:
    text, _ = decoded(path.read_bytes(), options.encoding)
    if path.suffix.lower() != ".json":
        lines = enumerate(re.split("\r\n?|\n", text), 1)
        return [_parsed(line, f"Line {number}") for number, line in lines if line.strip()]
    found = _parsed(text, "It")
    found = found.get("inputs", [found]) if isinstance(found, dict) else found
    if not isinstance(found, list):
        raise Invalid("It must hold a list of inputs.")
    return found


def _parsed(text: str, subject: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{subject} is not JSON: {error}.") from error
