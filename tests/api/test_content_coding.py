import gzip

import pytest

from tests.support.problems import assert_problem

MIB = 1 << 20
TEXT = b"Hello" + b" world" * 2000


def post(server, body, coding, content_type="text/plain; charset=latin1"):
    return server.client.post(
        "/count", content=body, headers={"content-encoding": coding, "content-type": content_type}
    )


@pytest.mark.parametrize(
    ("body", "coding"),
    [
        (gzip.compress(TEXT), "gzip"),
        (gzip.compress(TEXT), "identity, X-GZIP"),
        (gzip.compress(TEXT[:8]) + gzip.compress(TEXT[8:]), "gzip"),
        (TEXT, "identity"),
    ],
    ids=["gzip", "spelling", "two members", "identity"],
)
def test_a_compressed_text_counts_as_the_text(server, body, coding):
    assert post(server, body, coding).json()["count"] == 2001


def test_compressed_json(server):
    assert post(server, gzip.compress(b'{"text": "Hello world"}'), "gzip", "application/json").json()["count"] == 2


@pytest.mark.parametrize("coding", ["br", "deflate", "zstd", "gzip, gzip"])
def test_other_codings_are_refused(server, coding):
    response = post(server, TEXT, coding)
    assert_problem(response, 415, "unsupported_encoding", coding)
    assert response.headers["accept-encoding"] == "gzip"


@pytest.mark.parametrize(
    "body", [TEXT, gzip.compress(TEXT)[:-5], gzip.compress(TEXT) + b"more"], ids=["plain", "cut short", "with a tail"]
)
def test_bad_gzip(server, body):
    assert_problem(post(server, body, "gzip"), 400, "invalid_request", "gzip")


def test_the_limit_holds_after_expansion(server):
    assert_problem(post(server, gzip.compress(bytes(MIB)) * 10_000, "gzip"), 413, "limit_exceeded", "max_body_bytes")
