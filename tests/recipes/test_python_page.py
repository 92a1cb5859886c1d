"""Runs each example of docs/python.md, with the real libraries. Each must print what its `=>` comments say."""

import re
import shlex
import subprocess
import sys

import pytest

from tests.docs.test_examples import ROOT, examples_in
from tests.support.server import environment, run_cli
from tests.support.vocabularies import vocabulary_path

PAGE = "docs/python.md"
VOCABULARIES = {"gpt2": "gpt2", "o200k_base": "o200k_base", "bert-base-uncased": "bert"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Where the examples run, with a store and a corpus."""
    path = tmp_path_factory.mktemp("recipes")
    commands = [["add", vocabulary_path(file), "--name", name] for name, file in VOCABULARIES.items()]
    commands += map(shlex.split, re.findall(r"^tokenyard (pull .*)", (ROOT / PAGE).read_text(), re.MULTILINE))
    for command in commands:
        result = run_cli(*command, "--store", path / "store")
        assert result.returncode == 0, result.stderr
    (path / "corpus").mkdir()
    for part in range(4):
        (path / "corpus" / f"{part}.txt").write_text("Tokens are counted, not guessed.\n" * 1000)
    return path


@pytest.mark.parametrize(("language", "code", "shown"), list(examples_in(PAGE)))
def test_an_example_prints_what_the_page_shows(folder, language, code, shown):
    assert language == "python"
    (folder / "example.py").write_text(code)
    env = environment({"TOKENYARD_STORE": folder / "store"})
    result = subprocess.run(
        [sys.executable, "example.py"], cwd=folder, env=env, capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stderr
    assert shown
    assert result.stdout.splitlines() == shown
