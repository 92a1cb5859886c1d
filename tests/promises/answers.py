"""Questions for a server and for the command, and their answers without what is free to change."""

import json

from tests.support.server import run_cli

# Wording may improve, and so may the speed that `compiled` reports.
FREE_TO_CHANGE = ("note", "detail", "message", "compiled")
HEADERS = ("content-type", "allow", "www-authenticate", "x-request-id")


def answer_to(question, server, store_path):
    if "command" in question:
        result = run_cli(*question["command"], "--store", store_path, stdin=question.get("stdin"))
        printed = json.loads(result.stdout) if "--json" in question["command"] else None
        return {"exit": result.returncode, "printed": promised(printed)}
    response = server.client.request(
        question["method"],
        question["path"],
        content=question["body"] if isinstance(question.get("body"), str | None) else json.dumps(question["body"]),
        headers={"x-request-id": "promised", **question.get("headers", {})},
    )
    headers = {name: response.headers[name] for name in HEADERS if name in response.headers}
    return {"status": response.status_code, "headers": headers, "body": promised(response.json())}


def promised(value):
    if isinstance(value, dict):
        return {key: "..." if key in FREE_TO_CHANGE else promised(each) for key, each in value.items()}
    return [promised(each) for each in value] if isinstance(value, list) else value


def as_released(value, released):
    """`value` without the fields that were added after the release."""
    if isinstance(value, dict) and isinstance(released, dict):
        return {key: as_released(each, released[key]) for key, each in value.items() if key in released}
    if isinstance(value, list) and isinstance(released, list) and len(value) == len(released):
        return [as_released(*pair) for pair in zip(value, released, strict=True)]
    return value
