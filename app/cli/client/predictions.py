"""From files of inputs to a file of predictions."""

import csv
import io
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from app.cli.client.api import PATIENT, Api
from app.cli.client.downloads import check_writable, replacing
from app.cli.client.options import Notation, given
from app.cli.client.progress import bar
from app.cli.client.replies import Json
from app.cli.client.terminal import plain, tell
from app.cli.client.uploads import as_file, check_readable, visible_files
from app.cli.client.words import count
from app.datasets.options import Options
from app.datasets.profile import Profile
from app.errors import Invalid, Problem, TooLarge, quoted
from app.kinds.input_files import inputs_from_file
from app.kinds.registry import kind_named
from app.kinds.table.inputs import cells_from_file

BATCH_BYTES = 2_000_000
BATCH_ROWS = 5000
MOST_EXAMPLES = 5
FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


@dataclass
class Predictions:
    labels: Any
    """A list; or, with several targets, each one's by name."""
    predictions: list[Any] = field(default_factory=list)
    probabilities: list[Any] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    """Where each input came from, if there are several files."""
    kept: dict[str, list[str]] = field(default_factory=dict)
    warnings: list[Json] = field(default_factory=list)
    """One for each column and kind, over all batches."""

    def add(self, reply: Json) -> None:
        self.predictions += reply["predictions"]
        self.probabilities += reply.get("probabilities") or []
        merged = {(each["column"], each["kind"]): each for each in self.warnings}
        for each in reply["warnings"]:
            total = merged.setdefault((each["column"], each["kind"]), each | {"count": 0})
            total["count"] += each["count"]
            total["examples"] = list(dict.fromkeys(total["examples"] + each["examples"]))[:MOST_EXAMPLES]
        self.warnings = list(merged.values())


def check(files: Sequence[Path], out: Path | None) -> None:
    for path in files:
        check_readable(path)
    if out:
        if out.exists() and (not out.is_file() or any(map(out.samefile, files))):
            raise Invalid(f"{out} is an input or not a plain file. Name another file.", "--out")
        if out.suffix.lower() not in (".csv", ".json"):
            raise Invalid(f"{out} must end in .csv or .json.", "--out")
        check_writable(out)


def predict(api: Api, job: Json, files: Sequence[Path], options: Options, keep: list[str]) -> Predictions:
    description = _call(api, job, "GET", "model/description")
    profile = Profile.model_validate(description["profile"])
    found = Predictions({each.target: each.labels for each in profile.targets} or profile.labels)
    kind = kind_named(profile.kind)
    sources = [
        each
        for path in files
        for each in (kind.files_to_predict(path, visible_files(path)) if path.is_dir() else [path])
    ]
    origins: list[str] = []

    def inputs() -> Iterator[Any]:
        """One file at a time, since a folder's images may not fit in memory together."""
        for number, source in enumerate(sources, 1):
            with as_file(source) as file:
                read = inputs_from_file(file, profile, options)
            names = kind.answer_names(profile, read)
            for name, cells in (
                names | (cells_from_file(source, profile, keep, options) if keep else {})
            ).items():
                found.kept.setdefault(name, []).extend(cells)
            members = [f"{source}/{name}" for name in kind.members(source, options)]
            origins.extend(members or [str(source)] * len(next(iter(names.values()), None) or read))
            progress.update(task, total=len(origins) + len(sources) - number)
            yield from read

    with bar() as progress:
        task = progress.add_task("Predicting", total=None)
        for batch in batches(inputs()):
            for reply in _ask(api, job, batch, len(found.predictions)):
                found.add(reply)
            progress.update(task, completed=len(found.predictions))
    if not origins:
        raise Invalid("It holds nothing to predict.", str(files[0]))
    found.files = origins if set(origins) != {str(files[0])} else []
    return found


def read_options(notation: Notation) -> Options:
    try:
        return Options(**given(**vars(notation)))
    except ValidationError as error:
        first = error.errors()[0]
        raise Invalid(first["msg"].removeprefix("Value error, "), f"--{first['loc'][0]}") from error


def batches(inputs: Iterable[Any]) -> Iterator[list[Any]]:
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


def _call(api: Api, job: Json, method: str, route: str, body: Json | None = None) -> Json:
    """The model is named, as a job that is running could deliver another between two batches."""
    query = given(model=job["model_id"])
    return api.call(method, f"/v1/jobs/{job['id']}/{route}", body, params=query, timeout=PATIENT)


def _ask(api: Api, job: Json, batch: list[Any], done: int) -> list[Json]:
    try:
        return [_call(api, job, "POST", "predict", {"inputs": batch})]
    except Problem as problem:
        if problem.status == TooLarge.status and (half := len(batch) // 2):  # The operator set a lower limit.
            return _ask(api, job, batch[:half], done) + _ask(api, job, batch[half:], done + half)
        if problem.status == Invalid.status and done:
            raise Invalid(f"{problem} (Counted after the first {done:,} inputs.)") from problem
        raise


def write(found: Predictions, out: Path | None, as_json: bool) -> None:
    text = _json(found) if as_json else csv_text(found)
    if out:
        with replacing(out) as file:
            file.write(text.encode(errors="backslashreplace"))
        tell(f"Wrote {count(len(found.predictions), 'prediction')} to {plain(out)}")
    elif sys.stdout.isatty():
        print(*map(plain, text.splitlines()), sep="\n")
    else:
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
        sys.stdout.flush()


def warn(found: Predictions) -> None:
    for each in found.warnings:
        shown = [quoted(value) if isinstance(value, str) else f"{value:.15g}" for value in each["examples"]]
        examples = f", such as {', '.join(shown)}" if shown else ""
        share = f"{each['count']:,} of {count(len(found.predictions), 'input')}"
        tell(plain(f"Warning: {each['column']}, in {share}{examples}: {each['message']}"), "yellow")


def _json(found: Predictions) -> str:
    filled = {name: values for name, values in vars(found).items() if values}
    return json.dumps(filled | {"warnings": found.warnings}) + "\n"


def csv_text(found: Predictions) -> str:
    columns = [*([("file", found.files)] if found.files else []), *found.kept.items()]
    if isinstance(found.labels, list):
        columns += _answer_columns("", found.labels, found.predictions, found.probabilities)
    for name, labels in found.labels.items() if isinstance(found.labels, dict) else ():
        answers = ([row.get(name) for row in rows] for rows in (found.predictions, found.probabilities))
        columns += _answer_columns(f"_{name}", labels, *answers)
    text = io.StringIO()
    csv.writer(text).writerows(
        zip(*([_inert(name), *map(_inert, cells)] for name, cells in columns), strict=True)
    )
    return text.getvalue()


def _answer_columns(
    suffix: str, labels: list[Any], predictions: list[Any], probabilities: list[Any]
) -> list[tuple[str, list[Any]]]:
    shares = [
        (f"probability{suffix}_{label}", [f"{row[at]:.6g}" for row in probabilities])
        for at, label in enumerate(labels)
    ]
    return [(f"prediction{suffix}", predictions), *shares]


def _inert(cell: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe marks it as text."""
    risky = isinstance(cell, str) and FORMULA.match(cell) and not NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell
