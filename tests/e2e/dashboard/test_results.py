"""A delivered model: its scores, its explanation, its form and its code."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.app.cli.later_models import a_later_model
from tests.support import graphs
from tests.support.browser import in_chart, plotted
from tests.support.commands import TINY_SEARCH
from tests.support.dashboard import MARKUP, SMALL, button, download, fits_a_phone, ran, region, snippet
from tests.support.reviews import reviews
from tests.support.tables import saved


@pytest.fixture(scope="module")
def prices(embedded, tmp_path_factory):
    """In a file with decimal commas, and far above 100,000."""

    def row(n):
        price = 500_000 + n % 40 * 9001 + (n % 3 > 0) * 40_000 + n * 37 % 1000
        return f"{n % 40 + 20},5;{'ab'[n % 3 > 0]};2024-{n * 5 % 12 + 1:02}-15;{price}"

    rows = map(row, range(200))
    path = saved(tmp_path_factory.mktemp("prices") / "prices.csv", "\n".join(["area;plan;sold;price", *rows]))
    dataset = embedded.upload(path, split="random")["id"]
    return embedded.run(TINY_SEARCH | {"dataset": dataset, "budget": {"candidates": 1}})


def predicted(service, job, row, **options):
    return service.call("POST", f"/v1/jobs/{job['id']}/predict", json={"inputs": [row]} | options)


def test_the_result_shows_each_model_and_what_its_score_holds_for(page, embedded, shifts):
    split = {"method": "random", "reason": f"Because {MARKUP}.", "entity": "store"}
    result = {"split": split, "test_interval": [0.1, 0.9], "test_new_groups": 0.0456, "threshold": 0.25}
    with a_later_model(embedded, shifts, result, {"decision_weights": [1, 3]}) as later:
        page.goto(f"{embedded.url}/#/jobs/{shifts['id']}/result")
        expect(page.get_by_text(re.compile("'fine'.* all but gives the target away"))).to_be_visible()
        expect(page.get_by_text("The newest model did no better")).to_be_visible()
        assert "decision weights" not in snippet(page, "Keras")

        page.get_by_label("Model to show").select_option(later)
        scores = region(page, "Scores")
        expect(scores.get_by_role("row", name="known values of store")).to_contain_text(
            "0.1000 to 0.90000.1230"
        )
        expect(scores.get_by_role("row", name="new values of store")).to_contain_text("0.0456")
        for phrase in (split["reason"], "no better than guessing"):
            expect(scores).to_contain_text(phrase)
        expect(region(page, "Decision threshold")).to_contain_text("It is 0.25.")
        assert "decision weights, [1, 3]" in snippet(page, "Keras")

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
    assert "ngrams" in (code := snippet(page, "ONNX"))
    assert re.match(r"\[\[0\.\d+ +0\.\d+ *]]", ran(code, tmp_path))
    assert page.errors == []


def test_the_code_gives_codes_and_values_in_two_parts(page):
    inputs = [
        {"name": "store", "column": "store", "dtype": "float64", "shape": [], "vocabulary": [17, 18]},
        {"name": "stamp", "column": "stamp", "dtype": "float64", "shape": [2]},
    ]
    description = {"kind": "table", "inputs": inputs, "output": "value", "custom_layers": []}
    write = "async (given) => (await import('/static/views/result/snippets.js')).snippets('job', given).ONNX"
    code, names = page.evaluate(write, {"description": description, "example": {}}), {}
    exec(re.sub(r".*(onnxruntime|model\.run).*", "", code), names)
    assert {name: x.tolist() for name, x in names["inputs"].items()} == {"store": [17], "stamp": [[0, 0]]}
    assert names["in_parts"]([2**30 + 1]).tolist() == [[2**30, 1]]


def test_the_threshold_drives_its_figures_the_form_and_the_code(page, embedded, shifts, tmp_path):
    page.goto(f"{embedded.url}/#/jobs/{shifts['id']}/result")
    result, explanation = shifts["result"], embedded.call("GET", f"/v1/jobs/{shifts['id']}/model/explanation")
    expect(page.get_by_role("row", name="plain linear model")).to_contain_text(
        f"{result['baselines']['linear']:.4f}"
    )
    early = region(page, "Scores of each class").get_by_role("row", name="early").get_by_role("cell")
    expect(early).to_have_text(["early", "100%", "100%", str(result["classes"][0]["rows"])])
    button(page, "Predict").click()
    expect(page.locator(".answer strong")).to_have_text("early")

    page.get_by_role("slider").press("Home")
    lowest = explanation["thresholds"][0]
    expect(region(page, "Decision threshold")).to_contain_text(
        f"False positives{lowest['false_positives']}True"
    )
    assert f"threshold={lowest['threshold']})" in snippet(page, "Python")

    page.goto(f"{embedded.url}/#/jobs/{shifts['id']}/result?threshold=0")
    expect(page.locator(".answer strong")).to_have_text("late")
    assert json.loads(ran(snippet(page, "HTTP"), tmp_path, embedded, shell=True))["predictions"] == ["late"]
    download(page, "Download ONNX", tmp_path)
    assert ran(snippet(page, "ONNX"), tmp_path).strip() == "['late']"
    download(page, "Download Keras", tmp_path)
    assert ran(snippet(page, "Python"), tmp_path).split()[1] == "late"
    page.get_by_role("button", name="Back to").click()
    expect(page.locator(".answer strong")).to_have_text("early")
    assert page.errors == []


@pytest.mark.parametrize("name", ["shifts", "prices"])
def test_the_explanation_is_drawn_as_the_api_gives_it(page, embedded, name, request):
    job = request.getfixturevalue(name)
    fits_a_phone(page, f"{embedded.url}/#/jobs/{job['id']}/explain")
    explanation = embedded.call("GET", f"/v1/jobs/{job['id']}/model/explanation")
    bars = page.get_by_role("list", name="Columns by importance").locator("li > :first-child")
    expect(bars).to_have_text([each["column"] for each in explanation["importance"]])
    expect(region(page, "What the search bought")).to_contain_text(
        f"linear model{explanation['baselines']['linear']:.4f}"
    )
    assert explanation["effects"]
    for effect in explanation["effects"]:
        chart = f"Effect of {effect['column']}"
        inside = "chart.getDatasetMeta(0).data.filter((point) => chart.isPointInArea(point)).length"
        assert in_chart(page, chart, inside) == len(effect["values"]), chart
        if effect["type"] == "category":
            assert in_chart(page, chart, "chart.scales.y.ticks.map((each) => each.label)") == list(
                map(str, effect["values"])
            )
    if name == "shifts":
        assert plotted(page, "Calibration", "This model") == len(explanation["calibration"])
    assert page.errors == []


def test_a_number_is_read_as_typed_and_answered_in_full_with_its_interval_and_causes(page, embedded, prices):
    page.goto(f"{embedded.url}/#/jobs/{prices['id']}/result")
    expect(region(page, "Residuals")).to_contain_text("90% intervals hold the true value")
    expect(area := page.get_by_label("area")).to_have_value("20,5")
    area.fill("41,5")
    button(page, "Predict").click()
    reply = predicted(embedded, prices, {"area": 41.5, "plan": "a", "sold": "2024-01-15"}, explain=True)
    expect(page.locator(".answer strong")).to_have_text(f"{reply['predictions'][0]:,.0f}")
    expect(page.locator(".answer")).to_contain_text(
        "90% interval: {:,.0f} to {:,.0f}".format(*reply["intervals"][0])
    )
    leading = reply["contributions"][0][0]
    causes = page.get_by_role("list", name="Columns that moved").get_by_role("listitem")
    expect(causes.first).to_have_text(f"{leading['column']} {leading['value']}{leading['effect']:+,.0f}")

    area.fill("lots")
    expect(page.locator(".answer")).to_have_count(0)
    button(page, "Predict").click()
    expect(area).to_have_accessible_description(re.compile("not a number"))


def test_a_comma_in_a_number_is_a_decimal_mark_where_it_can_be_nothing_else(page, embedded, shifts):
    page.goto(f"{embedded.url}/#/jobs/{shifts['id']}/result")
    page.get_by_label("load", exact=True).fill("21,5")
    button(page, "Predict").click()
    expect(page.get_by_role("list", name="Columns that moved")).to_contain_text("load 21.5")


def test_the_code_for_a_vector_posts_the_example_that_the_form_shows(page, embedded, finished, tmp_path):
    page.goto(f"{finished.url}/result")
    button(page, "Predict").click()
    (answer,) = json.loads(ran(snippet(page, "HTTP"), tmp_path, embedded, shell=True))["predictions"]
    assert float(page.locator(".answer strong").inner_text()) == pytest.approx(answer, rel=1e-4)


def test_a_graph_job_shows_its_layers_and_answers_for_each_node(page, embedded, tmp_path):
    dataset = embedded.upload(graphs.zipped(tmp_path / "followers.zip", graphs.follower_tables()))["id"]
    job = embedded.run({"dataset": dataset, "budget": {"candidates": 1}, "training": {"epochs": 2}})
    page.goto(f"{embedded.url}/#/jobs/{job['id']}/candidates/1")
    expect(page.locator(".node", has_text="ResGatedGraphConv").first).to_contain_text("Dense")
    page.get_by_text(re.compile(r"All \d+ layers")).click()
    expect(region(page, "Layers")).not_to_contain_text(re.compile("ZerosLike|GetItem"))

    page.get_by_role("link", name="Explain").click()
    expect(page.get_by_role("list", name="Columns by importance")).to_contain_text("team")
    page.get_by_role("link", name="Result").click()
    button(page, "Predict").click()
    answers = json.loads(ran(snippet(page, "HTTP"), tmp_path, embedded, shell=True))["predictions"]
    expect(page.locator(".answer")).to_have_text(f"For each node, in order {'; '.join(answers)}")
    assert page.errors == []


def test_a_whole_file_is_answered_downloaded_and_deleted(page, embedded, shifts, shifts_csv, tmp_path):
    page.goto(f"{embedded.url}/#/jobs/{shifts['id']}/result")
    card = region(page, "Answer a whole file")
    content = shifts_csv.read_text().replace("s3,", f"{MARKUP.replace(',', '')},").encode()
    card.get_by_label("File of inputs").set_input_files(
        {"name": "new.csv", "mimeType": "text/csv", "buffer": content}
    )
    button(card, "Upload and answer").click()
    expect(card).to_contain_text("240 answers")
    card.get_by_text("1 warning").click()
    expect(card.locator(".warning")).to_contain_text("store, in 24 rows")
    header, *rows = download(page, "Download CSV", tmp_path).read_text().splitlines()
    assert (header, len(rows)) == ("prediction,probability_early,probability_late", 240)
    button(card, "Delete").click()
    expect(card.get_by_role("group", name="new.csv")).to_have_count(0)
    assert page.errors == [] and card.locator("img").count() == 0
