"""How long each view of a large job takes to open in Chromium, from an empty cache."""

import argparse
import statistics
import time
from typing import Any

from benchmarks.support.harness import print_table, running
from benchmarks.support.large_job import PER_GENERATION, classic, grow
from tests.support.browser import chromium, new_page, plotted, sign_in
from tests.support.service import KEY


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
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with running() as service, chromium() as browser:
        job_id = service.run(classic(1, PER_GENERATION))["id"]
        grow(service, options.candidates)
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
