"""Small tokenizers built with `tokenizers`, for the components and options that no downloaded file has."""

import json
import random
from functools import cache

import pytest
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from tests.support.engines import from_bytes, from_library
from tests.support.oracles import oracle
from tests.support.texts import HARD_INPUTS, documents, fragment_texts, well_formed
from tokenyard.formats import PATTERNS, Source, read_spec, write_tokenizer_json

N, P, D = normalizers, pre_tokenizers, decoders
TEXTS = [*map(well_formed, HARD_INPUTS.values()), *fragment_texts(300), documents()[0][:2000]]
BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]
CHARSMAP = oracle("t5").library.normalizer
LLAMA_DECODER = D.Sequence([D.Replace("▁", " "), D.ByteFallback(), D.Fuse(), D.Strip(" ", 1, 0)])
RAW_BYTES = P.ByteLevel(add_prefix_space=False, use_regex=False)

NORMALIZERS = {
    **{kind.__name__: kind() for kind in (N.NFC, N.NFD, N.NFKC, N.NFKD, N.Lowercase, N.StripAccents, N.Strip)},
    "strip-left": N.Strip(left=True, right=False),
    "replace": N.Replace("  ", "_"),
    "replace-regex": N.Replace(Regex(r" {2,}|\d$|^\w"), "▁"),
    "replace-empty-match": N.Replace(Regex(r"t*"), "-"),
    "prepend": N.Prepend("▁"),
    "bert-plain": N.BertNormalizer(False, False, False, False),
    "bert-keeps-accents": N.BertNormalizer(strip_accents=False),
    "bert-cased-without-accents": N.BertNormalizer(strip_accents=True, lowercase=False),
    "precompiled": CHARSMAP,
    "sequence": N.Sequence([N.NFD(), N.Sequence([N.StripAccents(), N.Lowercase()]), N.Strip()]),
}
PRE_TOKENIZERS = {
    **{kind.__name__: kind() for kind in (P.Whitespace, P.WhitespaceSplit, P.BertPreTokenizer, P.Digits, P.ByteLevel)},
    **{f"punctuation-{behavior}": P.Punctuation(behavior) for behavior in BEHAVIORS},
    **{
        f"split-{kind}-{behavior}-{invert}": P.Split(pattern, behavior, invert)
        for kind, pattern in {"string": " ", "regex": Regex(r"\s|\p{N}+|\b"), "r50k": Regex(PATTERNS["r50k"])}.items()
        for behavior in BEHAVIORS
        for invert in (False, True)
    },
    **{
        f"metaspace-{scheme}-{split}": P.Metaspace(prepend_scheme=scheme, split=split)
        for scheme in ("always", "first", "never")
        for split in (True, False)
    },
    **{
        name: P.Sequence([P.Split(Regex(PATTERNS[name]), "isolated"), RAW_BYTES])
        for name in ("llama3", "qwen2", "o200k", "tekken")
    },
    "metaspace-first-after-split": P.Sequence([P.WhitespaceSplit(), P.Metaspace(prepend_scheme="first")]),
    "metaspace-then-digits": P.Sequence([P.Metaspace("_"), P.Digits(individual_digits=True)]),
    "bloom": P.Sequence([P.Split(Regex(r" ?[^(\s|[.,!?…。，、।۔،])]+"), "isolated"), RAW_BYTES]),
    "falcon": P.Sequence(
        [P.Punctuation("contiguous"), P.ByteLevel(False), P.Digits(), P.Split(Regex("[0-9][0-9][0-9]"), "isolated")]
    ),
    "chain": P.Sequence(
        [*(P.Split(Regex(part), "isolated") for part in (r"\p{N}{1,3}", "[一-龥぀-ゟ]+", r" ?\p{L}+|\s+$")), RAW_BYTES]
    ),
    "bytes-only": RAW_BYTES,
    "none": None,
}
DECODERS = {
    "none": None,
    "llama": LLAMA_DECODER,
    "word-piece": D.WordPiece(cleanup=False),
    "suffix": D.BPEDecoder("e"),
    "metaspace-never": D.Metaspace(prepend_scheme="never"),
    "bytes-then-metaspace": D.Sequence([D.ByteFallback(), D.Metaspace()]),
    "regex": D.Sequence([D.Replace(Regex("[aeiou]+"), "*"), D.Strip("▁", 2, 0), D.Fuse(), D.Replace("**", "!")]),
    "byte-level": D.ByteLevel(),
}


def trained(family, normalizer=None, pre_tokenizer=None, byte_tokens=(), texts=TEXTS[::2], **options):
    """Trained on the test texts, so that its tokens span every boundary that its splitting leaves."""
    model, trainer = {
        "bpe": (models.BPE, trainers.BpeTrainer),
        "wordpiece": (models.WordPiece, trainers.WordPieceTrainer),
        "word": (models.WordLevel, trainers.WordLevelTrainer),
    }[family]
    tokenizer = Tokenizer(model(**{"unk_token": "<unk>"} | options))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    affixes = {key: value for key, value in options.items() if key.endswith("fix")}
    special_tokens = ["<unk>", "<s>", "</s>", *byte_tokens]
    tokenizer.train_from_iterator(
        texts, trainer(vocab_size=1200, special_tokens=special_tokens, show_progress=False, **affixes)
    )
    saved = json.loads(tokenizer.to_str())
    del saved["added_tokens"][3:]
    return Tokenizer.from_str(json.dumps(saved))


@cache
def unigram_pieces():
    rng = random.Random(0)
    pieces = sorted(trained("bpe", pre_tokenizer=P.Metaspace()).get_vocab().keys() - {"<unk>"})
    return [("<unk>", 0.0)] + [(piece, -rng.choice([3.1, 5.3, 7.7, rng.uniform(2, 12)])) for piece in pieces]


def assert_same(library):
    ours = from_library(library)
    written = Tokenizer.from_str(write_tokenizer_json(read_spec(Source({"file": library.to_str().encode()}))).decode())
    library = Tokenizer.from_str(library.to_str())  # The file is what counts: reading it can round a score.
    for text in TEXTS:
        expected = library.encode(text).ids
        assert ours.encode(text, special_tokens="parse").ids == expected, ascii(text)
        assert ours.encode(text, special_tokens="parse", offset_unit="char").ids == expected, ascii(text)
        assert written.encode(text).ids == expected, ascii(text)
        for skip in (True, False):
            assert ours.decode(expected, skip_special_tokens=skip) == library.decode(expected, skip), ascii(text)


@pytest.mark.parametrize("name", NORMALIZERS)
@pytest.mark.parametrize("splitting", ["none", "BertPreTokenizer", "metaspace-first-True"])
def test_normalizer(name, splitting):
    assert_same(trained("bpe", NORMALIZERS[name], PRE_TOKENIZERS[splitting]))


@pytest.mark.parametrize("name", PRE_TOKENIZERS)
def test_pre_tokenizer(name):
    library = trained(
        "bpe", pre_tokenizer=P.Sequence([RAW_BYTES]) if "ByteLevel" in str(PRE_TOKENIZERS[name]) else None
    )
    library.pre_tokenizer = PRE_TOKENIZERS[name]  # Merges learnt across its boundaries show any that we misplace.
    assert_same(library)
    assert_same(trained("word", pre_tokenizer=PRE_TOKENIZERS[name]))


@pytest.mark.parametrize(
    "options",
    [
        {"fuse_unk": True},
        {"unk_token": None},
        {"ignore_merges": True},
        {"end_of_word_suffix": "</w>"},
        {"continuing_subword_prefix": "##"},
        {"byte_fallback": True, "byte_tokens": BYTE_TOKENS},
        {"byte_fallback": True, "byte_tokens": BYTE_TOKENS[:0xE3], "fuse_unk": True},
    ],
    ids=lambda options: "-".join(options),
)
@pytest.mark.parametrize("splitting", ["none", "Whitespace", "ByteLevel", "metaspace-first-False"])
def test_bpe_options(options, splitting):
    library = trained("bpe", pre_tokenizer=PRE_TOKENIZERS[splitting], **options | {"unk_token": "<unk>"})
    library.model.unk_token = options.get("unk_token", "<unk>")
    assert_same(library)


def test_llama2_style_without_a_pre_tokenizer():
    library = trained("bpe", None, P.Metaspace(), BYTE_TOKENS, documents()[:1], byte_fallback=True, fuse_unk=True)
    library.normalizer, library.pre_tokenizer = N.Sequence([N.Prepend("▁"), N.Replace(" ", "▁")]), None
    library.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    library.decoder = LLAMA_DECODER
    library.add_special_tokens([AddedToken("</s>", normalized=True, special=True)])
    assert_same(library)
    ours = from_library(library)
    ours.count("one two one two")
    assert (ours.algorithm, ours.cache_stats().hits) == ("sentencepiece-bpe", 2)


@pytest.mark.parametrize("byte_fallback", [False, True])
@pytest.mark.parametrize("splitting", ["none", "metaspace-always-True", "metaspace-first-False", "ByteLevel"])
def test_unigram(byte_fallback, splitting):
    library = Tokenizer(models.Unigram(unigram_pieces() + [(byte, -9.0) for byte in BYTE_TOKENS], 0, byte_fallback))
    library.pre_tokenizer = PRE_TOKENIZERS[splitting]
    assert_same(library)


@pytest.mark.parametrize("options", [{}, {"continuing_subword_prefix": "@"}, {"max_input_chars_per_word": 4}])
def test_wordpiece(options):
    assert_same(trained("wordpiece", pre_tokenizer=P.WhitespaceSplit(), **options))


@pytest.mark.parametrize("name", DECODERS)
def test_decoder(name):
    library = trained("bpe", None, P.Metaspace(), BYTE_TOKENS, byte_fallback=True)
    library.decoder = DECODERS[name]
    assert_same(library)
    ours, rng = from_library(library), random.Random(0)
    for _ in range(500):
        ids = [rng.randrange(3, library.get_vocab_size()) for _ in range(rng.randrange(1, 6))]
        assert ours.decode(ids) == library.decode(ids)


@pytest.mark.parametrize("special", [False, True])
@pytest.mark.parametrize("option", ["lstrip", "rstrip", "single_word", "normalized"])
def test_added_tokens(option, special):
    library = trained("bpe", N.Sequence([N.NFKC(), N.Lowercase()]), P.Metaspace(prepend_scheme="first"))
    contents = ["HTTP", "word", "wor", "[MASK]", "<mask>", "é", "ﬁ"]
    library.add_tokens([AddedToken(text, **{"normalized": False, option: True}, special=special) for text in contents])
    assert_same(library)


@pytest.mark.parametrize(
    "processor",
    [
        processors.BertProcessing(("</s>", 2), ("<s>", 1)),
        processors.RobertaProcessing(("</s>", 2), ("<s>", 1)),
        processors.Sequence(
            [processors.ByteLevel(), processors.TemplateProcessing("<s> <s> $A", special_tokens=[("<s>", 1)])]
        ),
    ],
)
def test_post_processor(processor):
    library = trained("bpe", pre_tokenizer=P.ByteLevel(add_prefix_space=False))
    library.post_processor = processor
    assert_same(library)
    ours = from_library(library)
    for text in (" a  b c ", "  a", " ", "a <s> b"):
        assert ours.encode(text, special_tokens="parse", offset_unit="char").offsets == library.encode(text).offsets
        assert (
            ours.encode(text, add_special_tokens=False).ids
            == ours.encode(text).ids[len(ours.wrapping.before) :][: ours.count(text, add_special_tokens=False)]
        )


def test_saved_truncation_and_padding_are_ignored():
    library = trained("word", pre_tokenizer=P.WhitespaceSplit())
    library.enable_truncation(4)
    library.enable_padding(length=4)
    ours = from_bytes(library.to_str().encode())
    assert (ours.count("a b"), ours.count("a b c d e f")) == (2, 6)
