"""What a reload, Back, a link and an example button keep."""

import pytest
from playwright.sync_api import expect

from tests.web.support import card, enter, in_both_browsers, open_view, paste

pytestmark = pytest.mark.slow

MINE = "My own\nsecret text"


@in_both_browsers
def test_text_survives_a_reload_another_page_and_the_examples(page):
    enter(page, MINE)
    editor, undo = page.locator("#text"), page.get_by_role("button", name="Bring back my text")
    page.reload()
    expect(editor).to_have_value(MINE)
    expect(editor).to_be_focused()
    open_view(page, "API")
    page.locator(".route").first.wait_for()
    open_view(page, "Compare")
    expect(editor).to_have_value(MINE)
    assert "secret" not in page.url

    for example in ("Code", "Emoji"):
        page.get_by_role("button", name=example).click()
    expect(editor).not_to_have_value(MINE)
    page.keyboard.press("ControlOrMeta+z")
    expect(editor).to_have_value(MINE)
    expect(undo).to_be_hidden()

    page.get_by_role("button", name="Numbers").click()
    enter(page, "A second text")
    page.reload()
    for text in (MINE, "A second text"):
        undo.click()
        expect(editor).to_have_value(text)


def test_a_text_that_cannot_be_stored_says_so(page):
    enter(page, "old")
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError') } }")
    paste(page, "#text", "new")
    expect(page.locator("#text-editor .warning")).to_be_visible()


@in_both_browsers
def test_back_and_reload_return_to_the_same_token_and_step(visit, server):
    page = visit(server.url, "/#compare?tokenizers=gpt2")
    enter(page, "Hello tokenizers")
    page.focus("#compare-curl")
    for key in ("Tab", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#lesson-title")).to_have_text("How izers (id 11341) is made")
    expect(page.get_by_role("slider")).to_be_focused()
    for _ in range(3):
        page.keyboard.press("ArrowRight")

    def is_at_the_step():
        expect(page.locator("#step-count")).to_have_text("4 of 11")
        expect(page.get_by_role("slider")).to_be_focused()

    def is_at_the_token():
        expect(card(page, "gpt2").locator(".strip")).to_be_focused()
        expect(page.locator(".strip")).to_have_attribute("data-position", "2")

    open_view(page, "Vocabulary")
    page.go_back()
    is_at_the_step()
    page.reload()
    is_at_the_step()
    page.go_back()
    is_at_the_token()
    page.reload()
    is_at_the_token()
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("tooltip")).to_contain_text("11241")


def test_a_link_opens_the_same_place_for_someone_else(visit, page, server):
    other = visit(server.url)

    def share():
        other.goto("about:blank")
        other.goto(page.evaluate("location.href"))

    enter(page, MINE, "mistral-v1")
    page.get_by_role("radio", name="Ids").check()
    page.locator("#text-costs").get_by_label("Remove gpt-5").click()
    share()
    expect(other.locator(".card h2")).to_have_text(page.locator(".card h2").all_text_contents())
    expect(other.get_by_role("radio", name="Ids")).to_be_checked()
    expect(other.locator("#text-costs tbody tr")).to_have_count(3)
    expect(other.locator("#text")).not_to_have_value(MINE)

    open_view(page, "Vocabulary")
    page.locator("#vocabulary-tokenizer").select_option("bert")
    page.get_by_label("Search").fill("##e")
    expect(page.locator("#entries tr").first).to_contain_text("##e")
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#matches")).to_contain_text("51 to 100")
    share()
    expect(other.locator("#entries")).to_have_text(page.locator("#entries").text_content())

    open_view(page, "Explain")
    page.get_by_label("Text to explain").fill("a&b=#+%\nc")
    share()
    expect(other.get_by_label("Text to explain")).to_have_value("a&b=#+%\nc")


def test_a_link_with_nonsense_in_it_still_opens(visit, server):
    page = visit(server.url, "/#explain?token=length&step=-x&word=%E0hi")
    expect(page.locator("#step-count")).to_contain_text("1 of")
    page.goto(server.url + "/#vocabulary?offset=999999")
    expect(page.locator("#matches")).to_contain_text("1 to 50")
    page.goto(server.url + "/#vocabulary?tokenizer=gone")
    expect(page.get_by_role("alert")).to_contain_text("Unknown tokenizer")
    expect(page.locator("#entries")).to_be_hidden()
    page.goto(server.url + "/#constructor?x")
    expect(page.locator("#request-view")).to_be_visible()
