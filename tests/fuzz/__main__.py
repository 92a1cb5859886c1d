"""Fuzzes one target with atheris: `python -m tests.fuzz TARGET [libFuzzer's options]`."""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["tokenyard"]):
    from tests.fuzz.targets import TARGETS

check, seeds = TARGETS[sys.argv[1]]
with tempfile.TemporaryDirectory() as corpus:
    for index, seed in enumerate(seeds()):
        check(seed)  # Loads what the target needs before any time-out counts.
        Path(corpus, str(index)).write_bytes(seed)
    atheris.Setup([sys.argv[0], corpus, *sys.argv[2:]], check)
    atheris.Fuzz()
