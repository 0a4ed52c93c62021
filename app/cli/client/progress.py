"""Waiting, with something to look at."""

import time

from rich.progress import BarColumn, Progress, ProgressColumn, Task, TaskProgressColumn, TextColumn
from rich.text import Text

from app.cli.client import ALL_QUEUES, views
from app.cli.client.api import Api, Outage
from app.cli.client.replies import Json
from app.cli.client.terminal import err, plain, tell
from app.errors import Unavailable

POLL_SECONDS = 0.4
SECONDS_BETWEEN_LINES = 5
SECONDS_FOR_WORKERS = 300
OPEN = ("queued", "running")
STAGES = {
    "download": "Downloading",
    "search": "Searching",
    "final": "Training the winner",
    "delivery": "Building the model",
}


class _Detail(ProgressColumn):
    def render(self, task: Task) -> Text:
        return Text(task.fields.get("detail", ""))


class _Lines:
    """Progress for a log: no repeats, and fewer lines as a job gets longer."""

    def __init__(self) -> None:
        self._last, self._due = "", 0.0

    def offer(self, line: str, seconds_so_far: float) -> None:
        if line != self._last and time.monotonic() >= self._due:
            tell(line)
            self._last, self._due = line, time.monotonic() + max(SECONDS_BETWEEN_LINES, seconds_so_far / 20)


def bar() -> Progress:
    columns = TextColumn("{task.description}", markup=False), BarColumn(12), TaskProgressColumn(), _Detail()
    return Progress(*columns, console=err, transient=True, disable=not err.is_terminal, refresh_per_second=4)


def unsettled(job: Json) -> bool:
    """A cancelled job may still be building its model."""
    return job["status"] in OPEN or job["stage"] is not None


def await_workers(api: Api) -> None:
    """A job sizes its population by the slots that it finds, and its time should not go on their start."""
    deadline = time.monotonic() + SECONDS_FOR_WORKERS
    told = False
    while reason := _unready(api):
        if time.monotonic() > deadline:
            raise Unavailable(f"{reason} Gave up after {SECONDS_FOR_WORKERS} s. {api.service.advice()}")
        if not told:
            tell("Starting the workers…" if api.service.temporary else f"{reason} Waiting…")
            told = True
        time.sleep(POLL_SECONDS / 2)


def _unready(api: Api) -> str | None:
    try:
        ready, wanted = api.once("GET", "/readyz")["slots"]["train"], api.service.training_slots
    except Outage as outage:
        if not api.expected:
            raise
        return str(outage)
    return f"{ready} of {wanted} training slots are ready." if ready < wanted else None


def follow(api: Api, job: Json) -> Json:
    """Show a job's progress until it ends. Where there is no terminal, print a line now and then."""
    if not unsettled(job):
        return job
    api.service.require(ALL_QUEUES)
    lines, last_reason = _Lines(), None
    with bar() as progress:
        task = progress.add_task("", total=1)
        while unsettled(job):
            stage, detail = STAGES.get(job["stage"], "Queued"), plain(views.standing(job))
            # The winner's training comes on top of a budget that counts generations or candidates.
            fraction = min(job["progress"]["fraction"], 0.99)
            progress.update(task, description=stage, completed=fraction, detail=detail)
            if progress.disable:
                lines.offer(f"{stage} {fraction:.0%}: {detail}", job["progress"]["seconds"])
            time.sleep(POLL_SECONDS)
            job = api.job(job["id"])
            if job["waiting"] and job["waiting"] != last_reason and not api.service.temporary:
                tell(job["waiting"], "yellow")
            last_reason = job["waiting"]
    return job


def await_delivery(api: Api, job: Json) -> Json:
    """A job that was cancelled with no worker at hand has its model still to be built."""
    return follow(api, job) if job["stage"] == "delivery" else job
