"""Every character, through each stage that has a table of them."""

import pytest
from tokenizers import Regex, Tokenizer, models
from tokenizers import normalizers as N
from tokenizers import pre_tokenizers as P

from tests.support.oracles import oracle
from tokenyard.formats import PATTERNS, Source, read_spec
from tokenyard.kernel.stages.text import Stages
from tokenyard.tokenizer.plan import Pipeline

# All of the planes that have assigned characters, but for the middle of the private and ideographic blocks.
CODES = [*range(0x3500), *range(0x4D00, 0x4F00), *range(0x9F00, 0xD800), *range(0xF800, 0x20100)]
CODES += [*range(0x20100, 0x110000, 97), *range(0x2F800, 0x2FA20), *range(0x323B0, 0x323C0), *range(0xE0000, 0xE0200)]


def samples(template):
    texts = [template.replace("@", chr(code)) for code in CODES]
    return ["".join(texts[at : at + 500]) for at in range(0, len(texts), 500)]


def our_pieces(**components):
    library = Tokenizer(models.WordLevel({"a": 0}, "a"))
    for role, component in components.items():
        setattr(library, role, component)
    stages = Stages(Pipeline(read_spec(Source({"file": library.to_str().encode()}))).stages)
    return lambda text: [piece.decode() for piece, _ in stages.parts(text)]


@pytest.mark.parametrize(
    "normalizer",
    [N.NFC(), N.NFD(), N.NFKC(), N.NFKD(), N.Lowercase(), N.StripAccents(), N.BertNormalizer(), "precompiled"],
    ids=lambda normalizer: type(normalizer).__name__,
)
def test_normalizers(normalizer):
    if normalizer == "precompiled":
        normalizer = oracle("t5").library.normalizer
    ours = our_pieces(normalizer=normalizer)
    for text in samples("e@\u0323 ª@ @ª\u1112@"):
        assert "".join(ours(text)).split(" ") == normalizer.normalize_str(text).split(" ")


@pytest.mark.parametrize(
    "pre_tokenizer",
    [
        P.Whitespace(),
        P.BertPreTokenizer(),
        P.Digits(),
        P.Split(Regex(PATTERNS["o200k"]), "isolated"),
        P.Split(Regex(r"\p{L}+|\p{N}+|\s+|\w+|[\W]"), "isolated"),
        P.Split(Regex(r"(x)\1y|\p{L}+|\p{N}+|\s+|\w+|[\W]"), "isolated"),  # No automaton has a back-reference.
    ],
    ids=["whitespace", "bert", "digits", "o200k", "compiled", "regex"],
)
def test_pre_tokenizers(pre_tokenizer):
    ours = our_pieces(pre_tokenizer=pre_tokenizer)
    for text in samples("a@A1@ _@"):
        assert ours(text) == [piece for piece, _ in pre_tokenizer.pre_tokenize_str(text)]
