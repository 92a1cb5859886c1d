from collections.abc import Iterable

__pyx_capi__: dict[str, object]  # The functions that other compiled modules call.

def utf8_size(texts: Iterable[str]) -> int: ...
