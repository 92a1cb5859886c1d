"""OpenAI's counting route, with its answer and its errors, so that its SDKs work unchanged."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from tokenyard.api.compat.counting import Labels, ProviderRequest, count_body, labels
from tokenyard.api.problems import Problem
from tokenyard.api.route import Dialect, Route
from tokenyard.operations.context import Context

_CODES = {"unauthorized": "invalid_api_key", "unknown_model": "model_not_found"}


class OpenAICount(Labels, kw_only=True):
    object: Annotated[Literal["response.input_tokens"], Meta(description="Always `response.input_tokens`.")]
    input_tokens: Annotated[int, Meta(description="The request's input tokens.")]


class OpenAIError(Struct):
    message: Annotated[str, Meta(description="What is wrong and what to do, for people.")]
    type: Annotated[str, Meta(description="`invalid_request_error` or `server_error`.")]
    param: Annotated[str | None, Meta(description="Always null.")]
    code: Annotated[str, Meta(description="Names the kind of error.")]


class OpenAIErrorResponse(Struct):
    error: Annotated[OpenAIError, Meta(description="The error, in OpenAI's shape.")]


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
