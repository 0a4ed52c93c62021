"""How long each view of a large job takes to open in Chromium, from an empty cache.

A small real job is run, and its generations are copied, with their scores and sizes jittered, until it has
the number of candidates asked for.
"""

import argparse
import random
import statistics
import time
from itertools import cycle
from typing import Any

from sqlalchemy import create_engine, insert, select, update

from app.store.tables import Candidate, Generation, Job
from benchmarks.harness import print_table, running
from tests.support.browser import chromium, new_page, plotted, sign_in
from tests.support.service import KEY, Service

PER_GENERATION = 40
REQUEST = {
    "dataset": "iris",
    "strategy": "classic",
    "budget": {"generations": 2},
    "population": {"blueprints": 10, "modules": 20, "genomes_per_blueprint": 1},
    "training": {"epochs": 1},
}


def enlarge(service: Service, job_id: str, total: int) -> None:
    rng, last = random.Random(0), (total - 1) // PER_GENERATION
    with create_engine(f"sqlite:///{service.home / 'neatwork.db'}").begin() as database:
        real = (
            database.execute(select(Candidate.__table__).where(Candidate.job_id == job_id)).mappings().all()
        )
        ended = (
            database.execute(select(Generation.__table__).where(Generation.job_id == job_id)).mappings().all()
        )

        def copy(number: int, row: Any) -> dict[str, Any]:
            fitness = row["fitness"] * rng.uniform(0.7, 1)
            place = {"number": number, "generation": (number - 1) // PER_GENERATION, "elapsed": number / 4}
            size = round(row["parameters"] * rng.uniform(0.5, 2))
            return dict(row) | place | {"fitness": fitness, "score": fitness, "parameters": size}

        scored = cycle(row for row in real if row["fitness"] is not None)
        database.execute(insert(Candidate), list(map(copy, range(len(real) + 1, total + 1), scored)))
        later = [dict(ended[-1]) | {"number": number} for number in range(len(ended), last + 1)]
        database.execute(insert(Generation), later)
        database.execute(update(Job).where(Job.id == job_id).values(evaluated=total, generation=last + 1))


def drawn(page: Any, view: str, scored: int) -> None:
    """Returns when the view is complete."""
    if view == "overview":
        assert plotted(page, "Fitness by generation") == plotted(page, "Fitness by time") == scored
        page.get_by_role("img", name="A network of").wait_for()
    elif view == "pareto":
        assert plotted(page, "Fitness against size") == scored
    elif view == "species":
        page.wait_for_function("() => Object.keys(Chart.instances).length === 2")
    else:
        page.get_by_role("button", name="Next").wait_for()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--candidates", type=int, default=10_000, help="at least 100")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with running() as service, chromium() as browser:
        job_id = service.run(REQUEST)["id"]
        enlarge(service, job_id, options.candidates)
        scored = len(service.call("GET", f"/v1/jobs/{job_id}/series")["number"])
        sign_in(first := new_page(browser), service.url, KEY)
        signed_in = first.context.storage_state()
        first.close()

        def seconds(view: str) -> float:
            page = new_page(browser, storage_state=signed_in)
            started = time.perf_counter()
            page.goto(f"{service.url}/#/jobs/{job_id}/{view}")
            drawn(page, view, scored)
            taken = time.perf_counter() - started
            assert not page.errors, page.errors
            page.close()
            return taken

        views = ("overview", "species", "pareto", "candidates")
        times = {view: [seconds(view) for _ in range(options.repeats)] for view in views}
    print_table(
        [f"View of {options.candidates:,} candidates", "Median seconds", "Slowest"],
        [(view, f"{statistics.median(each):.2f}", f"{max(each):.2f}") for view, each in times.items()],
    )


if __name__ == "__main__":
    main()
