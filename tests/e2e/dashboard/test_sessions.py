"""Signing in and out, and what a key may do."""

import json
import re

from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.dashboard import (
    button,
    fits_a_phone,
    new_key,
)
from tests.support.service import Service, until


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


def test_signing_out_while_offline_says_so_and_ends_the_session_later(page, embedded):
    def is_valid():
        return embedded.http.get("/v1/jobs", headers={"Authorization": f"Bearer {key}"}).is_success

    key = json.loads(page.evaluate("localStorage['neatwork.session']"))["key"]
    page.context.set_offline(True)
    button(page, "Sign out").click()
    expect(warning := page.get_by_text("The session stays valid until")).to_be_visible()
    assert is_valid()
    assert key not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    page.context.set_offline(False)
    expect(warning).to_be_hidden()
    assert not is_valid()


def test_a_read_only_key_sees_everything_and_is_offered_no_change(blank, embedded, shifts):
    sign_in(page := blank, embedded.url, new_key(embedded, "dashboard-wall", "--read-only"))
    expect(page.get_by_role("banner")).to_contain_text("operator (read-only)")
    job = f"jobs/{shifts['id']}"
    changes = re.compile("^(New job|Upload|Resume|Retrain|Delete|Train in full|Predict$|Start)")
    for view in (
        "",
        "datasets",
        f"datasets/{shifts['dataset']}",
        f"{job}/candidates/1",
        f"{job}/explain",
        f"{job}/result",
    ):
        fits_a_phone(page, f"{embedded.url}/#/{view}")
        expect(page.locator("a, button", has_text=changes)).to_have_count(0)
    expect(button(page, "Download Keras")).to_be_visible()
    for view in ("new", f"retrain/{shifts['id']}"):
        page.goto(f"{embedded.url}/#/{view}")
        expect(page.get_by_text("This key is read-only")).to_be_visible()
        expect(page.locator("input")).to_have_count(0)
    assert page.errors == []
