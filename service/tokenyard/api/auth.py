"""API keys, and the headers that carry them."""

import hashlib
import hmac
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tokenyard.api.problems import UnauthorizedError
from tokenyard.errors import ConfigError


@dataclass(frozen=True)
class KeyHeader:
    name: str
    scheme: str = ""
    """The word before the key, if there is one."""

    def read(self, headers: Mapping[bytes, bytes]) -> bytes | None:
        value = headers.get(self.name.lower().encode())
        if value is None or not self.scheme:
            return value
        scheme, _, key = value.partition(b" ")
        return key if scheme.lower() == self.scheme.lower().encode() else None

    def __str__(self) -> str:
        return f"{self.name}: {self.scheme} <key>" if self.scheme else f"{self.name}: <key>"


BEARER = KeyHeader("Authorization", "Bearer")


class ApiKeys:
    def __init__(self, keys: Sequence[str]) -> None:
        if not all(re.fullmatch(r"[!-~]+", key) for key in keys):
            raise ConfigError("--api-keys: a key is empty, or has a space or a character outside ASCII.")
        # Digests all have one length, so the time that a comparison takes does not reveal a key's length.
        self._digests = [hashlib.sha256(key.encode()).digest() for key in keys]

    def check(self, headers: Mapping[bytes, bytes], accepted: Sequence[KeyHeader]) -> None:
        """One right key is enough: an SDK may fill a second header from its environment."""
        if not self._digests:
            return
        wrong = None
        for header in accepted:
            if (key := header.read(headers)) is not None:
                given = hashlib.sha256(key.strip()).digest()
                if sum(hmac.compare_digest(given, digest) for digest in self._digests):
                    return
                wrong = wrong or header
        if wrong:
            raise UnauthorizedError(f"The API key is not one of this server's. Check the `{wrong.name}` header.")
        raise UnauthorizedError(f"This server needs an API key. Send the header `{accepted[0]}`.")
