"""The system's Chromium, driven by Playwright."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium")
PATIENCE_MS = 120_000


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


def new_page(browser, **options):
    """A page with an empty cache and storage. Its console errors gather in `page.errors`."""
    page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}} | options)
    page.set_default_timeout(PATIENCE_MS)
    page.errors = []
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    return page


def sign_in(page, url, key):
    page.goto(url)
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Sign out").wait_for()


def plotted(page, chart, label="Candidate"):
    """How many points one of a chart's data sets has, once that is drawn."""
    canvas = page.get_by_role("img", name=chart)
    count = """(canvas, label) => new Promise(function look(found) {
        const set = Chart.getChart(canvas)?.data.datasets.find((each) => each.label === label);
        requestAnimationFrame(() => (set ? found(set.data.length) : look(found)));
    })"""
    return canvas.evaluate(count, label)
