"""The dashboard in a real browser."""

import csv
import json
import re
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from sklearn.datasets import load_iris

from tests.app.cli.later_models import a_later_model
from tests.support.browser import CHROMIUM, PATIENCE_MS, chromium, new_page, plotted, sign_in
from tests.support.commands import TINY_SEARCH
from tests.support.reviews import reviews
from tests.support.service import KEY, Service, until
from tests.support.tables import saved

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Debian's chromium")
expect.set_options(timeout=PATIENCE_MS)

MARKUP = "<img src=x onerror=alert(1)>"
SMALL = {"population": {"blueprints": 3, "modules": 6, "genomes_per_blueprint": 1}, "training": {"epochs": 2}}
TABS = ("overview", "species", "pareto", "candidates", "candidates/1", "result", "settings")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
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


@pytest.fixture(scope="module")
def finished(embedded):
    population = {"blueprints": 7, "modules": 8, "genomes_per_blueprint": 2}
    request = {"dataset": "diabetes", "name": f"=1+1 {MARKUP}", "strategy": "classic", "metric": "rmse"}
    job = embedded.run(request | SMALL | {"population": population, "budget": {"generations": 2}})
    return SimpleNamespace(id=job["id"], name=job["name"], url=f"{embedded.url}/#/jobs/{job['id']}")


@pytest.fixture(scope="module")
def shifts_csv(tmp_path_factory):
    """`late` follows from the time of day, and `fine` gives it away."""
    labels = ["0,early"] * 12 + ["1,late"] * 12
    rows = [f"s{n % 10},{n % 24}:30,{n * 7 % 50},{labels[n % 24]}" for n in range(240)]
    path = tmp_path_factory.mktemp("shifts") / "shifts.csv"
    path.write_text("\n".join(["store,start,load,fine,late", *rows]))
    return path


@pytest.fixture(scope="module")
def shifts(embedded, shifts_csv):
    return embedded.run(
        TINY_SEARCH | {"dataset": embedded.upload(shifts_csv)["id"], "budget": {"candidates": 1}}
    )


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def confirm(page, name):
    button(page, name).click()
    button(page.get_by_role("dialog"), name).click()


def download(page, name, folder):
    with page.expect_download() as started:
        button(page, name).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def settled(page):
    page.locator("main .card").first.wait_for()
    expect(page.locator(".spinner")).to_have_count(0)


def test_from_a_csv_to_a_model(page, embedded, iris_csv, tmp_path):
    uploads = len(embedded.items("/v1/datasets"))
    page.get_by_role("navigation").get_by_role("link", name="New job").click()
    page.get_by_label("Data file").set_input_files(iris_csv)
    page.get_by_label("Column to predict").select_option("species")
    expect(page.get_by_role("list", name="Classes")).to_contain_text(f"{MARKUP} 50")
    page.get_by_label("Time budget in seconds").fill("")
    page.get_by_text("Full config").click()
    page.get_by_label("JSON settings").fill(json.dumps(SMALL | {"budget": {"generations": 10_000}}))
    button(page, "Start the job").click()

    first = until(lambda: plotted(page, "Fitness by time"))
    until(lambda: plotted(page, "Fitness by time") > first)
    until(lambda: plotted(page, "Fitness by generation", "Best") >= 2)
    confirm(page, "Cancel job")
    expect(page.get_by_text("Baseline")).to_be_visible()
    assert len(embedded.items("/v1/datasets")) == uploads + 1

    for number, curve, drawn in ((1, "Validation", "Forest"), (2, "Training", "Dense")):
        page.goto(f"{embedded.url}/#/jobs/{embedded.items('/v1/jobs')[0]['id']}/candidates/{number}")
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
    expect(page.locator(".answer")).to_contain_text("versicolor")

    download(page, "Download ONNX", tmp_path)
    button(page, "ONNX").click()
    code = page.get_by_role("region", name="Code that uses the model").inner_text()
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert sum(map(float, printed.strip("[]\n").split())) == pytest.approx(1, abs=1e-3)

    button(page, "Resume").click()
    page.get_by_label("Time budget in seconds").fill("600")
    page.keyboard.press("Enter")
    with page.expect_response("**/cancel"):
        confirm(page, "Cancel job")
    confirm(page, "Delete")
    expect(page.get_by_role("heading", name="Jobs")).to_be_visible()
    assert page.errors == []


def test_deleting_a_job_first_stops_the_reads_of_it(page, embedded):
    job = embedded.run({"dataset": "iris", "budget": {"candidates": 1}} | TINY_SEARCH)
    held, given_up = [], []
    page.route("**/model/description*", lambda route: held.append(route))
    page.route(f"**/v1/jobs/{job['id']}", lambda route: held.append(route))
    page.on("requestfailed", lambda request: given_up.append(request))
    page.goto(f"{embedded.url}/#/jobs/{job['id']}/result")
    until(lambda: page.title() and held)
    confirm(page, "Delete")
    until(lambda: page.title() and len(held) == 2)
    description, deletion = held
    until(lambda: page.title() and description.request in given_up, seconds=20)
    description.abort()

    deletion.fulfill(status=503, json={"detail": "Not just now."})
    expect(page.get_by_role("dialog")).to_contain_text("Not just now.")
    until(lambda: page.title() and len(held) == 3, seconds=20)
    held[2].continue_()
    expect(page.get_by_role("region", name="Code that uses the model")).to_be_attached()


def test_the_result_shows_each_model_and_what_its_score_holds_for(page, embedded, shifts):
    split = {"method": "random", "reason": f"Because {MARKUP}.", "entity": "store"}
    result = {"split": split, "test_interval": [0.1, 0.9], "test_new_groups": 0.0456, "threshold": 0.25}
    with a_later_model(embedded, shifts, result, {"decision_weights": [1, 3]}) as later:
        page.goto(f"{embedded.url}/#/jobs/{shifts['id']}/result")
        expect(page.get_by_text(re.compile("'fine'.* all but gives the target away"))).to_be_visible()
        expect(page.get_by_text("The newest model did no better")).to_be_visible()
        code = page.get_by_role("region", name="Code that uses the model")
        expect(code).not_to_contain_text("decision weights")

        page.get_by_label("Model to show").select_option(later)
        scores = page.get_by_role("region", name="Scores")
        expect(scores.get_by_role("row", name="known values of store")).to_contain_text(
            "0.1000 to 0.90000.1230"
        )
        expect(scores.get_by_role("row", name="new values of store")).to_contain_text("0.0456")
        for phrase in (split["reason"], "above 0.2500", "no better than guessing"):
            expect(scores).to_contain_text(phrase)
        expect(code).to_contain_text("decision weights, [1, 3]")

        page.get_by_label("store", exact=True).fill(MARKUP)
        page.get_by_label("start", exact=True).fill("14:30")
        button(page, "Predict").click()
        expect(page.locator(".answer")).to_contain_text("LATE")
        expect(page.get_by_role("region", name="Try a prediction").locator(".warning")).to_contain_text(
            MARKUP
        )
    assert page.errors == []


def test_a_model_of_text_answers_on_the_page_and_its_code_runs(page, embedded, tmp_path):
    dataset = embedded.upload(saved(tmp_path / "reviews.csv", reviews(200)))["id"]
    job = embedded.run(
        SMALL | {"dataset": dataset, "budget": {"generations": 1}, "modules": {"Text": {"columns": 0}}}
    )
    page.goto(f"{embedded.url}/#/jobs/{job['id']}/candidates/1")
    expect(page.get_by_label("Training")).to_contain_text("steps")
    page.goto(f"{embedded.url}/#/jobs/{job['id']}/result")
    expect(page.get_by_text("Text probe").first).to_be_visible()
    page.get_by_label("review text").fill(f"{MARKUP}\nbad, awful")
    button(page, "Predict").click()
    expect(page.locator(".answer strong")).to_have_text("disliked")

    download(page, "Download ONNX", tmp_path)
    button(page, "ONNX").click()
    expect(code := page.get_by_role("region", name="Code that uses the model")).to_contain_text("ngrams")
    ran = subprocess.run(
        [sys.executable, "-c", code.inner_text()], cwd=tmp_path, capture_output=True, text=True
    )
    assert re.match(r"\[\[0\.\d+ +0\.\d+ *]]", ran.stdout), ran.stderr
    assert page.errors == []


def test_the_code_gives_codes_and_values_in_two_parts(page):
    inputs = [
        {"name": "store", "column": "store", "dtype": "float64", "shape": [], "vocabulary": [17, 18]},
        {"name": "stamp", "column": "stamp", "dtype": "float64", "shape": [2]},
    ]
    description = {"kind": "table", "inputs": inputs, "output": "value", "custom_layers": []}
    write = "async (given) => (await import('./static/lib/snippets.js')).snippets('job', given).ONNX"
    code, names = page.evaluate(write, description), {}
    exec(re.sub(r".*(onnxruntime|model\.run).*", "", code), names)
    assert {name: x.tolist() for name, x in names["inputs"].items()} == {"store": [17], "stamp": [[0, 0]]}
    assert names["in_parts"]([2**30 + 1]).tolist() == [[2**30, 1]]


def test_the_split_of_an_upload_is_shown_and_chosen(page, embedded, shifts_csv, tmp_path):
    def stored():
        expect(button(page, "Start the job")).to_be_enabled()
        dataset = embedded.items("/v1/datasets")[0]
        expect(page.get_by_text(dataset["split"]["reason"])).to_be_visible()
        return dataset

    page.goto(f"{embedded.url}/#/new")
    page.get_by_label("Data file").set_input_files(shifts_csv)
    expect(page.get_by_label("Type of start")).to_have_value("time")
    page.get_by_text("Choose the validation and test rows").click()
    page.get_by_label("Keep together by").select_option("store")
    assert stored()["split"]["group"] == "store"
    page.get_by_label("Way of splitting").select_option("random")
    assert stored()["split"]["method"] == "random"
    page.get_by_label("Test on the latest by").select_option("load")
    assert stored()["split"]["time"] == "load"

    page.get_by_label("Way of splitting").select_option("random")
    (few := tmp_path / "few.csv").write_text("\n".join(shifts_csv.read_text().splitlines()[:31]))
    page.get_by_label("Validation file").set_input_files(few)
    expect(page.get_by_text("Table of 270 rows")).to_be_visible()
    button(page, "Remove the validation file").click()
    expect(page.get_by_text("Table of 240 rows")).to_be_visible()
    assert page.errors == []


def test_errors_appear_beside_their_fields(page, embedded, iris_csv, tmp_path):
    page.goto(f"{embedded.url}/#/new")
    (empty := tmp_path / "empty.csv").touch()
    page.get_by_label("Data file").set_input_files(empty)
    expect(page.get_by_role("region", name="1. Data").get_by_role("alert")).to_contain_text("empty")
    expect(button(page, "Start the job")).to_be_disabled()

    earlier = embedded.upload(iris_csv, target="species")["id"]
    page.reload()
    page.get_by_label("an earlier upload").select_option(earlier)
    expect(page.get_by_role("row", name="species")).to_contain_text("Target")
    page.get_by_text("Full config").click()
    seconds, config = page.get_by_label("Time budget in seconds"), page.get_by_label("JSON settings")
    config.fill("{")
    button(page, "Start the job").click()
    expect(config).to_have_accessible_description(re.compile("not JSON"))
    seconds.fill("0")
    config.fill('{"training": {"epochs": -1}}')
    button(page, "Start the job").click()
    expect(seconds).to_have_accessible_description(re.compile("greater than or equal to 1"))
    expect(config).to_have_accessible_description(re.compile(r"training\.epochs"))
    seconds.fill("30")
    config.fill("[POPULATION]\nbp_pop_size = many")
    button(page, "Start the job").click()
    expect(config).to_have_accessible_description(re.compile("bp_pop_size"))


def test_every_view_has_a_url_and_fits_a_phone(page, embedded, finished):
    page.set_viewport_size({"width": 360, "height": 740})
    others = ("", "new", f"compare?jobs={finished.id}")
    for url in [f"{finished.url}/{tab}" for tab in TABS] + [f"{embedded.url}/#/{each}" for each in others]:
        page.goto("about:blank")
        page.goto(url)
        settled(page)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, url
        assert page.locator("main img, [role=alert]").count() == 0, url
    expect(page.get_by_role("link", name=finished.name)).to_be_visible()
    assert page.errors == []


def test_the_candidate_table_sorts_pages_filters_and_exports(page, embedded, finished, tmp_path):
    def listed(**query):
        return [str(c["number"]) for c in embedded.items(f"/v1/jobs/{finished.id}/candidates", **query)]

    page.goto(f"{finished.url}/candidates")
    shown = page.get_by_role("region", name="Candidate table").get_by_role("link")
    expect(shown).to_have_text(listed(sort="fitness")[:25])
    button(page, "Parameters").press("Enter")
    expect(shown).to_have_text(listed(sort="parameters")[:25])
    button(page, "Next").press("Enter")
    expect(shown).to_have_text(listed(sort="parameters")[25:])
    page.get_by_label("Generation").fill("1")
    page.reload()
    expect(shown).to_have_text(expected := listed(sort="parameters", generation=1))
    with download(page, "Export CSV", tmp_path).open() as file:
        assert [row["number"] for row in csv.DictReader(file)] == expected


def test_the_front_and_the_species_agree_with_the_api(page, embedded, finished):
    page.goto(f"{finished.url}/pareto")
    front = [str(each["number"]) for each in embedded.items(f"/v1/jobs/{finished.id}/pareto")]
    expect(page.get_by_role("region", name="Candidates on the front").get_by_role("link")).to_have_text(front)

    page.get_by_role("link", name="Species").click()
    page.get_by_role("slider").press("Home")
    expect(page).to_have_url(f"{finished.url}/species?generation=0")
    species = embedded.items(f"/v1/jobs/{finished.id}/species", generation=0)
    sizes = [
        str(each["size"]) for kind in ("module", "blueprint") for each in species if each["kind"] == kind
    ]
    expect(page.locator("td:nth-last-child(2)")).to_have_text(sizes)


def test_a_job_whose_candidates_all_failed_says_why(page, embedded):
    limited = {"limits": {"parameters": 1}, "budget": {"generations": 1}}
    page.goto(f"{embedded.url}/#/jobs/{embedded.submit({'dataset': 'iris'} | SMALL | limited)}")
    expect(page.get_by_role("alert")).to_contain_text("All candidates failed")
    page.get_by_role("link", name="See why each failed").click()
    expect(page.get_by_role("cell", name="Too large")).to_have_count(3)
    page.get_by_role("link", name="1", exact=True).click()
    expect(page.get_by_text("No training has ended")).to_be_visible()
    assert page.errors == []


def test_the_printed_link_signs_in_and_the_page_outlives_a_restart(blank, tmp_path):
    page, urls = blank, []
    page.on("request", lambda request: urls.append(request.url))
    with Service(tmp_path, workers=0) as service:
        link, token = until(lambda: re.search(r"http\S+#token=(\S+)", service.log.read_text())).group(0, 1)
        page.goto(link)
        expect(page.get_by_text("No jobs yet")).to_be_visible()
        assert token not in page.url

        job_id = service.submit({"dataset": "iris"})
        page.get_by_role("link", name="iris").click()
        expect(page.get_by_text("worker is running")).to_be_visible()
        service.kill()
        expect(page.get_by_text("Connection lost")).to_be_visible()
        service.start()
        service.call("POST", f"/v1/jobs/{job_id}/cancel")
        expect(button(page, "Resume")).to_be_visible()
        expect(page.get_by_text("Connection lost")).to_be_hidden()

        key = json.loads(page.evaluate("localStorage['neatwork.session']"))["key"]
        with page.expect_response("**/sign-in"):
            button(page, "Sign out").click()
        assert service.http.get("/v1/jobs", headers={"Authorization": f"Bearer {key}"}).status_code == 401
        page.goto(link)
        expect(page.get_by_role("alert")).to_contain_text("used up")
        assert all(url.startswith(service.url) for url in urls)
        assert key not in service.log.read_text() + "".join(urls)


def test_several_targets_and_weights_are_chosen_and_answered_on_the_page(page, embedded, iris_csv):
    page.goto(f"{embedded.url}/#/new")
    page.get_by_label("Data file").set_input_files(iris_csv)
    page.get_by_label("Column to predict").select_option("species")
    page.get_by_text("Predict several columns").click()
    page.get_by_label("Also predict").select_option("petal width (cm)")
    page.get_by_label("Sample weights").select_option("sepal width (cm)")
    expect(page.get_by_role("row", name="sepal width (cm)")).to_contain_text("Weight")
    expect(page.get_by_text("multitarget")).to_be_visible()
    page.get_by_label("Time budget in seconds").fill("")
    page.get_by_text("Full config").click()
    page.get_by_label("JSON settings").fill(json.dumps(SMALL | {"budget": {"generations": 1}}))
    button(page, "Start the job").click()
    page.get_by_role("link", name="Result").click()
    expect(page.get_by_role("region", name="Scores of each target")).to_contain_text("petal width (cm)")
    page.get_by_label("Target to show").select_option(label="petal width (cm)")
    expect(page.get_by_role("img", name="Residuals")).to_be_visible()
    button(page, "Predict").click()
    expect(page.locator(".answer")).to_contain_text(["species", "petal width (cm)"])
    assert page.errors == []
