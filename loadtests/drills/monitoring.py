"""A real Prometheus scrapes a real server with the files in deploy/, and every query of the dashboard gets data.

uv run --group bench python -m loadtests.drills.monitoring
"""

import json
import math
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from loadtests.drills.support import DEPLOY, conclude, free_port, options, running, temporary_store
from tests.support.server import Server

# What Grafana puts in a query's variables.
VARIABLES = {"$instance": ".*", "$__rate_interval": "1m"}


def dashboard_queries() -> dict[str, str]:
    panels = json.loads((DEPLOY / "grafana/dashboards/tokenyard.json").read_bytes())["panels"]
    return {f"{panel['id']}{it['refId']} {panel['title']}": it["expr"] for panel in panels for it in panel["targets"]}


@contextmanager
def scraping(server: Server) -> Iterator[httpx.Client]:
    """A client of a Prometheus that has the shipped configuration, but for its target and its pace."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        config = shutil.copytree(DEPLOY / "prometheus", Path(folder, "config")) / "prometheus.yml"
        target = server.url.removeprefix("http://")
        config.write_text(config.read_text().replace("tokenyard:8000", target).replace("15s", "1s"))
        flags = [f"--config.file={config}", f"--storage.tsdb.path={folder}/data", "--log.level=warn"]
        with (
            running(["prometheus", *flags, f"--web.listen-address=127.0.0.1:{port}"], port),
            httpx.Client(base_url=f"http://127.0.0.1:{port}/api/v1", trust_env=False) as client,
        ):
            yield client


def has_data(prometheus: httpx.Client, query: str) -> bool:
    for variable, value in VARIABLES.items():
        query = query.replace(variable, value)
    series = prometheus.get("/query", params={"query": query}).raise_for_status().json()["data"]["result"]
    return any(math.isfinite(float(each["value"][1])) for each in series)


def main() -> None:
    seconds = options(__doc__, seconds=15).parse_args().seconds
    with (
        temporary_store(["gpt2"]) as store,
        Server(store, "--workers=2") as server,
        scraping(server) as prometheus,
    ):
        for number in range(seconds * 10):
            server.answer("/count", text=f"Request {number}", model="claude-sonnet-4-5")
            time.sleep(0.1)
        promises = {name: has_data(prometheus, query) for name, query in dashboard_queries().items()}
        rules = prometheus.get("/rules").json()["data"]["groups"][0]["rules"]
    promises[f"all {len(rules)} alert rules ran"] = all(rule["health"] == "ok" for rule in rules)
    promises["none of them is raised"] = all(rule["state"] == "inactive" for rule in rules)
    conclude(promises)


if __name__ == "__main__":
    main()
