"""A second server, for what the shared one lacks: a `tokenyard.toml`, two more families and a template with tools."""

import json

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from tests.support.server import Server
from tests.support.stores import copy_tokenizers
from tests.support.texts import documents
from tests.support.vocabularies import vocabulary_path
from tokenyard import Store
from tokenyard.formats import Source

CONFIG = """
[models.support-bot]
tokenizer = "smollm2"
context_window = 64
input_price = 0.05
output_price = { price = 0.2, tiers = [{ above = 40, price = 0.4 }] }

[models.unpriced]
tokenizer = "gpt2@1"

[models."gpt-4"]
input_price = "0.1"

[models.prod-chat]
based_on = "gpt-3.5-turbo"
"""

# Uses each thing that transformers adds to Jinja or changes in it.
TEMPLATE = """\
{{ bos_token }}{{ strftime_now("%%") }}
{% if tools %}
    Tools: {{ tools | tojson }} {{ tools[0] | tojson(indent=2) }}
{% endif %}
{% for message in messages %}
    {% if message.role == "skipped" %}{% continue %}{% endif %}
    {% if message.role == "wizard" %}{{ raise_exception("No wizards, please.") }}{% endif %}
    {{ "<|im_start|>" ~ loop.index ~ "/" ~ loop.length ~ message.role + ":" }}
    {% for call in message.tool_calls %}{{ call.function.name }}({{ call.function.arguments | tojson }}){% endfor %}
    {% generation %}{{ message.content | trim }}{% endgeneration %}{{ eos_token }}
{% endfor %}
{% if add_generation_prompt %}<|im_start|>{{ "think" if thinking else "assistant" }}{% endif %}
"""


def trained(model, trainer):
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.train_from_iterator([text[:4000] for text in documents()], trainer)
    return Source({"tokenizer.json": tokenizer.to_str().encode()})


@pytest.fixture(scope="session")
def tool_model(tmp_path_factory):
    """A model's folder: SmolLM2's vocabulary with our template."""
    folder = tmp_path_factory.mktemp("tool-model")
    (folder / "tokenizer.json").write_bytes(vocabulary_path("smollm2").read_bytes())
    config = {"bos_token": "<|endoftext|>", "eos_token": "<|im_end|>", "chat_template": "Loses to the file."}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    return folder


@pytest.fixture(scope="session")
def own_store(full_store, tool_model, tmp_path_factory):
    path = copy_tokenizers(full_store, tmp_path_factory.mktemp("costs"), "gpt2", "smollm2", "cl100k_base")
    store, options = Store(path), {"special_tokens": ["<UNK>"], "show_progress": False}
    words = trained(models.WordLevel(unk_token="<UNK>"), trainers.WordLevelTrainer(**options))
    letters = trained(models.BPE(unk_token="<UNK>"), trainers.BpeTrainer(vocab_size=3000, **options))
    store.add("words", words, origin="a test")
    store.add("letters", letters, origin="a test")
    files = {file.name: file.read_bytes() for file in tool_model.iterdir()}
    store.add("toolish", Source(files), origin="hf:acme/Toolish@main")
    (path / "tokenyard.toml").write_text(CONFIG)
    return path


@pytest.fixture(scope="session")
def own_server(own_store):
    limits = ["--max-work-bytes", 100_000, "--max-include-bytes", 1000, "--max-chunks", 1000, "--max-texts", 1000]
    with Server(own_store, *limits) as running:
        yield running
