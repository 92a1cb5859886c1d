"""The pages when the server is slow or away."""

import threading
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.server import wait_until
from tests.web.support import behind_proxy, boxes, enter, in_both_browsers, paste, wait_for_tokens

pytestmark = pytest.mark.slow


def is_veiled(page, figures):
    return page.locator(figures).evaluate("figures => getComputedStyle(figures, '::before').opacity") == "0.65"


@contextmanager
def holding(server, word):
    """A proxy's address, an event for when it holds a request that has the word, and one that lets them all go."""
    held, released = threading.Event(), threading.Event()

    def hold(path, body):
        if word in path + body.decode():
            held.set()
            released.wait(60)

    with behind_proxy(server.url, before=hold) as root:
        try:
            yield root, held, released
        finally:
            released.set()


@in_both_browsers
def test_a_hung_request_is_marked_gives_way_to_a_newer_one_and_times_out(visit, server):
    with holding(server, "hang") as (root, held, released):
        page = visit(root, "/#compare?tokenizers=gpt2")
        enter(page, "one")
        paste(page, "#text", "hang")
        assert held.wait(20)
        wait_until(lambda: is_veiled(page, "#cards") and is_veiled(page, "#text-costs .figures"))
        enter(page, "one two")
        assert boxes(page, "gpt2") == ["one", " two"]
        expect(page.locator("#text-costs tbody td").first).to_have_text("2")

        page.clock.install()
        held.clear()
        paste(page, "#text", "hang on now")
        assert held.wait(20)
        page.clock.run_for(16_000)
        expect(page.locator("#compare-problem")).to_contain_text("did not answer in 15 seconds")
        expect(page.locator("#cards")).to_have_attribute("data-stale", "failed")
        expect(page.locator("#text-costs")).not_to_contain_text("$")
        released.set()
        page.locator("#compare-problem").get_by_role("button", name="Try again").click()
        wait_for_tokens(page)
        assert boxes(page, "gpt2") == ["hang", " on", " now"]


def test_a_late_id_never_replaces_a_newer_search(visit, server):
    with holding(server, "offset=777") as (root, held, released):
        page = visit(root, "/#vocabulary")
        page.get_by_label("Go to id").fill("777")
        assert held.wait(20)
        with page.expect_event("requestfailed", lambda request: "offset=777" in request.url):
            page.get_by_label("Search").fill(" gazed")
        released.set()
        expect(page.locator("#matches")).to_have_text("1 to 1 of 1 token")


def test_no_old_answer_stays_under_an_error(visit, server):
    page = visit(server.url, "/#vocabulary")
    page.locator("#entries tr").first.wait_for()
    page.route("**/vocab?*", lambda route: route.abort())
    page.get_by_label("Search").fill(" gazed")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.locator("#entries")).to_be_hidden()
    page.unroute_all()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#entries tr")).to_have_count(1)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_long_text_is_sent_once_the_typing_pauses(page):
    enter(page, "word " * 3000)
    sent = []
    page.on("request", lambda request: "offsets" in (request.post_data or "") and sent.append(request))
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    for key in "abc":
        page.keyboard.press(key)
        page.clock.run_for(200)
    page.clock.resume()
    wait_for_tokens(page)
    assert [request.post_data_json["text"][-8:] for request in sent] == ["word abc"]
