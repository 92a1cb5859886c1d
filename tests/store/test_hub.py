import hashlib
import json

import pytest

from tests.support.hub import COMMIT, refuse
from tests.support.stores import words_json
from tokenyard import TokenyardError
from tokenyard.store.download import Downloader
from tokenyard.store.pull import pull

FILES = {"tokenizer.json": words_json("cat"), "chat_template.jinja": b"hi"}


def cache(folder, files):
    """Lays files out as the hub's own client does. Returns the folder of blobs."""
    repository = folder / "hf/hub/models--org--model"
    for part in ("refs", "blobs"):
        (repository / part).mkdir(parents=True)
    (repository / "refs/main").write_text(COMMIT)
    for name, content in files.items():
        blob = repository / "blobs" / hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
        blob.write_bytes(content)
        link = repository / "snapshots" / COMMIT / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(blob)
    return repository / "blobs"


def inside(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


@pytest.mark.parametrize("target", ["hf:org/model", f"hf:org/model@{COMMIT}"])
@pytest.mark.parametrize("files", [FILES, inside("tokenizer", FILES)])
def test_offline_a_repository_comes_from_the_hubs_cache(hub, store, tmp_path, monkeypatch, target, files):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    cache(tmp_path, files)
    notices = []
    version, _ = pull(store, target, Downloader(on_notice=notices.append))
    assert version.read_source().files == FILES
    assert version.manifest.source.endswith(COMMIT)
    assert "from its cache, which has tokenizer.json, chat_template.jinja" in notices[0]
    assert hub.requests == []


def test_the_cache_stands_in_for_a_hub_that_is_down_but_not_for_one_that_refuses(hub, store, tmp_path):
    cache(tmp_path, FILES)
    with pytest.raises(TokenyardError, match="status 404"):
        pull(store, "hf:org/model", Downloader())
    hub.pages["/api/models/org/model/revision/main"] = refuse(503)
    assert pull(store, "hf:org/model", Downloader(first_pause_seconds=0))[1]


@pytest.mark.parametrize(("files", "target"), [(FILES, "hf:org/model@v2"), ({"config.json": b"{}"}, "hf:org/model")])
def test_offline_what_the_cache_lacks_is_refused(hub, store, tmp_path, monkeypatch, files, target):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    cache(tmp_path, files)
    with pytest.raises(TokenyardError, match=r"HF_HUB_OFFLINE.*cache lacks"):
        pull(store, target, Downloader())


def test_a_cached_file_that_was_changed_is_refused(hub, store, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    (blob,) = cache(tmp_path, {"tokenizer.json": words_json("cat")}).iterdir()
    blob.write_bytes(words_json("dog"))
    with pytest.raises(TokenyardError, match="does not match its hash"):
        pull(store, "hf:org/model", Downloader())


def test_a_subfolder_is_named_or_else_found(hub, store):
    second = {"tokenizer.json": words_json("dog")}
    hub.publish("org/two", {"README.md": b"", **inside("tokenizer", FILES), **inside("text/second", second)})
    with pytest.raises(TokenyardError, match="These have one: hf:org/two/text/second, hf:org/two/tokenizer"):
        pull(store, "hf:org/two", Downloader())
    version, _ = pull(store, "hf:org/two/text/second@main", Downloader())
    assert (version.ref, version.manifest.source) == ("two-text-second@1", f"hf:org/two/text/second@{COMMIT}")
    assert version.read_source().files == second

    hub.publish("org/one", inside("tokenizer", FILES))
    version, _ = pull(store, "hf:org/one", Downloader())
    assert (version.ref, version.read_source().files) == ("one@1", FILES)
    with pytest.raises(TokenyardError, match="These have one: hf:org/one/tokenizer"):
        pull(store, "hf:org/one/typo", Downloader())


def test_a_repository_is_read_as_transformers_reads_its_folder(hub, store):
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "added_tokens_decoder": {"2": {"content": "<tool>"}}}
    extras = {"tokenizer_config.json": json.dumps(config).encode(), "additional_chat_templates/rag.jinja": b"rag"}
    hub.publish("org/model", {**FILES, **extras, "config.json": b"{}"})
    version, _ = pull(store, "hf:org/model", Downloader())
    assert version.read_source().sidecars.chat_template.templates == {"default": "hi", "rag": "rag"}
    assert list(store.load("model").encode("cat <tool>", special_tokens="parse").ids) == [1, 2]


def test_a_gguf_file_is_never_downloaded(hub, store):
    hub.publish("org/model", {"model-Q4.gguf": b"GGUF", "Q8/model.gguf": b"GGUF"})
    with pytest.raises(TokenyardError, match="tokenyard add"):
        pull(store, "hf:org/model", Downloader())
    assert [path for path, _ in hub.requests] == ["/api/models/org/model/revision/main"]


@pytest.mark.parametrize("address", ["127.0.0.1:1", "http://me:secret@[127.0.0.1", "http://"])
def test_a_mistyped_endpoint_is_named(hub, store, monkeypatch, address):
    monkeypatch.setenv("HF_ENDPOINT", address)
    with pytest.raises(TokenyardError, match=r"^HF_ENDPOINT is not an http or https URL"):
        pull(store, "hf:org/model", Downloader())
