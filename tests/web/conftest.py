"""Headless browsers, and pages that fail their test if they throw, break their policy or call another origin."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import program

PROGRAMS = {"chromium": ("chromium", "chromium-browser", "google-chrome"), "firefox": ("firefox-esr", "firefox")}
PATIENCE_MS = 20_000


# Not for the session: while Playwright runs, its event loop is in the way of any other.
@pytest.fixture(scope="package")
def playwright():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="package")
def chromium(playwright):
    with playwright.chromium.launch(
        executable_path=path_of("chromium"), args=["--disable-quic", "--no-proxy-server"]
    ) as launched:
        yield launched


@pytest.fixture(scope="package")
def firefox(playwright):
    """The system's own, over WebDriver BiDi, in place of Playwright's patched build."""
    preferences = {"dom.events.testing.asyncClipboard": True, "network.proxy.type": 0}
    with playwright.firefox.launch(
        channel="moz-firefox", executable_path=path_of("firefox"), firefox_user_prefs=preferences
    ) as launched:
        yield launched


def path_of(browser):
    return program(next(filter(shutil.which, PROGRAMS[browser]), PROGRAMS[browser][0]))


@pytest.fixture
def browser(request):
    """Chromium, unless the test is marked `in_both_browsers`."""
    return request.getfixturevalue(getattr(request, "param", "chromium"))


@pytest.fixture
def visit(browser):
    """`visit(root, path)` opens a page in a new profile. All that it requests must lie under `root`."""
    contexts, faults = [], []

    def open_page(root, path="/", **options):
        if browser.browser_type.name == "chromium":
            options["permissions"] = ["clipboard-read", "clipboard-write"]
        context = browser.new_context(**options)
        context.set_default_timeout(PATIENCE_MS)
        contexts.append(context)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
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
    return visit(server.url, "/#compare")
