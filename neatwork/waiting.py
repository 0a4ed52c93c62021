"""Waiting for workers and for jobs, with something to look at."""

import time
from datetime import timedelta

from neatwork.connection.api import Api, is_outage
from neatwork.errors import NeatworkError, Unavailable
from neatwork.progress import Step
from neatwork.replies import Json
from neatwork.words import score

ALL_QUEUES = ("train", "control", "serve")
POLL_SECONDS = 0.4
SECONDS_FOR_WORKERS = 300
OPEN = ("queued", "running")
STAGES = {
    "download": "Downloading",
    "search": "Searching",
    "final": "Training the winner",
    "delivery": "Building the model",
}


def unsettled(job: Json) -> bool:
    """A cancelled job may still be building its model."""
    return job["status"] in OPEN or job["stage"] is not None


def await_workers(api: Api) -> None:
    """A job sizes its population by the slots that it finds, and its time should not go on their start."""
    api.service.require(ALL_QUEUES)
    deadline = time.monotonic() + SECONDS_FOR_WORKERS
    with api.display.bar(logged=True) as show:
        while reason := _unready(api):
            if time.monotonic() > deadline:
                raise Unavailable(f"{reason} Gave up after {SECONDS_FOR_WORKERS} s. {api.service.advice()}")
            starting = api.service.temporary and ("worker" in reason or "slots" in reason)
            show(Step("Starting the workers…" if starting else f"{reason} Waiting…"))
            time.sleep(POLL_SECONDS / 2)


def _unready(api: Api) -> str | None:
    try:
        ready, wanted = api.once("GET", "/readyz")["slots"]["train"], api.service.training_slots
    except NeatworkError as error:
        if not (is_outage(error) and api.expected):
            raise
        return str(error)
    return f"{ready} of {wanted} training slots are ready." if ready < wanted else None


def follow(api: Api, job: Json, timeout: float | None = None) -> Json:
    """Show a job's progress until it ends."""
    if not unsettled(job):
        return job
    api.service.require(ALL_QUEUES)
    start, last_reason = time.monotonic(), None
    with api.display.bar(logged=True) as show:
        while unsettled(job):
            if timeout is not None and time.monotonic() - start > timeout:
                raise TimeoutError(f"Job {job['id']} has not ended after {timeout:g} s. It goes on.")
            show(step_of(job))
            time.sleep(POLL_SECONDS)
            job = api.call("GET", f"/v1/jobs/{job['id']}")
            if job["stage"] != "download" and job["waiting"] != last_reason:
                tell_why(api, job["waiting"])
            last_reason = job["waiting"]
    return job


def lacks_a_worker(reason: str | None) -> bool:
    return "worker is running" in (reason or "")


def tell_why(api: Api, reason: str | None) -> None:
    """The workers of a service that this client started are on their way."""
    if reason and not (api.service.temporary and lacks_a_worker(reason)):
        api.display.warn(reason)


def step_of(job: Json) -> Step:
    # The winner's training comes on top of a budget that counts generations or candidates.
    return Step(STAGES.get(job["stage"], "Queued"), min(job["progress"]["fraction"], 0.99), _standing(job))


def _standing(job: Json) -> str:
    progress = job["progress"]
    if progress["download"]:
        return str(progress["download"])
    parts = [f"best {job['config']['metric']} {score(job['best']['fitness'])}"] if job["best"] else []
    parts.append(f"{progress['evaluated']:,} tried")
    if progress["seconds_left"]:
        parts.append(f"{timedelta(seconds=round(progress['seconds_left']))} left")
    return ", ".join(parts)
