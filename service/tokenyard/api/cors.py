"""Which web pages may call the server.

Litestar's CORS middleware answers preflights with other statuses and headers than our clients have been promised.
"""

import re
from collections.abc import Sequence

from tokenyard.api.request_state import RequestState
from tokenyard.errors import ConfigError
from tokenyard.store import quoted

_ORIGIN = re.compile(r"\*|null|[a-z][a-z0-9+.-]*://[^/*\s]+")
_HEADER_NAMES = re.compile(rb"[A-Za-z0-9_, -]{1,2000}")


class Cors:
    def __init__(self, origins: Sequence[str]) -> None:
        spelled = [origin.lower().removesuffix("/") for origin in origins]
        for origin in spelled:
            if not _ORIGIN.fullmatch(origin):
                raise ConfigError(f"--cors-origins: {quoted(origin)} is not an origin like https://example.com, or *.")
        self._origins = {origin.encode() for origin in spelled}

    def apply(self, state: RequestState) -> bool:
        """Adds the response's CORS headers. True if the request is a preflight, which needs nothing more."""
        headers = state.response_headers
        headers.append((b"vary", b"origin"))
        origin = b"*" if b"*" in self._origins else state.headers.get(b"origin", b"")
        if origin not in self._origins:
            return False
        headers.append((b"access-control-allow-origin", origin))
        if state.scope["method"] != "OPTIONS" or b"access-control-request-method" not in state.headers:
            headers.append((b"access-control-expose-headers", b"x-request-id, retry-after"))
            return False
        headers += [(b"access-control-allow-methods", b"GET, POST"), (b"access-control-max-age", b"7200")]
        asked = state.headers.get(b"access-control-request-headers", b"")
        if _HEADER_NAMES.fullmatch(asked):
            headers.append((b"access-control-allow-headers", asked))
        return True
