"""OpenAI's counting route, with its answer and its errors, so that its SDKs work unchanged."""

from typing import Literal

from msgspec import Struct

from tokenyard.api.compat.counting import Labels, ProviderRequest, count_body, labels
from tokenyard.api.problems import Problem
from tokenyard.api.route import Dialect, Route
from tokenyard.operations.context import Context

_CODES = {"unauthorized": "invalid_api_key", "unknown_model": "model_not_found"}


class OpenAICount(Labels, kw_only=True):
    object: Literal["response.input_tokens"]
    input_tokens: int


class OpenAIError(Struct):
    message: str
    type: str
    param: str | None
    code: str


class OpenAIErrorResponse(Struct):
    error: OpenAIError


def input_tokens(request: ProviderRequest, context: Context) -> OpenAICount:
    """OpenAI's input_tokens.

    Takes the body of a Responses request.
    """
    counted = count_body(request.body, "openai-responses", context)
    return OpenAICount(object="response.input_tokens", input_tokens=counted.count, **labels(counted))


def error_body(problem: Problem) -> OpenAIErrorResponse:
    kind = "server_error" if problem.status >= 500 else "invalid_request_error"
    return OpenAIErrorResponse(OpenAIError(problem.detail, kind, None, _CODES.get(problem.code, problem.code)))


_EXAMPLE = {"model": "gpt-4o", "input": "Hello, world!"}
ROUTES = [Route("POST", "/v1/responses/input_tokens", input_tokens, "Providers", _EXAMPLE, Dialect(error_body))]
