"""Who may call: API keys, and the origins of web pages."""

import hashlib
import hmac
import re
from collections.abc import Sequence

from tokenyard.api.exchange import Exchange
from tokenyard.api.problems import UnauthorizedError
from tokenyard.errors import ConfigError
from tokenyard.store import quoted

_ORIGIN = re.compile(r"\*|null|[a-z][a-z0-9+.-]*://[^/*\s]+")
_HEADER_NAMES = re.compile(rb"[A-Za-z0-9_, -]{1,2000}")


class Keys:
    def __init__(self, keys: Sequence[str]) -> None:
        if not all(re.fullmatch(r"[!-~]+", key) for key in keys):
            raise ConfigError("--api-keys: a key is empty, or has a space or a character outside ASCII.")
        # Digests all have one length, so comparing them tells nothing of a key's.
        self._digests = [hashlib.sha256(key.encode()).digest() for key in keys]

    def check(self, exchange: Exchange) -> None:
        if not self._digests:
            return
        scheme, _, key = exchange.headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer":
            raise UnauthorizedError("This server needs an API key. Send the header `Authorization: Bearer <key>`.")
        given = hashlib.sha256(key.strip()).digest()
        if not sum(hmac.compare_digest(given, digest) for digest in self._digests):
            raise UnauthorizedError("The API key is not one of this server's. Check the `Authorization` header.")


class Cors:
    def __init__(self, origins: Sequence[str]) -> None:
        spelled = [origin.lower().removesuffix("/") for origin in origins]
        for origin in spelled:
            if not _ORIGIN.fullmatch(origin):
                raise ConfigError(f"--cors-origins: {quoted(origin)} is not an origin like https://example.com, or *.")
        self._origins = {origin.encode() for origin in spelled}

    def allow(self, exchange: Exchange) -> bool:
        """Adds the headers that the request's origin has a right to. True if it is a preflight, needing only those."""
        headers = exchange.added_headers
        headers.append((b"vary", b"origin"))
        origin = b"*" if b"*" in self._origins else exchange.headers.get(b"origin", b"")
        if origin not in self._origins:
            return False
        headers.append((b"access-control-allow-origin", origin))
        if exchange.scope["method"] != "OPTIONS" or b"access-control-request-method" not in exchange.headers:
            headers.append((b"access-control-expose-headers", b"x-request-id, retry-after"))
            return False
        headers += [(b"access-control-allow-methods", b"GET, POST"), (b"access-control-max-age", b"7200")]
        asked = exchange.headers.get(b"access-control-request-headers", b"")
        if _HEADER_NAMES.fullmatch(asked):
            headers.append((b"access-control-allow-headers", asked))
        return True
