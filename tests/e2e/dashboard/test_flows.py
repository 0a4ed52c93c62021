"""Whole errands on the dashboard, from a file to a model."""

import re
import zipfile

import pytest
from playwright.sync_api import expect

from tests.support.browser import plotted, sign_in
from tests.support.commands import TINY_SEARCH
from tests.support.dashboard import (
    MARKUP,
    SMALL,
    button,
    confirm,
    download,
    ran,
    region,
    snippet,
    start_job,
    upload,
)
from tests.support.service import KEY, until
from tests.support.tables import saved


def test_from_a_csv_to_a_model(page, embedded, iris_csv, tmp_path):
    uploads = len(embedded.items("/v1/datasets"))
    page.get_by_role("navigation").get_by_role("link", name="New job").click()
    page.get_by_label("Data file").set_input_files(iris_csv)
    page.get_by_label("Column to predict").select_option("species")
    expect(page.get_by_role("list", name="Classes")).to_contain_text(f"{MARKUP} (50 rows)")
    job = start_job(page, embedded, SMALL | {"budget": {"generations": 10_000}})
    assert job["budget"]["seconds"] is None

    first = until(lambda: plotted(page, "Fitness by time"))
    until(lambda: plotted(page, "Fitness by time") > first)
    until(lambda: plotted(page, "Fitness by generation", "Best") >= 2)
    confirm(page, "Cancel job")
    expect(page.get_by_text("baseline")).to_be_visible()
    assert len(embedded.items("/v1/datasets")) == uploads + 1

    for number, curve, drawn in ((1, "Validation", "Forest"), (2, "Training", "Dense")):
        page.goto(f"{embedded.url}/#/jobs/{job['id']}/candidates/{number}")
        expect(page.get_by_role("img", name="A network of Input")).to_contain_text(drawn)
        assert plotted(page, "Learning curve", curve) > 0
        expect(page.get_by_role("region", name="Ancestry")).to_contain_text("Founder")

    page.get_by_role("link", name="Result").click()
    expect(page.get_by_role("region", name="What the model is made of")).to_contain_text(
        re.compile("5 (for|net)")
    )
    expect(page.get_by_role("rowheader", name=MARKUP)).to_be_visible()
    assert "model.weights.h5" in zipfile.ZipFile(download(page, "Download Keras", tmp_path)).namelist()
    expect(page.get_by_label(f"it's {MARKUP}")).to_have_value("5.1")
    button(page, "Predict").click()
    expect(page.get_by_role("list", name="Probabilities")).to_contain_text("versicolor")

    download(page, "Download ONNX", tmp_path)
    printed = ran(snippet(page, "ONNX"), tmp_path)
    assert sum(map(float, printed.strip("[]\n").split())) == pytest.approx(1, abs=1e-3)

    button(page, "Resume").click()
    page.get_by_role("dialog").get_by_label("Time budget in seconds").fill("600")
    page.keyboard.press("Enter")
    with page.expect_response("**/cancel"):
        confirm(page, "Cancel job")
    confirm(page, "Delete")
    expect(page.get_by_role("heading", name="Jobs")).to_be_visible()
    assert page.errors == []


def test_deleting_a_job_first_stops_the_reads_of_it(page, embedded):
    job = embedded.run({"dataset": "iris", "budget": {"candidates": 1}} | TINY_SEARCH)
    hold = """(jobPath) => {
        const real = window.fetch;
        window.held = [];
        window.fetch = (url, request) =>
            url.includes("/description") || url === jobPath
                ? new Promise((reply, fail) => {
                      request.signal?.addEventListener("abort", fail);
                      held.push({ signal: request.signal, reply, send: () => reply(real(url, request)) });
                  })
                : real(url, request);
    }"""
    page.evaluate(hold, f"v1/jobs/{job['id']}")
    page.goto(f"{embedded.url}/#/jobs/{job['id']}/result")
    until(lambda: page.evaluate("held.length") == 1)
    confirm(page, "Delete")
    until(lambda: page.evaluate("held.length") == 2)
    assert page.evaluate("held[0].signal.aborted")

    page.evaluate("held[1].reply(Response.json({detail: 'Not just now.'}, {status: 503}))")
    expect(page.get_by_role("dialog")).to_contain_text("Not just now.")
    until(lambda: page.evaluate("held.length") == 3)
    page.evaluate("held[2].send()")
    expect(page.get_by_role("region", name="Code that uses the model")).to_be_attached()


def test_several_targets_and_weights_are_chosen_and_answered_on_the_page(page, embedded, iris_csv):
    page.goto(f"{embedded.url}/#/new")
    page.get_by_label("Data file").set_input_files(iris_csv)
    page.get_by_label("Column to predict").select_option("species")
    page.get_by_text("Predict several columns").click()
    page.get_by_label("Also predict").select_option("petal width (cm)")
    page.get_by_label("Sample weights").select_option("sepal width (cm)")
    expect(page.get_by_role("row", name="sepal width (cm)")).to_contain_text("Weight")
    expect(page.get_by_text("multitarget")).to_be_visible()
    start_job(page, embedded, SMALL | {"budget": {"generations": 1}})
    page.get_by_role("link", name="Result").click()
    expect(page.get_by_role("region", name="Scores of each target")).to_contain_text("petal width (cm)")
    page.get_by_label("Target to show").select_option(label="petal width (cm)")
    expect(page.get_by_role("img", name="Residuals")).to_be_visible()
    button(page, "Predict").click()
    expect(page.locator(".answer")).to_contain_text(["species", "petal width (cm)"])
    expect(page.locator(".answer").last).to_contain_text("90% interval")
    assert page.errors == []


def test_a_job_is_retrained_on_a_file_that_is_read_as_its_own_was(page, embedded, tmp_path):
    def month(name, shift):
        rows = [[n % 5 + 1, n * 7 % 13 + shift, n % 3, n // 4, n * 3 % 11, n % 7 * shift] for n in range(120)]
        return saved(tmp_path / name, [["stars", "load", "region", "family", "leak", "promo"], *rows])

    read = {"target": "stars", "task": "regression", "ignore": "leak", "group": "family"}
    first = embedded.upload(month("may.csv", 0), column_types='{"region": "category"}', **read)
    earlier = embedded.run(TINY_SEARCH | {"dataset": first["id"], "seed": 7, "budget": {"candidates": 1}})
    page.goto(f"{embedded.url}/#/jobs/{earlier['id']}")
    page.get_by_role("link", name="Retrain").click()
    page.get_by_label("Data file").set_input_files(month("june.csv", 0.5))
    job = start_job(page, embedded, {"budget": {"candidates": 1}})

    second = embedded.call("GET", f"/v1/datasets/{job['dataset']}")
    assert (second["name"], job["warm_start"], job["config"]["seed"]) == ("june.csv", earlier["id"], 7)
    assert (second["task"], second["columns"][:-1]) == (first["task"], first["columns"][:-1])
    assert [each["columns"][-1]["reason"] for each in (first, second)] == ["constant", None]
    assert second["split"]["group"] == "family"
    expect(page.get_by_text("The first generation holds the best")).to_be_visible()
    expect(page.get_by_text("Succeeded")).to_be_visible()
    page.get_by_role("link", name="an earlier job").click()
    expect(page.get_by_role("heading", name="may.csv")).to_be_visible()
    assert page.errors == []


def test_a_job_on_postgresql_is_followed_while_two_workers_train_it(blank, clustered, iris_csv):
    sign_in(page := blank, clustered.url, KEY)
    upload(page, clustered, iris_csv)
    page.get_by_label("Column to predict").select_option("species")
    expect(page.get_by_role("list", name="Classes")).to_be_visible()
    page.get_by_label("Name", exact=True).fill("Ärger")
    job = start_job(page, clustered, SMALL | {"strategy": "classic", "budget": {"generations": 10_000}})
    until(
        lambda: (
            sum(
                slot["busy"]
                for slot in clustered.call("GET", "/v1/workers")["items"]
                if slot["queue"] == "train"
            )
            == 2
        )
    )
    until(lambda: plotted(page, "Fitness by generation", "Best") >= 3)
    confirm(page, "Cancel job")

    page.get_by_role("link", name="Result").click()
    button(page, "Predict").click()
    expect(page.get_by_role("list", name="Probabilities")).to_contain_text("versicolor")
    page.get_by_role("link", name="Candidates").click()
    ranked = clustered.items(f"/v1/jobs/{job['id']}/candidates", sort="fitness", order="desc")[:25]
    expect(region(page, "Candidate table").get_by_role("link")).to_have_text(
        [str(c["number"]) for c in ranked]
    )
    page.goto(f"{clustered.url}/#/?name=ärger")
    page.get_by_role("link", name="Ärger").click()
    confirm(page, "Delete")
    expect(page.get_by_role("heading", name="Jobs")).to_be_visible()
    assert page.errors == []
