"""A real browser, and the jobs that several files look at."""

import csv
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from sklearn.datasets import load_iris

from tests.support.browser import MISSING, PATIENCE_MS, chosen_browser, new_page, sign_in
from tests.support.commands import TINY_SEARCH
from tests.support.dashboard import (
    MARKUP,
    SMALL,
)
from tests.support.service import KEY

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    if MISSING:
        pytest.skip(MISSING)
    with chosen_browser() as browser:
        yield browser


@pytest.fixture
def blank(browser):
    page = new_page(browser)
    yield page
    page.close()


@pytest.fixture
def page(blank, embedded):
    sign_in(blank, embedded.url, KEY)
    return blank


@pytest.fixture
def iris_csv(tmp_path):
    """Fisher's irises, with the target first, and markup in a column's name and in a label."""
    iris, path = load_iris(), tmp_path / "iris.csv"
    names = [MARKUP, *iris.target_names[1:]]
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["species", f"it's {MARKUP}", *iris.feature_names[1:]])
        writer.writerows([names[label], *row] for label, row in zip(iris.target, iris.data, strict=True))
    return path


@pytest.fixture(scope="session")
def finished(embedded):
    population = {"blueprints": 7, "modules": 8, "genomes_per_blueprint": 2}
    request = {"dataset": "diabetes", "name": f"=1+1 {MARKUP}", "strategy": "classic", "metric": "rmse"}
    job = embedded.run(request | SMALL | {"population": population, "budget": {"generations": 2}})
    return SimpleNamespace(
        id=job["id"], name=job["name"], best=job["best"], url=f"{embedded.url}/#/jobs/{job['id']}"
    )


@pytest.fixture(scope="session")
def shifts_csv(tmp_path_factory):
    """`late` follows from the time of day, and `fine` gives it away."""
    labels = ["0,early"] * 12 + ["1,late"] * 12
    rows = [f"s{n % 10},{n % 24}:30,{n * 7 % 50},{labels[n % 24]}" for n in range(240)]
    path = tmp_path_factory.mktemp("shifts") / "shifts.csv"
    path.write_text("\n".join(["store,start,load,fine,late", *rows]))
    return path


@pytest.fixture(scope="session")
def shifts(embedded, shifts_csv):
    return embedded.run(
        TINY_SEARCH | {"dataset": embedded.upload(shifts_csv)["id"], "budget": {"candidates": 1}}
    )
