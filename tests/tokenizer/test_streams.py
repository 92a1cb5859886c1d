"""Decoding as the ids arrive, held to decoding them all at once."""

import random
from itertools import pairwise

import pytest
from tokenizers import Tokenizer as Library
from tokenizers import decoders, models

from tests.support.engines import from_library, real_tokenizer
from tests.support.problems import assert_problem
from tests.support.texts import HARD_INPUTS, documents, fragment_texts, well_formed
from tests.support.vocabularies import NAMES
from tokenyard.errors import UnknownIdError
from tokenyard.tokenizer.streams import open_stream

TEXTS = [*map(well_formed, HARD_INPUTS.values()), documents()[-1][:600], " " * 60 + "a" + " " * 60, *fragment_texts(60)]
MARKED = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
CHAINS = {
    "none": None,
    "llama": decoders.Sequence([*MARKED, decoders.Strip(" ", 1, 0)]),
    "gemma": decoders.Sequence(MARKED),
    "unfused": decoders.Sequence([decoders.ByteFallback(), decoders.Metaspace()]),
    "end of word": decoders.BPEDecoder(),
    "clip": decoders.Sequence([decoders.ByteLevel(), decoders.Replace("</w>", " "), decoders.Strip(" ", 0, 1)]),
}
WORDS = ["▁", "▁▁", "a", "▁a", "b</w>", "##c", ".", "<s>"]


def pieces(tokenizer, ids, skip=True, cuts=None):
    stream = open_stream(tokenizer, skip)
    return [stream.add(ids[start:end]) for start, end in pairwise(cuts or range(len(ids) + 1))], stream.finish()


def chained(name):
    """Its first 256 ids are bytes, and the rest are `WORDS`."""
    spelled = real_tokenizer("gpt2")
    by_byte = {spelled.token_bytes(id)[0]: spelled.token(id) for id in range(256)}
    tokens = [by_byte[byte] if name == "clip" else f"<0x{byte:02X}>" for byte in range(256)]
    library = Library(models.WordLevel({token: id for id, token in enumerate(tokens + WORDS)}, "a"))
    library.add_special_tokens(["<s>"])
    if CHAINS[name]:
        library.decoder = CHAINS[name]
    return from_library(library)


@pytest.mark.parametrize("skip", [True, False])
@pytest.mark.parametrize("name", NAMES)
def test_a_texts_pieces_join_to_the_whole_with_nothing_left_over(name, skip):
    tokenizer = real_tokenizer(name)
    for text in TEXTS:
        ids = tokenizer.encode(text, special_tokens="parse").ids
        given, rest = pieces(tokenizer, ids, skip)
        assert ("".join(given), rest) == (tokenizer.decode(ids, skip_special_tokens=skip), ""), ascii(text)


@pytest.mark.parametrize("name", ["gpt2", "llama3", "mistral-v1", "t5-sp", "t5", "bert"])
def test_any_ids_in_any_portions_join_to_the_whole(name):
    tokenizer, rng = real_tokenizer(name), random.Random(0)
    for _ in range(300):
        ids = [rng.randrange(rng.choice([5, 300, 30_000])) for _ in range(rng.randrange(60))]
        cuts = [0, *sorted(rng.choices(range(len(ids) + 1), k=rng.randrange(30))), len(ids)]
        given, rest = pieces(tokenizer, ids, cuts=cuts)
        assert "".join(given) + rest == tokenizer.decode(ids), ids


@pytest.mark.parametrize("name", CHAINS)
def test_each_chain_of_decoders(name):
    tokenizer, rng = chained(name), random.Random(0)
    choices = [*([256 + index] for index in range(len(WORDS))), *(list(each.encode()) for each in " é語🦜")]
    for _ in range(200):
        ids = [id for choice in rng.choices(choices, k=rng.randrange(40)) for id in choice]
        cuts = [0, *sorted(rng.choices(range(len(ids) + 1), k=3)), len(ids)]
        for given, rest in (pieces(tokenizer, ids), pieces(tokenizer, ids, cuts=cuts)):
            assert ("".join(given), rest) == (tokenizer.decode(ids), ""), ids


def test_a_character_comes_with_its_last_byte_and_stray_bytes_take_back_nothing():
    a = 256 + WORDS.index("▁a")
    given, rest = pieces(chained("llama"), [*"é🦜".encode(), 0xFF, a, 0xE8, 0xAA])
    assert (given, rest) == (["", "é", "", "", "", "🦜", "\ufffd", " a", "", ""], "\ufffd\ufffd")


@pytest.mark.parametrize("ids", [[256], [*"🦜".encode()], [0x80], [256 + WORDS.index("<s>")]], ids=str)
def test_a_long_stream_decodes_only_a_few_ids_at_a_time(monkeypatch, ids):
    tokenizer, sizes = chained("llama"), []
    select = tokenizer._decoder.select
    monkeypatch.setattr(tokenizer._decoder, "select", lambda some, skip: sizes.append(len(some)) or select(some, skip))
    pieces(tokenizer, ids * 1000)
    assert 0 < max(sizes) < 30


@pytest.mark.parametrize("name", ["mistral-v1", "bert"])
def test_an_unknown_id_leaves_the_stream_as_it_was(name):
    tokenizer = real_tokenizer(name)
    first, *rest = tokenizer.encode("Hello big world", add_special_tokens=False).ids
    stream = open_stream(tokenizer, True)
    start = stream.add([first])
    with pytest.raises(UnknownIdError):
        stream.add([rest[0], -1])
    assert start + stream.add(rest) == tokenizer.decode([first, *rest])


@pytest.mark.parametrize("name", ["mistral-v1", "gpt2", "xlmr", "bert"])
def test_after_gives_the_streams_pieces(server, name):
    tokenizer = real_tokenizer(name)
    ids = tokenizer.encode("Hello big world 🦜").ids
    answers = [server.answer("/decode", tokenizer=name, ids=[id], after=ids[:at]) for at, id in enumerate(ids)]
    assert [answer["text"] for answer in answers] == pieces(tokenizer, ids)[0]
    assert "\ufffd" not in "".join(answer["text"] for answer in answers)


def test_after_with_bytes_gives_those_that_the_ids_add(server):
    ids = real_tokenizer("mistral-v1").encode("Hi 🦜").ids
    answer = server.answer("/decode", tokenizer="mistral-v1", after=ids[:1], ids=ids[1:3], include=["bytes"])
    assert (answer["text"], answer["bytes"]) == (" ", "IPA=")


@pytest.mark.parametrize(
    ("fields", "code", "detail"),
    [
        ({"after": [1, 10**9], "ids": [1]}, "unknown_id", "`after`: Id 1000000000, at position 1"),
        ({"after": [1], "ids": [-1]}, "unknown_id", "`ids`: Id -1, at position 0"),
        ({"after": [1], "batch": [[1]]}, "invalid_request", "not with `batch`"),
        ({"after": [1]}, "invalid_request", "Give `ids`"),
    ],
)
def test_a_bad_after_is_refused(server, fields, code, detail):
    assert_problem(server.post("/decode", tokenizer="gpt2", **fields), 400, code, detail)
