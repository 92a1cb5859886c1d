import subprocess
import sys

from tests.support.server import environment

CONTRACT = {
    *("/encode", "/decode", "/count", "/compare", "/truncate", "/chunk", "/explain"),
    *("/tokenizers", "/tokenizers/{ref}", "/tokenizers/{ref}/vocab", "/models", "/healthz", "/readyz", "/metrics"),
}
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
    "unsupported_method",
]


def test_the_schema_has_every_route_and_its_examples_work(server):
    paths = server.client.get("/schema/openapi.json").json()["paths"]
    assert paths.keys() >= CONTRACT
    for path, methods in paths.items():
        if "post" in methods:
            example = methods["post"]["requestBody"]["content"]["application/json"]["example"]
            assert server.post(path.format(ref="gpt2"), **example).status_code == 200, path


def test_generated_requests_get_answers_that_the_schema_describes(server, tmp_path):
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.ref" = "smollm2"\n')
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        f"{server.url}/schema/openapi.json",
        "--url",
        server.url,
    ]
    options = ["--seed=1", "--max-examples=10", "--phases=fuzzing", "--checks", ",".join(CHECKS), "--no-color"]
    result = subprocess.run(
        [*command, *options], cwd=tmp_path, env=environment(), capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
