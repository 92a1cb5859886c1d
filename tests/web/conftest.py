"""Headless Chromium, and pages that fail their test if they throw, break their policy or call another origin."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import program

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
PATIENCE_MS = 20_000


# Not for the session: while Playwright runs, its event loop is in the way of any other.
@pytest.fixture(scope="package")
def browser():
    path = program(next(filter(shutil.which, BROWSERS), BROWSERS[0]))
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path, args=["--disable-quic", "--no-proxy-server"])
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """`visit(root, path)` opens a page in a new profile. All that it requests must lie under `root`."""
    contexts, faults = [], []

    def open_page(root, path="/", **options):
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options)
        context.set_default_timeout(PATIENCE_MS)
        contexts.append(context)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: is_fault(message) and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(root + "/") or faults.append(request.url))
        page.goto(root + path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def is_fault(message):
    """Chromium also logs each of the API's refusals, which tests ask for."""
    is_refusal = message.text.startswith("Failed to load resource") and "/static/" not in message.location["url"]
    return message.type == "error" and not is_refusal


@pytest.fixture
def page(visit, server):
    return visit(server.url)
