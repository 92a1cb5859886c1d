"""Claude's vocabularies, which only count, through the command and a real server."""

import pytest

from tests.support.claude import claude_path, expected_count
from tests.support.problems import refusal
from tests.support.server import Server, run_cli
from tests.support.stores import add_words, copy_tokenizers
from tests.support.texts import documents
from tokenyard import Store
from tokenyard.errors import ConfigError
from tokenyard.operations.context import Context
from tokenyard.settings import Settings

NAME = "claude-4.7"


@pytest.fixture(scope="module")
def claude_store(tmp_path_factory):
    path = tmp_path_factory.mktemp("claude")
    added = run_cli("add", claude_path(NAME), "--name", NAME, "--store", path)
    assert added.returncode == 0, added.stderr
    return path


@pytest.fixture(scope="module")
def claude_server(claude_store):
    with Server(claude_store) as running:
        yield running


def test_it_counts_and_says_that_it_has_no_ids(claude_server):
    text = "Hello, World!"
    assert claude_server.answer("/count", tokenizer=NAME, text=text)["count"] == expected_count(text, "4.7")
    listed = claude_server.client.get("/tokenizers").json()
    assert ([each["has_ids"] for each in listed["tokenizers"]], listed["default"]) == ([False], None)
    assert claude_server.client.get(f"/tokenizers/{NAME}").json()["has_ids"] is False


def test_routes_with_ids_point_to_count(claude_server):
    post = claude_server.post
    for response in (
        post("/encode", tokenizer=NAME, text="Hi"),
        post("/encode", tokenizer=NAME, texts=[]),
        post("/decode", tokenizer=NAME, ids=[1]),
        post("/decode", tokenizer=NAME, batch=[]),
        post("/explain", tokenizer=NAME, text="Hi"),
        claude_server.client.get(f"/tokenizers/{NAME}/vocab"),
        post("/tokenize", model=NAME, prompt="Hi"),
        post("/detokenize", model=NAME, tokens=[1]),
    ):
        assert response.status_code == 400, response.text
        assert "only counts" in response.text
        assert "/count" in response.text


def test_export_is_refused(claude_store):
    result = run_cli("export", NAME, "--output", "-", "--store", claude_store)
    assert (result.returncode, result.stdout) == (1, "")
    assert "only counts" in result.stderr


def test_it_is_never_the_default(claude_server, claude_store, tmp_path):
    assert "tokenyard pull" in refusal(claude_server.post("/count", text="Hi"), 404)
    add_words(copy_tokenizers(claude_store, tmp_path, NAME), "words", "a")
    assert Context.open(Store(tmp_path), Settings()).registry.resolve(None).name == "words"


@pytest.mark.parametrize("setting", ["default_tokenizer", "stand_in"])
def test_it_cannot_answer_in_place_of_others(claude_store, setting):
    with pytest.raises(ConfigError, match=f"--{setting.replace('_', '-')}: .*only counts"):
        Context.open(Store(claude_store), Settings(**{setting: NAME}))


@pytest.mark.parametrize("document", [0, 3, 6])
def test_chunks_and_truncations_fit_by_ctoks_count(claude_server, document):
    text = documents()[document][:3000] + "\n\n"
    chunks = claude_server.answer("/chunk", tokenizer=NAME, text=text, max_tokens=60)["chunks"]
    assert "".join(chunk["text"] for chunk in chunks) == text
    ends = [
        claude_server.answer("/truncate", tokenizer=NAME, text=text, max_tokens=60, keep=keep)
        for keep in ("start", "end")
    ]
    assert text.startswith(ends[0]["text"])
    assert text.endswith(ends[1]["text"])
    assert all(end["count"] > 50 for end in ends)
    for piece in (*chunks, *ends):
        assert piece["count"] == expected_count(piece["text"], "4.7") <= 60
