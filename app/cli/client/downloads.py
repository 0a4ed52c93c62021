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

from app.cli.client.api import PATIENT, Api
from app.cli.client.options import Saving, given
from app.cli.client.progress import bar
from app.cli.client.replies import Json
from app.errors import Invalid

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


def destination(saving: Saving) -> Destination:
    """Refuses now what could not be saved, or not be loaded, after a long search."""
    out = saving.out or Path()
    if out.is_dir():
        format: str = saving.format or "keras"
        check_writable(out / "model")
        return Destination(out / f"model{SUFFIXES[format]}", format, named=False)
    allowed = {suffix: name for name, suffix in SUFFIXES.items() if saving.format in (None, name)}
    if out.suffix not in allowed:
        endings = " or ".join(f"{suffix} (for {name})" for suffix, name in allowed.items())
        raise Invalid(f"{out} must end in {endings}, or be a folder that exists.", "--out")
    check_writable(out)
    return Destination(out, allowed[out.suffix], named=True)


def destination_unless(detach: bool, saving: Saving) -> Destination | None:
    if detach and (saving.out or saving.format):
        raise Invalid("It saves no model. Do that later with `neatwork watch JOB --out FILE`.", "--detach")
    return None if detach else destination(saving)


def _draft(path: Path) -> Path:
    return path.with_name(f".neatwork-{secrets.token_hex(4)}.part")


def check_writable(path: Path) -> None:
    try:
        draft = _draft(path.resolve())
        draft.touch(exist_ok=False)
        draft.unlink()
    except OSError as error:
        raise Invalid(f"Cannot write in {path.resolve().parent}: {error.strerror}.", "--out") from error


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
    with bar() as progress:
        task = progress.add_task("Fetching the model", total=None)

        def receive(reply: httpx.Response) -> None:
            progress.reset(task, total=int(reply.headers.get("Content-Length", 0)) or None)
            with replacing(path) as file:
                for chunk in reply.iter_bytes():
                    progress.advance(task, file.write(chunk))

        route = f"/v1/jobs/{job['id']}/model"
        query = given(format=where.format, model=job["model_id"])
        api.persist(partial(api.send, "GET", route, receive, params=query, timeout=PATIENT))
    return path
