"""The Explain and Vocabulary views and the API reference, in a browser."""

import json

from playwright.sync_api import expect

from tests.web.support import run_copied_curl, scrolls_sideways


def explain(page, tokenizer, text, method):
    page.locator("#explain-tokenizer").select_option(tokenizer)
    page.get_by_label("Text to explain").fill(text)
    expect(page.locator("#stages dd").first).to_have_text(text)
    expect(page.locator("#method")).to_have_text(method)


def figures(page):
    """What each step shows, from the first to the last."""
    shown = []
    for _ in range(page.locator("#steps li").count()):
        if shown:
            page.get_by_role("button", name="Next").click()
        shown.append(page.locator("#figure .chip").all_text_contents())
    return shown


def test_explain_steps_through_merges_matches_and_splits(visit, server):
    page = visit(server.url, "/#explain")
    explain(page, "gpt2", "a fiddly 語", "Byte-pair encoding")
    page.get_by_role("button", name="fiddly").click()
    assert figures(page) == [
        [" ", "f", "i", "d", "d", "l", "y"],
        [" f", "i", "d", "d", "l", "y"],
        [" f", "i", "d", "d", "ly"],
        [" f", "id", "d", "ly"],
        [" f", "idd", "ly"],
        [" f", "idd", "ly"],
    ]
    page.get_by_role("button", name="語").click()
    expect(page.locator("#figure .chip")).to_have_text([" ", "E8", "AA", "9E"])

    explain(page, "bert", "fiddly", "WordPiece")
    assert figures(page)[:4] == [["fiddly"], ["fi", "ddly"], ["fi", "##dd", "ly"], ["fi", "##dd", "##ly"]]
    explain(page, "bert", "a🦊", "WordPiece")
    assert figures(page)[-2:] == [["a", "🦊"], ["[UNK]"]]

    explain(page, "t5", "unbelievably", "Unigram")
    (word,) = run_copied_curl(page, "#explain-curl")["words"]
    assert figures(page) == [*(split["tokens"] for split in reversed(word["splits"])), word["tokens"]]

    page.get_by_label("Text to explain").fill("a" * 2001)
    expect(page.get_by_role("alert")).to_contain_text("max-explain-chars")
    page.get_by_label("Text to explain").fill("")
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.locator("#stepper")).to_be_hidden()


def test_a_vocabulary_can_be_paged_searched_and_opened_at_an_id(visit, server):
    page = visit(server.url, "/#vocabulary")
    status, first_row = page.get_by_role("status"), page.locator("#entries tr").first.locator("td")
    expect(status).to_have_text("1 to 50 of 50,257 tokens")
    page.get_by_role("button", name="Next").click()
    expect(first_row).to_have_text(["50", "S", "S", "53"])

    page.get_by_label("Search").fill(" gazed")
    expect(first_row).to_have_text(["50255", " gazed", "Ġgazed", "20 67 61 7A 65 64"])
    assert run_copied_curl(page, "#vocabulary-curl")["total"] == 1
    page.get_by_label("Search").fill("<b>&q=#")
    expect(status).to_have_text("No token holds that.")

    page.locator("#vocabulary-tokenizer").select_option("cl100k_base")
    page.get_by_label("Go to id").fill("100258")  # After a gap.
    expect(page.locator("#entries [aria-current]")).to_contain_text("<|fim_prefix|> special")
    page.get_by_label("Go to id").fill("100256")
    expect(status).to_contain_text("No token has id 100256")


def test_the_reference_has_every_route_and_sends_requests(visit, server):
    page = visit(server.url, "/schema")
    paths = server.client.get("/schema/openapi.json").json()["paths"]
    routes = [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]
    expect(page.locator(".route h3")).to_have_count(len(routes))
    assert sorted(page.locator(".route h3").all_text_contents()) == sorted(routes)

    encode = page.locator("#post_encode")
    expect(encode).to_contain_text('offset_unit "byte" | "char" | "utf16" · default "char"')
    encode.get_by_text("Fields of Sample").click()
    expect(encode.locator("details dt").first).to_contain_text("alpha")
    encode.get_by_label("Body").fill('{"text": "Hello world"}')
    encode.get_by_role("button", name="Send").click()
    assert json.loads(encode.locator("pre").text_content())["ids"] == [15496, 995]

    vocab = page.locator("#get_tokenizers_ref_vocab")
    vocab.get_by_label("q", exact=True).fill(" gazed")
    page.keyboard.press("Enter")
    expect(vocab.locator("pre")).to_contain_text("50255")
    vocab.get_by_label("limit").fill("0")
    page.keyboard.press("Enter")
    expect(vocab.get_by_role("status")).to_contain_text("400")


def test_every_view_fits_a_phone_and_follows_the_theme(visit, server):
    page = visit(server.url, viewport={"width": 320, "height": 640}, color_scheme="dark", has_touch=True)
    page.locator(".strip .token").first.tap()
    expect(page.get_by_role("tooltip")).to_be_visible()

    def is_dark():
        return int(page.evaluate("getComputedStyle(document.body).backgroundColor")[4:].split(",")[0]) < 128

    assert is_dark()
    page.get_by_label("Switch between light and dark").click()
    views = {"Compare": "#cost-rows tr", "Explain": "#steps li", "Vocabulary": "#entries tr", "API": ".route"}
    for view, content in views.items():
        page.get_by_role("link", name=view, exact=True).click()
        expect(page.locator(content).first).to_be_visible()
        assert not scrolls_sideways(page), view
        assert not is_dark(), view
