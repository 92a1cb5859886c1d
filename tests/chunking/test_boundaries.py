import random

import pytest

from tokenyard.chunking.boundaries import PREFERENCES, Boundary, Rule

PIECES = [*'\n\n\n\r \t ..!。．！3")」*a中、\u2029\xa0', "Mr", "Dr.", "e.g.", " " * 39, "\r\n", "word"]


@pytest.mark.parametrize("boundary", list(dict.fromkeys(each for kinds in PREFERENCES.values() for each in kinds)))
def test_hints_hide_no_place(boundary):
    plain, rng = Boundary(*(Rule(rule.pattern) for rule in boundary.rules)), random.Random(0)
    for _ in range(3000):
        text = "".join(rng.choices(PIECES, k=rng.randrange(1, 60)))
        near, far = sorted(rng.choices(range(len(text) + 1), k=2))
        assert boundary.farthest(text, near, far) == plain.farthest(text, near, far), (text, near, far)
