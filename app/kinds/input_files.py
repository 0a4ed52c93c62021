"""A file to predict as the inputs of a prediction request."""

from pathlib import Path
from typing import Any

from app.datasets.options import Options
from app.datasets.profile import Profile
from app.datasets.report import blaming
from app.kinds import json_inputs
from app.kinds.base import File
from app.kinds.registry import kind_named


def inputs_from_file(path: Path, profile: Profile, options: Options | None = None) -> list[Any]:
    """One JSON value for each row, image or graph, in order."""
    with blaming(path.name):
        if (suffix := path.suffix.lower()) in json_inputs.SUFFIXES:
            return list(json_inputs.read(path, suffix, options.encoding if options else None))
        return kind_named(profile.kind).inputs_from(File(path), profile, options or Options())
