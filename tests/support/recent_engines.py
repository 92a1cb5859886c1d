"""Recent models' vocabularies as we load them, and as their oracles do."""

import json
from functools import cache

import tiktoken
import tokenizers

from tests.support.downloads import once
from tests.support.oracles import HuggingFace, Tiktoken, read_ranks
from tests.support.recent import FOLDERS, recent_path
from tokenyard.formats import PATTERNS, Source, read_spec

RECENT = [*FOLDERS, "qwen3.5", "tekken"]


def recent_file(name):
    """A `tokenizer.json` or a rank file. Tekken's is made from its JSON, to test its pattern apart from its reader."""
    if name in FOLDERS:
        return recent_path(name) / "tokenizer.json"
    if name != "tekken":
        return recent_path(name)
    return once("tekken-ranks.tiktoken", _write_tekken_ranks)


def _write_tekken_ranks(path):
    path.write_text("".join(f"{token['token_bytes']} {token['rank']}\n" for token in _tekken()["vocab"]))


def _tekken():
    return json.loads(recent_path("tekken").read_bytes())


@cache
def recent_pattern(name):
    return _tekken()["config"]["pattern"] if name == "tekken" else PATTERNS.get(name)


def recent_spec(name):
    path = recent_file(name)
    return read_spec(Source({path.name: path.read_bytes()}, recent_pattern(name)))


def recent_oracle(name):
    path = recent_file(name)
    if name in FOLDERS:
        return HuggingFace(tokenizers.Tokenizer.from_file(str(path)))
    ranks = read_ranks(path)
    return Tiktoken(tiktoken.Encoding(name, pat_str=recent_pattern(name), mergeable_ranks=ranks, special_tokens={}))
