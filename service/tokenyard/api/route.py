"""What makes an operation a route. Its handler and its OpenAPI entry both come from this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_type_hints

from msgspec import Struct

from tokenyard.api.problems import Problem
from tokenyard.operations.requests import Request


@dataclass(frozen=True)
class Route:
    method: Literal["GET", "POST"]
    path: str
    operation: Callable[..., Struct | dict[str, Any]]
    """`(request, context, **path_parameters) -> response`. Its annotations and docstring describe the route.

    A POST's request is its body, and a GET's is its query string.
    """
    tag: str
    example: Mapping[str, Any] | None = None
    error_shape: Callable[[Problem], Struct] | None = None
    """For a route that imitates another server: its errors, sent as `application/json`."""

    @property
    def request_type(self) -> type[Request]:
        request_type: type[Request] = get_type_hints(self.operation)["request"]
        return request_type
