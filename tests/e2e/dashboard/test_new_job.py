"""The form for a new job."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support import graphs, pictures
from tests.support.browser import sign_in
from tests.support.commands import TINY_SEARCH
from tests.support.dashboard import MARKUP, button, fail_next, start_job, upload
from tests.support.service import KEY, until
from tests.support.tables import saved, table

ONE = TINY_SEARCH | {"budget": {"candidates": 1}}


def stored(page, service):
    """The upload that the form would start a job on."""
    expect(button(page, "Start the job")).to_be_enabled()
    return service.items("/v1/datasets")[0]


def test_the_split_of_an_upload_is_shown_and_chosen(page, embedded, shifts_csv, tmp_path):
    upload(page, embedded, shifts_csv)
    expect(page.get_by_label("Type of start")).to_have_value("time")
    page.get_by_text("Choose the validation and test rows").click()
    page.get_by_label("Keep together by").select_option("store")
    assert stored(page, embedded)["split"]["group"] == "store"
    expect(page.get_by_text("stay in one split, as Keep together by says")).to_be_visible()
    page.get_by_label("Way of splitting").select_option("random")
    assert stored(page, embedded)["split"]["method"] == "random"
    page.get_by_label("Order by").select_option("load")
    assert stored(page, embedded)["split"]["time"] == "load"

    page.get_by_label("Way of splitting").select_option("random")
    (few := tmp_path / "few.csv").write_text("\n".join(shifts_csv.read_text().splitlines()[:31]))
    page.get_by_label("Validation file").set_input_files(few)
    expect(page.get_by_text("270 rows ·")).to_be_visible()
    button(page, "Remove the validation file").click()
    expect(page.get_by_text("240 rows ·")).to_be_visible()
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
    for written, cause in (("{", "not JSON"), ("[1]", "one object"), ('"seed": 1}', "not JSON")):
        config.fill(written)
        button(page, "Start the job").click()
        expect(config).to_have_accessible_description(re.compile(cause))
    seconds.fill("0")
    config.fill('{"training": {"epochs": -1}}')
    button(page, "Start the job").click()
    expect(seconds).to_have_accessible_description(re.compile("The least is 1"))
    seconds.fill("1e")
    button(page, "Start the job").click()
    expect(seconds).to_have_accessible_description(re.compile("Type a number"))
    seconds.fill("30")
    button(page, "Start the job").click()
    expect(config).to_have_accessible_description(re.compile(r"training\.epochs"))
    config.fill("[POPULATION]\nbp_pop_size = many")
    button(page, "Start the job").click()
    expect(config).to_have_accessible_description(re.compile("bp_pop_size"))


def test_a_column_with_a_stray_word_gets_a_type_or_is_left_out(page, embedded, tmp_path):
    def with_a_word(n):
        return "many" if n == 5 else n * 7 % 23 + 0.5

    quoted = f'it\'s\u00a0"{MARKUP}"'
    upload(page, embedded, saved(tmp_path / "stray.csv", table(age=with_a_word, **{quoted: with_a_word})))
    trouble = page.get_by_role("alert")
    expect(trouble).to_contain_text("name the column in Read as")
    trouble.get_by_label("Type of age").select_option("number")
    expect(trouble).to_contain_text(MARKUP)
    button(page, "Leave the column out").click()
    columns = embedded.call("GET", f"/v1/datasets/{stored(page, embedded)['id']}")["columns"]
    assert [(each["type"], each["missing"], each["used"]) for each in columns][1] == ("number", 1, True)
    assert columns[2]["reason"] == "ignored"


def test_a_correction_that_fails_comes_into_view_and_can_be_retried_or_undone(
    page, embedded, shifts_csv, tmp_path
):
    page.set_viewport_size({"width": 800, "height": 400})
    upload(page, embedded, shifts_csv)
    stored(page, embedded)
    fail_next(page, "POST", "v1/datasets")
    page.get_by_label("Use fine").uncheck()
    expect(page.get_by_role("alert")).to_be_in_viewport()
    button(page, "Try again").click()
    assert stored(page, embedded)["shape"] == [3]

    page.get_by_text("Choose the validation and test rows").click()
    wrong = saved(tmp_path / "wrong.csv", table())
    for way_back in ("Undo this change", "Remove the test file"):
        page.get_by_label("Test file").set_input_files(wrong)
        expect(page.get_by_role("alert")).to_contain_text("Test file: ")
        expect(page.get_by_role("alert")).to_be_in_viewport()
        button(page, way_back).click()
        last = stored(page, embedded)
        assert (last["shape"], last["test_rows"]) == ([3], 0)

    button(page, "Remove the file").click()
    expect(button(page, "Start the job")).to_be_disabled()
    until(lambda: last not in embedded.items("/v1/datasets"))


def test_starting_again_after_a_lost_reply_makes_no_second_job(page, embedded):
    page.goto(f"{embedded.url}/#/new?dataset=iris")
    page.get_by_text("Full config").click()
    page.get_by_label("JSON settings").fill(json.dumps(ONE | {"name": "only once"}))
    fail_next(page, "POST", "v1/jobs", arrives=True)
    button(page, "Start the job").click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.reload()
    button(page, "Start the job").click()
    expect(page.get_by_role("heading", name="only once")).to_be_visible()
    assert len(embedded.items("/v1/jobs", name="only once")) == 1
    page.get_by_role("navigation").get_by_role("link", name="New job").click()
    expect(page.get_by_label("JSON settings")).to_have_value("")


def test_the_form_is_kept_when_the_user_leaves_and_when_the_session_ends(page, embedded, shifts_csv):
    def is_kept():
        expect(page.get_by_label("Name", exact=True)).to_have_value("kept")
        expect(page.get_by_text("240 rows ·")).to_be_visible()

    upload(page, embedded, shifts_csv)
    page.get_by_label("Name", exact=True).fill("kept")
    page.get_by_role("link", name="Jobs").click()
    page.get_by_role("navigation").get_by_role("link", name="New job").click()
    is_kept()

    key = json.loads(page.evaluate("localStorage['neatwork.session']"))["key"]
    embedded.http.delete("/sign-in", headers={"Authorization": f"Bearer {key}"})
    page.get_by_label("Use fine").click()
    expect(page.get_by_text("Your session has expired or was revoked")).to_be_visible()
    page.get_by_label("API key").fill(KEY)
    button(page, "Sign in").click()
    is_kept()
    button(page, "Try again").click()
    assert stored(page, embedded)["shape"] == [3]
    page.reload()
    is_kept()

    button(page, "Sign out").click()
    sign_in(page, f"{embedded.url}/#/new", KEY)
    expect(page.get_by_label("Name", exact=True)).to_have_value("")


def test_an_upload_that_was_left_behind_is_not_deleted_for_the_next(page, embedded, shifts_csv, iris_csv):
    upload(page, embedded, shifts_csv)
    first = stored(page, embedded)
    page.get_by_role("link", name="Data sets").click()
    page.get_by_role("link", name="Upload for a new job").click()
    page.get_by_label("Data file").set_input_files(iris_csv)
    replaced = stored(page, embedded)
    page.get_by_label("Column to predict").select_option("species")
    until(lambda: replaced not in embedded.items("/v1/datasets"))
    assert first in embedded.items("/v1/datasets")


@pytest.mark.parametrize("part", ["tfne-state", "candidates/best/tfne-genotype"])
def test_a_tfne_backup_or_genotype_is_taken_as_a_config(page, embedded, finished, part):
    exported = embedded.call("GET", f"/v1/jobs/{finished.id}/{part}")
    page.goto(f"{embedded.url}/#/new?dataset=diabetes")
    job = start_job(page, embedded, exported)
    embedded.http.delete(f"/v1/jobs/{job['id']}")
    assert job["config"]["strategy"] == "classic"


def test_images_and_graphs_get_their_own_options_and_words(page, embedded, tmp_path):
    upload(page, embedded, saved(tmp_path / "photos.zip", pictures.zipped(pictures.class_folders())))
    expect(page.get_by_role("list", name="Classes").get_by_role("listitem")).to_have_text(
        ["blue (6 images)", "red (6 images)"]
    )
    page.get_by_text("Correct how the file is read").click()
    expect(page.get_by_label("Delimiter")).to_have_count(0)
    page.get_by_label("Image size").press("4")
    page.keyboard.press("Tab")
    expect(page.get_by_text(re.compile("shape 4.4.3"))).to_be_visible()

    upload(page, embedded, graphs.zipped(tmp_path / "rings.zip", graphs.rings_and_paths()))
    expect(page.get_by_text("If they are undirected, set Add reverse edges.")).to_be_visible()
    page.get_by_text("Correct how the file is read").click()
    expect(page.get_by_label(re.compile("Delimiter|Image size|Test file"))).to_have_count(0)
    page.get_by_label("Add reverse edges").select_option("true")
    assert stored(page, embedded)["graphs"]["add_reverse_edges"]
    assert page.errors == []
