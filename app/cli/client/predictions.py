"""From files of inputs to a file of predictions."""

import csv
import io
import json
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from app.cli.client import Json, views
from app.cli.client.api import PATIENT, Api
from app.cli.client.downloads import check_writable, replacing
from app.cli.client.progress import bar
from app.cli.client.terminal import plain, tell
from app.cli.client.uploads import check_readable
from app.datasets.input_files import inputs_from_file
from app.datasets.profile import Profile
from app.errors import Invalid, Problem, TooLarge

BATCH_BYTES = 2_000_000
BATCH_ROWS = 5000
FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


@dataclass
class Predictions:
    labels: list[Any]
    predictions: list[Any] = field(default_factory=list)
    probabilities: list[list[float]] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    """Where each input came from, if there are several files."""


def check(files: Sequence[Path], out: Path | None) -> None:
    for path in files:
        check_readable(path)
    if out:
        if out.exists() and (not out.is_file() or any(map(out.samefile, files))):
            raise Invalid(f"{out} is an input or not a plain file. Name another file.", "--out")
        if out.suffix.lower() not in (".csv", ".json"):
            raise Invalid(f"{out} must end in .csv or .json.", "--out")
        check_writable(out)


def predict(api: Api, job_id: str, files: Sequence[Path]) -> Predictions:
    description = api.call("GET", f"/v1/jobs/{job_id}/model/description", timeout=PATIENT)
    profile = Profile.model_validate(description["profile"])
    found = Predictions(profile.labels)
    sources = [each for path in files for each in _expanded(path, profile)]
    inputs: list[Any] = []
    for source in sources:
        read = inputs_from_file(source, profile)
        inputs += read
        found.files += [str(source)] * len(read) if sources != list(files[:1]) else []
    with bar() as progress:
        task = progress.add_task("Predicting", total=len(inputs))
        for batch in batches(inputs):
            for reply in _ask(api, job_id, batch, len(found.predictions)):
                found.predictions += reply["predictions"]
                found.probabilities += reply.get("probabilities") or []
            progress.advance(task, len(batch))
    return found


def _expanded(path: Path, profile: Profile) -> list[Path]:
    return [path]


def batches(inputs: Sequence[Any]) -> Iterator[list[Any]]:
    batch: list[Any] = []
    size = 0
    for item in inputs:
        length = len(json.dumps(item))
        if batch and (size + length > BATCH_BYTES or len(batch) == BATCH_ROWS):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += length
    if batch:
        yield batch


def _ask(api: Api, job_id: str, batch: list[Any], done: int) -> list[Json]:
    try:
        return [api.call("POST", f"/v1/jobs/{job_id}/predict", {"inputs": batch}, timeout=PATIENT)]
    except Problem as problem:
        if problem.status == TooLarge.status and (half := len(batch) // 2):  # The operator set a lower limit.
            return _ask(api, job_id, batch[:half], done) + _ask(api, job_id, batch[half:], done + half)
        if problem.status == Invalid.status and done:
            raise Invalid(f"{problem} (Counted after the first {done:,} inputs.)") from problem
        raise


def write(found: Predictions, out: Path | None, as_json: bool) -> None:
    text = _json(found) if as_json else csv_text(found)
    if out:
        with replacing(out) as file:
            file.write(text.encode(errors="backslashreplace"))
        tell(f"Wrote {views.count(len(found.predictions), 'prediction')} to {plain(out)}")
    elif sys.stdout.isatty():
        print(*map(plain, text.splitlines()), sep="\n")
    else:
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
        sys.stdout.flush()


def _json(found: Predictions) -> str:
    return json.dumps({name: values for name, values in vars(found).items() if values}) + "\n"


def csv_text(found: Predictions) -> str:
    columns = {"file": found.files} if found.files else {}
    columns["prediction"] = found.predictions
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*columns, *(f"probability_{label}" for label in found.labels)])
    for at, cells in enumerate(zip(*columns.values(), strict=True)):
        probabilities = found.probabilities[at] if found.labels else []
        writer.writerow([*map(_inert, cells), *(f"{value:.6g}" for value in probabilities)])
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe marks it as text."""
    risky = isinstance(cell, str) and FORMULA.match(cell) and not NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell
