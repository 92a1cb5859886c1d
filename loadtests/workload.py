"""Varied text for load tests, with the ids that the tokenizer's own library gives it."""

import json
import random
import sysconfig
from functools import cache
from pathlib import Path
from pydoc_data.topics import topics
from typing import NamedTuple

from tests.support.oracles import oracle
from tests.support.texts import documents


class Sample(NamedTuple):
    text: str
    ids: list[int]


def cut_samples(tokenizer: str, shortest: int, longest: int, count: int, corpus: Path | None = None) -> list[Sample]:
    """Lengths are in characters."""
    rng = random.Random(longest)
    samples = []
    for _ in range(count):
        length, source = rng.randint(shortest, longest), rng.choice(_sources(corpus))
        start = rng.randrange(len(source))
        text = source[start : start + length]
        while len(text) < length:
            text += source[: length - len(text)]
        samples.append(Sample(text, oracle(tokenizer).encode(text)))
    return samples


def cut_text(length: int) -> str:
    """All the kinds of text in turn, over and over."""
    text = "\n\n".join(source[: length // 3] for source in _sources(None))
    return (text * (length // len(text) + 1))[:length]


@cache
def _sources(corpus: Path | None) -> list[str]:
    """A file of `{"text": ...}` lines; or else Python's manual, its library's source, and words in many languages."""
    if corpus:
        return ["\n\n".join(json.loads(line)["text"] for line in corpus.read_bytes().splitlines() if line.strip())]
    code = (path.read_text("utf-8") for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))
    return ["\n\n".join(texts) for texts in (topics.values(), code, documents())]
