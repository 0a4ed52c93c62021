"""Choosing among the models that a job has delivered."""

from app.cli.client import progress
from app.cli.client.api import Api
from app.cli.client.replies import Json
from app.cli.client.terminal import tell
from app.errors import NotFound, quoted


def job_with(api: Api, job_id: str, model_id: str | None) -> Json:
    """The job, with the `model_id` and the `result` of the model that is to be used."""
    job = api.job(job_id)
    if model_id is None:
        return progress.await_delivery(api, job)
    for model in api.items(f"/v1/jobs/{job['id']}/models"):
        if model["id"] == model_id:
            return job | {"model_id": model_id, "result": model["result"]}
    raise NotFound(
        f"The job has no model {quoted(model_id)}. Give an id from `neatwork models {job['id']}`.", "--model"
    )


def mention_newer(api: Api, job: Json) -> None:
    if job["model_id"] is None:
        return
    newest = api.call("GET", f"/v1/jobs/{job['id']}/models", params={"limit": 1})["items"][0]
    if not newest["current"]:
        tell(
            f"The newest model, {newest['id']}, did no better on validation, so the job keeps an earlier one "
            f"as its model. See them all with: neatwork models {job['id']}",
            "yellow",
        )
