"""The playground, with a tokenizer that has no tokens to show."""

from playwright.sync_api import expect

from tests.support.claude import claude_path
from tests.support.server import Server
from tests.support.stores import add_words
from tests.web.support import boxes, enter
from tokenyard import Store
from tokenyard.formats import Source


def test_the_playground_leaves_out_a_tokenizer_that_only_counts(visit, tmp_path):
    Store(tmp_path).add("claude-4.7", Source({"pieces.json": claude_path("claude-4.7").read_bytes()}), origin="a test")
    with Server(tmp_path) as server:
        page = visit(server.url)
        expect(page.locator("#start-problem")).to_contain_text("only count")
    add_words(tmp_path, "words", "a", "b")
    with Server(tmp_path) as server:
        page = visit(server.url)
        enter(page, "a")
        assert boxes(page, "words") == ["a"]
        expect(page.locator("#chosen input")).to_have_count(1)
        expect(page.locator("#explain-tokenizer option")).to_have_count(1)
