"""`import tokenyard`, held to the routes."""

import copy
import enum
import json
import pickle
import shutil
import subprocess
import sys
from datetime import datetime

import msgspec
import numpy
import psutil
import pytest
from openai.types import CompletionUsage

import tokenyard
from tests.support.providers import add_providers_vocabulary
from tests.support.server import environment
from tests.support.stores import add_words, copy_tokenizers
from tests.support.texts import documents
from tokenyard import Store, TokenyardError
from tokenyard.library.store import CountFields, PriceFields
from tokenyard.operations.count import CountRequest
from tokenyard.operations.price import PriceRequest
from tokenyard.store import registry

CHAT = [{"role": "user", "content": "Hello there"}]
USAGE = {"prompt_tokens": 2000, "completion_tokens": 10, "total_tokens": 2010}


@pytest.fixture(scope="module")
def store(full_store):
    return Store(full_store)


def as_json(answer):
    return json.loads(msgspec.json.encode(answer))


def run_python(code, folder, **options):
    env = environment({"TOKENYARD_STORE": folder / "no-store", "TOKENYARD_TABLE_CACHE": folder / "tables"})
    return subprocess.run([sys.executable, "-c", code], env=env, check=True, capture_output=True, **options).stdout


@pytest.mark.parametrize(
    ("method", "fields"),
    [
        ("count", {"text": "Hello world"}),
        ("count", {"tokenizer": "bert", "texts": ("a", "b c"), "text_pairs": ["d", "e"]}),
        ("count", {"model": "gpt-4o", "messages": CHAT, "output_tokens": 50, "include": ["parts"]}),
        ("count", {"request": {"model": "gpt-4o", "messages": tuple(CHAT), "temperature": 0.5}}),
        ("count", {"tokenizer": "smollm2", "messages": CHAT}),
        ("price", {"model": "gpt-4o", "usage": USAGE, "service_tier": "batch"}),
    ],
)
def test_an_answer_is_the_routes(store, server, method, fields):
    assert as_json(getattr(store, method)(**fields)) == server.answer(f"/{method}", **fields)


@pytest.mark.parametrize(
    ("method", "fields"),
    [
        ("count", {"txt": "a"}),
        ("count", {"text": 5}),
        ("count", {"texts": "abc"}),
        ("count", {"text": "a", "special_tokens": "allow"}),
        ("count", {"text": "a", "tokenizer": "gtp2"}),
        ("count", {"model": "gpt-4o", "messages": CHAT, "temperature": 0}),
        ("price", {"model": "gpt-4o"}),
    ],
)
def test_an_error_is_the_routes(store, server, method, fields):
    with pytest.raises(TokenyardError) as raised:
        getattr(store, method)(**fields)
    problem = server.post(f"/{method}", **fields).json()
    assert (raised.value.code, str(raised.value)) == (problem["code"], problem["detail"])


def test_what_json_cannot_hold_is_refused(store):
    endless = {}
    endless["again"] = endless
    for fields, cause in [({"text": b"a"}, "type bytes"), ({"request": endless}, "holds itself")]:
        with pytest.raises(TokenyardError, match=cause):
            store.count(**fields)


def test_an_sdks_own_object_is_taken(store):
    assert store.price(model="gpt-4o", usage=CompletionUsage(**USAGE)) == store.price(model="gpt-4o", usage=USAGE)


def test_enums_numpys_scalars_and_times_are_taken(store):
    role = enum.Enum("Role", {"USER": "user"}, type=str).USER
    request = {"model": "gpt-4o", "messages": [{"role": role, "content": numpy.str_("Hello there")}]}
    plain = store.count(request={"model": "gpt-4o", "messages": CHAT}, output_tokens=5)
    assert store.count(request=request, output_tokens=numpy.int64(5)) == plain
    dated, spelled = (store.price(model="o3", usage=USAGE, at=at) for at in (datetime(2025, 6, 1), "2025-06-01"))
    assert dated == spelled != store.price(model="o3", usage=USAGE)


def test_the_typed_fields_are_the_routes():
    assert CountFields.__annotations__.keys() == set(CountRequest.__struct_fields__)
    assert PriceFields.__annotations__.keys() == set(PriceRequest.__struct_fields__)


def test_a_servers_limits_do_not_apply(store):
    assert store.count(tokenizer="gpt2", texts=["a"] * 20_000).count == 20_000


def test_calls_see_changes_to_the_store_and_load_each_version_once(tmp_path, monkeypatch):
    loads, load_contents = [], registry.load_contents
    monkeypatch.setattr(registry, "load_contents", lambda version: loads.append(version.ref) or load_contents(version))
    store = Store(tmp_path / "new")
    with pytest.raises(TokenyardError, match="empty"):
        store.count(text="a")
    for number, words in enumerate(["a", "ab"], 1):
        add_words(store.path, "words", *words)
        assert {store.count(tokenizer="words", text="a").tokenizer for _ in range(3)} == {f"words@{number}"}
    (store.path / "tokenyard.toml").write_text('[aliases]\nold = "words@1"')
    assert store.count(tokenizer="old", text="a").tokenizer == "words@1"
    assert loads == ["words@1", "words@2"]
    assert pickle.loads(pickle.dumps(store)).count(tokenizer="old", text="a").count == 1


@pytest.mark.parametrize("name", ["bert", "cl100k_base"])
def test_chunk_truncate_and_model_inputs_are_the_routes(store, server, name):
    tokenizer, text = store.load(name), documents()[0][:3000] + "🦜" * 40
    fields = {"text": text, "max_tokens": 50, "overlap": 5, "boundary": "sentence", "offset_unit": "utf16"}
    assert as_json(tokenizer.chunk(**fields)) == server.answer("/chunk", tokenizer=name, **fields)["chunks"]
    fields = {"text": text, "max_tokens": 50, "keep": "end", "add_special_tokens": False}
    answer = server.answer("/truncate", tokenizer=name, **fields)
    assert as_json(tokenizer.truncate(**fields)) | {"tokenizer": f"{name}@1"} == answer

    fields = {"texts": ["a", text], "text_pairs": ["b", "c"], "max_length": 9, "truncation": "only_first"}
    fields |= {"padding": "longest"} if name == "bert" else {}
    rows = server.answer("/encode", tokenizer=name, **fields, include=["type_ids", "attention_mask"])["results"]
    names = {"input_ids": "ids", "token_type_ids": "type_ids", "attention_mask": "attention_mask"}
    assert tokenizer.model_inputs(**fields) == {ours: [row[field] for row in rows] for ours, field in names.items()}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda tokenizer: tokenizer.chunk("a", 0), "`max_tokens` is invalid"),
        (lambda tokenizer: tokenizer.chunk("a", 9, boundary="page"), "Choose from"),
        (lambda tokenizer: tokenizer.truncate("a", 1), "wraps every text in 2"),
        (lambda tokenizer: tokenizer.model_inputs("abc"), "`texts` is invalid"),
        (lambda tokenizer: tokenizer.model_inputs(["a"], ["b", "c"]), "`text_pairs` has 2"),
        (lambda tokenizer: tokenizer.decode_stream().step(10**9), "outside the vocabulary"),
    ],
)
def test_a_tokenizers_bad_arguments_are_refused(store, call, cause):
    with pytest.raises(TokenyardError, match=cause):
        call(store.load("bert"))


def test_a_stream_gives_whole_characters(store):
    tokenizer = store.load("mistral-v1")
    ids, stream = tokenizer.encode("Hello big world 🦜").ids, tokenizer.decode_stream()
    assert [stream.step(id) for id in ids] == ["Hello", " big", " world", " ", "", "", "", "🦜"]
    assert (stream.step(ids[-4]), stream.finish(), stream.finish()) == ("", "\ufffd", "")


def test_claudes_vocabulary_chunks_and_pickles_but_gives_no_ids(tmp_path):
    add_providers_vocabulary(tmp_path, "claude-3")
    tokenizer = copy.deepcopy(Store(tmp_path).load("claude-3"))
    assert max(tokenizer.count(chunk.text) for chunk in tokenizer.chunk(documents()[0][:2000], 40)) <= 40
    for call in (tokenizer.decode_stream, lambda: tokenizer.model_inputs(["a"])):
        with pytest.raises(TokenyardError, match="only counts"):
            call()
    with pytest.raises(TokenyardError, match="no pairs"):
        Store(tmp_path).count(tokenizer="claude-3", text="a", text_pair="b")


def test_a_pickle_works_where_there_is_no_store_and_no_cache(full_store, tmp_path):
    names = ["bert", "t5-sp", "cl100k_base"]
    path = copy_tokenizers(full_store, tmp_path / "store", *names)
    tokenizers = [Store(path).load(name) for name in names]
    shutil.rmtree(path)
    work = "[(each.encode('Héllo 🦜').ids, each.truncate('a b c d e', 4).text) for each in tokenizers]"
    code = "import pickle, sys; tokenizers = pickle.loads(pickle.dumps(pickle.load(sys.stdin.buffer)))"
    printed = run_python(f"{code}; print({work})", tmp_path, input=pickle.dumps(tokenizers))
    assert printed.decode().strip() == str(eval(work))


def test_a_file_changed_since_loading_is_not_pickled(tmp_path):
    file = add_words(tmp_path, "words", "a").path / "tokenizer.json"
    tokenizer = Store(tmp_path).load("words")
    file.chmod(0o644)
    file.write_text("{}")
    with pytest.raises(TokenyardError, match="changed since"):
        pickle.dumps(tokenizer)


def test_a_tokenizer_that_is_dropped_closes_its_files(store):
    assert isinstance(kept := store.load("bert"), tokenyard.Tokenizer)
    before = psutil.Process().num_fds()
    for _ in range(20):
        store.load("bert").chunk("a", 5)
    assert psutil.Process().num_fds() <= before
    assert kept.count("a") == 3


def test_importing_loads_only_what_is_used(tmp_path):
    loaded = "print(*(name in sys.modules for name in ('tokenyard.kernel', 'tokenyard.operations')))"
    printed = run_python(f"import sys, tokenyard; {loaded}; tokenyard.Store(); {loaded}", tmp_path)
    assert printed.split() == [b"False", b"False", b"True", b"False"]
