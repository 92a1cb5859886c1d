"""Programs that pip cannot install."""

import os
import shutil

import pytest


def program(name):
    """Its path. Without it the test is skipped, except in CI, where it fails."""
    if path := shutil.which(name):
        return path
    stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return stop(f"{name} is not on the PATH. .ci/run shows how to install it.")
