"""The commands about jobs."""

from typing import Annotated, Literal

import typer

from app.cli.shared import connect, views
from app.cli.shared.exits import Exit
from app.cli.shared.options import (
    AsJson,
    Budget,
    Detach,
    JobId,
    Limit,
    Saving,
    TrainingSlots,
    with_option_groups,
)
from app.cli.shared.terminal import say, say_json, tell
from app.errors import Conflict
from neatwork.replies import given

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
    with connect() as client:
        found = [job.json for job in client.jobs(status=status, limit=limit)]
    (say_json if as_json else views.list_jobs)(found)


@jobs.command()
def show(job_id: JobId, as_json: AsJson = False) -> None:
    """Show a job's progress or result."""
    from app.cli.shared.models import mention_newer

    with connect() as client:
        job = client.job(job_id)
        if job.json["waiting"] and client.api.service.temporary and not as_json:
            job.json["waiting"] = f"No service is running it. Go on with: {views.watch_command(job.json)}"
        (say_json if as_json else views.show_job)(job.json)
        mention_newer(job)


@jobs.command()
def delete(job_id: JobId, as_json: AsJson = False) -> None:
    """Stop a job, and remove it with its history and its models."""
    with connect() as client:
        (job := client.job(job_id)).delete()
    if as_json:
        say_json({"deleted": job.id})
    else:
        say(f"Deleted job {job.id}.")


@commands.command()
@with_option_groups
def watch(job_id: JobId, saving: Saving, workers: TrainingSlots = None, as_json: AsJson = False) -> None:
    """Follow a job to its end. With --out or --format, save its model. Ctrl-C does not cancel it."""
    from app.cli.shared import attending

    where = attending.destination(saving) if saving.out or saving.format else None
    with connect(workers) as client:
        job = client.job(job_id)
        try:
            attending.follow(job)
        except KeyboardInterrupt:
            fate = "waits until a service runs again" if client.api.service.temporary else "goes on"
            tell(f"\nThe job {fate}. Stop it with: neatwork cancel {job.id}")
            raise typer.Exit(Exit.INTERRUPTED) from None
        attending.conclude(job, where, as_json)


@commands.command()
def cancel(job_id: JobId, as_json: AsJson = False) -> None:
    """Stop a job. It keeps its best model so far, and can be resumed."""
    from app.cli.shared import attending, models

    with connect() as client:
        job = client.job(job_id).cancel()
        attending.report(job, as_json)
        models.mention_newer(job)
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
    from app.cli.shared import attending
    from neatwork.waiting import OPEN

    where = attending.destination_unless(detach, saving)
    limits = given(**vars(budget))
    with connect(workers) as client:
        attending.prepare(client, detach)
        job = client.job(job_id)
        if (is_open := job.status in OPEN) and limits:
            raise Conflict(f"The job is still {job.status}. Cancel it before you give it a new budget.")
        attending.attend(client, lambda: job if is_open else job.resume(**limits), where, as_json)
