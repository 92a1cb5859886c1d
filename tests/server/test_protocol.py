"""HTTP as it arrives on a socket."""

from itertools import takewhile

import pytest

from tests.support.problems import assert_problem, post_head, read_response


@pytest.mark.parametrize(
    ("request_bytes", "status", "code"),
    [
        (b"\x16\x03\x01 a TLS greeting", 400, "invalid_request"),
        (b"GET /healthz HTTP/1.1\r\nhost: not a host\r\n\r\n", 400, "invalid_request"),
        (b"GET /healthz HTTP/1.1\r\nendless: " + b"a" * 70_000, 413, "limit_exceeded"),
    ],
    ids=["tls", "host", "endless header"],
)
def test_bad_http(server, request_bytes, status, code):
    with server.connect() as connection:
        connection.sendall(request_bytes)
        assert_problem(read_response(connection), status, code, ".")


def test_an_offer_to_upgrade_does_not_lose_the_body(server):
    with server.connect() as connection:
        for _ in range(2):
            connection.sendall(post_head("/encode", 5, "connection: upgrade", "upgrade: h2c") + b"Hello")
            assert read_response(connection).json()["ids"] == [15496]


def test_pipelined_requests_are_answered_in_order(server):
    with server.connect() as connection:
        connection.sendall(post_head("/encode", 5) + b"Hello" + post_head("/encode", 1, "connection: close") + b"!")
        answers = connection.makefile("rb").read()
    assert answers.index(b"[15496]") < answers.index(b"[0]")


def test_responses_without_a_body_arrive_whole(server):
    lines = ["HEAD /tokenizers", "OPTIONS /healthz", "HEAD /absent", "GET /healthz"]
    with server.connect() as connection, connection.makefile("rb") as stream:
        statuses = []
        for line in lines:
            connection.sendall(f"{line} HTTP/1.1\r\nhost: localhost\r\n\r\n".encode())
            status_line, *_ = takewhile(bytes.strip, stream)
            statuses.append(int(status_line.split()[1]))
        assert statuses == [200, 204, 404, 200]
        assert stream.read(15) == b'{"status":"ok"}'
