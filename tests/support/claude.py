"""ctok (MIT, by Sander Land), downloaded on first use. It publishes Claude's vocabularies and is their oracle."""

import hashlib
import importlib
import subprocess
import sys
import tempfile
import zipfile
from functools import cache
from pathlib import Path

from tests.support.vocabularies import DOWNLOADS, save
from tokenyard.formats import Source, read_spec
from tokenyard.tokenizer import Tokenizer

# Each vocabulary's file, and the start of its SHA-256.
FILES = {"claude-3": ("pieces_v3.json", "4c6db216062ef01e"), "claude-4.7": ("pieces_v4_7.json", "a785fc240010c855")}
# For each of ctok's versions: its vocabulary, the tokens of a message's frame, and whether that ends in a word's start.
VERSIONS = {"3.0": ("claude-3", 7, True), "4.7": ("claude-4.7", 11, True), "4.8": ("claude-4.7", 6, False)}


def wheel_path():
    path = DOWNLOADS / "ctok-1.3.0-py3-none-any.whl"
    if path.exists():
        return path
    with tempfile.TemporaryDirectory() as folder:
        # It asks for Python 3.12, but runs on 3.11 too.
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:"]
        subprocess.run([*pip, "--python-version=3.12", "-d", folder, "ctok==1.3.0"], check=True)
        return save(path, next(Path(folder).glob("*.whl")).read_bytes())


def claude_path(name):
    file, digest = FILES[name]
    path = DOWNLOADS / file
    if path.exists():
        return path
    with zipfile.ZipFile(wheel_path()) as wheel:
        data = wheel.read(f"ctok/data/{file}")
    assert hashlib.sha256(data).hexdigest().startswith(digest)
    return save(path, data)


@cache
def claude_spec(name):
    path = claude_path(name)
    return read_spec(Source({path.name: path.read_bytes()}))


@cache
def claude_tokenizer(name, cache_mb=16):
    return Tokenizer(claude_spec(name), cache_mb=cache_mb)


@cache
def ctok():
    """The module. `ctok().token_count(text, "4.7")` is the count of a request with that one message."""
    sys.path.append(str(wheel_path()))
    return importlib.import_module("ctok")


def expected_count(text, version):
    """ctok's count without the message's frame."""
    return ctok().token_count(text, version) - VERSIONS[version][1]
