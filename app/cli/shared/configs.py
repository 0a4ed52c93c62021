"""From the files and options of `neatwork run` to a job request."""

import json
import re
from pathlib import Path

from charset_normalizer import from_bytes

from app.cli.shared.options import Budget, Search
from app.errors import Invalid
from neatwork.replies import Json, given


def job_request(search: Search, budget: Budget) -> Json:
    """Options win over the file's settings."""
    request = read_config(search.config) if search.config else {}
    if not isinstance(request.setdefault("budget", {}), dict):
        raise Invalid('Its budget must be an object, such as {"seconds": 60}.', str(search.config))
    request["budget"] |= given(**vars(budget))
    for field, path in (("tfne_state", search.state), ("tfne_genotype", search.genotype)):
        if path:
            # TFNE writes a diverged network's fitness as NaN, which JSON does not have.
            request[field] = _object(path, _text(path), nan_as_null=True)
    off = {"pretrained": False} if search.pretrained == "none" else {}
    return request | given(**vars(search) | {"config": None, "state": None, "genotype": None} | off)


def read_config(path: Path) -> Json:
    text = _text(path)
    if path.suffix.lower() == ".json" or text.lstrip().startswith("{"):
        settings = _object(path, text)
        for marker, option in (("type", "--state"), ("genome_type", "--genotype")):
            if settings.get(marker) == "CoDeepNEAT":
                raise Invalid(f"TFNE saved this file. Give it to {option}, not to --config.", str(path))
        return settings
    if not re.search(r"^\s*\[.+\]", text, re.MULTILINE):
        raise Invalid("It is neither a JSON object nor a TFNE file with [SECTIONS].", str(path))
    return {"tfne_config": text}


def _text(path: Path) -> str:
    try:
        match = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    except OSError as error:
        raise Invalid(f"{error.strerror}.", str(path)) from error
    if match is None or not str(match).strip():
        raise Invalid("It holds no text in UTF-8, UTF-16 or Windows-1252.", str(path))
    return str(match)


def _object(path: Path, text: str, *, nan_as_null: bool = False) -> Json:
    try:
        value = json.loads(text, parse_constant=(lambda _: None) if nan_as_null else None)
    except json.JSONDecodeError as error:
        raise Invalid(
            f"Not JSON at line {error.lineno}, column {error.colno}: {error.msg}.", str(path)
        ) from error
    if not isinstance(value, dict):
        raise Invalid("It must hold one JSON object.", str(path))
    return value
