"""Choosing among the models that a job has delivered."""

from app.cli.shared.terminal import tell
from neatwork import Client, Job, NotFound


def job_with(client: Client, job_id: str, model_id: str | None) -> Job:
    job = client.job(job_id)
    try:
        return job if model_id is None else job.with_model(model_id)
    except NotFound as error:
        raise NotFound(f"{error.cause} Give an id from `neatwork models {job.id}`.", "--model") from error


def mention_newer(job: Job) -> None:
    if job.json["model_id"] and not (newest := job.models()[0])["current"]:
        tell(
            f"The newest model, {newest['id']}, did no better on validation, so the job keeps an earlier one "
            f"as its model. See them all with: neatwork models {job.id}",
            "yellow",
        )
