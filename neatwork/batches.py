"""Batch prediction: the service answers a whole file, and the client fetches the answers."""

import json
import os
import tempfile
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import httpx

from neatwork.answers import LISTS, TOO_LARGE, values_in_an_answer
from neatwork.connection.api import PATIENT, Api, encoded
from neatwork.errors import NeatworkError, error_for
from neatwork.paths import as_file, check_readable
from neatwork.progress import Bar, Step
from neatwork.replies import PICTURES, Json, given
from neatwork.uploads import Watched
from neatwork.waiting import lacks_a_worker, tell_why

FORMATS = ("csv", "parquet")
LARGE_FILE_BYTES = 4_000_000
LARGE_FILE_VALUES = 200_000_000
"""Its bytes times the values in an answer."""
BYTES_IN_A_FILE = 200_000_000
ROWS_IN_A_FILE = 1_000_000
SECONDS_BETWEEN_STEPS = 1
TOO_MANY = 429


class Declined(Exception):
    """The operator's limits rule a batch prediction out, or the service has no training worker."""


def is_large(paths: list[Path], profile: Json | None) -> bool:
    """Whether this is one file that the service had better read itself."""
    if len(paths) != 1 or not paths[0].is_file() or paths[0].suffix.lower() in PICTURES:
        return False
    size = paths[0].stat().st_size
    return size >= LARGE_FILE_BYTES or bool(
        profile and size * values_in_an_answer(profile) >= LARGE_FILE_VALUES
    )


@dataclass(frozen=True)
class Batch:
    """One that has succeeded."""

    api: Api
    json: Json

    def download(self, format: str, file: BinaryIO) -> None:
        """`file` must be empty and able to seek, since a download that breaks off starts again."""

        def receive(reply: httpx.Response) -> None:
            file.seek(0)
            file.truncate()
            for chunk in reply.iter_bytes():
                file.write(chunk)
                show(Step("Fetching the answers", detail=f"{file.tell() / 1e6:,.0f} MB"))

        route, query = f"/v1/batches/{self.json['id']}/answers", {"format": format}
        with self.api.display.bar() as show:
            self.api.persist(partial(self.api.send, "GET", route, receive, params=query, timeout=PATIENT))

    def reply(self, description: Json, lists: Collection[str] = LISTS) -> tuple[Json, dict[str, list[str]]]:
        """As a direct prediction's, with only these `lists`; and the columns that name the answers."""
        from neatwork.data import answer_files

        with tempfile.TemporaryDirectory(prefix="neatwork-") as folder:
            with (path := Path(folder, "answers.parquet")).open("wb") as file:
                self.download("parquet", file)
            reply, names = answer_files.read(path, description, lists)
        return reply | {"warnings": self.json["warnings"]}, names


@contextmanager
def answered(api: Api, job: Json, path: Path, fields: Json, optional: bool = False) -> Iterator[Batch]:
    """The service keeps nothing of it after the block, also if that is interrupted.

    One that is `optional` raises `Declined` where direct predictions may still work.
    """
    check_readable(path)
    api.service.require(["train"])
    name = os.fsencode(path).decode(errors="replace")
    with _declining(optional), as_file(path) as file:
        batch = _upload(api, job, file, {"name": name} | given(**fields))
    try:
        with _declining(optional), api.display.bar(logged=True) as show:
            batch = _follow(api, batch, show, optional)
            if error := batch["error"]:
                cause = error.removeprefix("file: ")
                raise error_for(batch["error_status"], cause, None if cause == error else path.name)
        yield Batch(api, batch)
    finally:
        with suppress(NeatworkError):
            api.once("DELETE", f"/v1/batches/{batch['id']}")


@contextmanager
def _declining(optional: bool) -> Iterator[None]:
    try:
        yield
    except NeatworkError as error:
        if optional and error.status in (TOO_LARGE, TOO_MANY):
            raise Declined from error
        raise


def _upload(api: Api, job: Json, path: Path, fields: Json) -> Json:
    with api.display.bar() as show, Watched(path, show, "Uploading") as file:
        request: Json = {"data": fields, "files": {"file": ("file", file)}, "timeout": PATIENT}
        route, query = f"/v1/jobs/{job['id']}/batches", {"model": job["model_id"]}
        # A repeat could leave a second batch, which expires.
        return api.persist(partial(api.once, "POST", route, params=query, **request))


def _follow(api: Api, batch: Json, show: Bar, optional: bool) -> Json:
    told = None
    while batch["status"] in ("queued", "running"):
        batch = api.call("GET", f"/v1/batches/{batch['id']}", params={"wait": SECONDS_BETWEEN_STEPS})
        if rows := batch["rows"]:
            show(Step("Predicting", batch["answered"] / rows, f"{batch['answered']:,} of {rows:,}"))
        else:
            show(Step("Reading the inputs" if batch["status"] == "running" else "Queued"))
        if optional and lacks_a_worker(batch["waiting"]) and not api.service.temporary:
            raise Declined
        if batch["waiting"] not in (None, told):
            tell_why(api, told := batch["waiting"])
    return batch


def inputs_in(path: Path) -> Iterator[Any]:
    """Of one of `as_files`."""
    with path.open("rb") as file:
        yield from map(json.loads, file)


def as_files(inputs: Iterable[Any]) -> Generator[Path, None, None]:
    """JSON Lines, which the service reads exactly as it does a request. Each file replaces the last."""
    lines = (f"{encoded(item)}\n".encode() for item in inputs)
    with tempfile.TemporaryDirectory(prefix="neatwork-") as folder:
        for first in lines:
            with (path := Path(folder, "inputs.jsonl")).open("wb") as file:
                size = 0
                for rows, line in enumerate(chain([first], lines), 1):
                    if (size := size + file.write(line)) >= BYTES_IN_A_FILE or rows == ROWS_IN_A_FILE:
                        break
            yield path
