"""Two replicas behind nginx, with deploy/nginx.conf, restart in turn under load and lose no request.

uv run --group bench python -m loadtests.drills.rolling_restart
"""

import os
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import uvloop

from loadtests.drills.support import DEPLOY, conclude, free_port, options, running, temporary_store
from loadtests.drills.traffic import TOKENIZER, Client, questions
from tests.support.server import Server

REQUESTS_A_SECOND = 200
SCRATCH_PATHS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@contextmanager
def nginx(replica_ports: list[int]) -> Iterator[str]:
    port = free_port()
    site = (DEPLOY / "nginx.conf").read_text()
    for shipped, ours in zip((8000, 8001, 8002), (port, *replica_ports), strict=True):
        site = site.replace(f":{shipped}", f":{ours}")
    with tempfile.TemporaryDirectory() as folder:
        user = "user root;" if os.geteuid() == 0 else ""  # Its workers must be able to write to the folder.
        scratch = " ".join(f"{name}_temp_path {name};" for name in SCRATCH_PATHS)
        config = f"{user} daemon off; pid pid; events {{}} http {{ access_log off; {scratch} {site} }}"
        Path(folder, "nginx.conf").write_text(config)
        with running(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "errors.log"], port):
            yield f"http://127.0.0.1:{port}"


def main() -> None:
    seconds = options(__doc__, seconds=40).parse_args().seconds
    asked = questions()
    with ExitStack() as stack:
        store = stack.enter_context(temporary_store([TOKENIZER]))
        ports = [free_port(), free_port()]

        def start(port: int) -> Server:
            return stack.enter_context(Server(store, "--port", port, "--shutdown-delay", 1))

        replicas = [start(port) for port in ports]
        client = Client(stack.enter_context(nginx(ports)), asked)
        load = stack.enter_context(ThreadPoolExecutor()).submit(uvloop.run, client.offer(REQUESTS_A_SECOND, seconds))
        exit_codes, served = [], []
        while time.sleep(1) or not load.done():
            turn = len(exit_codes) % 2
            served.append(replicas[turn].metric("tokenyard_requests_total", route="/encode"))
            replicas[turn].process.terminate()
            exit_codes.append(replicas[turn].process.wait())
            replicas[turn] = start(ports[turn])
        load.result()

    print(f"{len(exit_codes)} restarts in {seconds} s: {dict(client.outcomes)}")
    conclude(
        {
            "each replica restarted while it had traffic": len(served) >= 2 and all(served),
            "each stop was orderly": not any(exit_codes),
            "every request got the right answer": client.outcomes.keys() == {"right"},
        }
    )


if __name__ == "__main__":
    main()
