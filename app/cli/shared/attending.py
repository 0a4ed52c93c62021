"""Staying with a job from its start to its saved model."""

import shlex
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import typer

from app.cli.shared import views
from app.cli.shared.exits import Exit
from app.cli.shared.models import mention_newer
from app.cli.shared.options import Saving, naming_options
from app.cli.shared.terminal import err, say_json, tell
from app.errors import Invalid
from neatwork import Client, Conflict, Job, JobFailed, NeatworkError, downloads
from neatwork.downloads import Destination
from neatwork.waiting import ALL_QUEUES

EXITS = {"failed": Exit.FAILED, "cancelled": Exit.CANCELLED}


def destination(saving: Saving) -> Destination:
    with naming_options(path="--out"):
        return downloads.destination(saving.out, saving.format)


def destination_unless(detach: bool, saving: Saving) -> Destination | None:
    if detach and (saving.out or saving.format):
        raise Invalid("It saves no model. Do that later with `neatwork watch JOB --out FILE`.", "--detach")
    return None if detach else destination(saving)


def prepare(client: Client, detach: bool) -> None:
    """For a command that starts a job."""
    client.api.service.require(ALL_QUEUES)
    client.api.service.url()
    if detach and client.api.service.temporary:
        raise Invalid(
            "It needs a service that stays. Start `neatwork serve`, or set NEATWORK_URL.", "--detach"
        )


def attend(client: Client, start: Callable[[], Job], where: Destination | None, as_json: bool) -> None:
    """Start a job and see it through. With nowhere to save its model, leave it to the service."""
    job = None
    try:
        with _termination_as_interrupt():
            job = start()
            if where is None:
                report(job, as_json)
                tell(f"Follow it with: {views.watch_command(job.json)}")
                return
            tell(f"Job {job.id} has started. Ctrl-C stops it, and it can be resumed.")
            views.show_notes(job.json, err)
            _mention_other_jobs(client, job)
            follow(job)
    except KeyboardInterrupt:
        if job:
            _cancel(client, job, where, as_json)
        raise typer.Exit(Exit.INTERRUPTED) from None
    except NeatworkError:
        if job and where:
            tell(f"Take the job up again with: neatwork watch {job.id} --out {shlex.quote(str(where.path))}")
        raise
    conclude(job, where, as_json)


def follow(job: Job) -> None:
    with suppress(JobFailed):  # Its report has the cause.
        job.wait()


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _mention_other_jobs(client: Client, job: Job) -> None:
    """A job whose command was killed wakes up with the next embedded service."""
    if client.api.service.temporary:
        for other in [*client.jobs(status="queued"), *client.jobs(status="running")]:
            if other.id != job.id:
                tell(f"An unfinished job shares the workers. Stop it with: neatwork cancel {other.id}")


def _cancel(client: Client, job: Job, where: Destination | None, as_json: bool) -> None:
    """One attempt: whoever pressed Ctrl-C does not want to wait out an outage."""
    tell(f"\nCancelling job {job.id}…")
    try:
        with suppress(Conflict):
            client.api.once("POST", f"/v1/jobs/{job.id}/cancel")
    except NeatworkError as error:
        tell(f"It may still be running. {error}\nStop it with: neatwork cancel {job.id}", "red")
        return
    report(job.refresh(), as_json)
    suggest_next_steps(job, where)


def suggest_next_steps(job: Job, where: Destination | None = None) -> None:
    target = job.id + (f" --out {shlex.quote(str(where.path))}" if where and where.named else "")
    if job.json["status"] == "cancelled":
        tell(f"Go on with:              neatwork resume {target}")
    if job.json["best"] and not views.is_external(job.json):
        tell(f"Save the best so far:    neatwork download {target}")


def conclude(job: Job, where: Destination | None, as_json: bool) -> None:
    """Report a job that has ended, save its model, and exit by its status."""
    if job.status == "succeeded" and where and not views.is_external(job.json):
        save(job, where, as_json)
        return
    report(job, as_json)
    mention_newer(job)
    if job.status == "cancelled":
        suggest_next_steps(job, where)
    raise typer.Exit(EXITS.get(job.status, 0))


def save(job: Job, where: Destination, as_json: bool, model: str | None = None) -> None:
    """`model` is the id that the user asked for, if any."""
    if model is None and job.json["stage"] == "delivery":
        follow(job)
    if not as_json:
        views.show_job(job.json)
    if model is None:
        mention_newer(job)
    try:
        path = job.download(where.free_path())
    except (NeatworkError, OSError, KeyboardInterrupt):
        if job.json["result"]:
            tell(f"The model was not saved. The service keeps it: neatwork download {job.id}")
        raise
    if as_json:
        say_json(job.json | {"model_file": str(path.absolute())})
    else:
        views.show_saved(job.json, path, where.format, model)


def report(job: Job, as_json: bool) -> None:
    (say_json if as_json else views.show_job)(job.json)
