"""Stores to test with, and the fixtures that share one server among all tests."""

import json
import shutil

import pytest

from tests.support.server import Server
from tests.support.vocabularies import HUB, NAMES, from_hub, vocabulary_path
from tokenyard import Store
from tokenyard.formats import Source
from tokenyard.store.catalogue import with_known_options


def words_json(*words):
    """A tiny `tokenizer.json` in which each word's id is its position, counted from 1."""
    vocab = {word: position for position, word in enumerate(["<UNK>", *words])}
    model = {"type": "WordLevel", "vocab": vocab, "unk_token": "<UNK>"}
    return json.dumps({"version": "1.0", "pre_tokenizer": {"type": "WhitespaceSplit"}, "model": model}).encode()


def add_words(store_path, name, *words):
    return Store(store_path).add(name, Source({"tokenizer.json": words_json(*words)}), origin="a test")[0]


def add_vocabulary(store_path, name):
    path = vocabulary_path(name)
    files = {"tokenizer.json" if path.suffix == ".json" else path.name: path.read_bytes()}
    if name == "smollm2":
        files["tokenizer_config.json"] = smollm2_config().read_bytes()
    return Store(store_path).add(name, with_known_options(Source(files), name), origin="a test")[0]


def smollm2_config():
    return from_hub("smollm2-config.json", HUB["smollm2"][0], "tokenizer_config.json")


def copy_tokenizers(source, target, *names):
    for name in names:
        shutil.copytree(source / name, target / name)
    return target


@pytest.fixture(scope="session")
def full_store(tmp_path_factory):
    """The path of a store with every test vocabulary. Do not change it."""
    path = tmp_path_factory.mktemp("full-store")
    for name in NAMES:
        add_vocabulary(path, name)
    return path


@pytest.fixture(scope="session")
def server(full_store):
    """Serves `full_store` with default settings."""
    with Server(full_store) as running:
        yield running
