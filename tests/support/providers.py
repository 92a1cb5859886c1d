"""A store with the vocabularies of OpenAI's, Anthropic's and Google's models."""

import pytest

from tests.support.claude import claude_path
from tests.support.recent import recent_path
from tests.support.server import Server
from tests.support.stores import add_vocabulary
from tokenyard import Store
from tokenyard.formats import Source, collect_files

PROVIDERS_VOCABULARIES = ("claude-3", "claude-4.7", "gemma3")
KEY = "a-test-key"


def add_providers_vocabulary(store_path, name):
    # Gemma's tokenizer.json has the same vocabulary as the file at Google's own address.
    path = recent_path(name) / "tokenizer.json" if name == "gemma3" else claude_path(name)
    Store(store_path).add(name, Source(collect_files(path)), origin="a test")


def fill_providers_store(path):
    for name in ("o200k_base", "cl100k_base"):
        add_vocabulary(path, name)
    for name in PROVIDERS_VOCABULARIES:
        add_providers_vocabulary(path, name)
    return path


@pytest.fixture(scope="session")
def providers_store(tmp_path_factory):
    return fill_providers_store(tmp_path_factory.mktemp("providers"))


@pytest.fixture(scope="session")
def providers_server(providers_store):
    """It asks for `KEY`, which its own client sends."""
    with Server(providers_store, "--api-keys", KEY) as running:
        running.client.headers["authorization"] = f"Bearer {KEY}"
        yield running
