"""Ten minutes of requests that schemathesis makes from the schema must bring no crash and no 500.

uv run --group bench python -m loadtests.drills.fuzz
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from loadtests.drills.support import conclude, options, temporary_store
from tests.api.test_schema import CHECKS, CONFIG, TOKENIZERS
from tests.support.server import Server


def main() -> None:
    seconds = options(__doc__, seconds=600).parse_args().seconds
    with temporary_store(TOKENIZERS) as store, Server(store) as server, tempfile.TemporaryDirectory() as folder:
        Path(folder, "schemathesis.toml").write_text(CONFIG)
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/schema/openapi.json"]
        flags = [f"--url={server.url}", f"--max-time={seconds}", f"--checks={','.join(CHECKS)}", "--max-examples=50"]
        run = subprocess.run([*command, *flags, "--continue-on-failure"], cwd=folder, check=False)
        answers = {code: server.metric("tokenyard_requests_total", status=code) for code in ("200", "400", "500")}
        print(f"{server.metric('tokenyard_requests_total'):,.0f} requests; by status, among others: {answers}")
        unused = [name for name in TOKENIZERS if not server.metric("tokenyard_tokens_total", tokenizer=f"{name}@1")]
        conclude(
            {
                "every answer fits the schema": run.returncode == 0,
                "there was no 500": not answers["500"],
                "every tokenizer was reached": not unused,
            }
        )


if __name__ == "__main__":
    main()
