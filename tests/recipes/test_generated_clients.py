"""Clients that the usual generators make from our schema, with their default settings, compile and work."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.downloads import DOWNLOADS
from tests.support.programs import program
from tests.support.server import environment

CALLERS = Path(__file__).with_name("callers")
NPM_PACKAGES = ["openapi-typescript@7.13.0", "openapi-fetch@0.17.0", "typescript@5.9.3"]
# What each caller prints.
EXPECTED = {
    "ids": [13225, 11, 2375, 0],
    "offsets": [[0, 5], [5, 6], [6, 12], [12, 13]],
    "decoded": "Hello, world!",
    "count": 4,
    "currency": "USD",
    "chat_count": 11,
    "compared": ["gpt2@1", "t5@1"],
    "chunks": ["One. Two.", " Three."],
    "error": "unknown_tokenizer",
}


def run(*command, cwd):
    """The Python generator formats its output with the ruff beside our interpreter."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = environment({"PATH": path, "no_proxy": "*"})
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=300, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture
def project(server, tmp_path):
    (tmp_path / "openapi.json").write_bytes(server.client.get("/schema/openapi.json").content)
    return tmp_path


@pytest.fixture(scope="module")
def node_modules():
    folder = DOWNLOADS / "npm" / "+".join(NPM_PACKAGES)
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=folder.parent))
        run(
            program("npm"), "install", "--prefix", partial, "--ignore-scripts", "--no-audit", *NPM_PACKAGES, cwd=partial
        )
        partial.rename(folder)
    return folder / "node_modules"


def test_a_python_client(server, project):
    report = run("openapi-python-client", "generate", "--path", "openapi.json", cwd=project).stderr
    # It warns of all that it leaves out. It never supports a plain text body, and keeps the route's JSON body.
    assert report.count("WARNING") == report.count("Unsupported content type text/plain") > 0, report
    client = project / "tokenyard-client"
    run(sys.executable, "-m", "compileall", "-q", ".", cwd=client)
    shutil.copy(CALLERS / "caller.py", client)
    assert json.loads(run(sys.executable, "caller.py", server.url, cwd=client).stdout) == EXPECTED


def test_a_typescript_client(server, project, node_modules):
    (project / "node_modules").symlink_to(node_modules)
    (project / "package.json").write_text('{"type": "module"}')
    (project / "address.ts").write_text(f"export const baseUrl = {json.dumps(server.url)};")
    shutil.copy(CALLERS / "caller.ts", project)
    run(node_modules / ".bin/openapi-typescript", "openapi.json", "--output", "schema.ts", cwd=project)
    run(node_modules / ".bin/tsc", "--strict", "--module", "nodenext", "--target", "es2022", "caller.ts", cwd=project)
    assert json.loads(run(program("node"), "caller.js", cwd=project).stdout) == EXPECTED
