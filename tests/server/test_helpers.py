"""Work that is too long, too large, abandoned or killed ends, and the next request is served."""

import signal
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.support.hostile import add_hostile, hostile_chat
from tests.support.problems import assert_problem, post_head, read_response
from tests.support.server import Server, is_alive, wait_until
from tests.support.stores import add_vocabulary

MIB = 1 << 20
FOREVER = hostile_chat("spin", 100_000)
HELPERS = 3  # Their depth among the server's processes.
PROCESSES = 7


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("hostile")
    add_hostile(path)
    add_vocabulary(path, "gpt2")
    return path


@pytest.fixture(scope="module")
def patient(store):
    with Server(store, "--work-timeout", 600, "--max-work-memory-bytes", 300 * MIB) as server:
        yield server


def start(server, body, then=b""):
    connection = server.connect()
    connection.sendall(b"POST /count HTTP/1.1\r\nhost: a\r\ncontent-length: %d\r\n\r\n%b%b" % (len(body), body, then))
    return connection


def busy_helpers(server):
    """Those that are well past brief work."""
    busy = []
    for helper in server.processes(HELPERS):
        with suppress(psutil.NoSuchProcess):
            busy += [helper] * (sum(helper.cpu_times()[:2]) > 0.25 and helper.status() == psutil.STATUS_RUNNING)
    return busy


def assert_serves(server):
    assert server.answer("/count", text=" a" * 50_000)["count"] == 50_000


def test_work_past_the_deadline_is_refused(store):
    with Server(store, "--work-timeout", 1) as server:
        assert_problem(server.client.post("/count", content=FOREVER), 413, "limit_exceeded", "1 s .work_timeout")
        assert_serves(server)


@pytest.mark.parametrize("mebibytes", [10, 120, 250], ids=["brief", "one slot", "every slot"])
def test_work_gets_the_memory_that_it_needs(patient, mebibytes):
    assert patient.client.post("/count", content=hostile_chat("allocate", mebibytes * MIB)).json()["count"] == 1


@pytest.mark.parametrize("size", [320 * MIB, 10**10])
def test_work_past_the_memory_cap_is_refused(patient, size):
    response = patient.client.post("/count", content=hostile_chat("allocate", size))
    assert_problem(response, 413, "limit_exceeded", f"{300 * MIB} bytes of memory .max_work_memory_bytes")
    assert_serves(patient)


def test_word_caches_do_not_count_against_a_requests_memory(store):
    with Server(store, "--cache-mb", 256, "--max-work-memory-bytes", 100 * MIB) as server:
        assert server.metric("tokenyard_cache_misses_total") + server.metric("tokenyard_cache_hits_total") == 0
        assert_serves(server)


def test_work_that_crashes_is_run_again_with_more_memory_and_then_refused(patient):
    with start(patient, FOREVER) as connection:
        for _ in ("brief", "one slot", "every slot"):
            (helper,) = wait_until(lambda: busy_helpers(patient))
            helper.send_signal(signal.SIGSEGV)
            wait_until(lambda helper=helper: not is_alive(helper))
        assert_problem(read_response(connection), 503, "overloaded", "process .* ended")


@pytest.mark.parametrize("then", [b"", b"GET /healthz HTTP/1.1\r\nhost: a\r\n\r\n" * 2500], ids=["alone", "pipelining"])
def test_work_ends_when_its_client_leaves(patient, then):
    with start(patient, FOREVER, then):
        (helper,) = wait_until(lambda: busy_helpers(patient))
    wait_until(lambda: not is_alive(helper), seconds=10)
    wait_until(lambda: patient.metric("tokenyard_inflight_bytes") == 0)


def test_brief_work_does_not_wait_for_long_work(patient):
    with ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(start(patient, FOREVER))
        wait_until(lambda: len(busy_helpers(patient)) == 2)
        assert_serves(patient)
        assert len(busy_helpers(patient)) == 2
    wait_until(lambda: not busy_helpers(patient))


@pytest.mark.parametrize("depth", [HELPERS, HELPERS - 1], ids=["a helper", "the fork server"])
def test_a_killed_process_loses_only_its_request_and_no_counts(patient, depth):
    def totals():
        names = ("tokens", "cache_hits", "process_cpu_seconds")
        return [patient.metric(f"tokenyard_{name}_total") for name in names]

    tokens, hits, seconds = totals()
    assert_serves(patient)
    with start(patient, FOREVER) as connection:
        (helper,) = wait_until(lambda: busy_helpers(patient))
        (helper if depth == HELPERS else helper.parent()).send_signal(signal.SIGKILL)
        assert_problem(read_response(connection), 503, "overloaded", "process .* ended")
    wait_until(lambda: patient.client.get("/tokenizers").is_success and len(patient.processes()) == PROCESSES)
    assert not is_alive(helper)
    assert_serves(patient)
    after = totals()
    assert after[0] == tokens + 100_000
    assert hits + 99_000 < after[1] <= hits + 100_000
    assert after[2] > seconds


def test_a_killed_worker_answers_each_of_its_clients_with_a_503_and_keeps_its_counts(store):
    with Server(store) as server, ExitStack() as stack:
        idle, uploading, reading = (stack.enter_context(server.connect()) for _ in range(3))
        idle.sendall(post_head("/encode", 200_000) + b" a" * 100_000)
        assert read_response(idle).json()["count"] == 100_000
        uploading.sendall(post_head("/count", 8 * MIB) + b"a")
        reading.sendall(post_head("/encode", 8_000_000) + b" a" * 4_000_000)
        begun = reading.recv(100)
        working = stack.enter_context(start(server, FOREVER))
        assert server.answer("/count", text=" a" * 5)["count"] == 5
        time.sleep(1)  # The worker reports its counts ten times a second. A scrape would make it report too.
        before = server.processes()
        seconds = sum(sum(process.cpu_times()[:2]) for process in before)

        before[1].kill()
        uploading.sendall(bytes(8 * MIB - 1))
        for connection in (working, uploading, idle):
            response = read_response(connection)
            assert_problem(response, 503, "overloaded", "process .* ended")
            assert response.headers["retry-after"] == "1"
        cut_short = (begun + reading.makefile("rb").read()).partition(b'"ids":[')[2]
        assert set(cut_short) == set(b"257,")

        wait_until(lambda: not any(process.is_running() for process in before[1:]))  # Nor is any a zombie.
        assert server.metric("tokenyard_tokens_total") == 4_100_005
        assert server.metric("tokenyard_requests_total", route="/count", status="200") == 1
        assert server.metric("tokenyard_process_cpu_seconds_total") >= seconds


def test_a_killed_keeper_or_supervisor_loses_no_request(store):
    with Server(store) as server, server.connect() as connection:

        def finish_a_request_after(kill):
            connection.sendall(post_head("/count", 200_000, "expect: 100-continue"))
            assert connection.recv(100).startswith(b"HTTP/1.1 100")
            kill()
            connection.sendall(b" a" * 100_000)
            assert read_response(connection).json()["count"] == 100_000

        (keeper,) = [process for process in server.processes(2) if not process.children()]
        worker = keeper.parent()
        finish_a_request_after(lambda: (keeper.kill(), wait_until(lambda: "lost a process" in server.log)))
        wait_until(lambda: not is_alive(worker) and len(server.processes()) == PROCESSES)
        assert server.metric("tokenyard_tokens_total") == 100_000

        everyone = server.processes()
        finish_a_request_after(lambda: (server.process.kill(), server.process.wait()))
        wait_until(lambda: not any(map(is_alive, everyone)))
