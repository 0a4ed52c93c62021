"""From files of inputs to a file of predictions."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from app.cli.shared.options import Notation, naming_options
from app.cli.shared.terminal import tell
from app.datasets.options import Options
from app.datasets.profile import Profile
from app.errors import Invalid
from app.kinds.file_inputs import FileInputs
from neatwork import Job, batches
from neatwork.answers import Answers, warning_lines
from neatwork.connection.api import Api
from neatwork.downloads import check_writable, replacing
from neatwork.paths import check_readable
from neatwork.replies import Json, given
from neatwork.sheets import Column, answer_columns, csv_bytes
from neatwork.words import count, plain


@dataclass(frozen=True)
class Request:
    files: list[Path]
    options: Options
    keep: list[str]
    threshold: float | None
    explain: bool
    out: Path | None
    as_json: bool

    @property
    def format(self) -> str:
        return "json" if self.as_json else self.out.suffix.lower()[1:] if self.out else "csv"

    def is_a_batch(self, profile: Json | None = None) -> bool:
        """Without a profile: whether it is one for any model."""
        return self.format == "parquet" or (batches.is_large(self.files, profile) and not self.explain)


@dataclass
class Predictions:
    answers: Answers
    files: list[str] = field(default_factory=list)
    """Where each input came from, if there are several files."""
    kept: dict[str, list[str]] = field(default_factory=dict)


def check(request: Request) -> None:
    for path in request.files:
        check_readable(path)
    if out := request.out:
        if out.exists() and (not out.is_file() or any(map(out.samefile, request.files))):
            raise Invalid(f"{out} is an input or not a plain file. Name another file.", "--out")
        if out.suffix.lower() not in (".csv", ".json", ".parquet"):
            raise Invalid(f"{out} must end in .csv or .json, or in .parquet.", "--out")
        if out.suffix.lower() == ".parquet" and (request.files[1:] or request.explain or request.as_json):
            raise Invalid("Parquet is written for one FILE, and without --explain or --json.", "--out")
        with naming_options(path="--out"):
            check_writable(out)


def predict(api: Api, job: Job, request: Request) -> None:
    profile = job.description["profile"]
    if request.is_a_batch(profile):
        with suppress(batches.Declined):
            _as_a_batch(api, job, request)
            return
    inputs = FileInputs(request.files, Profile.model_validate(profile), request.options, request.keep)
    answers = job.answer(inputs, threshold=request.threshold, explain=request.explain)
    write(Predictions(answers, inputs.origins, inputs.names), request.out, request.format == "json")
    warn(answers.warnings, len(answers.predictions))


def _as_a_batch(api: Api, job: Job, request: Request) -> None:
    """The service reads the file, and CSV and Parquet pass straight to the output."""
    fields = request.options.model_dump(exclude_defaults=True)
    fields |= {"keep": request.keep, "threshold": request.threshold}
    with batches.answered(api, job.json, request.files[0], fields, request.format != "parquet") as batch:
        if request.format == "json":
            reply, names = batch.reply(job.description)
            (answers := Answers.of(job.description["profile"])).add(reply)
            origins = [] if "file" in request.keep else names.pop("file", [])
            write(Predictions(answers, origins, names), request.out, as_json=True)
        else:
            with _output(request.out, batch.json["answers"]) as file:
                batch.download(request.format, file)
    warn(batch.json["warnings"], batch.json["answers"])


def read_options(notation: Notation) -> Options:
    return Options.checked(given(**vars(notation)), prefix="--")


def write(found: Predictions, out: Path | None, as_json: bool) -> None:
    content = _json(found).encode() if as_json else csv_content(found)
    with _output(out, len(found.answers.predictions)) as file:
        file.write(content)


@contextmanager
def _output(out: Path | None, predictions: int) -> Iterator[BinaryIO]:
    """Nothing shows until all is written."""
    if out:
        with replacing(out) as file:
            yield file
        tell(f"Wrote {count(predictions, 'prediction')} to {plain(out)}")
        return
    with tempfile.TemporaryFile() as file:
        yield file
        file.seek(0)
        if sys.stdout.isatty():
            for line in file:
                print(plain(line.decode().rstrip("\r\n")))
        else:
            shutil.copyfileobj(file, sys.stdout.buffer)
            sys.stdout.flush()


def warn(warnings: list[Json], predictions: int) -> None:
    for line in warning_lines(warnings, predictions):
        tell(f"Warning: {line}", "yellow")


def _json(found: Predictions) -> str:
    parts = vars(found.answers) | {"files": found.files, "kept": found.kept}
    return json.dumps({name: values for name, values in parts.items() if values or name == "warnings"}) + "\n"


def csv_content(found: Predictions) -> bytes:
    names = [*([("file", found.files)] if found.files else []), *found.kept.items()]
    return csv_bytes([*(Column(name, cells) for name, cells in names), *answer_columns(found.answers)])
