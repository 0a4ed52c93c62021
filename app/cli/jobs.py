"""The commands about jobs."""

from itertools import islice
from typing import Annotated, Literal

import typer

from app.cli.client import ALL_QUEUES, connect, views
from app.cli.client.exits import Exit
from app.cli.client.options import (
    AsJson,
    Budget,
    Detach,
    JobId,
    Limit,
    Saving,
    TrainingSlots,
    given,
    with_option_groups,
)
from app.cli.client.replies import Json
from app.cli.client.terminal import say, say_json, tell
from app.errors import Conflict

commands = typer.Typer()
jobs = typer.Typer()
commands.add_typer(jobs, name="jobs", help="List, show and delete jobs.")

Status = Annotated[
    Literal["queued", "running", "succeeded", "failed", "cancelled"] | None,
    typer.Option(help="Only jobs with this status."),
]


@jobs.callback(invoke_without_command=True)
@jobs.command("list")
def list_jobs(
    context: typer.Context, status: Status = None, limit: Limit = 50, as_json: AsJson = False
) -> None:
    """List jobs, newest first."""
    if context.invoked_subcommand:
        return
    with connect() as api:
        found = list(islice(api.items("/v1/jobs", **given(status=status)), limit))
    (say_json if as_json else views.list_jobs)(found)


@jobs.command()
def show(job_id: JobId, as_json: AsJson = False) -> None:
    """Show a job's progress or result."""
    from app.cli.client.models import mention_newer

    with connect() as api:
        job = api.job(job_id)
        if job["waiting"] and api.service.temporary and not as_json:
            job["waiting"] = f"No service is running it. Go on with: neatwork watch {job['id']} --out ."
        (say_json if as_json else views.show_job)(job)
        mention_newer(api, job)


@jobs.command()
def delete(job_id: JobId, as_json: AsJson = False) -> None:
    """Stop a job, and remove it with its history and its models."""
    with connect() as api:
        job = api.job(job_id)
        api.once("DELETE", f"/v1/jobs/{job['id']}")
    if as_json:
        say_json({"deleted": job["id"]})
    else:
        say(f"Deleted job {job['id']}.")


@commands.command()
@with_option_groups
def watch(job_id: JobId, saving: Saving, workers: TrainingSlots = None, as_json: AsJson = False) -> None:
    """Follow a job to its end. With --out or --format, save its model. Ctrl-C does not cancel it."""
    from app.cli.client import attending, downloads, progress

    where = downloads.destination(saving) if saving.out or saving.format else None
    with connect(workers=workers) as api:
        job = api.job(job_id)
        try:
            job = progress.follow(api, job)
        except KeyboardInterrupt:
            fate = "waits until a service runs again" if api.service.temporary else "goes on"
            tell(f"\nThe job {fate}. Stop it with: neatwork cancel {job['id']}")
            raise typer.Exit(Exit.INTERRUPTED) from None
        attending.conclude(api, job, where, as_json)


@commands.command()
def cancel(job_id: JobId, as_json: AsJson = False) -> None:
    """Stop a job. It keeps its best model so far, and can be resumed."""
    from app.cli.client import attending, models

    with connect() as api:
        job = api.call("POST", f"/v1/jobs/{api.job(job_id)['id']}/cancel")
        attending.report(job, as_json)
        models.mention_newer(api, job)
    attending.suggest_next_steps(job)


@commands.command()
@with_option_groups
def resume(
    job_id: JobId,
    budget: Budget,
    saving: Saving,
    workers: TrainingSlots = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Go on with a job and save its model. A budget counts from now; the default is the rest of the last."""
    from app.cli.client import attending, downloads, progress

    where = downloads.destination_unless(detach, saving)
    limits = given(**vars(budget))
    with connect(ALL_QUEUES, workers) as api:
        if detach:
            attending.check_detachable(api)
        job_id = (job := api.job(job_id))["id"]
        if job["status"] in progress.OPEN and limits:
            raise Conflict(f"The job is still {job['status']}. Cancel it before you give it a new budget.")
        progress.await_workers(api)

        def start() -> Json:
            if job["status"] in progress.OPEN or api.job(job_id)["status"] in progress.OPEN:
                return api.job(job_id)
            return api.once("POST", f"/v1/jobs/{job_id}/resume", {"budget": limits or None})

        if where:
            attending.attend(api, start, where, as_json)
        else:
            attending.detached(start(), as_json)
