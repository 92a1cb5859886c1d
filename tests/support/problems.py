"""Reading and checking error responses."""

import http.client
import re

import httpx


def assert_problem(response, status, code, detail):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert (problem["status"], problem["title"], problem["code"]) == (status, http.HTTPStatus(status).phrase, code)
    assert re.search(detail, problem["detail"]), problem["detail"]


def read_response(connection):
    """The next response on a bare socket."""
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return httpx.Response(response.status, headers=response.getheaders(), content=response.read())


def post_head(path, length, *headers):
    lines = [f"POST {path} HTTP/1.1", "host: localhost", "content-type: text/plain", f"content-length: {length}"]
    return "\r\n".join([*lines, *headers, "", ""]).encode()


def refusal(response, status=400):
    """The `detail` of a response that must be a problem with this status."""
    assert response.status_code == status, response.text
    return response.json()["detail"]
