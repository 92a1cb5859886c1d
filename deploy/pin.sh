#!/usr/bin/env bash
# Rewrites the image's pins from pyproject.toml. It keeps the versions that still fit, unless given --upgrade.
set -euo pipefail
cd "$(dirname "$0")/.."

pin() {
  uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-annotate \
    --custom-compile-command deploy/pin.sh "$@"
}

pin pyproject.toml --output-file deploy/requirements.txt "$@"
uv run --no-project python -c '
import pathlib, tomllib
print(*tomllib.loads(pathlib.Path("pyproject.toml").read_text())["build-system"]["requires"], sep="\n")
' | pin - --output-file deploy/build-requirements.txt "$@"
