"""Staying with a job from its start to its saved model."""

import shlex
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from app.cli.client import views
from app.cli.client.api import Api
from app.cli.client.downloads import Destination, download
from app.cli.client.exits import Exit
from app.cli.client.models import mention_newer
from app.cli.client.progress import OPEN, follow
from app.cli.client.replies import Json
from app.cli.client.terminal import err, say_json, tell
from app.errors import Conflict, Invalid, Problem

EXITS = {"failed": Exit.FAILED, "cancelled": Exit.CANCELLED}


def check_detachable(api: Api) -> None:
    api.service.url()
    if api.service.temporary:
        raise Invalid(
            "It needs a service that stays. Start `neatwork serve`, or set NEATWORK_URL.", "--detach"
        )


def detached(job: Json, as_json: bool) -> None:
    report(job, as_json)
    tell(f"Follow it with: neatwork watch {job['id']} --out model.keras")


def attend(api: Api, start: Callable[[], Json], where: Destination, as_json: bool) -> None:
    """Start a job and see it through. `start` must be safe to repeat."""
    job = None
    try:
        with _termination_as_interrupt():
            job = start()
            tell(f"Job {job['id']} has started. Ctrl-C stops it, and it can be resumed.")
            views.show_notes(job, err)
            _mention_other_jobs(api, job)
            job = follow(api, job)
    except KeyboardInterrupt:
        _cancel(api, job or start(), where, as_json)
        raise typer.Exit(Exit.INTERRUPTED) from None
    except Problem:
        if job:
            tell(
                f"Take the job up again with: neatwork watch {job['id']} --out {shlex.quote(str(where.path))}"
            )
        raise
    conclude(api, job, where, as_json)


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _mention_other_jobs(api: Api, job: Json) -> None:
    """A job whose command was killed wakes up with the next embedded service."""
    if api.service.temporary:
        for status in OPEN:
            for other in api.items("/v1/jobs", status=status):
                if other["id"] != job["id"]:
                    tell(f"An unfinished job shares the workers. Stop it with: neatwork cancel {other['id']}")


def _cancel(api: Api, job: Json, where: Destination, as_json: bool) -> None:
    tell(f"\nCancelling job {job['id']}…")
    try:
        job = api.once("POST", f"/v1/jobs/{job['id']}/cancel")
    except Problem as problem:
        if problem.status != Conflict.status:
            tell(f"It may still be running. {problem}\nStop it with: neatwork cancel {job['id']}", "red")
            return
        job = api.job(job["id"])
    report(job, as_json)
    suggest_next_steps(job, where)


def suggest_next_steps(job: Json, where: Destination | None = None) -> None:
    target = job["id"] + (f" --out {shlex.quote(str(where.path))}" if where and where.named else "")
    if job["status"] == "cancelled":
        tell(f"Go on with:              neatwork resume {target}")
    if job["best"]:
        tell(f"Save the best so far:    neatwork download {target}")


def conclude(api: Api, job: Json, where: Destination | None, as_json: bool) -> None:
    """Report a job that has ended, save its model, and exit by its status."""
    if job["status"] == "succeeded" and where:
        save(api, job, where, as_json)
        return
    report(job, as_json)
    mention_newer(api, job)
    if job["status"] == "cancelled":
        suggest_next_steps(job, where)
    raise typer.Exit(EXITS.get(job["status"], 0))


def save(api: Api, job: Json, where: Destination, as_json: bool, model: str | None = None) -> None:
    """`model` is the id that the user asked for, if any."""
    if not as_json:
        views.show_job(job)
    if model is None:
        mention_newer(api, job)
    try:
        path: Path = download(api, job, where)
    except (Problem, OSError, KeyboardInterrupt):
        if job["result"]:
            tell(f"The model was not saved. The service keeps it: neatwork download {job['id']}")
        raise
    if as_json:
        say_json(job | {"model_file": str(path.absolute())})
    else:
        views.show_saved(job, path, where.format, model)


def report(job: Json, as_json: bool) -> None:
    (say_json if as_json else views.show_job)(job)
