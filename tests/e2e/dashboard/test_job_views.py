"""A job's search: its charts, its candidates and their ancestors."""

import csv
import json

from playwright.sync_api import expect

from tests.support import callers
from tests.support.browser import in_chart, plotted
from tests.support.dashboard import (
    MARKUP,
    SMALL,
    button,
    confirm,
    download,
    fits_a_phone,
    ran,
    region,
    snippet,
)

TABS = (
    "overview",
    "species",
    "pareto",
    "candidates",
    "candidates/1",
    "modules/1",
    "result",
    "explain",
    "settings",
)


def test_every_view_has_a_url_and_fits_a_phone(page, embedded, finished, shifts):
    others = (
        "",
        "new",
        "datasets",
        f"datasets/{shifts['dataset']}",
        f"retrain/{shifts['id']}",
        f"compare?jobs={finished.id}",
    )
    for url in [f"{finished.url}/{tab}" for tab in TABS] + [f"{embedded.url}/#/{each}" for each in others]:
        fits_a_phone(page, url)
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


def test_a_filter_that_is_no_number_says_so_in_plain_words(page, finished):
    page.goto(f"{finished.url}/candidates")
    for label, typed, cause in (
        ("Generation", "-1", "The least is 0."),
        ("Fitness from", "0,5", "Type a number, such as 30 or 0.5."),
    ):
        page.get_by_label(label).fill(typed)
        expect(page.get_by_label(label)).to_have_accessible_description(cause)
    expect(region(page, "Candidate table").get_by_role("link")).to_have_count(25)
    assert page.errors == []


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


def test_the_best_dot_of_a_generation_opens_its_candidate_and_the_winner_is_marked(page, embedded, finished):
    page.goto(finished.url)
    chart, winner = "Fitness by generation", finished.best["id"].rpartition("c")[2]
    assert in_chart(
        page, chart, "chart.data.datasets.find((each) => each.label === 'Winner').data[0].number"
    ) == int(winner)
    dot = in_chart(page, chart, "chart.getDatasetMeta(0).data[1].getProps(['x', 'y'], true)")
    page.get_by_role("img", name=chart).click(position=dot)
    best = embedded.items(f"/v1/jobs/{finished.id}/candidates", generation=1, sort="fitness")[0]
    expect(page).to_have_url(f"{finished.url}/candidates/{best['number']}")

    page.get_by_role("link", name="Candidates").click()
    expect(page.get_by_role("row", name="Winner").get_by_role("link")).to_have_text(winner)


def test_species_parents_and_ancestors_are_links(page, embedded, finished):
    path = f"/v1/jobs/{finished.id}"
    lineages = (
        (c["number"], embedded.call("GET", f"{path}/candidates/{c['id']}/ancestry")["blueprint"]["members"])
        for c in embedded.items(f"{path}/candidates", generation=1)
    )
    number, (_, parent, *_) = next(each for each in lineages if len(each[1]) > 1)
    name = f"Blueprint {parent['id'].rpartition('b')[2]}"
    page.goto(f"{finished.url}/candidates/{number}")
    region(page, "Ancestry").get_by_role("link", name=name, exact=True).first.click()
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    expect(region(page, "Genes")).to_contain_text(f"optimizer{parent['genes']['optimizer']}")
    page.get_by_role("link", name=f"species {parent['species']}", exact=True).click()
    expect(page.locator("tr[aria-current] td").first).to_have_text(str(parent["species"]))
    assert page.errors == []


def test_a_candidate_is_trained_in_full_for_the_time_given(page, embedded, finished):
    page.goto(f"{finished.url}/candidates/1")
    button(page, "Train in full").click()
    page.get_by_role("dialog").get_by_label("Time budget in seconds").fill("2")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="candidate 1", level=1)).to_be_visible()
    job_id = page.url.rpartition("/")[2]
    assert embedded.job(job_id)["budget"]["seconds"] == 2
    embedded.http.delete(f"/v1/jobs/{job_id}")


def test_an_external_job_is_joined_cancelled_resumed_and_its_best_genome_downloaded(page, embedded, tmp_path):
    job_id = embedded.submit(callers.SMALL | {"budget": {"candidates": 3}})
    page.goto(url := f"{embedded.url}/#/jobs/{job_id}")
    expect(page.get_by_text("Waiting for the first score from a caller")).to_be_visible()
    page.get_by_role("link", name="How to join").click()
    asking, telling = snippet(page, "HTTP").split("\n\n")
    (offer,) = json.loads(ran(asking, tmp_path, embedded, shell=True))["items"]
    expect(page.get_by_text("Under way")).to_be_visible()
    assert json.loads(ran(telling.replace("THE ID", offer["id"]), tmp_path, embedded, shell=True))["counted"]
    callers.tell(embedded, job_id, *callers.ask(embedded, job_id), error=f"\x1b[1mNo\x1b[0m {MARKUP}")

    page.get_by_role("link", name="Overview").click()
    assert plotted(page, "Fitness by generation") == 1
    assert in_chart(page, "Fitness by generation", "chart.scales.x.ticks.map((each) => each.label)") == ["0"]
    page.get_by_role("link", name="Candidates").click()
    expect(page.get_by_role("cell", name="Error.")).to_have_text(f"Error. No {MARKUP}")
    confirm(page, "Cancel job")
    confirm(page, "Resume")
    page.get_by_role("link", name="Callers").click()
    expect(button(page, "Cancel job")).to_be_visible()
    assert ran(snippet(page, "Python"), tmp_path, embedded).strip() == "0.5"
    expect(page.get_by_text("Tried its candidates")).to_be_visible()

    page.get_by_role("link", name="Result").click()
    best = json.loads(download(page, "Download the genome", tmp_path).read_text())
    assert (best["candidate"], best["fitness"]) == (offer["candidate"], 0.5)
    assert f"{offer['parameters']:,}" in ran(page.locator(".code pre").inner_text(), tmp_path)
    for tab in ("overview", "species", "pareto", "candidates/1", "result", "callers", "settings"):
        fits_a_phone(page, f"{url}/{tab}")
    assert page.errors == []


def test_the_page_notices_that_an_ended_job_was_resumed_elsewhere(page, embedded):
    job_id = embedded.submit(callers.SMALL | {"budget": {"candidates": 3}})
    embedded.call("POST", f"/v1/jobs/{job_id}/cancel")
    page.goto(f"{embedded.url}/#/jobs/{job_id}")
    expect(button(page, "Resume")).to_be_visible()
    embedded.call("POST", f"/v1/jobs/{job_id}/resume")
    expect(button(page, "Cancel job")).to_be_visible()
    embedded.http.delete(f"/v1/jobs/{job_id}")
    expect(page.get_by_text("This job was deleted")).to_be_visible()
