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

from pydantic import ValidationError

from app.cli.shared.options import Notation, naming_options
from app.cli.shared.terminal import tell
from app.datasets.options import Options
from app.datasets.profile import Profile
from app.errors import Invalid
from app.kinds.file_inputs import FileInputs
from neatwork import Job
from neatwork.answers import Answers
from neatwork.downloads import check_writable, replacing
from neatwork.paths import check_readable
from neatwork.replies import given
from neatwork.words import count, plain

REASONS = 3
FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


@dataclass
class Predictions:
    answers: Answers
    files: list[str] = field(default_factory=list)
    """Where each input came from, if there are several files."""
    kept: dict[str, list[str]] = field(default_factory=dict)


def check(files: Sequence[Path], out: Path | None) -> None:
    for path in files:
        check_readable(path)
    if out:
        if out.exists() and (not out.is_file() or any(map(out.samefile, files))):
            raise Invalid(f"{out} is an input or not a plain file. Name another file.", "--out")
        if out.suffix.lower() not in (".csv", ".json"):
            raise Invalid(f"{out} must end in .csv or .json.", "--out")
        with naming_options(path="--out"):
            check_writable(out)


def predict(job: Job, files: Sequence[Path], options: Options, keep: list[str], **asked: Any) -> Predictions:
    inputs = FileInputs(files, Profile.model_validate(job.description["profile"]), options, keep)
    return Predictions(job.answer(inputs, **asked), inputs.origins, inputs.names)


def read_options(notation: Notation) -> Options:
    try:
        return Options(**given(**vars(notation)))
    except ValidationError as error:
        first = error.errors()[0]
        raise Invalid(first["msg"].removeprefix("Value error, "), f"--{first['loc'][0]}") from error


def write(found: Predictions, out: Path | None, as_json: bool) -> None:
    text = _json(found) if as_json else csv_text(found)
    if out:
        with replacing(out) as file:
            file.write(text.encode(errors="backslashreplace"))
        tell(f"Wrote {count(len(found.answers.predictions), 'prediction')} to {plain(out)}")
    elif sys.stdout.isatty():
        print(*map(plain, text.splitlines()), sep="\n")
    else:
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
        sys.stdout.flush()


def warn(found: Predictions) -> None:
    for line in found.answers.warning_lines():
        tell(f"Warning: {line}", "yellow")


def _json(found: Predictions) -> str:
    parts = vars(found.answers) | {"files": found.files, "kept": found.kept}
    return json.dumps({name: values for name, values in parts.items() if values or name == "warnings"}) + "\n"


def csv_text(found: Predictions) -> str:
    columns = [*([("file", found.files)] if found.files else []), *found.kept.items()]
    if isinstance(found.answers.labels, list):
        columns += _answer_columns("", found.answers)
    else:
        for target in found.answers.labels:
            columns += _answer_columns(f"_{target}", found.answers.of_target(target))
    text = io.StringIO()
    csv.writer(text).writerows(
        zip(*([_inert(name), *map(_inert, cells)] for name, cells in columns), strict=True)
    )
    return text.getvalue()


def _answer_columns(suffix: str, answers: Answers) -> Iterator[tuple[str, list[Any]]]:
    yield f"prediction{suffix}", answers.predictions
    for at, label in enumerate(answers.labels):
        yield f"probability{suffix}_{label}", [f"{row[at]:.6g}" for row in answers.probabilities]
    for at, end in enumerate(("low", "high") if answers.intervals else ()):
        yield f"{end}{suffix}", [row[at] for row in answers.intervals]
    for at in range(min(REASONS, min(map(len, answers.contributions), default=0))):
        reasons = [row[at] for row in answers.contributions]
        yield f"column{suffix}_{at + 1}", [each["column"] for each in reasons]
        yield f"value{suffix}_{at + 1}", [each["value"] for each in reasons]
        yield f"effect_on_prediction{suffix}_{at + 1}", [f"{each['effect']:.6g}" for each in reasons]


def _inert(cell: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe marks it as text."""
    risky = isinstance(cell, str) and FORMULA.match(cell) and not NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell
