"""A short, seeded run of the fuzz targets for GGUF, Tekken and folders."""

import random

import pytest

from tests.fuzz.format_targets import FORMAT_TARGETS
from tests.fuzz.test_fuzz import mutate


@pytest.mark.parametrize("name", FORMAT_TARGETS)
def test_mutated_inputs(name):
    check, seeds = FORMAT_TARGETS[name]
    rng = random.Random(0)
    for seed in seeds():
        for data in [seed, *(mutate(seed, rng) for _ in range(40))]:
            check(data)
