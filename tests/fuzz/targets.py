"""What fuzzing checks. Each target takes any bytes, and must return."""

import io
import random
import tempfile
from base64 import b64encode
from functools import cache

import sentencepiece
from tokenizers import AddedToken, Regex, decoders, models, normalizers, pre_tokenizers, processors
from tokenizers import Tokenizer as Library

from tests.support.engines import TINY_CACHE_MB, from_bytes, real_spec
from tests.support.oracles import oracle, special_tokens_mode
from tests.support.patterns import BEHAVIORS, assert_words, random_pattern, split, tokenizers_words
from tests.support.texts import FRAGMENTS
from tokenyard.errors import TokenyardError
from tokenyard.formats import Source, read_spec, write_tokenizer_json
from tokenyard.tokenizer import Sample, Tokenizer
from tokenyard.tokenizer.pre_tokenizers import needs_regex

BYTES = [bytes([byte]) for byte in range(256)]
PROBE = "ab ba abab " + "".join(FRAGMENTS)
VOCABULARIES = ("gpt2", "smollm2", "cl100k_base", "o200k_base", "bert", "t5", "albert", "t5-sp", "mistral-v1")


def read_file(data):
    """A file is refused with one of our errors, or gives a tokenizer whose cache changes nothing."""
    try:
        tokenizer = from_bytes(data, "r50k" if data.startswith(b"AA==") else None, TINY_CACHE_MB)
        encoding = tokenizer.encode(PROBE, special_tokens="parse", offset_unit="utf16")
        assert tokenizer.encode(PROBE, special_tokens="parse").ids == encoding.ids
        tokenizer.decode(encoding.ids, skip_special_tokens=False)
        tokenizer.decode_bytes(encoding.ids)
        tokenizer.explain(PROBE[:40])
    except TokenyardError:
        pass


@cache
def evicting(name):
    return Tokenizer(real_spec(name), cache_mb=TINY_CACHE_MB)


def encode_text(data):
    """The first byte picks a vocabulary. Ids equal its oracle's, and the other paths hold together."""
    name, text = VOCABULARIES[sum(data[:1]) % len(VOCABULARIES)], data[1:].decode(errors="ignore")
    tokenizer, mode = evicting(name), special_tokens_mode(oracle(name))
    expected = oracle(name).encode(text)
    assert tokenizer.encode(text, special_tokens=mode).ids == expected, (name, text)
    assert tokenizer.count(text, special_tokens=mode) == len(expected)
    assert tokenizer.decode(expected) == oracle(name).decode(expected)
    assert all(start <= end <= len(text) for start, end in tokenizer.encode(text, offset_unit="char").offsets)
    if tokenizer.algorithm != "wordpiece":
        sample = Sample(alpha=0.1, seed=0) if tokenizer.algorithm == "unigram" else Sample(dropout=0.3, seed=0)
        tokenizer.decode(tokenizer.encode(text, sample=sample).ids)


def split_text(data):
    """Up to three patterns, a line each, then a text. Compiled patterns split it as `tokenizers` does."""
    rng, (*patterns, text) = random.Random(data), data.decode(errors="ignore").split("\n", 3)
    splits = [split(pattern, rng.choice(list(BEHAVIORS)), rng.random() < 0.2) for pattern in patterns if pattern]
    if not splits or not text or any(map(needs_regex, splits)):
        return
    try:
        expected = tokenizers_words(splits, [text])
    except BaseException as error:  # It refuses the pattern, or gives up backtracking with a panic.
        if "Onig" not in str(error):
            raise
        return
    assert_words(splits, [text], expected)


def seed_patterns():
    rng = random.Random(0)
    chains = [[r" ?\p{L}+|\d{1,3}|\s+(?!\S)", "", ""], [random_pattern(rng, 0) for _ in range(3)]]
    return ["\n".join([*chain, PROBE]).encode() for chain in chains]


def seed_texts():
    return [bytes([index]) + PROBE.encode() for index in range(len(VOCABULARIES))]


def seed_files():
    """A small file of each format and model."""
    vocab = {token: id for id, token in enumerate(["[UNK]", "a", "b", "ab", "##b", "▁", "Ġ", "Ġa", "<0x41>"])}
    bpe = Library(models.BPE(vocab, [("a", "b"), ("Ġ", "a")], unk_token="[UNK]"))
    bpe.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(Regex(r"\d+|\s"), "isolated"), pre_tokenizers.ByteLevel()]
    )
    bpe.post_processor, bpe.decoder = processors.RobertaProcessing(("a", 1), ("b", 2)), decoders.ByteLevel()
    bpe.add_special_tokens([AddedToken("<mask>", lstrip=True, normalized=True)])
    unigram = Library(models.Unigram([(token, -1.5 - id) for token, id in vocab.items()], 0, byte_fallback=True))
    unigram.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Replace(" ", "▁"), normalizers.Strip()])
    unigram.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    unigram.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)])
    vocab_txt = "\n".join([*vocab, "[CLS]", "[SEP]"]).encode()
    return [
        bpe.to_str().encode(),
        unigram.to_str().encode(),
        vocab_txt,
        write_tokenizer_json(read_spec(Source({"file": vocab_txt}))),
        b"".join(b"%s %d\n" % (b64encode(token), id) for id, token in enumerate([*BYTES, b"ab", b" ab"])),
        *map(small_model, ("unigram", "bpe")),
    ]


def small_model(model_type):
    with tempfile.NamedTemporaryFile("w", suffix=".tsv") as rules:
        print("41\t61\n65 301\tE9\n9\t20\n10\t", file=rules, flush=True)
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(["ab ba abab bab"] * 5),
            model_writer=model,
            model_type=model_type,
            vocab_size=12,
            hard_vocab_limit=False,
            user_defined_symbols=["<mask>"],
            normalization_rule_tsv=rules.name,
            minloglevel=2,
        )
    return model.getvalue()


TARGETS = {
    "files": (read_file, seed_files),
    "kernel": (encode_text, seed_texts),
    "patterns": (split_text, seed_patterns),
}
