"""Many slots, many stored candidates and many clients: the parts `slots`, `pages` and `clients`."""

import argparse
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import numpy as np

from benchmarks.support.harness import print_table, running
from benchmarks.support.large_job import PER_GENERATION, classic, grow
from tests.support.service import kill_tree, until

DATABASES = {"SQLite": False, "PostgreSQL": True}


def busy_slots(options):
    """The share of slot time that a timed job spends in trials, from the first one's start."""
    with running(0, clustered=True) as service, ExitStack() as stack:
        log = service.home / "sleeps"
        command = [sys.executable, "-m", "benchmarks.support.sleeping_slots", str(options.slots), log]
        stack.callback(kill_tree, subprocess.Popen(command, env=service.environment).pid)
        stack.callback(kill_tree, service.spawn("worker", "--queue", "control").pid)
        until(lambda: len(service.items("/v1/workers")) > options.slots, pause=1)
        job_id = service.submit({"dataset": "digits", "budget": {"seconds": 3600}})
        until(
            lambda: log.exists() and len(log.read_text().splitlines()) > options.trials + options.slots,
            900,
            1,
        )
        generations, (starts, ends) = service.job(job_id)["progress"]["generation"], np.loadtxt(log).T
    first, last = starts.min(), np.sort(ends)[options.trials - options.slots]
    busy = (np.minimum(ends, last) - np.minimum(starts, last)).sum() / options.slots / (last - first)
    header = ["Slots", "Trials", "Generations", "Seconds", "Busy"]
    print_table(header, [[options.slots, options.trials, generations, f"{last - first:.1f}", f"{busy:.1%}"]])


def page_times(service, job, candidates, repeats):
    last_generation = candidates // PER_GENERATION - 1
    paths = {
        "The job": "",
        "Candidates, first page": "/candidates",
        "Candidates, last page": f"/candidates?cursor={candidates - 100}",
        "Candidates, best first": "/candidates?sort=fitness&order=desc",
        "Candidates, by fitness, in the middle": "/candidates?sort=fitness&cursor=1_0.5",
        "Candidates, smallest first": "/candidates?sort=parameters",
        "Candidates, small ones by fitness": "/candidates?sort=fitness&max_parameters=20000",
        "Candidates that failed": "/candidates?status=failed",
        "Candidates of a generation": f"/candidates?generation={last_generation}",
        "One candidate": f"/candidates/{job['best']['id']}",
        "The Pareto front": "/pareto",
        "Generations": "/generations",
        "Species": "/species",
        "Modules": "/modules",
        "Blueprints": "/blueprints",
    }

    def milliseconds(path):
        reply = service.http.get(f"/v1/jobs/{job['id']}{path}").raise_for_status()
        return reply.elapsed.total_seconds() * 1000

    times = [[milliseconds(path) for path in paths.values()] for _ in range(repeats + 1)]
    return dict(zip(paths, np.percentile(times[1:], 95, axis=0), strict=True))


def pages(options):
    header, columns = ["95th percentile, ms"], []
    for name, clustered in DATABASES.items():
        with running(1, clustered=clustered) as service:
            job, times = service.run(classic(1, PER_GENERATION)), []
            for candidates in (1000, options.stored):
                grow(service, candidates)
                times.append(page_times(service, job, candidates, options.repeats))
        few, many = times
        header += [f"{name}, 1,000", f"{options.stored:,}", "Ratio"]
        columns += [few, many, {path: many[path] / few[path] for path in few}]
    print_table(header, [[path, *(f"{column[path]:.1f}" for column in columns)] for path in few])


def poll(service, job_id, seconds):
    """Each request's seconds, or None for an error."""
    results, deadline = [], time.monotonic() + seconds
    with httpx.Client(base_url=service.url, headers=service.http.headers, timeout=30) as client:
        while time.monotonic() < deadline:
            path = ("", "/candidates?limit=20", "/generations")[len(results) % 3]
            try:
                reply = client.get(f"/v1/jobs/{job_id}{path}").raise_for_status()
                results.append(reply.elapsed.total_seconds())
            except httpx.HTTPError:
                results.append(None)
            time.sleep(0.25)
    return results


def clients(options):
    rows = []
    for name, clustered in DATABASES.items():
        with running(2, clustered=clustered) as service, ThreadPoolExecutor(options.clients) as pool:
            job_id = service.submit(classic(100_000, 40))
            before = service.wait(job_id, lambda job: job["progress"]["evaluated"])["progress"]["evaluated"]
            polls = [pool.submit(poll, service, job_id, options.seconds) for _ in range(options.clients)]
            results = [result for each in polls for result in each.result()]
            trained = service.job(job_id)["progress"]["evaluated"] - before
        slow = np.percentile([result for result in results if result], 95) * 1000
        rows.append([name, options.clients, len(results), results.count(None), f"{slow:.0f}", trained])
    print_table(
        ["Database", "Clients", "Requests", "Errors", "95th percentile, ms", "Trained meanwhile"], rows
    )


def main():
    parts = {"slots": busy_slots, "pages": pages, "clients": clients}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="PART")
    sizes = {"slots": 64, "trials": 1600, "stored": 100_000, "repeats": 60}
    for name, default in (sizes | {"clients": 50, "seconds": 15}).items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options)
        print()
