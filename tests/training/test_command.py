import gzip
import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support.server import COMMAND, environment, run_cli
from tests.support.texts import documents
from tests.training.support import tokenyard
from tokenyard.training.pipeline import TRAINERS

BPE = ("--algorithm", "bpe", "--merges", 5)


@pytest.mark.parametrize("algorithm", TRAINERS)
def test_the_same_text_gives_the_same_digest(run_train, store, algorithm):
    text, flags = documents()[0], ("--algorithm", algorithm, "--vocab-size", 500)
    assert run_train(text, *flags).stdout.startswith("Added mine@1")
    # Another process, so that an order that hangs on Python's hash seed would show.
    saved_on_windows = gzip.compress(text.replace("\n", "\r\n").encode("utf-16"))
    again = run_cli("train", "-", "--name", "mine", "--store", store.path, *flags, stdin=saved_on_windows)
    assert again.stdout.startswith("mine@1 is up to date"), again.stderr


def test_csv_in_another_encoding_trains_as_json_lines_do(run_train):
    flags = ["--field", "text", "--algorithm", "byte-bpe", "--merges", "5"]
    assert "Added mine@1" in run_train('{"text": "café, café"}\n{"text": "thé"}', *flags).stdout
    table = "id;text\r\n1;café, café\r\n2;thé\r\n".encode("cp1252")
    assert "mine@1 is up to date" in run_train(table, *flags, "--encoding", "cp1252").stdout


def test_other_text_gives_the_next_version(run_train, store):
    run_train("low lower", *BPE)
    run_train(json.dumps({"body": "new newer"}), *BPE, "--field", "body")
    assert store.load("mine@1").encode("low").tokens == ["low"]
    assert store.load("mine@2").encode("new").tokens == ["new"]


def test_the_report_says_what_it_was_measured_on(run_train):
    tiny = run_train("aa aa bb", "--algorithm", "bpe", "--merges", 1, "--dimension", 1000).stdout
    assert "On 8 bytes of training text" in tiny
    assert tiny.splitlines()[-2].split() == ["4", "2.00", "1.33", "0.00%", "4,000"]
    assert "of held-out text" in run_train(documents()[0], *BPE).stdout
    assert len(run_train(documents()[0], *BPE, "--no-report").stdout.splitlines()) == 1


def test_a_size_that_the_corpus_cannot_fill_is_noted(run_train):
    assert "gives 2 of the 5 merges" in run_train("low", *BPE).stderr
    assert "gives 3 of the 99 tokens" in run_train("a b", "--algorithm", "word", "--vocab-size", 99).stderr


@pytest.mark.parametrize(
    ("corpus", "flags", "message"),
    [
        ("", "bpe --merges 1", "corpus is empty"),
        ("\ufeff \r\n\n", "byte-bpe --merges 1", "corpus is empty"),
        (" <s> \n", "unigram --vocab-size 9 --special <s>", "corpus is empty"),
        ("café au lait".encode("cp1252"), "bpe --merges 1", "corpus.txt is not UTF-8: line 1"),
        ("abc", "bpe --vocab-size 3", "alphabet alone has 3 symbols, and the special tokens take 1 more"),
        ("abc", "byte-bpe --vocab-size 255", "Ask for at least 256"),
        ("abc cba", "wordpiece --vocab-size 5", "Ask for at least 6"),
        ("abc", "unigram --vocab-size 4", "Ask for at least 5"),
        ("abc", "sentencepiece-bpe --vocab-size 99 --byte-fallback", "Ask for at least 261"),
        ("abc", "word --vocab-size 1", "Ask for at least 2"),
        ("a a b", "word --min-count 3", "the highest count is 2"),
        ("a" * 101, "wordpiece --merges 1", "over 100 characters"),
        ("snake_case", "bpe --merges 1 --end-of-word _", "occurs in the corpus, in 'snake_case'"),
        ("abc", "bpe --merges 1 --end-of-word </w> --special </w>", "cannot be both"),
        ("abc", "byte-bpe --merges 1 --special !", "cannot be both"),
        ("abc", "byte-bpe --merges 1 --special é", "spells the bytes b'\\xe9'"),
        ("a a", "byte-bpe --merges 1 --special Ġa", "spells the bytes b' a'"),
        ("abc", "byte-bpe --merges 1 --special=", "is blank"),
        ("abc", "byte-bpe --merges 1 --pattern (", "pattern"),
        ("abc", "byte-bpe --merges 1 --pattern cl100", "cl100k"),
        ("abc", "bpe", "--vocab-size or --merges or --min-count"),
        ("abc", "bpe --merges 1 --vocab-size 9", "Give one of them"),
        ("abc", "unigram --merges 0", "--merges is not for unigram"),
        ("abc", "wordpiece --merges 1 --end-of-word </w>", "--end-of-word is not for wordpiece, only for bpe"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_a_mistake_is_named_and_nothing_is_stored(run_train, store, corpus, flags, message):
    result = run_train(corpus, "--algorithm", *flags.split())
    assert result.exit_code == 1
    assert message in result.stderr
    assert store.versions() == []


def test_a_terminal_shows_progress_bars(tmp_path, store):
    (tmp_path / "corpus").write_text(documents()[0], "utf-8")
    arguments = ["train", tmp_path / "corpus", "--name", "mine", "--store", store.path, *BPE]
    ours, theirs = pty.openpty()
    with subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=theirs, env=environment({"TERM": "xterm"})):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # How Linux says that the other end is closed.
            while data := os.read(ours, 4096):
                shown += data
    os.close(ours)
    assert all(text in shown for text in (b"Counting words", b"Merging pairs", b"100%"))


# `tokenyard`, but for a SIGKILL at the given call of a function of `os`, or while pairs are being merged.
KILLED = """
import itertools, os, pkgutil, signal, sys
from tokenyard.cli import main

owner, name, fatal = pkgutil.resolve_name(sys.argv[1]), sys.argv[2], int(sys.argv[3])
real, calls = getattr(owner, name), itertools.count(1)

def dying(*arguments):
    if next(calls) == fatal:
        os.kill(os.getpid(), signal.SIGKILL)
    return real(*arguments)

setattr(owner, name, dying)
main(sys.argv[4:])
"""


@pytest.mark.parametrize(
    ("moment", "versions"),
    [("tokenyard.training.merging Merge 3", 1), ("os fsync 1", 1), ("os fsync 3", 1), ("os fsync 4", 2)],
    ids=["merging", "writing", "before the rename", "after the rename"],
)
def test_kill_9_leaves_a_store_that_verifies(run_train, store, moment, versions):
    run_train("low lower", *BPE)
    arguments = ["train", "-", "--name", "mine", "--store", store.path, *BPE]
    killed = subprocess.run(
        [sys.executable, "-c", KILLED, *moment.split(), *map(str, arguments)], input=b"new newer", env=environment()
    )
    assert killed.returncode == -signal.SIGKILL
    assert tokenyard("verify", "--store", store.path).exit_code == 0
    assert len(store.versions()) == versions

    assert run_train("new newer", *BPE).exit_code == 0
    assert [version.ref for version in store.versions()] == ["mine@1", "mine@2"]
    assert tokenyard("verify", "--store", store.path).exit_code == 0
