"""Each reference file's worked example runs, and the paths that lead to it and from it exist."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import pytest

from tokenyard import reference

NAMES = [module.name for module in pkgutil.iter_modules(reference.__path__)]
ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", NAMES)
def test_the_worked_example(name):
    results = doctest.testmod(importlib.import_module(f"tokenyard.reference.{name}"), verbose=False)
    assert results.attempted
    assert not results.failed


@pytest.mark.parametrize("name", NAMES)
def test_a_reader_gets_from_the_manual_to_the_file_and_on_to_its_fast_twin(name):
    assert f"(../service/tokenyard/reference/{name}.py)" in (ROOT / "docs/algorithms.md").read_text()
    twins = re.findall(r"`(kernel/\S+)`", importlib.import_module(f"tokenyard.reference.{name}").__doc__)
    assert twins
    assert [twin for twin in twins if not (ROOT / "service/tokenyard" / twin).exists()] == []
