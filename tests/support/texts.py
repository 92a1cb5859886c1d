"""Text to test with: hard inputs, real documents and a Hypothesis strategy."""

import json
import random
import sysconfig
from functools import cache
from pathlib import Path
from pydoc_data.topics import topics

from hypothesis import strategies as st

from tests.support.vocabularies import vocabulary_path

_ROWS = [json.loads(line) for line in Path(__file__).with_name("hard-inputs.jsonl").read_text().splitlines()]
HARD_INPUTS = {row["name"]: row["text"] for row in _ROWS if "text" in row}
LONG_RUNS = {row["name"]: row["repeat"] * row["times"] for row in _ROWS if "repeat" in row}


def well_formed(text):
    """The text with U+FFFD for each lone surrogate, as the service reads it."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@cache
def documents():
    """Python's own manual and source, and a hundred languages' words from XLM-R's vocabulary."""
    library = Path(sysconfig.get_path("stdlib"))
    code = [
        (library / name).read_text("utf-8")[:16_000] for name in ("textwrap.py", "html/entities.py", "re/_parser.py")
    ]
    manual = [topics[name][:16_000] for name in ("formatstrings", "specialnames", "types")]
    pieces = [piece for piece, _ in json.loads(vocabulary_path("xlmr").read_bytes())["model"]["vocab"][4:]]
    languages = ["".join(pieces[start::100]).replace("▁", " ") for start in range(3)]
    return [*manual, *code, *languages]


FRAGMENTS = [
    *" \t\n\r\x0b\x1c\x85\xa0\u2028\u3000\u200b\u200d\ufeff\ufffd\x00\x10\x7f",
    *"aAsStTdDmM0179'\"/.,-_(#<>`▁ſ²½éÉǅİßΣʰ中語あカ한क्षिー…ﬁ＜。🦜",
    *"\u0301\u0323\u0334\u1112\u1161\u11ab\u0600\ufe0f\U0001f1e9",
    *["  ", "\r\n", "\n\n", "'s", "'LL", "'ve", "'Re", "''", "``", "##", "....", " the", "HTTP", "word", "12345"],
    *["<s>", "</s>", "<unk>", "<mask>", "[MASK]", "[CLS]", "<|endoftext|>", "<0x41>"],
]
# Dense in what tokenizers treat specially, with any other character mixed in.
tricky_text = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=30).map("".join)


def fragment_texts(count, seed=0):
    """Like `tricky_text`, and much cheaper to make."""
    rng = random.Random(seed)
    return ["".join(rng.choices(FRAGMENTS, k=rng.randrange(1, 25))) for _ in range(count)]
