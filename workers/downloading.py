"""The `download` task: fetch a job's pretrained networks before its clock starts, or else do without them."""

from contextlib import suppress
from functools import partial

from app import broker
from app.modules import published
from app.modules.probes import PROBES, pretrained_in
from app.settings import MEGABYTE
from app.store import jobs, tasks
from app.store.database import OUTAGES, reading, writing
from app.store.tables import Job, Task
from workers.jobs import fail_job
from workers.lease import Lease
from workers.published import weights

SECONDS_OF_SILENCE = 300


def run(lease: Lease) -> None:
    """It may change a job's config, so it comes before any task that calls `setup`."""
    with reading() as session:
        names = pretrained_in(jobs.of_task(session, lease.task).config["modules"])
    cause, lacking = "", []
    try:
        for name in names:
            weights.fetch(name, partial(_report, lease, name))
    except weights.Unobtainable as error:
        cause, lacking = str(error), list(filter(weights.missing, names))
    with writing() as session:
        job = jobs.finish_task(session, lease.task)
        job.stage = None
        if lacking and not _do_without(job, lacking, cause):
            return jobs.end(session, job, "failed", f"The job needs {' and '.join(lacking)}. {cause}.")
        advancing = jobs.advance(session, job)
    return broker.announce("control", advancing)


def fail(task: Task, failure: str, message: str) -> None:
    fail_job(task, f"The pretrained weights could not be fetched. {message}")


def _report(lease: Lease, name: str, done: int, total: int) -> None:
    lease.allow(SECONDS_OF_SILENCE)
    amount = f": {done // MEGABYTE} of {total // MEGABYTE} MB" * (total > MEGABYTE)
    with suppress(tasks.LeaseLost, *OUTAGES), writing() as session:
        job = jobs.of_task(session, lease.task, lock=True)
        tasks.report(session, lease.task, f"{name}{amount}")
        job.stage = "download"


def _do_without(job: Job, lacking: list[str], cause: str) -> bool:
    """False if it has nothing else to try, or has genomes already."""
    modules = {
        name: left
        for name, domains in job.config["modules"].items()
        if (left := published.without(domains, lacking) if name in PROBES else domains) is not None
    }
    if not modules or job.search or any(map(job.start.get, ("state", "genome", "replays"))):
        return False
    job.config = job.config | {"modules": modules}
    how = (
        "goes on without it"
        if pretrained_in(modules)
        else "trains from scratch, which scores lower on little data"
    )
    job.notes = [*job.notes, f"{cause}, so the job {how}."]
    return True
