"""Steps that the dashboard's tests share."""

import json
import subprocess
import sys

from playwright.sync_api import expect

from tests.support.service import NEATWORK

MARKUP = "<img src=x onerror=alert(1)>"
SMALL = {"population": {"blueprints": 3, "modules": 6, "genomes_per_blueprint": 1}, "training": {"epochs": 2}}
PHONE = {"width": 360, "height": 740}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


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


def fits_a_phone(page, url):
    """Opens the URL afresh. Markup in users' text would show as an image."""
    page.set_viewport_size(PHONE)
    page.goto("about:blank")
    page.goto(url)
    settled(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], url
    assert page.locator("main img, [role=alert]").count() == 0, url


def upload(page, service, path, view="new"):
    page.goto(f"{service.url}/#/{view}")
    page.get_by_label("Data file").set_input_files(path)


def start_job(page, service, config):
    """Returns the job, once the page has gone on to it."""
    page.get_by_text("Full config").click()
    page.get_by_label("JSON settings").fill(json.dumps(config))
    button(page, "Start the job").click()
    page.get_by_role("navigation", name="Views of the job").wait_for()
    return service.job(page.url.rpartition("/")[2])


def snippet(page, language):
    button(page, language).click()
    expect(button(page, language)).to_have_attribute("aria-pressed", "true")
    return page.locator(".code pre").inner_text()


def ran(code, folder, service=None, shell=False):
    """What a snippet prints."""
    command = ["bash" if shell else sys.executable, "-c", code]
    done = subprocess.run(
        command, cwd=folder, env=service and service.environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def new_key(service, *arguments):
    command = [*NEATWORK, "keys", "create", *arguments]
    return subprocess.check_output(command, env=service.environment, text=True).strip()


def fail_next(page, method, path, arrives=False):
    """The page's next such request gets no reply. With `arrives`, the service does get it."""
    script = """([method, path, arrives]) => {
        const real = window.fetch;
        window.fetch = async (url, request) => {
            if (request.method !== method || url !== path) return real(url, request);
            window.fetch = real;
            if (arrives) await real(url, request);
            throw new TypeError("Failed to fetch");
        };
    }"""
    page.evaluate(script, [method, path, arrives])
