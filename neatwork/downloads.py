"""Saving what the service made, without ever leaving half a file."""

import itertools
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

import httpx

from neatwork.connection.api import PATIENT, Api
from neatwork.errors import InvalidInput
from neatwork.progress import Step
from neatwork.replies import Json, given
from neatwork.words import quoted

SUFFIXES = {"keras": ".keras", "savedmodel": ".zip", "onnx": ".onnx"}


@dataclass(frozen=True)
class Destination:
    path: Path
    format: str
    named: bool
    """Only a file that the user named may be replaced."""

    def free_path(self) -> Path:
        numbered = (self.path.with_stem(f"{self.path.stem}-{number}") for number in itertools.count(2))
        return next(
            path for path in itertools.chain([self.path], numbered) if self.named or not path.exists()
        )


def destination(path: Path | None, format: str | None) -> Destination:
    """Refuses now what could not be saved, or not be loaded, after a long search."""
    if format not in (None, *SUFFIXES):
        raise InvalidInput(f"{quoted(format)} is none of {', '.join(SUFFIXES)}.", "format")
    out = path or Path()
    if out.is_dir():
        check_writable(out / "model")
        return Destination(out / f"model{SUFFIXES[format or 'keras']}", format or "keras", named=False)
    allowed = {suffix: name for name, suffix in SUFFIXES.items() if format in (None, name)}
    if out.suffix not in allowed:
        endings = " or ".join(f"{suffix} (for {name})" for suffix, name in allowed.items())
        raise InvalidInput(f"{out} must end in {endings}, or be a folder that exists.", "path")
    check_writable(out)
    return Destination(out, allowed[out.suffix], named=True)


def _draft(path: Path) -> Path:
    return path.with_name(f".neatwork-{secrets.token_hex(4)}.part")


def check_writable(path: Path) -> None:
    try:
        draft = _draft(path.resolve())
        draft.touch(exist_ok=False)
        draft.unlink()
    except OSError as error:
        raise InvalidInput(f"Cannot write in {path.resolve().parent}: {error.strerror}.", "path") from error


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    path = path.resolve()
    draft = _draft(path)
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def download(api: Api, job: Json, where: Destination) -> Path:
    path = where.free_path()
    if where.format != "keras" and job["result"]:
        api.service.require(["serve"])
    with api.display.bar() as show:
        show(Step("Fetching the model"))

        def receive(reply: httpx.Response) -> None:
            size = int(reply.headers.get("Content-Length", 0))
            with replacing(path) as file:
                for chunk in reply.iter_bytes():
                    file.write(chunk)
                    show(Step("Fetching the model", file.tell() / size if size else None))

        route = f"/v1/jobs/{job['id']}/model"
        query = given(format=where.format, model=job["model_id"])
        api.persist(partial(api.send, "GET", route, receive, params=query, timeout=PATIENT))
    return path
