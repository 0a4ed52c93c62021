"""The lists of jobs and of data sets, and comparing jobs."""

import re

from playwright.sync_api import expect

from tests.support import callers
from tests.support.browser import in_chart
from tests.support.commands import TINY_SEARCH
from tests.support.dashboard import MARKUP, button, confirm, region
from tests.support.service import until


def scored(service, name, scores):
    """A job of three generations, whose fitnesses are known."""
    job_id = service.submit(callers.SMALL | {"name": name, "budget": {"candidates": len(scores)}})
    remaining = iter(scores)
    callers.work(service, job_id, lambda _: next(remaining))
    return job_id


def curves(page, chart):
    points = "each.data.map(({x, y}) => [x, y])"
    return dict(in_chart(page, chart, f"chart.data.datasets.map((each) => [each.label, {points}])"))


def test_ticked_jobs_are_compared_over_their_generations_and_stay_ticked(page, embedded):
    scored(embedded, "Überblick", [1, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 5])
    second = scored(embedded, "Überblick", [0, 3, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0])
    page.get_by_label("Name").fill("überblick ")
    expect(ticks := page.get_by_role("checkbox")).to_have_count(2)
    for tick in ticks.all():
        tick.check()
    button(page, "Compare 2 jobs").click()
    button(page, "Generation").click()
    expected = {"Überblick (1)": [[0, 1], [1, 2], [2, 5]], "Überblick (2)": [[0, 3], [2, 3]]}
    until(lambda: curves(page, "by Generation") == expected)

    page.go_back()
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(2)
    embedded.http.delete(f"/v1/jobs/{second}")
    button(page, "Compare 2 jobs").click()
    expect(page.get_by_text("Left out: 1 job that cannot be found")).to_be_visible()
    assert list(curves(page, "by Time")) == ["Überblick"]


def test_jobs_on_different_data_get_a_chart_each(page, embedded, shifts):
    other = embedded.run(TINY_SEARCH | {"dataset": "iris", "budget": {"candidates": 1}})
    page.goto(f"{embedded.url}/#/compare?jobs={shifts['id']},{other['id']}")
    expect(region(page, "Accuracy, best so far")).to_contain_text(["On shifts.csv", "On iris"])
    button(page, "Draw them together").click()
    expect(region(page, "Accuracy, best so far")).to_have_count(1)
    until(lambda: list(curves(page, "by Time")) == ["shifts.csv", "iris"])
    assert page.errors == []


def test_an_upload_is_dated_shows_its_reading_and_its_jobs_and_is_deleted(page, embedded, shifts_csv):
    spare, used = (embedded.upload(shifts_csv, name=MARKUP, ignore="fine", time="load") for _ in range(2))
    job = embedded.run(TINY_SEARCH | {"dataset": used["id"], "name": "its job", "budget": {"candidates": 1}})
    page.goto(f"{embedded.url}/#/jobs/{job['id']}")
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("row", name="fine")).to_contain_text("Left out: ignored")
    expect(region(page, "How it was read")).to_contain_text("The latest rows by 'load' are held out")
    expect(region(page, "Its jobs").get_by_role("link")).to_have_text(["its job"])
    page.get_by_role("link", name="New job on it").click()
    expect(page.get_by_label("an earlier upload")).to_have_value(used["id"])
    page.go_back()
    confirm(page, "Delete")

    expect(page.get_by_role("heading", name="Data sets")).to_be_visible()
    expect(row := page.get_by_role("row", name=MARKUP)).to_contain_text(
        re.compile(r"\d{4}, \d+:\d\d:\d\d.*By time")
    )
    confirm(row, "Delete")
    expect(row).to_have_count(0)
    assert not {spare["id"], used["id"]} & {each["id"] for each in embedded.items("/v1/datasets")}
    assert page.errors == []
    page.goto(f"{embedded.url}/#/jobs/{job['id']}")
    expect(page.get_by_text("on a deleted upload")).to_be_visible()
