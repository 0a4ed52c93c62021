"""The system's Chromium, or with TEST_BROWSER=firefox its Firefox, driven by Playwright."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

BROWSER = os.environ.get("TEST_BROWSER", "chromium")
MISSING = not shutil.which(BROWSER) and f"needs {BROWSER} on the PATH"
PATIENCE_MS = 120_000


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def firefox():
    """This channel drives an unpatched Firefox, over WebDriver BiDi."""
    with sync_playwright() as playwright:
        yield playwright.firefox.launch(channel="moz-firefox", executable_path=shutil.which("firefox"))


chosen_browser = {"chromium": chromium, "firefox": firefox}[BROWSER]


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


def in_chart(page, chart, expression):
    """The first value other than null of JavaScript about a Chart.js `chart`, once that is drawn."""
    look = f"""(canvas) => new Promise(function look(found) {{
        const chart = Chart.getChart(canvas);
        const value = chart && ({expression});
        requestAnimationFrame(() => (value == null ? look(found) : found(value)));
    }})"""
    return page.get_by_role("img", name=chart).evaluate(look)


def plotted(page, chart, label="Candidate"):
    """How many points one of a chart's data sets has."""
    return in_chart(page, chart, f"chart.data.datasets.find((each) => each.label === {label!r})?.data.length")
